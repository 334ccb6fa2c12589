"""`fecscope feeds`: what each feed adds, and which to keep."""

from fecscope.core.analysis.feeds.by_transaction import TransactionRace
from fecscope.core.analysis.feeds.findings import Findings
from fecscope.core.analysis.feeds.rules import OTHER
from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.analysis.feeds.trial import Trial
from fecscope.core.errors import InputError
from fecscope.core.export.feeds import choice_records, feed_records
from fecscope.tui.cli.cluster import sender_names
from fecscope.tui.cli.options.judging import Feeds
from fecscope.tui.cli.output import output_of
from fecscope.tui.cli.printing import Printer, printing
from fecscope.tui.cli.running import Run
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render.analysis_frame import heading, sheet_lines
from fecscope.tui.render.feeds import doubts, feeds_lines
from fecscope.tui.render.line import wrapped
from fecscope.tui.render.report import caveats
from fecscope.tui.render.trial import leader_sheet, period_sheet, trial_lines

_HINT = "For what each feed adds to one that you would keep anyway, give --baseline NAME."


def run_feeds(options: Feeds) -> None:
    output, baseline = output_of(options), options.baseline
    needs_baseline = bool(options.by or output.format == "html")
    if names := list(dict.fromkeys(rule.name for rule in options.feed_rules)):
        if baseline not in (None, OTHER, *names):
            raise _no_such_feed(baseline, names)
        baseline = baseline or (names[0] if needs_baseline else None)
    source = source_from(options, keep_data=bool(names and baseline))
    name_of = sender_names(options)
    trial, race = Trial(options.feed_rules, endless=source.endless), None
    if names and baseline and not source.history:
        race = TransactionRace(trial.feeds.finder, baseline)

    with Run(source, options, warns=not output.shows_notes) as run, printing(output) as printer:
        for fec_set in run.fec_sets():
            trial.add(fec_set)
            if race:
                race.add(fec_set)
        trial.catch_up()
        names = [feed.name for feed in trial.feeds.listed()]
        if baseline is None and needs_baseline and names:
            baseline = names[0]
        found = Findings(trial, baseline, source.settings.slow, race.finish() if race else None)
        notes = caveats(run.summary, run.traffic()) + doubts(found.feeds)
        if output.is_text:
            printer.lines([heading("feeds", run.label, printer.width)])
            printer.notes(notes)
            _print_text(printer, found, options, name_of)
        elif output.format == "html":
            from fecscope.tui.render.pages import trial_page  # matplotlib takes most of a second

            printer.write(trial_page(found, run.label, run.traffic(), notes, options.most_listed))
        else:
            by_leader = options.by == "leader"
            records = feed_records(found, options.most_listed, name_of, by_leader=by_leader)
            if output.format == "json":
                best = choice_records(found)
                printer.record({"feeds": records, "verdict": found.sentences(), "best": best})
            else:
                printer.records("feeds", records)
            printer.notes(doubts(found.feeds))
    if baseline is not None and names and not found.baseline:  # the rest is not lost with it
        raise _no_such_feed(baseline, names)


def _no_such_feed(name: str | None, names: list[str]) -> InputError:
    return InputError(f"--baseline {name!r} names no one feed: choose from {', '.join(names)}")


def _print_text(printer: Printer, found: Findings, options: Feeds, name_of: NameOf) -> None:
    width = printer.width
    trial = trial_lines(found, width)
    if found.baseline and options.by == "leader":
        trial += sheet_lines(leader_sheet(found, options.most_listed, width), width)
    elif found.baseline and options.by == "time":
        trial += sheet_lines(period_sheet(found), width)
    printer.lines(trial + feeds_lines(found.feeds, options.most_listed, name_of, width))
    if len(found.feeds.listed()) > 1 and options.baseline is None:
        printer.lines([[], *wrapped(_HINT, width, "dim")])
