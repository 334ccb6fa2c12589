"""`fecscope serve`: sets go to the metrics and the records, and news to the log."""

import signal
import socket
import sys
import time
from contextlib import ExitStack, suppress

from fecscope.core.addresses import Endpoint
from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.core.errors import InputError
from fecscope.core.export.metrics import Metrics
from fecscope.core.export.metrics_server import serving
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.news import News, Turn
from fecscope.core.incidents.wording import lasting
from fecscope.core.packets import Notice
from fecscope.core.source import Source
from fecscope.core.times import format_time
from fecscope.core.units import counted, printable
from fecscope.tui.cli.options.watching import Serve
from fecscope.tui.cli.output import is_read
from fecscope.tui.cli.running import Run
from fecscope.tui.cli.sources import source_from

_PUBLISH_EVERY = 0.25
_REPEAT_AFTER = 60


def run_serve(options: Serve) -> None:
    # For the moments before and after the capture, which ends itself cleanly on a signal.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    metrics, records, host = options.metrics, options.records, options.host
    if metrics is None and records is None and options.history is None:
        raise InputError(
            "with --metrics off there is nothing to serve: give --records or --history"
        )
    if host is not None and not (host.strip() and host.isprintable()):
        raise InputError(f"--host {host!r} is not a printable name")
    if records and is_read(records, options):
        raise InputError(f"--records {records} would append to the input")
    source = source_from(options, live=True)
    _serve(source, metrics, options.feed_rules, records, host or socket.gethostname())


def _say(text: str) -> None:
    with suppress(OSError):  # a log that is gone is no reason to stop watching
        print(f"fecscope: {printable(text)}", file=sys.stderr, flush=True)


def _log_line(turn: Turn, incident: Incident) -> str:
    what = f"{incident.severity} {incident.kind} at {incident.at}"
    length = (
        "since" if incident.end is None else f"for {lasting(incident.end - incident.start)} from"
    )
    times = f"{length} {format_time(incident.start)} UTC"
    advice = f" Next: {incident.advice}" if incident.rank and turn != "ended" else ""
    return f"incident {incident.id} {turn}: {what}, {times}: {incident.summary}{advice}"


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


def _serve(
    source: Source,
    endpoint: Endpoint | None,
    rules: tuple[FeedRule, ...],
    path: str | None,
    host: str,
) -> None:
    """Runs until the input ends or a signal ends it. `path` is where the records go."""
    records = None
    with ExitStack() as stack:
        if path is not None:
            records = RecordStream(path, host, source.settings.identity, may_drop=source.endless)
        run = stack.enter_context(Run(source, warns=not source.endless, watch=True))
        if records:
            stack.callback(records.close)
        metrics = Metrics(rules, records)
        if endpoint:
            stack.enter_context(serving(metrics, endpoint))
        where = f"; metrics at http://{endpoint}/metrics" if endpoint else ""
        _pump(run, metrics, records, Notice("serve", source.label + where, warning=False))
    if records and records.dropped and not records.reader_left:
        lost = f"{counted(records.dropped, 'record')} not written"
        lost += f": {records.trouble}" if records.trouble else ""
        if not source.endless:
            raise InputError(lost)
        _say(f"warning: {lost}")


def _pump(run: Run, metrics: Metrics, records: RecordStream | None, greeting: Notice) -> None:
    log, news, due = Log(), News(), 0.0
    for fec_sets in run.batches():
        if changes := run.reading.changes():
            metrics.add_incidents(changes)
            for turn, incident in news.of(changes):
                _say(_log_line(turn, incident))
        if fec_sets:
            metrics.add(fec_sets)
            if records:
                records.add(fec_sets)
        if records and records.reader_left:
            return
        if (now := time.monotonic()) >= due:
            due = now + _PUBLISH_EVERY
            metrics.traffic = traffic = run.traffic()
            if monitor := run.reading.monitor:
                metrics.vitals, metrics.silence = monitor.vitals, monitor.silence
            if run.source.endless:
                dropping = records.trouble if records else ""
                trouble = [Notice("records", f"dropping records: {dropping}")] * bool(dropping)
                log.update([greeting, *traffic.notices, *trouble], now)
