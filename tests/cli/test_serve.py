import os
import re
import resource
import shlex
import socket
import subprocess
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
from prometheus_client import generate_latest

from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.export import record_stream
from fecscope.core.export.metrics import Metrics
from fecscope.core.export.metrics_server import MAX_CONNECTIONS
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.host_drops import HostDrops, PortDrops
from fecscope.core.incidents.incident import Incident
from fecscope.core.packets import Backlog, Drops, Edge, Notice
from fecscope.core.packets import Path as Way
from fecscope.core.simulate.network import Delivery
from fecscope.core.simulate.output import send
from fecscope.core.simulate.scenario import START
from fecscope.core.units import SECOND
from fecscope.tui.cli.commands.serve import Log
from tests.serving import SHIPPED, series, served
from tests.sources.live.support import made_host, udp_frame
from tests.support import (
    FECSCOPE,
    MS,
    ROOT,
    comparable,
    fecscope,
    json_lines,
    make_sets,
    needs,
    refusal,
    report,
    timed,
    track,
    wait_for,
)

SHREDS = list(make_sets()[0].by_symbol().values())
TAGS = {"host", "identity", "serve_started_ns"}
NO_CACHE = {"PYTHONDONTWRITEBYTECODE": "1"}


def scraped(*items, feeds=(), records=None):
    metrics = Metrics([parse_feed(feed) for feed in feeds], records)
    edges = Edge(START - SECOND), Edge(START + 2 * SECOND)
    fec_sets, metrics.traffic = track(edges[0], *items, edges[1])
    metrics.add(fec_sets)
    return series(generate_latest(metrics).decode())


@pytest.fixture
def fec_sets():
    return track(timed(SHREDS))[0]


@pytest.mark.parametrize("feeds", [(), ("turbine=port:8002",)])
def test_a_flood_adds_no_series(feeds):
    flood = [
        (START + n, Way(bytes((10, 0, 0, n)), n, bytes((10, 1, 0, n)), 9000 + n), shred, len(shred))
        for n in range(100)
        for shred in make_sets((2, 2), slot=5000 + n)[0].shreds.data
    ]
    before = scraped(timed(SHREDS), feeds=feeds)
    assert scraped(flood, timed(SHREDS, start=MS), feeds=feeds).keys() == before.keys()


def test_an_unknown_figure_has_no_series():
    assert not [key for key in scraped() if re.search("dropped|lag|age", key[0])]
    assert scraped(Drops(0))["fecscope_capture_dropped_packets_total",] == 0


def test_a_host_counter_that_cannot_be_read_has_no_series():
    found = scraped(HostDrops(0, 1, ports=(PortDrops(8002, 10, 3),)))
    drops = {key[1]: value for key, value in found.items() if "host_dropped" in key[0]}
    assert drops == {"socket": 3}


def test_an_incident_is_counted_once_under_the_place_that_it_turns_out_to_have():
    metrics = Metrics()

    def after(**state):
        told = {"id": 1, "kind": "silence", "start": 0, "summary": "", "advice": ""}
        metrics.add_incidents([Incident(**told | state)])
        found = series(generate_latest(metrics).decode())
        return {key: value for key, value in found.items() if "incident" in key[0] and value}

    assert after(at="unknown", severity="critical") == {
        ("fecscope_incidents_open", "unknown", "silence"): 1,
        ("fecscope_incident_severity", "unknown", "silence"): 3,
    }
    skipped = {"kind": "skipped", "at": "leader", "severity": "info", "end": 5}
    assert (
        after(**skipped)
        == after(**skipped)
        == {("fecscope_incidents_total", "leader", "skipped"): 1}
    )


def test_a_value_on_a_bound_is_within_it():
    found = scraped(timed(SHREDS[:31], step=0), timed(SHREDS[40:41], start=20 * MS))
    waits, margins = "fecscope_time_to_recoverable_seconds_bucket", "fecscope_margin_symbols_bucket"
    assert (found[waits, "0.015"], found[waits, "0.02"]) == (0, 1)
    assert (found[margins, "-1.0"], found[margins, "0.0"]) == (0, 1)


