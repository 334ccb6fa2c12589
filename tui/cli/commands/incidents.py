"""`fecscope incidents`: what was wrong, since when, and whose fault it was."""

from collections.abc import Iterable, Iterator

from fecscope.core.errors import InputError
from fecscope.core.export.incidents import INCIDENT_FIELDS, incident_record
from fecscope.core.export.writing import open_records
from fecscope.core.incidents.incident import SEVERITIES, Incident
from fecscope.core.incidents.news import Finals, News, by_start
from fecscope.core.incidents.verdict import worst_first
from fecscope.core.units import SECOND, counted
from fecscope.tui.cli.options.questions import IncidentsCommand
from fecscope.tui.cli.output import output_of, text_limit
from fecscope.tui.cli.printing import Printer, printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from
from fecscope.tui.render import words
from fecscope.tui.render.incidents import figure_lines, incident_lines, verdict_lines
from fecscope.tui.render.line import Line, wrapped


def run_incidents(options: IncidentsCommand) -> None:
    output = output_of(options)
    limit = text_limit(options, output)
    if options.updates and output.format not in ("jsonl", "csv"):
        raise InputError("--updates is a stream of records: give --format jsonl or csv")
    source = source_from(options)
    with CommandRun(source, options, warns=not output.shows_notes, watch=True) as run:
        chosen = _Chosen(run, SEVERITIES.index(options.severity))
        if output.is_text:
            with printing(output) as printer:
                _print(run, chosen, limit, printer)
        elif output.format == "json":
            with printing(output) as printer:
                found = [each for batch in chosen.final() for each in batch]
                printer.records("incidents", map(incident_record, found))
        else:
            with open_records(output.path, output.format, INCIDENT_FIELDS, prompt=True) as write:
                for batch in chosen.updates() if options.updates else chosen.final():
                    write(list(map(incident_record, batch)))


class _Chosen:
    def __init__(self, run: CommandRun, least_rank: int) -> None:
        self._run, self._least_rank = run, least_rank

    def of(self, incidents: Iterable[Incident]) -> list[Incident]:
        return [each for each in self._run.touching(incidents) if each.rank >= self._least_rank]

    def steps(self) -> Iterator[list[Incident]]:
        """What changed at each step of the input."""
        for _ in self._run.batches_of_every_slot(skim=True):
            yield self._run.reading.changes()
        yield self._run.reading.changes()

    def updates(self) -> Iterator[list[Incident]]:
        news = News()
        for changes in self.steps():
            yield self.of(incident for _, incident in news.of(changes))

    def final(self) -> Iterator[list[Incident]]:
        """Each once and in order of start: an endless input's as soon as they cannot change."""
        run, monitor = self._run, self._run.reading.monitor
        if not (run.source.endless and monitor) or run.source.times:
            for _ in self.steps():
                pass
            yield self.of(run.reading.incidents())
            return
        finals = Finals()
        for changes in self.steps():
            yield self.of(finals.of(changes, monitor.now or 0))
        yield self.of(finals.rest())


def _print(run: CommandRun, chosen: _Chosen, limit: int, printer: Printer) -> None:
    """An endless input's incidents are told as they begin and end, and the verdict comes last."""
    width, news = printer.width, News()
    is_told_live = run.source.endless and not run.source.times
    for changes in chosen.steps():
        for turn, incident in news.of(changes) if is_told_live else ():
            if chosen.of([incident]):
                heading: Line = [(f"{turn}:", "dim")]
                printer.lines([heading, *incident_lines(incident, width), []])

    traffic, found = run.traffic(), chosen.of(run.reading.incidents())
    when = "" if traffic.start is None else f", from {words.clock_time(traffic.start, date=True)}"
    lines = verdict_lines(run.verdict(), width, with_others=False)
    lines += [[], *wrapped(f"{run.label}: {counted(len(found), 'incident')}{when}", width, "title")]
    lines += figure_lines("overall", run.reading.vitals(), width)
    if not is_told_live:
        spans_days = (traffic.duration or 0) > 12 * 3600 * SECOND
        listed = by_start(worst_first(found)[:limit])
        for incident in listed:
            lines += [[], *incident_lines(incident, width, date=spans_days)]
        if more := len(found) - len(listed):
            text = f"{counted(more, 'more incident')}, none worse, not listed: raise --limit."
            lines += [[], *wrapped(text, width, "warning")]
    printer.lines(lines)
    printer.notes(run.warnings())
