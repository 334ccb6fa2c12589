"""`fecscope compare`: before against after, or one host against another."""

from copy import copy

from fecscope.core.analysis.comparison import Comparison, SetLog
from fecscope.core.errors import InputError
from fecscope.core.export.comparison import Compared, comparison_record
from fecscope.core.source import Source
from fecscope.core.times import Moment, TimeRange, format_time
from fecscope.tui.cli.options.judging import CompareCommand
from fecscope.tui.cli.output import output_of
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.comparison import comparison_lines, comparison_notes
from fecscope.tui.render.report import caveats


def run_compare(options: CompareCommand) -> None:
    output, sources = output_of(options), _sources(options)
    with printing(output) as printer:
        logs = [first := SetLog(), SetLog(first.leaders)]
        runs = [_read(source, log, options) for source, log in zip(sources, logs, strict=False)]
        if options.split:
            comparison, sides = _split(runs[0], first, options.split)
        else:
            comparison = Comparison.of_two(*logs)
            sides = [Compared(run.label, run.reading.incidents()) for run in runs]
        notes = comparison_notes(comparison, sides)
        for name, run in zip(("", "") if options.split else ("A: ", "B: "), runs, strict=False):
            notes += (name + text for text in caveats(run.summary, run.traffic()))
        leaders = comparison.leaders(options.most_listed)
        if output.is_text:
            printer.lines(comparison_lines(comparison, sides, leaders, notes, printer.width))
        elif output.format == "html":
            from fecscope.tui.render.pages import comparison_page  # matplotlib is optional

            printer.write(comparison_page(comparison, sides, leaders, notes))
        else:
            printer.record(comparison_record(comparison, sides, leaders))
            printer.notes(notes)
    if fault := next((run.fault for run in runs if run.fault), None):
        raise fault


def _sources(options: CompareCommand) -> list[Source]:
    if options.split:
        if not options.names_files:
            raise InputError("name the capture or history to split, or give --sample NAME")
        return [source_from(options)]
    if options.sample or len(options.inputs) != 2:
        raise InputError("name two inputs, A and B, or give --split TIME for before and after")
    if options.inputs == ("-", "-"):
        raise InputError("standard input can be only one of the two")
    sides = [copy(options), copy(options)]
    sides[0].inputs, sides[1].inputs = options.inputs[:1], options.inputs[1:]
    return [source_from(side) for side in sides]


def _read(source: Source, log: SetLog, options: CompareCommand) -> CommandRun:
    """A fault part of the way is kept in the run, to be raised after the results."""
    run = CommandRun(source, options, warns=False, watch=True)
    try:
        with run:
            for fec_set in run.fec_sets():
                log.add(fec_set)
    except InputError as error:
        if error is not run.fault:
            raise
    return run


def _split(run: CommandRun, log: SetLog, moment: Moment) -> tuple[Comparison, list[Compared]]:
    start, end = run.traffic().start, run.traffic().end
    if start is None or end is None:
        raise InputError(f"{run.label}: --split needs times, and there are none")
    time = moment.resolve(start, end)
    if not start < time <= end:
        span = TimeRange(start, end)
        raise InputError(f"--split {format_time(time)} is outside the input, which has {span}")
    incidents = run.reading.incidents()
    return Comparison.split(log, time), [
        Compared(
            f"{run.source.label}, {part}", [each for each in incidents if each.overlaps(*part)]
        )
        for part in (TimeRange(start, time), TimeRange(time, end + 1))
    ]
