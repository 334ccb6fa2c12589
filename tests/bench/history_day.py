"""On a day's history, `incidents` and a minute's `report` take under 2 s, and the cap holds.

Run as `python -m tests.bench.history_day [CAP]`. It needs that much room in the temporary folder.

The day is cheap to make, and is not 430 million packets through the engine. One simulated minute
at 5,000 packets a second is filed, and its rows are then written straight into the store 1,440
times, a second a transaction, with 2,880 incidents. The sets are packed anew, with their times
moved, only in the minutes that are read afterwards. The default cap is below what a day takes, so
that it has to hold. For the writer's memory, an hour of thin traffic also goes the whole way.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

import psutil

from fecscope.core.analysis.set_summary import summarize_set
from fecscope.core.history import columns
from fecscope.core.history.folder import Keeping
from fecscope.core.history.keeper import block_rows, slot_rows
from fecscope.core.history.reader import History
from fecscope.core.history.schema import incident_row
from fecscope.core.history.store import DetailRows, Store
from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.reading.excerpt import set_time
from fecscope.core.simulate.scenario import START
from fecscope.core.times import MINUTE, format_time
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.units import SECOND, parse_size
from tests.bench.support import cost_of
from tests.history.support import keep, scene_source, size_of
from tests.support import FECSCOPE

MINUTES, SLOTS_A_MINUTE, LIMIT_SECONDS, LEVEL_MB = 1440, 150, 2, 5
INCIDENT = Incident(
    kind="skipped",
    at="leader",
    severity="info",
    start=0,
    summary="A sentence of the usual length, with the figures that show what went wrong. " * 2,
    advice="What to check next, also of about the usual length for an incident.",
    evidence=(Figure("loss", "share", 0.3, 0.08), Figure("wait", "ns", 3e7, 1e7)),
)


def resident():
    return psutil.Process().memory_info().rss / 1e6


def moved(row, distance, *names):
    known = {name: getattr(row, name) for name in names}
    return replace(row, **{name: time + distance for name, time in known.items() if time})


def moved_set(fec_set, minute):
    by, slots = minute * MINUTE, minute * SLOTS_A_MINUTE
    fec_set = moved(
        fec_set, by, "opened", "last_packet", "entry_ready", "entry_ready_without_repair"
    )
    arrivals = Arrivals.of((time + by, *rest) for time, *rest in fec_set.arrivals)
    return replace(moved(fec_set, slots, "slot", "parent_slot"), arrivals=arrivals)


def one_minute(folder):
    """Each second's sets, and the minute's run and row. Hashes are random, as real ones look."""
    random, seconds = Random(1), [[] for _ in range(60)]
    for each in keep(scene_source(60, rate=5000), folder)[0]:
        each.signature, each.root = random.randbytes(64), random.randbytes(32)
        seconds[(set_time(each) - START) // SECOND].append(each)
    history = History(str(folder))
    return seconds, history.watches()[0].row, history.minutes()[0]


def write_day(folder, cap, read):
    """Returns the folder's size and our memory after each minute, and the sets of a minute."""
    seconds, run, row = one_minute(folder / "minute")
    blocks = [next(block_rows(sets), None) for sets in seconds]
    slots = [slot_rows(map(summarize_set, sets)) for sets in seconds]
    counts = {("outgoing", ""): 9000, ("capture_drops", ""): 0, ("socket_drops", "8002"): 0}
    sizes, memory = [], []
    with closing(Store(str(folder / "day"), cap)) as store:
        for minute, second in (divmod(each, 60) for each in range(60 * MINUTES)):
            by, now = minute * MINUTE, START + minute * MINUTE + (second + 1) * SECOND
            block = blocks[second] and moved(blocks[second], by, "first_ns", "newest_ns", "last_ns")
            if block and not read.isdisjoint(range(minute - 1, minute + 2)):
                block.columns = columns.pack([moved_set(each, minute) for each in seconds[second]])
            rows = [moved(each, minute * SLOTS_A_MINUTE, "slot") for each in slots[second]]
            rows = [moved(each, by, "first_ns", "last_ns") for each in rows]
            incident = replace(INCIDENT, id=now // SECOND % 10**6, start=now - SECOND, end=now)
            store.write(
                DetailRows(replace(run, end_ns=now, settled_ns=now), block, rows, [(now, counts)]),
                [moved(row, by, "start_ns")],
                [] if second % 30 else [incident_row(incident)],
            )
            if second == minute % 60:
                sizes.append(size_of(folder / "day"))
                memory.append(resident())
    return sizes, memory, sum(map(len, seconds))


def writer_growth(folder):
    """In the second half of an hour, under a cap that it soon reaches."""
    source = replace(scene_source(3600, rate=200), keep=Keeping(str(folder), 10**6))
    memory = [resident() for _ in source.read().batches()]
    return memory[-len(memory) // 50] - memory[len(memory) // 2]


def lines_of(*words):
    done = subprocess.run(
        [*FECSCOPE, *map(str, words), "--format=jsonl"], capture_output=True, check=True
    )
    return list(map(json.loads, done.stdout.splitlines()))


def main(cap="2GB"):
    cap, read = parse_size(cap), {MINUTES - 600, MINUTES - 200, MINUTES - 2}
    with tempfile.TemporaryDirectory() as name:
        growth = writer_growth(Path(name, "hour"))
        sizes, memory, sets = write_day(Path(name), cap, read)
        day, costs = Path(name, "day"), {}
        held = sum(last - first for first, last in History(str(day)).detailed()) / MINUTE / 60
        assert len(lines_of("incidents", day)) == 2 * MINUTES
        costs["a day's incidents"] = cost_of([*FECSCOPE, "incidents", day], runs=2)
        for minute in sorted(read):
            start, end = (format_time(START + each * MINUTE) for each in (minute, minute + 1))
            costs[f"report of {start}"] = cost_of(
                [*FECSCOPE, "report", day, "--from", start, "--to", end]
            )
        assert len(lines_of("report", day, "--from", start, "--to", end)) == sets
    store_growth = memory[-1] - memory[len(memory) // 2]
    print(f"at most {max(sizes):,} bytes under a cap of {cap:,}, with the sets of {held:.1f} hours")
    print(f"second half: the store {store_growth:+.1f} MB, the whole writer {growth:+.1f} MB")
    for work, cost in costs.items():
        print(f"{work}: {cost.cpu:.2f} s of CPU")
    is_quick = all(cost.cpu < LIMIT_SECONDS for cost in costs.values())
    return 0 if is_quick and max(sizes) <= cap and max(growth, store_growth) < LEVEL_MB else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