def test_a_gap_behind_three_unverified_shreds_is_unproven():
    plan = make_sets()[0].plan
    late = replace(plan, header=replace(plan.header, fec_set_index=3200)).shred().shreds
    for count, unproven in ((3, 100), (20, 0)):
        found = scraped(timed(late.coding[:count]))
        assert found["fecscope_sets_total", "absent"] == 100
        assert found["fecscope_unproven_sets_total",] == unproven


def test_the_alerts_and_the_dashboard_name_real_metrics_and_the_docs_count_them(tmp_path):
    records = RecordStream(str(tmp_path / "sets.jsonl"), "a", None, may_drop=True)
    records.close()
    host = HostDrops(0, 1, ports=(PortDrops(8002, 10, 0),))
    found = scraped(timed(SHREDS), Drops(0), Backlog(0), host, feeds=["a=port:1"], records=records)
    shipped = (SHIPPED / "alerts.yml").read_text() + (SHIPPED / "dashboard.json").read_text()
    used = set(re.findall(r"(?<!:)\bfecscope_\w+", shipped))
    need_a_monitor = {"fecscope_recent_lost_ratio", "fecscope_recent_wait_seconds"}
    assert used - {key[0] for key in found} == need_a_monitor
    own = [key for key in found if "_feed_" not in key[0]]
    most = re.search(r"under (\d+) series", (ROOT / "docs/fleet.md").read_text())[1]
    assert int(most) / 3 < len(own) < int(most) - 10  # the process adds a few


def test_sigterm_flushes_open_sets_while_scrapers_hang():
    arguments = ("--records", "-", "--host", "fra-1")
    with served(*arguments, stdout=subprocess.PIPE) as serve, ExitStack() as scrapers:
        for _ in range(3 * MAX_CONNECTIONS):
            hanging = socket.create_connection(("127.0.0.1", serve.metrics.port))
            scrapers.enter_context(hanging).sendall(b"GET /metr")
        send([Delivery(0, shred, b"") for shred in SHREDS[:40]], serve.listen)
        wait_for(lambda: serve.scrape()["fecscope_shreds_total",] == 40)
        assert 0 < serve.scrape()["fecscope_last_shred_age_seconds",] < 30
        wait_for(lambda: len(os.listdir(f"/proc/{serve.process.pid}/task")) <= MAX_CONNECTIONS + 4)
        taken = refusal("serve", "--sample", "healthy", "--metrics", serve.metrics)
        assert f"cannot serve metrics on {serve.metrics}: address already in use" in taken
        assert serve.stop() == 0
        (record,) = json_lines(serve.process.stdout.read())
    assert (record["host"], record["status"], record["packets"]) == ("fra-1", "complete", 40)


def test_a_live_history_is_read_while_it_is_kept_and_afterwards(tmp_path):
    def packets():
        output = fecscope("report", tmp_path, "--format", "jsonl").stdout
        return [record["packets"] for record in json_lines(output)]

    with served("--history", tmp_path, "--linger", "200ms") as serve:
        send([Delivery(0, shred, b"") for shred in SHREDS[:40]], serve.listen)
        serve.wait_until_closed(40)
        wait_for(lambda: packets() == [40])
        assert serve.stop() == 0
    assert packets() == [40]
    assert "a forwarded copy" in fecscope("report", tmp_path).stdout


def test_the_records_are_reports_with_tags():
    arguments = ("--sample", "worked-example")
    records = json_lines(fecscope("serve", *arguments, "--metrics", "off", "--records", "-").stdout)
    assert {record["host"] for record in records} == {socket.gethostname()}
    untagged = [{k: v for k, v in record.items() if k not in TAGS} for record in records]
    assert comparable(untagged) == comparable(report(*arguments))


