"""Each reason for an empty screen, brought about for real."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fecscope.core.cluster.counters import buffer_limit
from fecscope.core.cluster.interfaces import links
from tests.sources.live.support import udp_frame, write_pcap
from tests.support import make_sets, wait_for

WITHOUT_PRIVILEGE = ("setpriv", "--bounding-set=-net_raw,-net_admin", "--inh-caps=-all")

# Attaches a two-instruction XDP program that drops everything, until its input closes.
ATTACH_XDP = """
import ctypes, platform, socket, struct, sys
call = {"x86_64": 321, "aarch64": 280}[platform.machine()]
def bpf(command, fields):
    libc = ctypes.CDLL(None, use_errno=True)
    result = libc.syscall(call, command, fields.ljust(128, b"\\0"), 128)
    assert result >= 0, ctypes.get_errno()
    return result
code = ctypes.create_string_buffer(struct.pack("<BBhiBBhi", 0xB7, 0, 0, 1, 0x95, 0, 0, 0))
licence = ctypes.create_string_buffer(b"GPL")
program = bpf(5, struct.pack("<IIQQ", 6, 2, ctypes.addressof(code), ctypes.addressof(licence)))
bpf(28, struct.pack("<IIII", program, socket.if_nametoindex("eth0"), 37, 2))
print("attached", flush=True)
sys.stdin.read()
"""


def received(host):
    with host.entered():
        return links()["eth0"].received


@contextmanager
def traffic(host, payload):
    capture = write_pcap(host.folder / "loop.pcap", [udp_frame(payload)] * 100, step=10**7)
    command = host.replay_command(capture, "--loop", "60", "--timer", "nano")
    before = received(host)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sender:
        try:
            wait_for(lambda: received(host) > before)
            yield
        finally:
            sender.kill()


def verdict(host, *arguments):
    output = host.run("doctor", "--duration", "600ms", *arguments).stdout
    return " ".join(output.partition("verdict")[2].split())


@pytest.fixture(scope="module")
def shred():
    return make_sets()[0].shreds.data[0]


def test_it_finds_the_interface_and_port_or_says_which_port_it_is(host, shred):
    with traffic(host, shred):
        assert verdict(host).startswith("shreds arrive on eth0 :8002")
        assert "another port, 8002" in verdict(host, "--port", "8001")


def test_it_shows_a_socket_that_drops_and_checks_the_buffer_limit(host, shred):
    host.ip("route add default dev eth0")
    with host.entered(), socket.socket(type=socket.SOCK_DGRAM) as stalled, traffic(host, shred):
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 0)
        stalled.bind(("0.0.0.0", 8002))
        text = " ".join(host.run("doctor", "--duration", "1s").stdout.split())
        limit = buffer_limit("rmem_max")
    assert re.search(r"the card unknown the kernel none the validator's socket [\d.]+% \(", text)
    assert "verdict CRITICAL This host's socket on port 8002 drops" in text
    is_low = limit is not None and limit < 134217728
    assert ("sudo sysctl net.core.rmem_max=134217728" in text) == is_low


def test_no_packets_is_told_from_no_shreds(host):
    assert verdict(host, "-i", "eth0") == "no packets at all arrive on eth0"
    with traffic(host, b"gossip" * 50):
        assert verdict(host, "-i", "eth0").startswith("no shreds among")


def test_xdp_is_named_with_the_ways_round_it(host, shred):
    command = host.inside(sys.executable, "-c", ATTACH_XDP)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"attached\n"
        with traffic(host, shred):
            text = verdict(host)
    assert "XDP program on eth0" in text
    assert "--listen" in text


def test_no_such_interface_lists_those_there_are(host):
    error = host.run("doctor", "-i", "eth7", status=2).stderr
    assert error.startswith("fecscope: no such interface: eth7; this host has lo")
    assert "eth0" in error


def test_no_permission_gives_the_command_that_grants_it(host):
    result = host.run("doctor", status=2, prefix=WITHOUT_PRIVILEGE)
    assert "dumpcap no permission packet socket no permission" in " ".join(result.stdout.split())
    assert "sudo setcap cap_net_raw,cap_net_admin=eip /" in result.stderr
    arguments = ("report", "-i", "eth0", "--reader", "native")
    assert (
        "run it as root: sudo " in host.run(*arguments, status=2, prefix=WITHOUT_PRIVILEGE).stderr
    )


def test_a_link_that_goes_down_is_named(host):
    with host.watching("-i", "eth0", "--reader", "native") as watch:
        host.ip("link set eth0 down")
    assert "the link is down on eth0" in watch.errors
