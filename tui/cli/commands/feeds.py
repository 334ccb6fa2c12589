"""`fecscope feeds`: what each feed adds, and which to keep."""

from contextlib import ExitStack

from fecscope.core.analysis.feeds.findings import Findings, check_baseline, hold_trial
from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.errors import InputError
from fecscope.core.export.feeds import FEED_FIELDS, choice_records, feed_records
from fecscope.core.export.writing import open_records
from fecscope.tui.cli.cluster import sender_names
from fecscope.tui.cli.options.judging import FeedsCommand
from fecscope.tui.cli.output import output_of, warn
from fecscope.tui.cli.printing import Printer, printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.analysis_frame import heading, sheet_lines
from fecscope.tui.render.feeds import doubts, feeds_lines
from fecscope.tui.render.line import wrapped
from fecscope.tui.render.report import caveats
from fecscope.tui.render.trial import leader_sheet, period_sheet, trial_lines

_HINT = "For what each feed adds to one that you would keep anyway, give --baseline NAME."


def run_feeds(options: FeedsCommand) -> None:
    output, rules, baseline = output_of(options), options.feed_rules, options.baseline
    or_first = bool(options.by or output.format == "html")
    source = source_from(options, keep_data=bool(rules and (baseline or or_first)))
    if baseline and not (rules or options.names_files or any(map(str.isdigit, baseline))):
        # Or a long trial would end in the news that no port has that name.
        raise InputError(f"--baseline {baseline}: give a port, or name the feeds with --feed")
    name_of = sender_names(options)
    with CommandRun(source, options, warns=not output.shows_notes) as run, ExitStack() as stack:
        if is_table := output.format in ("csv", "parquet"):
            write = stack.enter_context(open_records(output.path, output.format, FEED_FIELDS))
        else:
            printer = stack.enter_context(printing(output))
        slow, endless = source.settings.slow, source.endless
        found = hold_trial(
            run.fec_sets(), rules, baseline, or_first=or_first, slow=slow, endless=endless
        )
        notes = caveats(run.summary, run.traffic()) + doubts(found.feeds)
        if output.is_text:
            printer.lines([heading("feeds", run.label, printer.width)])
            printer.notes(notes)
            _print_text(printer, found, options, name_of)
        elif output.format == "html":
            from fecscope.tui.render.pages import trial_page  # matplotlib is optional

            printer.write(trial_page(found, run.label, run.traffic(), notes, options.most_listed))
        else:
            by_leader = options.by == "leader"
            records = feed_records(found, options.most_listed, name_of, by_leader=by_leader)
            if is_table:
                write([dict.fromkeys(each.name for each in FEED_FIELDS) | r for r in records])
            elif output.format == "json":
                best = choice_records(found)
                printer.record({"feeds": records, "verdict": found.sentences(), "best": best})
            else:
                printer.records("feeds", records)
            for text in doubts(found.feeds):
                warn(text)
    # Feeds that are found are known only now. What a long capture showed is not lost for that.
    if baseline is not None and not found.baseline and found.feeds.symbols:
        check_baseline(baseline, [feed.name for feed in found.feeds.listed()])


def _print_text(printer: Printer, found: Findings, options: FeedsCommand, name_of: NameOf) -> None:
    width = printer.width
    trial = trial_lines(found, width)
    if found.gains and options.by == "leader":
        trial += sheet_lines(leader_sheet(found, options.most_listed, width), width)
    elif found.gains and options.by == "time":
        trial += sheet_lines(period_sheet(found), width)
    printer.lines(trial + feeds_lines(found.feeds, options.most_listed, name_of, width))
    if len(found.feeds.listed()) > 1 and options.baseline is None:
        printer.lines([[], *wrapped(_HINT, width, "dim")])
