"""`fecscope replay` of a million packets in a real terminal: python -m tests.bench.replay"""

import statistics
import tempfile
import time
from pathlib import Path

from tests.bench.support import simulated
from tests.support import FECSCOPE
from tests.terminal import Terminal

SIZE = (160, 45)
PAGE_UP, PAGE_DOWN, HOME, END = "\x1b[5~", "\x1b[6~", "\x1b[H", "\x1b[F"
MOVES = {
    "scroll": [*"kkkjkk", PAGE_UP, PAGE_UP, PAGE_DOWN, HOME, PAGE_DOWN, END],
    "filter": ["/", "margin<20\r", "/", "\x15short\r", "/", "\x15\r"],
}


def until(terminal, text, started):
    """Looks at the bytes, since emulating the terminal would cost more than fecscope does."""
    while text.encode() not in terminal.received:
        assert time.monotonic() - started < 300, text
        terminal.read(emulate=False)
    return time.monotonic() - started


def paint_times(terminal, keys):
    """In milliseconds, from each key to the next bytes."""
    times = []
    for key in keys:
        while terminal.read(0.03, emulate=False):
            pass
        terminal.type(key)
        started = time.perf_counter()
        if terminal.read(2, emulate=False):
            times.append(1000 * (time.perf_counter() - started))
    return times


def first_screens(*arguments):
    times = []
    for _ in range(5):
        started = time.monotonic()
        with Terminal([*FECSCOPE, *arguments], SIZE) as terminal:
            times.append((until(terminal, "help", started), until(terminal, "■", started)))
    screen, sets = map(statistics.median, zip(*times, strict=True))
    return f"first screen {screen:.2f} s, first sets {sets:.2f} s"


def try_keys(terminal, when):
    for name, keys in MOVES.items():
        times = paint_times(terminal, keys * 4)
        print(f"{name} {when}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def main(capture):
    print(f"the sample: {first_screens()}")
    print(f"{simulated(capture, 201):,} packets: {first_screens('replay', capture)}")
    started = time.monotonic()
    with Terminal([*FECSCOPE, "replay", "--speed", "max", capture], SIZE) as terminal:
        until(terminal, "■", started)
        # Until there are pages to turn: a key that moves nothing paints nothing.
        while time.monotonic() - started < 12:
            terminal.read(0.2, emulate=False)
        try_keys(terminal, "while reading")
        while len(terminal.family()) > 1:
            terminal.read(0.2, emulate=False)
        print(f"all is read after {time.monotonic() - started:.0f} s")
        try_keys(terminal, "afterwards")
        print(f"{terminal.family()[0].memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name) / "million.pcap")
