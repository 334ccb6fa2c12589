from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.inputs import input_options, job_from


@click.command(
    "deadline",
    short_help="How long sets take to become recoverable, and what a wait covers.",
    epilog="""\b
Examples:
  fecscope deadline --sample incident
  fecscope deadline shreds.pcap --wait 20ms --wait 50ms --coverage 99%
  fecscope deadline -i eth0 --duration 30s --until entry-ready --no-repair""",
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
    help="What is waited for: k symbols, the set's first entry batch, or a complete slot.",
)
@click.option("--no-repair", is_flag=True, help="Count as if no repair reply had come.")
@options.output_format("text", "json")
@options.ascii_only
@input_options
def command(
    waits: tuple[int, ...],
    targets: tuple[float, ...],
    until: Any,
    no_repair: bool,
    output_format: str,
    ascii_only: bool,
    **given: Any,
) -> None:
    """Plot the time from a set's first symbol until it can be decoded, and what each wait buys.

    Sets that never recover count against coverage.
    """
    from fecscope.core.analysis.deadline import USUAL_TARGETS, Measure
    from fecscope.core.analysis.distribution import exact_limit
    from fecscope.core.analysis.slot_deadline import DeadlinesWithSlots
    from fecscope.core.analysis.summary import Summary
    from fecscope.core.export.deadline import context_record, deadline_record
    from fecscope.tui.cli.analysis_output import print_records
    from fecscope.tui.cli.printing import print_lines, text_width
    from fecscope.tui.cli.running import Run
    from fecscope.tui.draw.analysis_frame import framed, heading
    from fecscope.tui.draw.deadline import deadline_lines

    job = job_from(given)
    summary = Summary(job.settings.slow)
    deadlines = DeadlinesWithSlots(exact_limit(endless=job.endless))
    asked = (deadlines, Measure(until, repair=not no_repair), waits, targets or USUAL_TARGETS)
    with Run(job) as run:
        for group in run.groups():
            summary.add(group)
            deadlines.add(group)
        deadlines.finish()
        if output_format == "json":
            print_records([deadline_record(*asked) | context_record(summary, run.traffic())])
            return
        width = text_width()
        title, body = heading("deadline", job.label, width), deadline_lines(*asked, width)
        print_lines(framed(title, body, summary, run.traffic(), width), ascii_only=ascii_only)
