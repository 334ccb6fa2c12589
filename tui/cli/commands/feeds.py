"""`fecscope feeds`: what each feed adds."""

from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.analysis.feeds.contribution import Feeds
from fecscope.core.export.feeds import feed_record
from fecscope.tui.cli.cluster import sender_names
from fecscope.tui.cli.options import judging
from fecscope.tui.cli.output import output_of
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.running import Run
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.analysis_frame import heading
from fecscope.tui.render.feeds import doubts, feeds_lines
from fecscope.tui.render.report import caveats


def run_feeds(options: judging.Feeds) -> None:
    output = output_of(options)
    source, senders, name_of = source_from(options), options.most_listed, sender_names(options)
    feeds = Feeds(options.feed_rules, exact_limit(endless=source.endless))
    with Run(source, options, warns=not output.shows_notes) as run, printing(output) as printer:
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
