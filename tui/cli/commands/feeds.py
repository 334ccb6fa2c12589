from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.analysis_options import feed_option
from fecscope.tui.cli.inputs import input_options, job_from
from fecscope.tui.cli.node_options import nodes_option, sender_names


@click.command(
    "feeds",
    short_help="Compare feeds: the time that each saves, and the sets that it rescues.",
    epilog="""\b
Examples:
  fecscope feeds --sample two-feeds
  fecscope feeds shreds.pcap --feed turbine=port:8002 --feed paid=port:20000
  fecscope feeds a.pcap b.pcap --feed a=file:a.pcap --feed b=file:b.pcap --format jsonl""",
)
@feed_option
@nodes_option
@click.option(
    "--senders",
    type=click.IntRange(0, 100_000),
    default=10,
    show_default=True,
    metavar="N",
    help="The most senders to list.",
)
@options.output_format("text", "jsonl", "json")
@options.ascii_only
@input_options
def command(
    feed_rules: tuple[Any, ...], senders: int, output_format: str, ascii_only: bool, **given: Any
) -> None:
    """Show what each feed delivers, and what it adds to all the others together.

    A packet belongs to the first feed that fits it, else to the feed 'other'.
    """
    from fecscope.core.analysis.distribution import exact_limit
    from fecscope.core.analysis.feeds import Feeds
    from fecscope.core.export.feeds import feed_record
    from fecscope.tui.cli.analysis_output import print_records
    from fecscope.tui.cli.printing import print_lines, text_width, warn
    from fecscope.tui.cli.running import Run
    from fecscope.tui.draw.analysis_frame import heading
    from fecscope.tui.draw.feeds import doubts, feeds_lines

    job = job_from(given)
    name_of = sender_names(given)
    feeds = Feeds(feed_rules, exact_limit(endless=job.endless))
    with Run(job) as run:
        for group in run.groups():
            feeds.add(group)
        if output_format == "text":
            width = text_width()
            lines = feeds_lines(feeds, senders, name_of, width)
            print_lines([heading("feeds", job.label, width), *lines], ascii_only=ascii_only)
        else:
            records = [feed_record(feeds, feed, senders, name_of) for feed in feeds.listed()]
            print_records(records if output_format == "jsonl" else [{"feeds": records}])
        for doubt in doubts(feeds):
            warn(doubt)
