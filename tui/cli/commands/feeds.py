from typing import TYPE_CHECKING, Any

from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.node_options import nodes_option, sender_names
from fecscope.tui.cli.output_options import (
    ANALYSIS_FORMATS,
    list_limit,
    listing_options,
    output_options,
)

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "feeds",
    "What does each feed add to the others?",
    "fecscope feeds --sample two-feeds",
    "fecscope feeds shreds.pcap --feed turbine=port:8002 --feed paid=port:20000",
    "fecscope feeds a.pcap b.pcap --feed a=file:a.pcap --feed b=file:b.pcap",
    "fecscope feeds -i any --duration 1min -o feeds.json",
)
@options.feed
@listing_options("senders", 10, "List every sender.")
@output_options(*ANALYSIS_FORMATS)
@nodes_option
@options.slots
@input_options
def command(feed_rules: tuple[Any, ...], output: "Output", **given: Any) -> None:
    """Show the time that each feed of INPUT saves, the sets that it rescues, and who sends it.

    A packet belongs to the first --feed that fits it, else to the feed 'other'. With no --feed,
    each destination and port is one.
    """
    from fecscope.core.analysis.distribution import exact_limit
    from fecscope.core.analysis.feeds.contribution import Feeds
    from fecscope.core.export.feeds import feed_record
    from fecscope.tui.cli.running import Run
    from fecscope.tui.render.analysis_frame import heading
    from fecscope.tui.render.feeds import doubts, feeds_lines
    from fecscope.tui.render.report import caveats

    source, senders, name_of = source_from(given), list_limit(given), sender_names(given)
    feeds = Feeds(feed_rules, exact_limit(endless=source.endless))
    with Run(source, given["slots"], warns=not output.shows_notes) as run, output.open() as printer:
        for fec_set in run.fec_sets():
            feeds.add(fec_set)
        if output.is_text:
            printer.lines([heading("feeds", run.label, printer.width)])
            printer.notes(caveats(run.summary, run.traffic()) + doubts(feeds))
            printer.lines(feeds_lines(feeds, senders, name_of, printer.width))
        else:
            records = (feed_record(feeds, feed, senders, name_of) for feed in feeds.listed())
            printer.records("feeds", records)
            printer.notes(doubts(feeds))
