"""A trial of feeds: its verdict, and the tables behind it."""

from collections.abc import Sequence

from fecscope.core.analysis.feeds.by_transaction import PERCENTS
from fecscope.core.analysis.feeds.contribution import Feed
from fecscope.core.analysis.feeds.findings import Findings, Part, Race
from fecscope.core.analysis.resampling import ENOUGH_TURNS, TOO_LITTLE, Estimate
from fecscope.core.units import counted, format_duration, format_share, printable
from fecscope.tui.render import words
from fecscope.tui.render.analysis_frame import count_text, leader_text, section, sheet_lines
from fecscope.tui.render.feeds import name_cell, percentile_text, shortened
from fecscope.tui.render.line import Line, labelled, wrapped
from fecscope.tui.render.plots import spark_axis, sparkline
from fecscope.tui.render.table import Cell, Column, Sheet, figure_columns

_SPARKLINE_NAME = 18


def duration_text(time: float | None) -> str:
    return "-" if time is None else format_duration(round(time))


def _time_interval(time: Estimate) -> str:
    if not time.interval:
        return ""
    low, high = map(duration_text, time.interval)
    return f"{low.removesuffix(high[-3:])} to {high}"


def _share_interval(share: Estimate) -> str:
    return " to ".join(map(format_share, share.interval or ()))


def _tail_cells(times: dict[int, Estimate]) -> list[Cell]:
    median, *tails = (duration_text(times[percent].value) for percent in PERCENTS)
    return [(median, "key"), _time_interval(times[50]), *tails]


def _team(feeds: Sequence[Feed]) -> str:
    return " + ".join(shortened(feed.name) for feed in feeds)


_TAIL_HEADING = ("sooner\np50", "95%\ninterval", "sooner\np90", "sooner\np99")


def _gain_sheets(found: Findings) -> list[Sheet]:
    if not found.baseline:
        return []
    alone = f"{shortened(found.baseline.name)} alone"
    rows = [
        [
            name_cell(gain.feed),
            *_tail_cells(gain.sooner),
            (count_text(gain.sets_gained, found.feeds.sets), "key"),
            _share_interval(gain.share_gained) if gain.sets_gained else "",
        ]
        for gain in found.gains
    ]
    sets = figure_columns(["feed", *_TAIL_HEADING, "sets\ngained", "95%\ninterval"], rows)
    sheets = [Sheet(f"What each adds to {alone}", sets, counted(found.feeds.sets, "set"))]
    if raced := [(gain.feed, gain.transactions) for gain in found.gains if gain.transactions]:
        rows = [[name_cell(feed), *_tail_cells(r.sooner), f"{r.gained:,}"] for feed, r in raced]
        columns = figure_columns(["feed", *_TAIL_HEADING, "only\nwith it"], rows)
        note = f"{counted(raced[0][1].samples, 'transaction')}, without votes"
        sheets.append(Sheet("The same by transaction", columns, note))
    return sheets


def _choice_sheet(found: Findings) -> Sheet:
    rows: list[list[Cell]] = [
        [
            (_team(choice.feeds), "title"),
            format_share(choice.never, found.feeds.sets),
            (duration_text(choice.cost.value), "key"),
            _time_interval(choice.cost),
            duration_text(choice.waits[50]),
            duration_text(choice.waits[99]),
        ]
        for choice in found.choices
    ]
    heading = ["feeds", "never", "mean\nwait", "95%\ninterval", "wait\np50", "wait\np99"]
    slow = format_duration(found.slow)
    footer = [f"A set that stays short or takes longer counts as {slow} in the mean."]
    footer += [
        f"{_team(choice.feeds)} cannot be told from {' or '.join(map(_team, choice.level))}."
        for choice in found.choices
        if choice.level
    ]
    return Sheet("The best feeds to keep", figure_columns(heading, rows), footer=" ".join(footer))


def _result(race: Race) -> Cell:
    if race.is_copy:
        return "copies", "warning"
    return {None: "?", 0: "even"}.get(race.edge.sign, "ahead")


