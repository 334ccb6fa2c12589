"""`fecscope report`: a summary and the problem sets, or a record for every set."""

from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.errors import InputError
from fecscope.core.export.writing import write_sets
from fecscope.tui.cli.options.exports import ReportCommand
from fecscope.tui.cli.output import output_of, text_limit
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from


def run_report(options: ReportCommand) -> None:
    output = output_of(options)
    arrivals, payloads = options.arrivals, options.payloads
    if output.is_text and (arrivals or payloads):
        flag = "--arrivals" if arrivals else "--payloads"
        raise InputError(f"{flag} is for an export: give --format jsonl, csv or parquet")
    if arrivals and payloads:
        raise InputError("--payloads is a field of sets, which --arrivals replaces")
    if options.brief and not output.is_text:
        raise InputError(f"--brief is a text to paste, not {output.format}")
    limit = text_limit(options, output)
    source = source_from(options, keep_data=payloads)
    with CommandRun(
        source, options, warns=options.brief or not output.shows_notes, watch=output.is_text
    ) as run:
        if output.is_text:
            from fecscope.tui.cli import text_report  # an export needs no Rich

            if options.brief:
                text_report.print_brief(run, output)
            else:
                text_report.print_report(run, output, limit, every=options.every)
        else:
            write_sets(
                run.batches(),
                output.path,
                output.format,
                arrivals=arrivals,
                payloads=payloads,
                feeds=FeedFinder(options.feed_rules),
                prompt=source.endless,
            )
