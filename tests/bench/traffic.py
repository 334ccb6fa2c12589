"""Traffic for the live benchmarks. It is slow to make, so captures are kept for the next run."""

import os
import struct
import subprocess
import tempfile
from pathlib import Path

from tests.bench.history_day import MINUTES, write_day
from tests.bench.support import simulated

_FOLDER = Path(tempfile.gettempdir(), f"fecscope-bench-{os.getuid()}")
_RATE = 5000
_FILE_HEADER, _RECORD = 24, struct.Struct("<8xI4x")
_SLOT_AT, _SLOT = 14 + 20 + 8 + 65, struct.Struct("<Q")


def kept_capture(packets, rate=_RATE):
    """Of about that many packets or more, in slots that last 400 ms at `rate`."""
    _FOLDER.mkdir(mode=0o700, exist_ok=True)
    seconds = -(-packets // rate)
    path = _FOLDER / f"{rate}-for-{seconds}.pcap"
    if not path.exists():
        unfinished = _FOLDER / f"{os.getpid()}.pcap"
        simulated(unfinished, seconds, rate)
        unfinished.rename(path)
    return path


def kept_day():
    """A day's history with 2,880 incidents. Only its last minutes' sets can be read."""
    path = _FOLDER / "day"
    if not path.exists():
        _FOLDER.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_FOLDER) as name:
            write_day(Path(name), 500_000_000, {MINUTES - 2})
            Path(name, "day").rename(path)
    return path


def lengthened(capture, times, path):
    """Writes it several times over, under later slots. Returns the count of packets.

    The copies' proofs fail, so they serve only a run that has shed its checks by then.
    """
    data, places, at = bytearray(capture.read_bytes()), [], _FILE_HEADER
    while at < len(data):
        places.append(at + _RECORD.size + _SLOT_AT)
        at += _RECORD.size + _RECORD.unpack_from(data, at)[0]
    slots = [_SLOT.unpack_from(data, place)[0] for place in places]
    span = max(slots) - min(slots) + 1
    with path.open("wb") as file:
        file.write(data)
        for copy in range(1, times):
            for place, slot in zip(places, slots, strict=True):
                _SLOT.pack_into(data, place, slot + copy * span)
            file.write(memoryview(data)[_FILE_HEADER:])
    return times * len(places)


def sender(host, capture, rate):
    """In bursts of a set, since it shares the cores with what is measured."""
    pace = ("--pps", str(rate), "--pps-multi", "64", "--timer", "nano")
    return subprocess.Popen(host.replay_command(capture, *pace), stdout=subprocess.PIPE, text=True)
