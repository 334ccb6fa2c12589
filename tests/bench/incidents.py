"""The incident rules on simulated traffic: python -m tests.bench.incidents PART...

sweep    every kind under other seeds, slot times and usual loss, at falling sizes
healthy  hours of untidy traffic, which must raise nothing above info, in level memory
long     a loss that lasts an hour
cost     the CPU that the rules add at 5,000 packets a second, in live-sized batches
"""

import argparse
import resource
import time
from collections import Counter
from itertools import chain
from random import Random

from fecscope.core.engine.engine import Engine
from fecscope.core.incidents.monitor import Monitor
from fecscope.core.track.settings import Settings
from fecscope.core.units import MILLISECOND, SECOND
from tests.incidents.support import alarms, found_in, mistakes, scene_of, watching

# Each kind's LENGTH[:SIZE], from a plain fault down.
SIZES = {
    "loss": ["4s:60%", "4s:35%", "4s:30%", "4s:25%", "20s:20%"],
    "leader_loss": ["1s:90%", "1s:60%", "1s:45%", "1s:35%", "1s:30%"],
    "silence": ["8s", "3s", "2s", "1500ms"],
    "skipped": ["3s", "1s"],
    "own_skipped": ["1s"],
    "late_leader": ["2s", "1s", "600ms", "450ms"],
    "repair_only": ["4s:100%", "3s:95%", "3s:90%"],
    "slow": ["4s:400ms", "4s:150ms", "4s:80ms", "4s:50ms"],
    "no_coding": ["4s:100%", "3s:90%", "3s:80%"],
    "unread": ["4s:100%", "4s:50%", "4s:25%"],
    "backfill": ["8s:3000", "4s:300", "4s:100"],
    "feed_down": ["6s", "3s", "2500ms"],
    "flood": ["3s:5000", "3s:2000", "3s:1000", "3s:500"],
    "lagging_sender": ["10s:5s", "10s:2s", "10s:1500ms"],
    "equivocation": ["1s"],
    "refused": ["1s"],
    "restart": ["20s", "2s"],
    "capture": ["5s", "500ms"],
}


def varied(seed):
    random = Random(seed)
    return {
        "seed": seed,
        "slot_time": random.choice((200, 300, 400)) * MILLISECOND,
        "loss": random.choice((0.02, 0.05, 0.08, 0.11)),
        "rate": random.choice((1200, 2000)),
    }, random.randrange(10_000, 16_000)


def sweep(options):
    for kind in options.kinds or SIZES:
        for size in SIZES[kind]:
            missed = wrong = 0
            for seed in range(options.seed, options.seed + options.seeds):
                fields, start = varied(seed)
                length = 45 if size.startswith("20s") else 30
                scene = scene_of(f"{kind}@{start}ms+{size}", seconds=length, **fields)
                found = found_in(scene, signed=kind == "refused")
                errors = mistakes(found, scene.planted())
                missed += any(not each.startswith("false") for each in errors)
                wrong += any(each.startswith("false") for each in errors)
                if errors and options.verbose:
                    print("   ", fields, start, *errors)
            found = f"found in {options.seeds - missed} of {options.seeds}"
            print(f"{kind:15}{size:12}{found}, with a false alarm in {wrong}", flush=True)


def healthy(options):
    """An hour a seed. At 600 packets a second a slot has few sets, so its figures vary most."""
    for seed in range(options.seed, options.seed + options.hours):
        fields = varied(seed)[0] | {"rate": options.rate}
        scene = scene_of(seconds=3600, **fields)
        engine, monitor = watching(scene, live=True)
        states, memory = {}, []
        for _ in engine.batches(scene.stream()):
            states |= {(each.id, each.severity): each for each in monitor.changes()}
            memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
        told = Counter(each.kind for each in monitor.incidents())
        passing = [each.summary for each in states.values() if each.rank]
        print(fields, f"{len(alarms(monitor.incidents()))} above info; {dict(told)};", end=" ")
        print(f"{memory[len(memory) // 2]} MB at half time, {memory[-1]} at the end", flush=True)
        print(*(f"    above info for a while: {text}\n" for text in passing), sep="", end="")


def long(options):
    scene = scene_of("loss@30s+3600s:35%", seconds=3630, rate=options.rate, seed=options.seed)
    for each in found_in(scene):
        if each.rank:
            print("lasts" if each.lasts else "ended", each.kind, each.at, each.summary)


def cost(_):
    """Headers only, where the engine does least, so the difference is measured best."""
    seconds = 30
    scene = scene_of(seconds=seconds, rate=5000)
    size = 5000 * 150 * MILLISECOND // SECOND
    parts = ([b[at : at + size] for at in range(0, len(b), size)] for b in scene.stream())
    batches = list(chain.from_iterable(parts))

    def share(*, watched):
        engine = Engine(Settings())
        monitor = Monitor(engine, live=True) if watched else None
        start = time.process_time()
        for _ in engine.batches(batch for batch in batches):
            if monitor:
                monitor.changes()
        return 100 * (time.process_time() - start) / seconds

    pairs = [(share(watched=False), share(watched=True)) for _ in range(3)]
    alone, both = map(min, zip(*pairs, strict=True))
    print(f"engine {alone:.2f}% of a core, with the rules {both:.2f}%: {both - alone:+.2f} points")


def main():
    parts = {part.__name__: part for part in (sweep, healthy, long, cost)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--kinds", nargs="+", choices=SIZES)
    for name, default in (("seed", 1), ("seeds", 12), ("hours", 6), ("rate", 600)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
