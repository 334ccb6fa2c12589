"""The text of `fecscope transactions`: a list with its totals, or one transaction's story."""

from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.analysis.transactions import ShredInHand, Transaction, TransactionTotals
from fecscope.core.packets import address_text, endpoint_text
from fecscope.core.units import counted, format_duration, format_share, printable
from fecscope.core.wire.entries import VERSIONS
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import CODING
from fecscope.tui.render.line import Line, figure, flowed, labelled, labelled_parts, labelled_text
from fecscope.tui.render.words import clock_time

_MOST_FEEDS = 6
_INDENT = 12


def brief_lines(transaction: Transaction, feeds: FeedFinder, width: int) -> list[Line]:
    """The signature has a line of its own, so that it can be copied whole."""
    decided, gain = transaction.decided, transaction.gain
    facts = [
        f"slot {transaction.slot}",
        _shreds(transaction.first_index, transaction.last_index),
        _kind(transaction),
        clock_time(transaction.earliest) if decided else "",
        f"{format_duration(gain)} before its batch" if gain else "",
        printable(feeds.name_of(decided.path)) if decided and feeds.rules else "",
    ]
    parts: list[Line] = [[(fact, "plain")] for fact in facts if fact]
    return [[(to_base58(transaction.signature), "key")], *labelled("", flowed(parts, width - 2), 2)]


def story_lines(transaction: Transaction, feeds: FeedFinder, width: int) -> list[Line]:
    batch, decided, gain = transaction.batch, transaction.decided, transaction.gain
    story = {
        "where": f"slot {transaction.slot}, "
        f"{_shreds(transaction.first_index, transaction.last_index)}, in the entry batch of "
        f"{_shreds(batch[0], batch[-1])}: {_kind(transaction)}, {len(transaction.data):,} bytes",
        "first seen": "unknown: the input has no times",
    }
    if decided:
        story["first seen"] = (
            f"{clock_time(decided.time, date=True)} at the earliest, with "
            f"{_shreds(batch[0], transaction.last_index)} in hand"
        )
        story["decided by"] = _packet(decided, feeds)
    if gain is not None:
        story["streaming"] = (
            f"gains {format_duration(gain)} on a decoder that waits for the whole batch"
            if gain
            else "gains nothing: that packet made the batch whole too"
        )
    lines: list[Line] = [[(to_base58(transaction.signature), "key")]]
    for label, text in story.items():
        lines += labelled_text(label, text, width, indent=_INDENT)
    return lines


def totals_lines(totals: TransactionTotals, slots: int, width: int) -> list[Line]:
    count, gains, timed = totals.versions.total(), totals.gains, totals.deciding_feeds.total()
    kinds = ", ".join(f"{n:,} {each}" for each in VERSIONS if (n := totals.versions[each]))
    found: list[Line] = [
        [(f"{counted(count, 'transaction')} in {counted(slots, 'slot')}", "title")]
    ]
    if count:
        found += [[(kinds, "plain")], [(f"{counted(totals.votes, 'vote')} among them", "plain")]]
    lines = labelled_parts("found", found, width, _INDENT)
    if not timed:
        return lines
    sooner = [figure(f"p{p}", format_duration(gains.percentile(p))) for p in (50, 90, 99)]
    sooner.append([("sooner than waiting for whole batches", "dim")])
    deciding = [
        figure(printable(name), format_share(decided, timed))
        for name, decided in totals.deciding_feeds.most_common(_MOST_FEEDS)
    ]
    needed = [
        figure("rebuilding", format_share(totals.by_rebuilding, timed)),
        figure("a repair reply", format_share(totals.by_repair, timed)),
    ]
    lines += labelled_parts("streaming", sooner, width, _INDENT)
    lines += labelled_parts("decided by", deciding, width, _INDENT)
    return lines + labelled_parts("through", needed, width, _INDENT)


def _shreds(first: int, last: int) -> str:
    return f"data shred {first}" if first == last else f"data shreds {first}-{last}"


def _kind(transaction: Transaction) -> str:
    return "vote" if transaction.vote else transaction.version


def _packet(decided: ShredInHand, feeds: FeedFinder) -> str:
    path, start = decided.path, decided.fec_set_index
    text = f"data shred {start + decided.symbol}"
    if decided.symbol >= CODING:
        text = f"the coding shred at position {decided.symbol - CODING}"
    if decided.rebuilt:
        text += f", which let set {start} be rebuilt"
    way = [
        "as a repair reply" if decided.repair else "",
        f"on the feed {printable(feeds.name_of(path))}" if feeds.rules else "",
        f"from {address_text(path.source)}" if path.source else "",
        f"to {endpoint_text(path.destination, path.port)}" if path.destination else "",
    ]
    return f"{text}. It came {' '.join(filter(None, way))}" if any(way) else text
