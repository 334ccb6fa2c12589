"""Running the rules on a scene, and holding what they find to what was planted."""

from fecscope.core.engine.engine import Engine
from fecscope.core.incidents.monitor import Monitor
from fecscope.core.simulate.faults import parse_fault
from fecscope.core.simulate.scene import Scene
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND


def scene_of(*faults, seconds=25, rate=900, **fields):
    faults = tuple(map(parse_fault, faults))
    return Scene(duration=seconds * SECOND, faults=faults, rate=rate, **fields)


def watching(scene=None, *, live=False, feeds=(), **settings):
    """An engine and its monitor. With a scene they know its leaders and its host."""
    known = {"leader_of": scene.leader_of, "identity": scene.identity} if scene else {}
    engine = Engine(Settings(**known | settings))
    return engine, Monitor(engine, live=live, feeds=feeds)


def watched(stream, scene=None, **options):
    engine, monitor = watching(scene, **options)
    for _ in engine.batches(each for each in stream):
        pass
    return monitor


def found_in(scene, *, signed=False, **options):
    return watched(scene.stream(signed=signed), scene, **options).incidents()


def alarms(incidents):
    return [(each.kind, each.at, each.severity) for each in incidents if each.rank]


def mistakes(incidents, planted):
    """Each fault must be told once or twice, within 2 s, and nothing else above `info`."""
    wrong, explained = [], set()
    for truth in planted:
        told = [
            each
            for each in incidents
            if (each.kind, each.at) == (truth.kind, truth.at)
            and each.overlaps(truth.start - SECOND, truth.end + 2 * SECOND)
            and all(
                getattr(truth, who) in (None, getattr(each, who)) for who in ("leader", "sender")
            )
        ]
        explained.update(each.id for each in told)
        if not 1 <= len(told) <= 2:
            wrong.append(f"{truth.kind} told {len(told)} times")
        elif abs(off := told[0].start - truth.start) > 2 * SECOND:
            wrong.append(f"{truth.kind} starts {off / SECOND:+.1f} s off")
    others = (each for each in incidents if each.rank and each.id not in explained)
    return wrong + [f"false {each.kind} at {each.at}: {each.summary}" for each in others]
