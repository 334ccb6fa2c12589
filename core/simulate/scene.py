"""Untidy traffic of many leaders as one host receives it, with faults planted at known times.

A turn's shreds are a table with a row for each set, and each effect is an operation on that table.
The arrivals are the same whether the shreds are signed or, which is far faster, only headers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from fecscope.core.arrays import np
from fecscope.core.batch import FULL_BATCH, Batch, Stream
from fecscope.core.errors import InputError
from fecscope.core.simulate.faults import KINDS, Fault
from fecscope.core.simulate.ledger import BY_TURN, HALTS, Ledger, Turn, validator
from fecscope.core.simulate.network import (
    RELAYS,
    REPAIR_AFTER,
    REPAIR_PORT,
    TURBINE_PORT,
    Delivery,
    path_from,
)
from fecscope.core.simulate.scenario import FEED_SENDERS, FIRST_SLOT, START, SecondFeed
from fecscope.core.simulate.shred_tables import (
    IS_DATA,
    SHARDS,
    HeaderTables,
    K,
    SignedTables,
    Table,
    first_sets,
)
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.units import MICROSECOND, MILLISECOND, SECOND, format_duration
from fecscope.core.wire.datagrams import Datagrams
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.layout import (
    FULL_BYTES,
    MERKLE_DATA_BYTES,
    NONCE_BYTES,
)

_LENGTHS = np.where(IS_DATA, MERKLE_DATA_BYTES, FULL_BYTES)
SENDERS = {"flood": bytes((203, 0, 113, 99)), "lagging_sender": bytes((203, 0, 113, 66))}
_USUAL_FEED = SecondFeed(lead=3 * MILLISECOND, share=0.8)
_SURPLUS_REPAIR, _LAGGING_SHARE, _OTHER_VERSION_SHARE = 0.1, 0.03, 0.4
_ASK_AGAIN_AFTER = 150 * MILLISECOND
_NEVER = 2**62
_NONCE = b"\1" * NONCE_BYTES

# The fields of a `Packet`.
_FIELDS = {"time": "i8", "path": "O", "content": "O", "length": "i8"}
_PACKET = np.dtype([*_FIELDS.items()])


class Planted(NamedTuple):
    """The truth about a fault, in the words of an incident, with times since the epoch."""

    kind: str
    at: str
    start: int
    end: int
    leader: str | None
    sender: str | None
    effect: str


@dataclass(frozen=True, slots=True)
class Scene:
    """`rate` is about the packets a second of healthy Turbine, and `loss` the leaders' mean.

    Scenes that differ only in `host` (0 to 3) see one cluster, each over a network of its own.
    """

    seed: int = 1
    duration: int = 45 * SECOND
    faults: tuple[Fault, ...] = ()
    rate: int = 2000
    slot_time: int = 400 * MILLISECOND
    loss: float = 0.08
    duplicates: float = 0.1
    feeds: tuple[SecondFeed, ...] = ()
    fill: float = 0.05
    host: int = 0

    def __post_init__(self) -> None:
        ledger, taken = self.ledger, set[int]()
        for fault in self.faults:
            name = f"{fault.kind} at {format_duration(fault.start)}"
            start, end = self._span(fault)
            if end <= start:
                raise InputError(f"{name} ends before its first late shred is due")
            if start >= self.duration:
                raise InputError(f"{name} would come after the end: raise --duration")
            if fault.kind in (*BY_TURN, "late_leader"):
                turns = ledger.turns_of(fault)[: self.duration // self.slot_time + 1]
                if not taken.isdisjoint(turns):
                    raise InputError(f"{name} falls on a leader's turn that has a fault already")
                taken.update(turns)

    @property
    def ledger(self) -> Ledger:
        packets_a_set = SHARDS * max(0.01, 1 - self.loss) * (1 + self.duplicates)
        sets = self.rate * self.slot_time / SECOND / packets_a_set
        return Ledger(self.seed, self.duration, self.slot_time, sets, self.faults)

    @property
    def identity(self) -> bytes:
        return validator(self.seed, self.host).signer.key

    def leader_of(self, slot: int) -> bytes:
        return self.ledger.leader_of(slot)

    def schedule(self) -> Iterator[tuple[int, bytes]]:
        """Every slot that the scene may show, with its leader."""
        back = max((int(f.amount) for f in self.faults if f.kind == "backfill"), default=0)
        first = FIRST_SLOT - (back // TURN_SLOTS + 2) * TURN_SLOTS
        for slot in range(first, FIRST_SLOT + self.duration // self.slot_time + 2 * TURN_SLOTS):
            yield slot, self.leader_of(slot)

    def planted(self) -> list[Planted]:
        """What this host should find. A leader's fault has moved to the nearest whole turns."""
        truths = []
        for fault in sorted(self.own_faults(), key=lambda fault: fault.start):
            at, sender = KINDS[fault.kind].at, SENDERS.get(fault.kind)
            culprit = self.ledger.turn(self.ledger.turns_of(fault)[0]).leader.signer.key
            start, end = (START + min(time, self.duration) for time in self._span(fault))
            leader = to_base58(culprit) if at == "leader" else None
            address = ".".join(map(str, sender)) if sender else None
            truths.append(Planted(fault.kind, at, start, end, leader, address, fault.effect))
        return truths

    def own_faults(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.host in (None, self.host)]

    def stream(self, *, signed: bool = False) -> Stream:
        """For an engine. Unless `signed`, shreds are cut to their headers, as by a snap length."""
        for packets in self._packets(signed):
            times, paths, contents, lengths = (packets[field].copy() for field in _FIELDS)
            yield Batch(times, paths, Datagrams.of(contents.tolist()), lengths)

    def deliveries(self, *, signed: bool = True) -> Iterator[Delivery]:
        """For a file or a socket. Unless `signed`, all but the headers is zeros."""
        for packets in self._packets(signed):
            for time, path, content, length in packets.tolist():
                yield Delivery(time, content.ljust(length, b"\0"), path.source, path.port)

    def _span(self, fault: Fault) -> tuple[int, int]:
        ledger = self.ledger
        turns = ledger.turns_of(fault)
        start, end = ledger.start_of(turns.start), ledger.start_of(turns.stop)
        if fault.kind in HALTS:
            return start - fault.length, start
        if fault.kind == "lagging_sender":  # it has nothing older than the scene to deliver
            return max(fault.start, int(fault.amount)), fault.end
        return (start, end) if fault.kind in BY_TURN else (fault.start, fault.end)

    def _packets(self, signed: bool) -> Iterator[Table]:
        """In order of arrival, some thousands at a time."""
        ledger, reception = self.ledger, _Reception(self, signed)
        lead = max([0, *(feed.lead for feed in reception.feeds)])
        waiting: list[Table] = []
        fresh = 0
        for turn in ledger.turns():
            arrivals = reception.of_turn(turn)
            waiting += arrivals
            fresh += sum(map(len, arrivals))
            if fresh >= FULL_BATCH:
                packets = _in_order(waiting)
                due = packets["time"].searchsorted(ledger.start_of(turn.number + 1) - lead)
                waiting, fresh = [packets[due:]], 0
                yield from self._captured(packets[:due])
        if waiting:
            yield from self._captured(_in_order(waiting))

    def _captured(self, packets: Table) -> Iterator[Table]:
        times = packets["time"]
        heard, clock = times < self.duration, START + times - times % MICROSECOND
        for fault in self.own_faults():
            if fault.kind == "silence":
                heard &= ~_during(fault, times)
            elif fault.kind == "capture":
                clock -= fault.length * (times >= fault.start)
        packets["time"] = clock
        packets = packets[heard]
        for start in range(0, len(packets), 2 * FULL_BATCH):
            yield packets[start : start + 2 * FULL_BATCH]


