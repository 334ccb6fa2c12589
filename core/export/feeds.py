"""Each feed as a record. The field names are a contract, and unknown is None."""

from fecscope.core.analysis.distribution import RELATIVE_ERROR
from fecscope.core.analysis.feeds.contribution import Feed, Feeds
from fecscope.core.analysis.feeds.senders import NameOf, Sender
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.packets import address_text


def _sender_record(sender: Sender, name_of: NameOf | None) -> Record:
    return {
        "address": address_text(sender.address or b""),
        "name": name_of(sender.address) if name_of and sender.address else None,
        "packets": sender.packets,
        "first_symbols": sender.first_symbols,
        "redundant": sender.redundant,
        "rejected": sender.rejected,
        "repair_packets": sender.repair_packets,
    }


def feed_record(feeds: Feeds, feed: Feed, senders: int, name_of: NameOf | None = None) -> Record:
    """Lists up to `senders` of its senders, the most useful first."""
    ranked = feeds.senders.ranked(feed.name)
    return {
        "feed": feed.name,
        "packets": feed.packets,
        "symbols": feed.symbols,
        "duplicates": feed.duplicates,
        "rejected": feed.rejected,
        "repair_packets": feed.repair_packets,
        "coverage": feed.symbols / feeds.symbols if feeds.symbols else None,
        "first_symbols": feed.first_symbols,
        "first_share": feed.first_symbols / feeds.symbols if feeds.symbols else None,
        "only_symbols": feed.only_symbols,
        "races_won": feed.leads.count,
        "lead_p50_ns": feed.leads.percentile(50),
        "races_lost": feed.lags.count,
        "lag_p50_ns": feed.lags.percentile(50),
        "sets": feeds.sets,
        "sets_recoverable_together": feeds.sets_recoverable,
        "sets_recoverable_alone": feed.sets_recoverable_alone,
        **{f"alone_p{percent}_ns": feed.waits.percentile(percent) for percent in (50, 90, 99)},
        "sets_rescued": feed.sets_rescued,
        "saved_samples": feed.saved.count,
        **{f"saved_p{percent}_ns": feed.saved.percentile(percent) for percent in (50, 90, 99)},
        "saved_mean_ns": feed.saved_mean,
        "relative_error": 0 if feed.exact else RELATIVE_ERROR,
        "sender_count": len(ranked),
        "senders": [_sender_record(sender, name_of) for sender in ranked[:senders]],
        "schema": SCHEMA,
    }