def _race_sheet(found: Findings) -> Sheet:
    races = found.races
    columns = [
        Column("feed", [name_cell(race.feed) for race in races]),
        Column("against", [name_cell(race.rival) for race in races]),
        Column("result", [_result(race) for race in races]),
        Column("won", [format_share(race.leads.count, race.symbols) for race in races], True),
        Column("95%\ninterval", [_share_interval(race.won) for race in races], True, 4),
        Column("symbols", [f"{race.symbols:,}" for race in races], True, 5),
    ]
    for name, times in (("lead", [r.leads for r in races]), ("lag", [r.lags for r in races])):
        for percent, spare in zip(PERCENTS, (0, 3, 2), strict=True):
            cells = [percentile_text(each, percent) for each in times]
            columns.append(Column(f"{name}\np{percent}", cells, True, spare))
    is_open = any(_result(race) == "?" for race in races)
    footer = "A result of ? means too little data to tell." if is_open else ""
    return Sheet("Each against each", columns, "over the symbols that both had", footer)


def trial_sheets(found: Findings) -> list[Sheet]:
    return [*_gain_sheets(found), _choice_sheet(found), _race_sheet(found)]


def _part_columns(found: Findings, first: Column, parts: Sequence[Part]) -> list[Column]:
    columns = [first, Column("sets", [f"{part.sets:,}" for part in parts], True)]
    for place, gain in enumerate(found.gains):
        figures = [part.gains[gain.feed.name] for part in parts]
        sooner = [duration_text(median) for median, _ in figures]
        gained = [f"{count:,}" if gain.sets_gained else "" for _, count in figures]
        columns.append(Column(f"{shortened(gain.feed.name)}\nsooner p50", sooner, True, place))
        columns.append(Column("sets\ngained", gained, True, len(found.gains) + place))
    return columns


def leader_sheet(found: Findings, most: int, width: int) -> Sheet:
    parts, count = found.leaders[:most], len(found.leaders)
    if parts and parts[0].slots:
        spans = [f"{part.slots[0]}-{part.slots[-1]}" for part in parts if part.slots]
        first, noun, which = Column("slots", spans), "leader turn", "the first"
        footer = "Give --rpc or --schedule to have each leader's turns together."
    else:
        keys = [leader_text(part.leader, width - 20 * len(found.gains)) for part in parts]
        first, noun, which, footer = Column("leader", keys), "leader", "by sets, the top", ""
    note = counted(count, noun) if count <= most else f"{which} {most} of {counted(count, noun)}"
    return Sheet("By leader", _part_columns(found, first, parts), note, footer)


def period_sheet(found: Findings) -> Sheet:
    length, parts = found.course
    first = Column("from (UTC)", [words.clock_time(part.start) for part in parts])
    note = f"in steps of {format_duration(length)}"
    return Sheet("By time", _part_columns(found, first, parts), note)


def _course_lines(found: Findings, width: int) -> list[Line]:
    length, parts = found.course
    if len(parts) < 3 or not found.gains:
        return []
    names = [shortened(gain.feed.name, _SPARKLINE_NAME) for gain in found.gains]
    indent = max(map(len, names))
    lines: list[Line] = []
    for name, gain in zip(names, found.gains, strict=True):
        medians = [part.gains[gain.feed.name][0] for part in parts]
        top = duration_text(max((each for each in medians if each is not None), default=None))
        lines += labelled(name, [sparkline("", medians, top, width - indent)], indent)
    ends = words.clock_time(parts[0].start), words.clock_time((parts[-1].start or 0) + length)
    lines += labelled("", [spark_axis(*ends, len(parts), width - indent)], indent)
    return section(
        "The median gain over time", lines, width, f"in steps of {format_duration(length)}"
    )


def trial_remarks(found: Findings) -> list[str]:
    remarks = []
    if len(found.feeds.listed()) > 1 and 0 < found.turns < ENOUGH_TURNS:
        turns = counted(found.turns, "leader turn")
        remarks.append(f"With {turns} there is {TOO_LITTLE} a lasting difference from chance.")
    if found.one_turn_in > 1:
        remarks.append(f"Gains and parts are those of one leader turn in {found.one_turn_in}.")
    return remarks


def trial_lines(found: Findings, width: int, *, with_sentences: bool = True) -> list[Line]:
    """Each section starts with an empty line. Without a baseline there are no gains."""
    lines: list[Line] = []
    for sentence in found.sentences() if with_sentences else ():
        lines += [[], *wrapped(printable(sentence), width, "title")]
    for remark in trial_remarks(found):
        lines += [[], *wrapped(remark, width, "warning")]
    for sheet in trial_sheets(found):
        lines += sheet_lines(sheet, width)
    return lines + _course_lines(found, width)
