"""Each feed as a record. The field names are a contract, and unknown is None."""

from fecscope.core.analysis.distribution import RELATIVE_ERROR, Distribution
from fecscope.core.analysis.feeds.by_transaction import PERCENTS
from fecscope.core.analysis.feeds.contribution import Feed
from fecscope.core.analysis.feeds.findings import Findings, Gain, Part, Race
from fecscope.core.analysis.feeds.senders import NameOf, Sender
from fecscope.core.analysis.resampling import Estimate
from fecscope.core.export.fields import LEADER_FIELD, SCHEMA_FIELD, Field
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.packets import address_text
from fecscope.core.wire.keys import to_base58

SENDERS_LISTED = 10


def _count(name: str, meaning: str) -> Field:
    return Field(name, "integer", meaning, True)


def _percentiles(name: str, meaning: str, *, intervals: bool = False) -> list[Field]:
    first, *others = (f"{name}_p{percent}_ns" for percent in PERCENTS)
    fields = [Field(first, "integer", meaning), *(Field(n, "integer", "Its tail.") for n in others)]
    ends = "Low and high end of its 95% interval. Null with too little data to tell."
    return fields + [
        Field(f"{name}_p{percent}_interval_ns", "integers", ends)
        for percent in (PERCENTS if intervals else ())
    ]


_SENDER = (
    Field("address", "text", "Null for all others, and in an input without addresses."),
    Field("name", "text", "Its validator, by --nodes or --rpc."),
    _count("packets", "All that it sent."),
    _count("first_symbols", "Symbols that nobody delivered sooner."),
    _count("redundant", "Valid copies of what had come already."),
    _count("rejected", "Shreds that contradict their set."),
    _count("repair_packets", "Repair replies."),
)
_RIVAL = (
    Field("feed", "text", "The other feed.", True),
    _count("races", "Symbols that both had. What is neither won nor lost is a tie."),
    Field("won_share", "number", "Of those, the share that this feed had sooner."),
    Field("won_share_low", "number", "The low end of its 95% interval."),
    Field("won_share_high", "number", "The high end."),
    Field("lost_share", "number", "The share that the other had sooner."),
    *_percentiles("lead", "By how much it won, in the median."),
    *_percentiles("lag", "By how much it lost, in the median."),
    Field(
        "result", "text", "At 99%. Null with too little data.", False, ("ahead", "even", "behind")
    ),
)
TURN_FIELD = Field("first_slot", "slot", "Its turn, if no leader is known.")
_PART = (
    _count("sets", "Its sets."),
    _count("sets_gained", "Of those."),
    Field("gain_p50_ns", "integer", "On those."),
)
# Only a feed that was tried beside a baseline has these.
GAIN_FIELDS = (
    Field("baseline", "text", "The feed that it was tried beside.", True),
    Field("summary", "text", "What it adds, in a sentence.", True),
    _count("sets_gained", "Sets that reach k with both, and not with the baseline alone."),
    Field("gained_share_low", "number", "The low end of the 95% interval of their share."),
    Field("gained_share_high", "number", "The high end."),
    _count("gain_samples", "Timed sets that the baseline alone brings to k."),
    *_percentiles("gain", "How much sooner they do with both, zeros too.", intervals=True),
    Field("transaction_samples", "integer", "Non-votes that the baseline alone gives."),
    Field("transactions_gained", "integer", "Those that only both together give."),
    *_percentiles("transaction_gain", "How much sooner their `earliest_ns` is.", intervals=True),
    Field("period_ns", "integer", "The length of each of `periods`.", True),
    Field(
        "periods", "records", "The gain over time.", True,
        parts=(_count("start_ns", "Since the epoch."), *_PART),
    ),
    Field(
        "leaders", "records", "The gain by leader, with --by leader.",
        parts=(LEADER_FIELD, TURN_FIELD, *_PART),
    ),
)  # fmt: skip
FEED_FIELDS = (
    Field("feed", "text", "Its name.", True),
    _count("packets", "`symbols` + `duplicates` + `rejected`."),
    _count("symbols", "Distinct symbols."),
    _count("duplicates", "Repeats within this feed."),
    _count("rejected", "Shreds that contradict their set."),
    _count("repair_packets", "Repair replies."),
    Field("coverage", "number", "Its share of the distinct symbols of all feeds."),
    _count("first_symbols", "Symbols that it was first with."),
    Field("first_share", "number", "Their share."),
    _count("only_symbols", "Symbols that no other feed had."),
    _count("races_won", "Symbols that it was first with, and another feed had too."),
    Field("lead_p50_ns", "integer", "Its median lead on the next feed."),
    _count("races_lost", "Symbols that it had after another feed."),
    Field("lag_p50_ns", "integer", "Its median lag on the first."),
    _count("sets", "Of all feeds, cut ones included. The same on every line."),
    _count("sets_recoverable_together", "Those that reach k with all feeds."),
    _count("sets_recoverable_alone", "Those that reach k with this feed alone."),
    *_percentiles("alone", "To its own k-th symbol, from the set's first symbol on any feed."),
    _count("sets_rescued", "Sets that reach k with all feeds, and not without this one."),
    _count("saved_samples", "Timed sets that reach k with it and without it."),
    *_percentiles("saved", "How much sooner those do with it, zeros included."),
    Field("saved_mean_ns", "integer", "The mean of that."),
    Field("relative_error", "number", "How far its times may be too low. 0 is exact.", True),
    _count("sender_count", "Its source addresses."),
    Field("senders", "records", "Up to --limit, the most often first.", True, parts=_SENDER),
    SCHEMA_FIELD,
    Field("rivals", "records", "Against each other feed.", True, parts=_RIVAL),
    Field("copies", "texts", "The feeds that carry the same stream.", True),
    Field(
        "in_best", "integers", "Of the best 1, 2 and 3 feeds to keep, those that it is in.", True
    ),
    _count("leader_turns", "The turns behind the intervals."),
    _count("one_turn_in", "1, unless a long input's gains are those of a sample of its turns."),
    *GAIN_FIELDS,
)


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


