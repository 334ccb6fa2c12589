"""`fecscope replay` in a real terminal: python -m tests.bench.replay [CAPTURE | HISTORY | day]

By default of a million packets. The word `day` stands for a day's history, which takes some
minutes to make the first time.
"""

import statistics
import sys
import time

from tests.bench.traffic import kept_capture, kept_day
from tests.support import FECSCOPE
from tests.terminal import Terminal

SIZE = (160, 45)
PAGE_UP, PAGE_DOWN, HOME, END = "\x1b[5~", "\x1b[6~", "\x1b[H", "\x1b[F"
SCROLL = [*"kkkjkk", PAGE_UP, PAGE_UP, PAGE_DOWN, HOME, PAGE_DOWN, END]
# The keys that prepare, and those that are timed. Each of those changes the screen.
MOVES = {
    "overview": ("1", [*"hhhlll"]),
    "sets": ("2", SCROLL),
    "sorted sets": ("s", [*"jjjk", PAGE_DOWN, PAGE_UP]),
    "stepping": ("sss", [*"lllh"]),
    "slots": ("3", SCROLL),
    "changing views": ("45", [*"12345"]),
}
DAY_MOVES = {
    "zooming": ("1", [*"++++-----+"]),
    "panning the day": ("-----", [*"hhhlll"]),
    "panning an hour": ("++", [*"hhhlll"]),
    "incidents": ("f", [*"jjjkjj", PAGE_DOWN, PAGE_DOWN, END, PAGE_UP, HOME]),
    "an incident's page": ("j", ["\r", "\x7f"]),
}


def until(terminal, text, started):
    """Looks at the bytes, since emulating the terminal would cost more than fecscope does."""
    while text.encode() not in terminal.received:
        assert time.monotonic() - started < 60, text
        terminal.read(emulate=False)
    return time.monotonic() - started


def quiet(terminal, seconds):
    while terminal.read(seconds, emulate=False):
        pass


def first_screens(*arguments):
    times = []
    for _ in range(3):
        started = time.monotonic()
        with Terminal([*FECSCOPE, *arguments], SIZE) as terminal:
            times.append((until(terminal, "quit", started), until(terminal, "■", started)))
    screen, sets = map(statistics.median, zip(*times, strict=True))
    return f"first screen {screen:.2f} s, first sets {sets:.2f} s"


def try_keys(terminal, when, moves):
    """From each key to the next bytes; and the screen's CPU time, which a busy machine keeps."""
    process = terminal.family()[0]
    for name, (before, keys) in moves.items():
        terminal.type(before)
        quiet(terminal, 0.25)
        times, cpu = [], sum(process.cpu_times()[:2])
        for key in keys * 3:
            terminal.type(key)
            started = time.perf_counter()
            if terminal.read(1, emulate=False):
                times.append(1000 * (time.perf_counter() - started))
            quiet(terminal, 0.05)
        cpu = 1000 * (sum(process.cpu_times()[:2]) - cpu) / len(keys * 3)
        print(
            f"{name} {when}: median {statistics.median(times):.0f} ms, "
            f"worst {max(times):.0f} ms; {cpu:.0f} ms of CPU a key"
        )


def main(name=None):
    moves = DAY_MOVES | MOVES if name == "day" else MOVES
    name = kept_day() if name == "day" else name or kept_capture(1_000_000)
    print(f"the sample: {first_screens()}")
    print(f"{name}: {first_screens('replay', name)}")
    started = time.monotonic()
    with Terminal([*FECSCOPE, "replay", "--speed", "max", name], SIZE) as terminal:
        until(terminal, "■", started)
        try_keys(terminal, "while reading", moves)
        while len(terminal.family()) > 1:
            terminal.read(0.2, emulate=False)
        print(f"all is read within {time.monotonic() - started:.0f} s")
        try_keys(terminal, "afterwards", moves)
        print(f"{terminal.family()[0].memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
