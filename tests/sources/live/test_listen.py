"""A forwarded copy over loopback, which needs no privilege, and a pipe that stays open."""

import select
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fecscope import samples
from fecscope.core.addresses import parse_endpoint
from fecscope.core.sources.live import listener
from fecscope.core.sources.live.access import open_taps
from fecscope.core.sources.live.options import LiveOptions
from tests.sources.live.support import udp_frame, watching
from tests.support import (
    FECSCOPE,
    comparable,
    fecscope,
    json_lines,
    make_sets,
    refusal,
    report,
    wait_for,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="--listen needs Linux")


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def margins(records):
    return [(record["margin"], record["duplicates"]) for record in records]


WORKED_EXAMPLE = [(4, 0), (-1, 0), (-1, 1), (0, 0)]


def test_a_forwarded_copy_gives_the_same_sets_and_a_recording_that_replays(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with watching(tmp_path, "--listen", address) as watch:
        fecscope("simulate", "--sample", "worked-example", "--send", address)
    assert margins(watch.records) == WORKED_EXAMPLE
    assert comparable(report(watch.recording)) == comparable(watch.records)


@pytest.mark.parametrize("address", ["233.252.0.1:7733", "[::1]:20000"])
def test_multicast_and_ipv6(host, address):
    host.ip("route add 233.252.0.0/24 dev lo")
    with host.watching("--listen", address) as watch:
        host.run("simulate", "--sample", "worked-example", "--send", address)
    assert margins(watch.records) == WORKED_EXAMPLE


@pytest.mark.parametrize("interface", ["eth0", "any"])
def test_several_sockets_and_an_interface_are_one_input(host, interface):
    shreds = make_sets()[0].shreds.data
    sockets = ("--listen", "192.0.2.1:20000", "--listen", "0.0.0.0:20001")
    host.ip("route add default dev eth0")
    with host.watching(*sockets, "-i", interface) as watch:
        host.send(udp_frame(s, port=(8002, 20000, 20001)[n % 3]) for n, s in enumerate(shreds))
    (record,) = watch.records
    assert (record["status"], record["packets"], record["duplicates"]) == ("complete", 32, 0)
    assert comparable(report(watch.recording)) == comparable(watch.records)


def test_port_narrows_the_capture_and_not_the_sockets(host):
    shreds = make_sets()[0].shreds.data[:30]
    sockets = ("--listen", "192.0.2.1:20000", "--listen", "192.0.2.1:20001")
    host.ip("route add default dev eth0")
    with host.watching(*sockets, "-i", "eth0", "--port", 8002) as watch:
        ports = (8002, 20000, 20001, 9000, 9001)
        host.send(udp_frame(shred, port=ports[n % 5]) for n, shred in enumerate(shreds))
    assert [record["packets"] for record in watch.records] == [18]


@pytest.mark.parametrize("named", [["-i", "eth0"], []], ids=["named", "routed"])
def test_a_group_is_joined_again_on_an_interface_that_is_made_anew(host, named):
    frames = [udp_frame(s, destination=bytes((233, 252, 0, 1))) for s in make_sets()[0].shreds.data]
    host.ip("route add default dev eth0")
    with host.watching("--listen", "233.252.0.1:8002", *named) as watch:
        host.ip("link delete eth0")
        host.plug()
        host.ip("route add default dev eth0")
        watch.wait_for_mark(b"back")
        host.send(frames)
    assert [record["packets"] for record in watch.records] == [32]


@pytest.mark.parametrize("option", [socket.SO_REUSEPORT, socket.SO_REUSEADDR])
def test_a_port_is_never_shared_even_with_an_owner_that_would(option):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as owner:
        owner.setsockopt(socket.SOL_SOCKET, option, 1)
        owner.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*owner.getsockname())
        assert "the port is in use" in refusal("report", "--listen", address, "--duration", "1s")


def test_a_small_buffer_is_read_while_we_rest_and_warned_of(monkeypatch):
    monkeypatch.setattr(listener, "BUFFER_BYTES", 50_000)
    shreds, endpoint = make_sets()[0].shreds.data, parse_endpoint(f"127.0.0.1:{free_port()}")
    with closing(open_taps(LiveOptions(listen=(endpoint,)))) as taps:
        assert "sudo sysctl net.core.rmem_max=" in taps.warnings[0]
        with ThreadPoolExecutor() as pool, socket.socket(type=socket.SOCK_DGRAM) as sender:
            frames = pool.submit(taps.read, 1.5)
            for _ in range(4):  # each round fills most of the buffer
                for shred in shreds:
                    sender.sendto(shred, ("127.0.0.1", endpoint.port))
                wait_for(lambda: not select.select([taps._ways[0].tap.cramped], [], [], 0)[0])
        assert (len(frames.result()), taps.new_drops()) == (128, 0)


def test_it_says_whose_loss_it_shows():
    text = fecscope("report", "--listen", f"127.0.0.1:{free_port()}", "--duration", "50ms").stdout
    assert "loss and times are the forwarder's" in text
    assert "no shreds are being sent to 127.0.0.1" in text


def test_duration_ends_a_pipe_that_stays_open_and_loses_nothing(tmp_path):
    capture = tmp_path / "example.pcap"
    fecscope("simulate", "--sample", "worked-example", "-o", capture)
    command = [*FECSCOPE, "report", "-", "--duration", "2s", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(capture.read_bytes())
        process.stdin.flush()
        assert margins(json_lines(process.stdout.read())) == WORKED_EXAMPLE
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--listen", "20000"], "ADDRESS:PORT"),
        (["--listen", "127.0.0.1:20000", "--port", "1"], "do not apply"),
        (["--promiscuous", "-i", "any"], "needs -i with the mirror port's name"),
        (["-i", "lo", "--rotate-files", "3"], "needs --rotate-size"),
        (["-i", "lo", "--duration", "30"], "needs a unit"),
        (["--sample", samples.DEFAULT, "-i", "lo"], "-i is for a live capture"),
        (["--sample", samples.DEFAULT, "--duration", "1s"], "not a whole file"),
    ],
)
def test_options_that_cannot_work_are_refused(arguments, cause):
    assert cause in refusal("report", *arguments)
