import sys
from typing import TYPE_CHECKING, Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.node_options import tree_leaders, tree_options, turbine_from
from fecscope.tui.cli.output_options import (
    ANALYSIS_FORMATS,
    list_limit,
    listing_options,
    output_options,
)

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "relays",
    "Which Turbine parents fail me?",
    "fecscope relays --sample relays",
    "fecscope relays shreds.pcap --identity KEY --rpc http://127.0.0.1:8899",
    "fecscope relays shreds.pcap --identity KEY --nodes nodes.csv --leader KEY",
)
@tree_options
@click.option(
    "--trees",
    type=options.Whole(100, 1_000_000),
    default=10_000,
    show_default=True,
    metavar="N",
    help="The most shreds to trace. A longer input is sampled evenly.",
)
@listing_options("parents", 15, "List every parent.")
@output_options(*ANALYSIS_FORMATS)
@options.slots
@input_options
def command(trees: int, output: "Output", **given: Any) -> None:
    """Rank the parents that owed us the shreds of INPUT, and give loss and delay by layer.

    The stakes are first tested against the senders. If they do not fit, nobody is named.
    """
    from fecscope.core.analysis.turbine.relays import ShredSample, report_relays
    from fecscope.core.analysis.turbine.tree import stake_caveats
    from fecscope.core.export.turbine import relays_record
    from fecscope.tui.cli.running import Run
    from fecscope.tui.render.relays import relays_lines
    from fecscope.tui.render.report import caveats

    source, limit = source_from(given), list_limit(given, output)
    turbine, identity = turbine_from(given)
    sample = ShredSample(trees, tree_leaders(given, source.settings), identity)
    with Run(source, given["slots"], warns=not output.shows_notes) as run, output.open() as printer:
        for fec_set in run.fec_sets():
            sample.add(fec_set)
        with click.progressbar(
            length=min(trees, sample.shreds),
            label="tracing shreds",
            file=sys.stderr,
            hidden=not sys.stderr.isatty(),
            show_pos=True,
            update_min_steps=50,
            width=24,
        ) as bar:
            report = report_relays(turbine, identity, sample, bar.update)
        doubts = stake_caveats(turbine, identity)
        if output.is_text:
            doubts += caveats(run.summary, run.traffic())
            printer.lines(relays_lines(run.label, report, doubts, printer.width, limit))
            return
        if run.traffic().wholly_suspect:
            doubts.append("the capture dropped packets at unknown times: some loss may be its own")
        printer.record(relays_record(report, doubts))
