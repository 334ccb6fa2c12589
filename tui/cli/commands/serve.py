"""`fecscope serve`: sets go to the metrics and the records, and news to the log."""

import os
import signal
import socket
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain

from fecscope.core.errors import InputError
from fecscope.core.export.metrics import Metrics
from fecscope.core.export.metrics_server import serving
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.news import Development, News
from fecscope.core.incidents.wording import lasting
from fecscope.core.packets import Notice
from fecscope.core.source import Source
from fecscope.core.times import format_time
from fecscope.core.units import counted, printable
from fecscope.tui.cli.options.watching import ServeCommand
from fecscope.tui.cli.output import is_read
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from

_PUBLISH_EVERY = 0.25
_REPEAT_AFTER = 60


def run_serve(options: ServeCommand) -> None:
    # For the moments before and after the capture, which ends itself cleanly on a signal.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    host, sets, incidents = options.host, options.records, options.incident_records
    if all(each is None for each in (options.metrics, sets, incidents, options.history)):
        raise InputError(
            "with --metrics off there is nothing to serve: give --records or --history"
        )
    if host is not None and not (host.strip() and host.isprintable()):
        raise InputError(f"--host {host!r} is not a printable name")
    for flag, path in ("--records", sets), ("--incident-records", incidents):
        if path and is_read(path, options):
            raise InputError(f"{flag} {path} would append to the input")
    if sets and incidents and os.path.realpath(sets) == os.path.realpath(incidents):
        raise InputError("--records and --incident-records name the same file")
    source = source_from(options, live=True)
    if source.endless and source.times.needs_span and not source.history:
        raise InputError("this input has no end to count from: give --from and --to with a date")
    _serve(source, options)


def _say(text: str) -> None:
    with suppress(OSError):  # a log that is gone is no reason to stop watching
        print(f"fecscope: {printable(text)}", file=sys.stderr, flush=True)


def _log_line(turn: Development, incident: Incident) -> str:
    what = f"{incident.severity} {incident.kind} at {incident.at}"
    length = (
        "since" if incident.end is None else f"for {lasting(incident.end - incident.start)} from"
    )
    times = f"{length} {format_time(incident.start)} UTC"
    advice = f" Next: {incident.advice}" if incident.rank and turn != "ended" else ""
    packets = f" Packets: {incident.packets_file}" if incident.packets_file else ""
    return f"incident {incident.id} {turn}: {what}, {times}: {incident.summary}{advice}{packets}"


class Log:
    """Tells when a notice begins and when a warning ends, each topic at most once a minute."""

    def __init__(self) -> None:
        self._standing: dict[str, Notice] = {}
        self._told_at: dict[str, float] = {}

    def update(self, notices: list[Notice], now: float) -> None:
        current = {notice.topic: notice for notice in notices}
        for topic, told in list(self._standing.items()):
            if topic not in current or current[topic].warning != told.warning:
                del self._standing[topic]
                if told.warning:
                    _say(f"no longer so: {told.text}")
        for topic, notice in current.items():
            rested = now - self._told_at.get(topic, now - _REPEAT_AFTER) >= _REPEAT_AFTER
            if topic not in self._standing and rested:
                self._standing[topic], self._told_at[topic] = notice, now
                _say(f"warning: {notice.text}" if notice.warning else notice.text)


def _serve(source: Source, options: ServeCommand) -> None:
    """Runs until the input ends or a signal ends it."""
    endpoint, host = options.metrics, options.host or socket.gethostname()
    stream = partial(
        RecordStream,
        host=host,
        identity=source.settings.identity,
        may_drop=source.endless,
        started=time.time_ns(),
    )
    records, incidents = (
        None if path is None else stream(path)
        for path in (options.records, options.incident_records)
    )
    streams = [each for each in (records, incidents) if each]
    with ExitStack() as stack:
        run = stack.enter_context(CommandRun(source, warns=not source.endless, watch=True))
        for each in streams:
            stack.callback(each.close)
        metrics = Metrics(options.feed_rules, records)
        if endpoint:
            stack.enter_context(serving(metrics, endpoint))
        where = f"; metrics at http://{endpoint}/metrics" if endpoint else ""
        greeting = Notice("serve", f"watching {source.label}{where}", warning=False)
        _pump(run, metrics, records, incidents, greeting)
    if lost_sets := run.reading.sets_not_kept:
        _say(f"warning: {counted(lost_sets, 'set')} not kept in the history")
    for each in streams:
        if each.dropped and not each.reader_left:
            lost = f"{counted(each.dropped, 'record')} not written"
            lost += f": {each.trouble}" if each.trouble else ""
            if not source.endless:
                raise InputError(lost)
            _say(f"warning: {lost}")


def _pump(
    run: CommandRun,
    metrics: Metrics,
    records: RecordStream | None,
    incidents: RecordStream | None,
    greeting: Notice,
) -> None:
    log, news, due = Log(), News(), 0.0
    streams = [each for each in (records, incidents) if each]
    # The last, empty step is for the incidents that the input's end decides.
    for fec_sets in chain(run.batches(), [[]]):
        if fec_sets:
            metrics.add(fec_sets)
            if records:
                records.add(fec_sets)
        if changes := run.reading.changes():
            metrics.add_incidents(changes)
            if incidents:
                incidents.add_incidents(changes)
            for turn, incident in news.of(changes):
                _say(_log_line(turn, incident))
        if any(each.reader_left for each in streams):
            return
        if (now := time.monotonic()) >= due:
            due = now + _PUBLISH_EVERY
            metrics.traffic = traffic = run.traffic()
            metrics.sets_not_kept = run.reading.sets_not_kept
            if monitor := run.reading.monitor:
                metrics.vitals = monitor.vitals
            if run.source.endless:
                dropping = "; ".join(each.trouble for each in streams if each.trouble)
                trouble = [Notice("records", f"dropping records: {dropping}")] * bool(dropping)
                log.update([greeting, *traffic.notices, *trouble], now)
