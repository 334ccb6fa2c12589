import json
import sys
from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.inputs import input_options, job_from
from fecscope.tui.cli.node_options import tree_leaders, tree_options, turbine_from


@click.command(
    "relays",
    short_help="Rank the Turbine parents by what they owed and delivered.",
    epilog="""\b
Examples:
  fecscope relays --sample relays
  fecscope relays shreds.pcap --identity KEY --nodes stakes.json --nodes gossip.json --leader KEY
  fecscope relays -i eth0 --duration 30s --identity KEY --rpc http://127.0.0.1:8899""",
)
@tree_options
@click.option(
    "--trees",
    type=click.IntRange(100, 1_000_000),
    default=10_000,
    show_default=True,
    metavar="N",
    help="The most shreds to trace. A longer input is sampled evenly.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=15,
    show_default=True,
    metavar="N",
    help="The most parents to print. JSON has them all.",
)
@options.output_format("text", "json")
@options.ascii_only
@input_options
def command(trees: int, limit: int, output_format: str, ascii_only: bool, **given: Any) -> None:
    """Rank the parents that owed us the shreds of INPUT, and give loss and delay by layer.

    The stakes are first tested against the senders. If they do not fit, nobody is named.
    """
    from fecscope.core.analysis.placement import stake_caveats
    from fecscope.core.analysis.relay_sample import ShredSample
    from fecscope.core.analysis.relays import report_relays
    from fecscope.core.export.turbine import relays_record
    from fecscope.tui.cli.printing import print_lines, text_width
    from fecscope.tui.cli.running import Run
    from fecscope.tui.draw.relays import relays_lines

    job = job_from(given)
    turbine, identity = turbine_from(given)
    sample = ShredSample(trees, tree_leaders(given, job.settings), identity)
    with Run(job) as run:
        for group in run.groups():
            sample.add(group)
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
        caveats = stake_caveats(turbine, identity)
        if run.traffic().wholly_suspect:
            caveats.append("the capture dropped packets at unknown times: some loss may be its own")
        if output_format == "json":
            click.echo(json.dumps(relays_record(report, caveats)))
        else:
            lines = relays_lines(job.label, report, caveats, text_width(), limit)
            print_lines(lines, ascii_only=ascii_only)
