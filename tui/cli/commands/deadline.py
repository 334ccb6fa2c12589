from typing import TYPE_CHECKING, Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.output_options import (
    ANALYSIS_FORMATS,
    output_options,
)

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "deadline",
    "How long should I wait for a set?",
    "fecscope deadline --sample incident",
    "fecscope deadline shreds.pcap --wait 20ms --wait 50ms --coverage 99%",
    "fecscope deadline -i eth0 --duration 30s --until entry-ready --no-repair",
)
@click.option(
    "--wait", "waits", type=options.DURATION, multiple=True, help="A wait to try. May repeat."
)
@click.option(
    "--coverage",
    "targets",
    type=options.SHARE,
    multiple=True,
    help="Find the wait that covers this share, as in 99%. May repeat.",
)
@click.option(
    "--until",
    type=click.Choice(["recoverable", "entry-ready", "slot"], case_sensitive=False),
    default="recoverable",
    show_default=True,
    metavar="EVENT",
    help="recoverable (k symbols), entry-ready (its first entry batch), or slot (a whole one).",
)
@click.option("--no-repair", is_flag=True, help="Count as if no repair reply had come.")
@output_options(*ANALYSIS_FORMATS)
@options.slots
@input_options
def command(
    waits: tuple[int, ...],
    targets: tuple[float, ...],
    until: Any,
    no_repair: bool,
    output: "Output",
    **given: Any,
) -> None:
    """Plot the time from a set's first symbol until it can be decoded, and what each wait buys.

    Sets that never recover count against coverage.
    """
    from fecscope.core.analysis.deadline.waits import USUAL_TARGETS, DeadlinesWithSlots, Measure
    from fecscope.core.analysis.distribution import exact_limit
    from fecscope.core.export.context import context_record
    from fecscope.core.export.deadline import deadline_record
    from fecscope.tui.cli.running import Run
    from fecscope.tui.render.analysis_frame import framed, heading
    from fecscope.tui.render.deadline import deadline_lines

    source = source_from(given)
    deadlines = DeadlinesWithSlots(exact_limit(endless=source.endless))
    asked = (deadlines, Measure(until, repair=not no_repair), waits, targets or USUAL_TARGETS)
    with Run(source, given["slots"], warns=not output.shows_notes) as run, output.open() as printer:
        for fec_set in run.fec_sets():
            deadlines.add(fec_set)
        deadlines.finish()
        if output.is_text:
            width = printer.width
            title, body = heading("deadline", run.label, width), deadline_lines(*asked, width)
            printer.lines(framed(title, body, run.summary, run.traffic(), width))
        else:
            printer.record(deadline_record(*asked) | context_record(run.summary, run.traffic()))
