"""No result depends on where batches end, on ticks, or on who looks at open sets meanwhile."""

from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.engine.engine import Engine
from fecscope.core.packets import Tick
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.scenario import START
from fecscope.core.track.settings import OneLeader, Settings
from tests.support import MS, SIGNER, SLOT, WAY, make_leader

SHAPES = [(32, 32), (32, 32), (4, 19), (10, 23)]
SMALL_CAPS = {
    "registry": {
        "MAX_SMALL_SETS": 16, "MAX_SOLID_SETS": 16, "MAX_FORGED_SETS": 16, "MAX_CLOSED_KEYS": 8,
    },
    "slots": {"MAX_IDLE_SETS": 6, "MAX_IDLE_LONE_SLOTS": 4},
    "open_set": {"MAX_CLAIMS": 40},
    "tracker": {"MAX_CLAIMS": 40},
}  # fmt: skip


def sent_sets(random):
    """Honest slots of two families, rivals of some sets, a foreign version and wrong parity."""
    leader = make_leader(random.choice(["chained", "chained", "legacy"]), seed=random.random())
    for number in range(7):
        for place, sent in enumerate(leader.slot(SLOT + number, random.choices(SHAPES, k=2))):
            leaves = (number * 2 + place) * 150 * MS
            yield leaves, sent
            if random.random() < 0.3:
                changes = random.choice([
                    {"payload": b"rival"},
                    {"wrong_parity": True},
                    {"signer": signer_for(2)},
                    {"header": replace(sent.plan.header, version=9)},
                    {"header": replace(sent.plan.header, fec_set_index=640)},
                ])  # fmt: skip
                yield leaves + random.randrange(500 * MS), replace(sent.plan, **changes).shred()


def flipped(shred, random):
    at = random.choice([0, 66, 79, 83, 500, len(shred) - 70])
    return shred[:at] + bytes([shred[at] ^ random.randrange(1, 256)]) + shred[at + 1 :]


def untidy_packets(random):
    packets = []
    for leaves, sent in sent_sets(random):
        shreds = list(sent.by_symbol().values())
        arriving = random.choices(shreds, k=random.choice([2, 12, len(shreds), 2 * len(shreds)]))
        damaged = random.choice([0, 0, 0, 3, 50])
        for shred in arriving + [
            flipped(each, random) for each in random.choices(shreds, k=damaged)
        ]:
            time = START + leaves + int(random.expovariate(1 / random.choice([20, 20, 500])) * MS)
            payload = shred + bytes(4 * (random.random() < 0.05))
            way = WAY._replace(source_port=random.randrange(2))
            packets.append((time, way, payload[: random.choice([None] * 30 + [100])], len(payload)))
            if leaves > 1500 * MS and random.random() < 0.1:
                packets.append((time + 1000, way._replace(tap="bond0"), payload, len(payload)))
    return sorted(packets, key=lambda packet: packet[0])


class Diary:
    """An observer that writes down all that it is told, with packets joined between beats."""

    def __init__(self, engine):
        self.engine, self.told, self.times = engine, [], []

    def packets(self, received):
        self.times += received.times.tolist()

    def beat(self, time):
        serials = sorted(each.serial for each in self.engine.tracker.open_sets)
        previews = [unmeasured(each) for serial in serials for each in self.engine.preview(serial)]
        self.told.append((time, len(self.times), [(p.id, p.status, p.margin) for p in previews]))

    def closed(self, fec_sets): ...
    def event(self, event): ...
    def end(self, time): ...


def unmeasured(fec_set):
    decoding = fec_set.decoding and fec_set.decoding._replace(nanoseconds=0)
    # A rebuilt shred that ends the slot stands in as evidence only until the real one is known.
    return replace(fec_set, decoding=decoding, evidence=dict.fromkeys(fec_set.evidence))


def result(packets, edges, settings, *, restless=False):
    engine = Engine(settings)
    diary = engine.observer = Diary(engine)

    def stream():
        for start, stop in pairwise([0, *edges, len(packets)]):
            yield Batch.of(packets[start:stop])
            if restless and start < stop < len(packets):
                yield Tick(packets[stop][0] - 1)
                for each in list(engine.tracker.open_sets)[:3]:
                    engine.preview(each.serial)

    fec_sets = sorted(map(unmeasured, engine.run(stream())), key=lambda each: each.id)
    traffic = engine.traffic()
    assert traffic.outcomes.total() == len(packets)
    return fec_sets, traffic, diary.told, diary.times


@pytest.mark.parametrize("seed", range(12))
def test_any_cut_into_batches_gives_the_same_result(seed, monkeypatch):
    random = Random(seed)
    for module, caps in SMALL_CAPS.items() if seed % 3 == 2 else ():
        for name, cap in caps.items():
            monkeypatch.setattr(f"fecscope.core.track.{module}.{name}", cap)
    packets = untidy_packets(random)
    settings = Settings(
        leader_of=random.choice([None, OneLeader(SIGNER.key)]),
        verify=random.random() < 0.8,
        keep_data=random.random() < 0.5,
        linger=random.choice([60, 300, 900]) * MS,
    )
    whole = result(packets, [], settings)
    assert len({each.status for each in whole[0]}) > 2
    for count, restless in ((4, False), (60, True)):
        edges = sorted(random.choices(range(len(packets)), k=count))
        for found, expected in zip(
            result(packets, edges, settings, restless=restless), whole, strict=True
        ):
            assert found == expected


def test_a_packet_at_a_time_gives_the_same_result():
    packets, settings = untidy_packets(Random(0))[:200], Settings(linger=100 * MS)
    assert result(packets, range(len(packets)), settings) == result(packets, [], settings)
