"""The feeds analysis: what each adds, what each delivers, and who sends it."""

from collections.abc import Sequence

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.analysis.feeds.contribution import Feed, Feeds
from fecscope.core.analysis.feeds.senders import NameOf, Sender
from fecscope.core.packets import address_text
from fecscope.core.units import counted, format_duration, format_share, printable
from fecscope.tui.render.analysis_frame import count_text, section, sheet_lines
from fecscope.tui.render.line import Line, Role, clipped, joined, labelled, wrapped
from fecscope.tui.render.plots import filled_cells
from fecscope.tui.render.table import Cell, Sheet, alarm, figure_columns, figure_table

_METER = 10
_RACE: tuple[tuple[str, Role, str], ...] = (
    ("■", "calm", "first"),
    ("▲", "late", "later"),
    ("□", "dim", "never"),
)
_LONGEST_NAME = 24


def shortened(text: str, most: int = _LONGEST_NAME) -> str:
    """Keeps the end, where a port or a file's own name is."""
    text = printable(text)
    return text if len(text) <= most else f"…{text[1 - most :]}"


def percentile_text(times: Distribution, percent: int) -> str:
    return format_duration(times.percentile(percent)) if times.count else "-"


def name_cell(feed: Feed) -> Cell:
    return shortened(feed.name) + (" repair" if feed.is_repair else ""), "title"


def adds_sheet(feeds: Feeds) -> Sheet:
    heading = ["feed", "sets\nrescued", "saved\np50", "saved\np90", "over\nsets"]
    heading += ["alone:\nnever", "alone:\np50", "alone:\np99"]
    rows: list[list[Cell]] = [
        [
            name_cell(feed),
            (count_text(feed.sets_rescued, feeds.sets), "key"),
            (percentile_text(feed.saved, 50), "key"),
            percentile_text(feed.saved, 90),
            f"{feed.saved.count:,}",
            format_share(feeds.sets - feed.sets_recoverable_alone, feeds.sets),
            percentile_text(feed.waits, 50),
            percentile_text(feed.waits, 99),
        ]
        for feed in feeds.listed()
    ]
    never = feeds.sets - feeds.sets_recoverable
    together: list[Cell] = [
        alarm(format_share(never, feeds.sets), never),
        *(percentile_text(feeds.waits, percent) for percent in (50, 99)),
    ]
    columns = figure_columns(heading, [*rows, ["all together", "", "", "", "", *together]])
    return Sheet("What each adds to all the others", columns, counted(feeds.sets, "set"))


def delivery_sheet(feeds: Feeds) -> Sheet:
    heading = ["feed", "coverage", "first", "lead\np50", "lag\np50", "own\ndups", "rejected"]
    heading += ["only\nhere", "symbols", "packets"]
    rows: list[list[Cell]] = [
        [
            name_cell(feed),
            format_share(feed.symbols, feeds.symbols),
            format_share(feed.first_symbols, feeds.symbols),
            percentile_text(feed.leads, 50),
            percentile_text(feed.lags, 50),
            f"{feed.duplicates:,}",
            alarm(f"{feed.rejected:,}", feed.rejected),
            format_share(feed.only_symbols, feeds.symbols),
            f"{feed.symbols:,}",
            f"{feed.packets:,}",
        ]
        for feed in feeds.listed()
    ]
    note = counted(feeds.symbols, "distinct symbol")
    return Sheet("What each delivers", figure_columns(heading, rows), note)


def _race_lines(feeds: Feeds, width: int) -> list[Line]:
    """For each feed, a bar of all symbols: those that it was first with, had later, or lacked."""
    names = [shortened(feed.name) for feed in feeds.listed()]
    indent = max(map(len, names)) + 2
    room = max(_METER, width - indent)
    lines: list[Line] = []
    for name, feed in zip(names, feeds.listed(), strict=True):
        first, had = (
            filled_cells(n / feeds.symbols, room) for n in (feed.first_symbols, feed.symbols)
        )
        counts = zip(_RACE, (first, had - first, room - had), strict=True)
        bars: Line = [(glyph * count, role) for (glyph, role, _), count in counts]
        lines.append([(name.ljust(indent), "title"), *bars])
    legend: list[Line] = [[(glyph, role), (f" {word}", "dim")] for glyph, role, word in _RACE]
    return lines + labelled("", [joined(legend, "  ")], indent)


def _address(sender: Sender) -> str:
    return "all others" if sender.address is None else address_text(sender.address) or "unknown"


def _sender_lines(
    feeds: Feeds, senders: Sequence[Sender], name_of: NameOf | None, width: int
) -> list[Line]:
    names = [name_of(each.address) if name_of and each.address else None for each in senders]
    longest = 44 if width >= 120 else 12
    rows: list[list[Cell]] = [
        [
            _address(sender),
            clipped(printable(name or ""), longest),
            shortened(sender.feed),
            format_share(sender.first_symbols, feeds.symbols),
            f"{sender.packets:,}",
            format_share(sender.redundant, sender.packets),
            alarm(f"{sender.rejected:,}", sender.rejected),
            f"{sender.repair_packets:,}",
        ]
        for sender, name in zip(senders, names, strict=True)
    ]
    heading = ["sender", "validator", "feed", "first", "packets", "redundant", "rejected", "repair"]
    return figure_table(heading, rows, width, names=3)


def doubts(feeds: Feeds) -> list[str]:
    """Reasons to distrust the comparison."""
    found = []
    if feeds.compares_files:
        found.append("feeds from different files are compared: their clocks must agree")
    if feeds.symbols:
        silent = (feed.name for feed in feeds.listed() if not feed.packets)
        found += [f"no shred fits the feed {name!r}" for name in silent]
    return found


def remark_lines(feeds: Feeds, width: int) -> list[Line]:
    found = []
    if len(feeds.listed()) == 1:
        found.append("With one feed there is no race. Name more with --feed NAME=MATCH.")
    if not all(feed.exact for feed in feeds.listed()):
        found.append("Times are within 1%.")
    if feeds.stray:
        found.append(f"Left out: {counted(feeds.stray, 'stray set')}.")
    if feeds.senders.pooled:
        found.append(f"{counted(feeds.senders.pooled, 'quiet sender')} went into 'all others'.")
    return [[], *wrapped(" ".join(found), width, "dim")] if found else []


def comparison_lines(feeds: Feeds, width: int) -> list[Line]:
    if not feeds.symbols:
        return [[], *wrapped("There are no shreds to compare.", width)]
    return [
        *sheet_lines(adds_sheet(feeds), width),
        *sheet_lines(delivery_sheet(feeds), width),
        [],
        *_race_lines(feeds, width),
    ]


def sender_section(feeds: Feeds, most: int, name_of: NameOf | None, width: int) -> list[Line]:
    ranked = feeds.senders.ranked()
    whole = counted(len(ranked), "sender")
    note = whole if len(ranked) <= most else f"the {most} most often first, of {whole}"
    listed = _sender_lines(feeds, ranked[:most], name_of, width)
    return section("Who gives us what", listed, width, note)


def feeds_lines(feeds: Feeds, senders: int, name_of: NameOf | None, width: int) -> list[Line]:
    """Lists up to `senders` senders."""
    return [
        *comparison_lines(feeds, width),
        *sender_section(feeds, senders, name_of, width),
        *remark_lines(feeds, width),
    ]