def feed_records(
    found: Findings,
    senders: int = SENDERS_LISTED,
    name_of: NameOf | None = None,
    *,
    by_leader: bool = False,
) -> list[Record]:
    """Each lists up to `senders` of its senders."""
    gains = {gain.feed: _gain_record(found, gain, by_leader) for gain in found.gains}
    return [
        _feed_record(found, feed, senders, name_of) | gains.get(feed, {})
        for feed in found.feeds.listed()
    ]


def choice_records(found: Findings) -> list[Record]:
    return [
        {
            "feeds": [feed.name for feed in choice.feeds],
            "never_recoverable": choice.never,
            **time_fields("mean", choice.cost),
            **{f"p{percent}_ns": wait for percent, wait in choice.waits.items()},
            "as_good": [[feed.name for feed in team] for team in choice.level],
        }
        for choice in found.choices
    ]


def time_fields(name: str, time: Estimate) -> Record:
    return {
        f"{name}_ns": None if time.value is None else round(time.value),
        f"{name}_interval_ns": time.interval and [round(end) for end in time.interval],
    }


def _ends(name: str, share: Estimate) -> Record:
    low, high = share.interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def _tails(name: str, times: Distribution) -> Record:
    return {f"{name}_p{percent}_ns": times.percentile(percent) for percent in PERCENTS}


def _rival_record(race: Race) -> Record:
    return {
        "feed": race.rival.name,
        "races": race.symbols,
        "won_share": race.leads.count / race.symbols if race.symbols else None,
        **_ends("won_share", race.won),
        "lost_share": race.lags.count / race.symbols if race.symbols else None,
        **_tails("lead", race.leads),
        **_tails("lag", race.lags),
        "result": {1: "ahead", 0: "even", -1: "behind", None: None}[race.edge.sign],
    }


def _gain_record(found: Findings, gain: Gain, by_leader: bool) -> Record:
    def figures(part: Part) -> Record:
        median, gained = part.gains[gain.feed.name]
        return {"sets": part.sets, "sets_gained": gained, "gain_p50_ns": median}

    def tails(name: str, times: dict[int, Estimate]) -> Record:
        fields = [time_fields(f"{name}_p{p}", times.get(p, Estimate(None))) for p in PERCENTS]
        pairs = [pair for each in fields for pair in each.items()]
        return dict(pairs[::2] + pairs[1::2])

    assert found.baseline
    race, leaders = gain.transactions, None
    if by_leader:
        leaders = [
            {
                "leader": part.leader and to_base58(part.leader),
                "first_slot": part.slots and part.slots.start,
                **figures(part),
            }
            for part in found.leaders
        ]
    return {
        "baseline": found.baseline.name,
        "summary": found.sentence(gain),
        "sets_gained": gain.sets_gained,
        **_ends("gained_share", gain.share_gained),
        "gain_samples": len(gain.values),
        **tails("gain", gain.sooner),
        "transaction_samples": race and race.samples,
        "transactions_gained": race and race.gained,
        **tails("transaction_gain", race.sooner if race else {}),
        "period_ns": found.course.length,
        "periods": [{"start_ns": part.start, **figures(part)} for part in found.course.periods],
        "leaders": leaders,
    }


def _feed_record(found: Findings, feed: Feed, senders: int, name_of: NameOf | None) -> Record:
    feeds, ranked = found.feeds, found.feeds.senders.ranked(feed.name)
    races = [found.race(feed, rival) for rival in feeds.listed() if rival is not feed]
    is_exact = feed.exact and all(race.leads.exact and race.lags.exact for race in races)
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
        **_tails("alone", feed.waits),
        "sets_rescued": feed.sets_rescued,
        "saved_samples": feed.saved.count,
        **_tails("saved", feed.saved),
        "saved_mean_ns": feed.saved_mean,
        "relative_error": 0 if is_exact else RELATIVE_ERROR,
        "sender_count": len(ranked),
        "senders": [_sender_record(sender, name_of) for sender in ranked[:senders]],
        "schema": SCHEMA,
        "rivals": [_rival_record(race) for race in races],
        "copies": [race.rival.name for race in races if race.is_copy],
        "in_best": [len(choice.feeds) for choice in found.choices if feed in choice.feeds],
        "leader_turns": found.turns,
        "one_turn_in": found.one_turn_in,
    }