def test_records_of_a_file_that_cannot_be_written_are_an_error():
    line = refusal("serve", "--sample", "healthy", "--metrics", "off", "--records", "/dev/full")
    assert "not written: cannot write /dev/full: no space left" in line


def test_a_moved_file_is_made_anew_and_half_a_line_is_ended(tmp_path, fec_sets):
    path = tmp_path / "sets.jsonl"
    path.write_text('{"half')
    stream = RecordStream(str(path), "a", None, may_drop=True)
    stream.add(fec_sets)
    wait_for(lambda: stream.written)
    rotated = path.rename(tmp_path / "sets.jsonl.1")
    stream.add(fec_sets)
    stream.close()
    assert rotated.read_text() == '{"half\n' + path.read_text()
    assert len(json_lines(path.read_text())) == 1


def test_a_stalled_reader_costs_records_and_no_time(tmp_path, fec_sets, monkeypatch):
    monkeypatch.setattr(record_stream, "MAX_QUEUED_BYTES", 50_000)
    monkeypatch.setattr(record_stream, "PATIENCE_SECONDS", 0.2)
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    stream = RecordStream(str(pipe), "a", None, may_drop=True)
    for _ in range(300):
        stream.add(fec_sets)
        time.sleep(0)
    assert stream.dropped > 100
    stream.close()
    assert stream.written + stream.dropped == 300
    assert "does not take records" in stream.trouble
    os.close(reader)


def test_a_flapping_warning_is_logged_once_a_minute(capsys):
    log = Log()
    for second in range(62):
        log.update([Notice("link", f"down at {second}")] * (second % 4 < 2), second)
    assert capsys.readouterr().err.splitlines() == [
        "fecscope: warning: down at 0",
        "fecscope: no longer so: down at 0",
        "fecscope: warning: down at 60",
    ]


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "fecscope.service"
    text = (SHIPPED / unit.name).read_text()
    unit.write_text(text.replace("/opt/fecscope/bin/fecscope", shlex.join(FECSCOPE)))
    done = subprocess.run(
        ["systemd-analyze", "verify", unit], capture_output=True, text=True, check=True
    )
    assert unit.name not in done.stdout + done.stderr


@needs("setpriv")
def test_the_units_one_capability_is_enough(tmp_path):
    """As root with that capability alone, since another user may not be able to read the code."""
    (granted,) = re.findall(
        "AmbientCapabilities=CAP_(.*)", (SHIPPED / "fecscope.service").read_text()
    )
    limited = ("setpriv", f"--bounding-set=-all,+{granted.lower()}", "--inh-caps=-all", "--nnp")
    log = tmp_path / "log"
    with made_host(tmp_path) as host, log.open("w") as errors:
        command = host.inside(*limited, *FECSCOPE, "serve", "--records", "-")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
            try:
                wait_for(lambda: "captured by" in log.read_text() or process.poll() is not None)
                host.send([udp_frame(shred) for shred in SHREDS])
            finally:
                process.terminate()
            (record,) = json_lines(process.communicate(timeout=30)[0])
    assert "captured by packet socket" in log.read_text()
    assert (process.returncode, record["packets"]) == (0, 64)


def test_a_disk_that_fills_leaves_only_whole_lines(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    path = tmp_path / "sets.jsonl"
    arguments = ("--sample", "healthy", "--metrics", "off", "--records", path)
    line = refusal("serve", *arguments, preexec_fn=limit, env=os.environ | NO_CACHE)
    written = len(json_lines(path.read_text()))
    assert written > 0
    assert f"{len(report('--sample', 'healthy')) - written} records not written" in line


def test_it_ends_when_the_reader_of_its_records_leaves():
    with served("--records", "-", "--linger", "100ms", stdout=subprocess.PIPE) as serve:
        serve.process.stdout.close()
        send([Delivery(0, shred, b"") for shred in SHREDS], serve.listen)
        assert serve.process.wait(30) == 0