def _in_order(parts: list[Table]) -> Table:
    packets = np.concatenate(parts)
    return packets[packets["time"].argsort(kind="stable")]


def _during(fault: Fault, times: Table) -> Table:
    return (times >= fault.start) & (times < fault.end)


def _paths(sources: list[bytes], port: int) -> Table:
    paths = (path_from(source, port) for source in sources)
    return np.fromiter(paths, object, len(sources))


class _Reception:
    """What reaches the host of each turn, in no order, with times into the scene."""

    def __init__(self, scene: Scene, signed: bool) -> None:
        self._scene, self._ledger, self._faults = scene, scene.ledger, scene.own_faults()
        self._shreds = SignedTables(scene.seed, scene.fill) if signed else HeaderTables(scene.seed)
        # Keyed by the host, so that it changes the network and nothing else.
        self._random = np.random.default_rng(
            Random(f"reception {scene.seed} {scene.host}").getrandbits(64)
        )
        self._turbine, self._repair = _paths(RELAYS, TURBINE_PORT), _paths(RELAYS, REPAIR_PORT)
        needs_feed = any(fault.kind == "feed_down" for fault in scene.faults)
        self.feeds = scene.feeds or (_USUAL_FEED,) * needs_feed

    def of_turn(self, turn: Turn) -> list[Table]:
        arrivals = [part for fault in self._of("backfill") for part in self._backfill(turn, fault)]
        blocks = self._ledger.blocks(turn)
        if not blocks or turn.leader.signer.key == self._scene.identity:
            return arrivals  # a leader is in none of its own trees
        shreds = self._shreds.of(turn, blocks)
        sent = np.array([time for block in blocks for time in block.leaves])[:, None]
        sent = sent + turn.leader.distance
        calm = sent + self._delays(turn, shreds.shape)
        times = calm.copy()
        for fault in self._of("slow"):
            held = self._random.random(shreds.shape) * 2 * fault.amount * _during(fault, calm)
            times += held.astype("i8")
        came = ~self._lost(turn, times)
        twice = came & self._chance(self._scene.duplicates, came.shape)
        again = times + self._delays(turn, shreds.shape) // 2
        arrivals += [
            self._packets(shreds, came, times, self._turbine),
            self._packets(shreds, twice, again, self._turbine),
        ]

        earliest = np.where(came, times, _NEVER)
        for place, feed in enumerate(self.feeds):
            carried, ahead = self._chance(feed.share, came.shape), calm - feed.lead
            for fault in self._of("feed_down") if place == 0 else ():
                carried &= ~_during(fault, ahead)
            arrivals.append(
                self._packets(shreds, carried, ahead, _paths([*FEED_SENDERS], feed.port))
            )
            earliest = np.minimum(earliest, np.where(carried, ahead, _NEVER))
        arrivals.append(self._repairs(shreds, sent, earliest))
        arrivals += self._from_faulty_senders(shreds, came, times)
        if turn.has("equivocation"):
            other = self._shreds.other_versions(turn, blocks)
            chosen = self._chance(_OTHER_VERSION_SHARE, other.shape)
            arrivals.append(self._packets(other, chosen, again[first_sets(blocks)], self._turbine))
        return arrivals

    def _of(self, kind: str) -> list[Fault]:
        return [fault for fault in self._faults if fault.kind == kind]

    def _chance(self, share: "float | Table", shape: tuple[int, ...]) -> Table:
        return self._random.random(shape) < share

    def _delays(self, turn: Turn, shape: tuple[int, ...]) -> Table:
        return (turn.leader.spread * self._random.lognormal(0, 0.5, shape)).astype("i8")

    def _lost(self, turn: Turn, times: Table) -> Table:
        by_set = self._random.uniform(0.6, 1.4, (len(times), 1))
        loss = self._scene.loss * turn.leader.loss * by_set
        if turn.fault and turn.has("leader_loss"):
            loss = np.maximum(loss, turn.fault.amount)
        for fault in self._faults:
            if fault.kind in ("loss", "repair_only", "no_coding"):
                hit = _during(fault, times) & (~IS_DATA | (fault.kind != "no_coding"))
                loss = np.maximum(loss, fault.amount * hit)
        return self._chance(loss, times.shape)

    def _repairs(self, shreds: Table, sent: Table, earliest: Table) -> Table:
        """A validator asks for all the data that it lacks of a short set, and now and then of a
        set that has enough."""
        first = earliest.min(axis=1, keepdims=True)
        asked_at = np.where(first < _NEVER, first, sent) + REPAIR_AFTER
        lacking = earliest > asked_at
        is_short = (~lacking).sum(axis=1, keepdims=True) < K
        asked = lacking & (is_short | self._chance(_SURPLUS_REPAIR, sent.shape))
        for fault in self._of("unread"):
            asked |= _during(fault, sent) & self._chance(fault.amount, sent.shape)
        for fault in self._of("silence"):  # its requests go nowhere, and it has given up since
            asked &= ~_during(fault, sent)
        times = asked_at + self._random.integers(15, 45, shreds.shape) * MILLISECOND
        times += self._random.integers(MILLISECOND, size=shreds.shape)
        for fault in self._of("loss"):  # replies are lost too
            lost = _during(fault, times) & self._chance(fault.amount, shreds.shape)
            times += lost * _ASK_AGAIN_AFTER
        return self._packets(shreds, asked & IS_DATA, times, self._repair)

    def _from_faulty_senders(self, shreds: Table, came: Table, times: Table) -> Iterator[Table]:
        for fault in self._of("lagging_sender"):
            late = times + int(fault.amount)
            chosen = came & _during(fault, late) & self._chance(_LAGGING_SHARE, came.shape)
            yield self._packets(shreds, chosen, late, _paths([SENDERS[fault.kind]], TURBINE_PORT))
        slot_time = self._scene.slot_time
        for fault in self._of("flood"):
            if came.any() and times.min() < fault.end and times.max() + slot_time > fault.start:
                every = self._packets(shreds, came, times, _paths([SENDERS["flood"]], TURBINE_PORT))
                count = int(fault.amount * TURN_SLOTS * slot_time / SECOND)
                copies = every[self._random.integers(len(every), size=count)]
                copies["time"] += self._random.integers(slot_time, size=count)
                yield copies[_during(fault, copies["time"])]

    def _backfill(self, turn: Turn, fault: Fault) -> Iterator[Table]:
        """The data of an old turn, spread over this one."""
        start, length = self._ledger.start_of(turn.number), TURN_SLOTS * self._scene.slot_time
        if start >= fault.end or start + length <= fault.start:
            return
        old = self._ledger.turn(turn.number - 1 - int(fault.amount) // TURN_SLOTS)
        if blocks := self._ledger.blocks(old):
            shreds = self._shreds.of(old, blocks)
            asked_at = start + np.arange(len(shreds))[:, None] * length // len(shreds)
            times = asked_at + self._random.integers(30 * MILLISECOND, size=shreds.shape)
            yield self._packets(shreds, _during(fault, asked_at) & IS_DATA, times, self._repair)

    def _packets(self, shreds: Table, chosen: Table, times: Table, paths: Table) -> Table:
        """Each chosen shred by one of `paths`."""
        rows, shards = chosen.nonzero()
        packets = np.empty(len(rows), _PACKET)
        packets["time"], packets["content"] = times[rows, shards], shreds[rows, shards]
        packets["path"] = paths[self._random.integers(len(paths), size=len(rows))]
        packets["length"] = _LENGTHS[shards]
        if paths is self._repair:
            packets["content"] += _NONCE
            packets["length"] += NONCE_BYTES
        return packets
