"""`fecscope deadline`: how long a set takes to become decodable."""

from fecscope.core.analysis.deadline.waits import USUAL_TARGETS, DeadlinesWithSlots, Measure
from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.export.context import context_record
from fecscope.core.export.deadline import deadline_record
from fecscope.tui.cli.options.questions import DeadlineCommand
from fecscope.tui.cli.output import output_of
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.analysis_frame import framed, heading
from fecscope.tui.render.deadline import deadline_lines


def run_deadline(options: DeadlineCommand) -> None:
    output = output_of(options)
    source = source_from(options)
    deadlines = DeadlinesWithSlots(exact_limit(endless=source.endless))
    asked = (
        deadlines,
        Measure(options.until, repair=not options.no_repair),
        options.waits,
        options.targets or USUAL_TARGETS,
    )
    with (
        CommandRun(source, options, warns=not output.shows_notes) as run,
        printing(output) as printer,
    ):
        for fec_set in run.fec_sets():
            deadlines.add(fec_set)
        deadlines.finish()
        if output.is_text:
            width = printer.width
            title, body = heading("deadline", run.label, width), deadline_lines(*asked, width)
            printer.lines(framed(title, body, run.summary, run.traffic(), width))
        else:
            printer.record(deadline_record(*asked) | context_record(run.summary, run.traffic()))
