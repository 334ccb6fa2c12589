"""`fecscope relays`: which Turbine parents fail this host."""

from fecscope.core.analysis.turbine.relays import ShredSample, report_relays
from fecscope.core.analysis.turbine.tree import stake_caveats
from fecscope.core.export.turbine import relays_record
from fecscope.tui.cli.cluster import tree_leaders, turbine_from
from fecscope.tui.cli.options.questions import RelaysCommand
from fecscope.tui.cli.output import output_of, text_limit
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.progress import progress_bar
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.relays import relays_lines
from fecscope.tui.render.report import caveats


def run_relays(options: RelaysCommand) -> None:
    output = output_of(options)
    source, limit = source_from(options), text_limit(options, output)
    turbine, identity = turbine_from(options)
    leaders = tree_leaders(options, source.settings)
    sample = ShredSample(options.trees, leaders, identity, turbine)
    with (
        CommandRun(source, options, warns=not output.shows_notes) as run,
        printing(output) as printer,
    ):
        for fec_set in run.fec_sets():
            sample.add(fec_set)
        with progress_bar(by_itself=True) as bar:
            task = bar.add_task("tracing shreds", total=min(options.trees, sample.shreds))
            report = report_relays(turbine, identity, sample, lambda n: bar.advance(task, n))
        doubts = stake_caveats(turbine, identity)
        if output.is_text:
            doubts += caveats(run.summary, run.traffic())
            printer.lines(relays_lines(run.label, report, doubts, printer.width, limit))
            return
        if run.traffic().wholly_suspect:
            doubts.append("the capture dropped packets at unknown times: some loss may be its own")
        printer.record(relays_record(report, doubts))
