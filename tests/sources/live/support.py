"""A host of our own: two network namespaces and the wire between them. Nothing else is touched."""

import ctypes
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, nullcontext
from itertools import count
from multiprocessing.connection import Connection

import psutil
import pytest

from fecscope.core.simulate.network import HOST, RELAYS
from fecscope.core.sources.files.writer import ip_packet, pcap_frames, pcap_header
from fecscope.core.sources.frames import ETHERNET, Interface
from tests import forked
from tests.support import FECSCOPE, fecscope, json_lines, wait_for

READERS = ("pyshark", "native")
ETHERNET_HEADER = bytes.fromhex("020000000001 020000000002")
_numbers = count()


def ethernet(packet):
    return ETHERNET_HEADER + (b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd") + packet


def udp_frame(payload, source=RELAYS[0], destination=HOST, port=8002):
    return ethernet(ip_packet(source, 8012, destination, port, payload))


def write_pcap(path, frames, step=50_000):
    link = Interface(ETHERNET)
    timed = [(n * step, link, frame, len(frame), None) for n, frame in enumerate(frames, 1)]
    path.write_bytes(pcap_header() + pcap_frames(timed))
    return path


class Host:
    """The watched host has `eth0` at 192.0.2.1; what `replay` sends arrives there."""

    def __init__(self, folder):
        self.folder = folder
        self.name = f"fecscope-{os.getpid()}-{next(_numbers)}"
        self.world = f"{self.name}-world"

    def create(self):
        for name in (self.name, self.world):
            subprocess.run(["ip", "netns", "add", name], check=True, capture_output=True)
        self.ip("link set lo up")
        self.plug()

    def plug(self):
        self.ip(f"link add name eth0 type veth peer name wire netns {self.world}")
        self.ip("link set eth0 address 02:00:00:00:00:01 addrgenmode none")
        self.ip("address add 192.0.2.1/24 dev eth0")
        self.ip("link set eth0 up")
        self.ip("link set wire addrgenmode none", self.world)
        self.ip("link set wire up", self.world)

    def remove(self):
        for name in (self.name, self.world):
            subprocess.run(["ip", "netns", "delete", name], check=False, capture_output=True)

    def ip(self, words, namespace=None):
        subprocess.run(["ip", "-n", namespace or self.name, *words.split()], check=True)

    def inside(self, *command):
        return ["ip", "netns", "exec", self.name, *map(str, command)]

    @contextmanager
    def entered(self):
        """Meanwhile this thread is on that host, and so are the threads and processes it starts."""
        libc = ctypes.CDLL(None, use_errno=True)
        with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{self.name}") as there:
            assert libc.setns(there.fileno(), 0) == 0
            try:
                yield
            finally:
                assert libc.setns(home.fileno(), 0) == 0

    def replay_command(self, capture, *options, outwards=False):
        namespace, link = (self.name, "eth0") if outwards else (self.world, "wire")
        return ["ip", "netns", "exec", namespace, "tcpreplay", "-q", "-i", link, *options, capture]

    def replay(self, capture, *options, outwards=False):
        command = self.replay_command(capture, *options, outwards=outwards)
        subprocess.run(command, check=True, capture_output=True)

    def send(self, frames, **options):
        self.replay(write_pcap(self.folder / "sent.pcap", frames), **options)

    def run(self, *arguments, status=0, prefix=()):
        if not prefix:
            with self.entered():
                return fecscope(*arguments, status=status)
        command = self.inside(*prefix, *FECSCOPE, *arguments)
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert result.returncode == status, result.stderr
        return result

    def watching(self, *arguments, **options):
        return watching(self.folder, *arguments, place=self.entered(), **options)


@contextmanager
def made_host(folder):
    missing = [tool for tool in ("ip", "tcpreplay", "dumpcap", "nft") if not shutil.which(tool)]
    if missing:
        pytest.skip(f"live tests need {', '.join(missing)}")
    host = Host(folder)
    try:
        try:
            host.create()
        except subprocess.CalledProcessError:
            pytest.skip("making a network namespace needs root")
        yield host
    finally:
        host.remove()


class Watch:
    """A running `fecscope report`. Its results are there once the `with` block has ended."""

    def __init__(self, process, recording):
        self.process, self.recording = process, recording
        self.output = self.errors = ""

    def wait_for_mark(self, words):
        wait_for(lambda: b"fecscope: " + words in self.recording.read_bytes())

    @property
    def records(self):
        return json_lines(self.output)


@contextmanager
def watching(
    folder, *arguments, command="report", place=None, output="jsonl", status=0, ends_itself=False
):
    """The block runs while the capture does: its recording's first bytes show that it has begun."""
    recording = folder / f"recording-{next(_numbers)}.pcapng"
    words = [command, "--format", output, "--write", recording, *arguments]
    out, err = (recording.with_suffix(suffix) for suffix in (".out", ".err"))
    stdout, stderr = (Connection(os.open(path, os.O_WRONLY | os.O_CREAT)) for path in (out, err))
    with stdout, stderr, place or nullcontext():
        process = forked.start(list(map(str, words)), (stdout, stderr))
    try:
        wait_for(lambda: not process.is_alive() or recording.exists())
        assert process.is_alive(), err.read_text()
        watch = Watch(psutil.Process(process.pid), recording)
        yield watch
        if not ends_itself:
            watch.process.send_signal(signal.SIGINT)
        process.join(60)
        assert process.exitcode == status, err.read_text()
        watch.output, watch.errors = out.read_text(), err.read_text()
    finally:
        process.kill()
        process.join()
