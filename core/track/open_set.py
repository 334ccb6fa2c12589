"""The packets gathered under one signature of one set, until it closes.

They nearly always make one set. Rival roots and shapes are sorted out by `claims.settle` only
when an answer is needed, so the first shred to arrive has no privilege.
"""

from collections import Counter
from dataclasses import dataclass, field

from fecscope.core.packets import Path
from fecscope.core.track.arrival_log import EVERY_COPY, EVERY_PATH, ArrivalLog
from fecscope.core.track.claims import Claim
from fecscope.core.track.legacy import LegacyPayloads, ZeroPositions
from fecscope.core.track.settings import SOLID_SYMBOLS, Effort, Settings
from fecscope.core.track.tables import Table
from fecscope.core.track.tally import Arrival
from fecscope.core.wire.layout import ENDS_SLOT, MAX_SHARDS
from fecscope.core.wire.merkle import RootFinder, first_layout_root
from fecscope.core.wire.shred import CODING, Heading, Shape, Shred, Supplied

MAX_CLAIMS = 128
_NEWEST_CLAIMS = 16
_MAX_HEADINGS = 8

# What each thing costs in memory, roughly, for the tables' byte budgets.
ENTRY_BYTES, PAYLOAD_BYTES, CLAIM_BYTES = 180, 1300, 2300

_NOTHING_SUPPLIED = Supplied()
_NEVER = MAX_SHARDS * MAX_CLAIMS

Key = tuple[int, int, int | None, bytes | None]  # slot, set index, version, signature


@dataclass(slots=True)
class Context:
    """What all open sets share."""

    settings: Settings
    effort: Effort
    outcomes: Counter[str] = field(default_factory=Counter)
    by_root: dict[bytes, "OpenSet"] = field(default_factory=dict)

    def leader(self, slot: int) -> bytes | None:
        settings = self.settings
        return settings.leader_of(slot) if settings.leader_of and settings.verify else None


class OpenSet:
    """`first_packet` and `last_symbol` are on the tracker's clock, which need not be a time."""

    __slots__ = (
        "_claim_of", "_effort", "_finder", "_zeros", "claims", "context", "decode_at",
        "decode_due", "fec_set_index", "finished", "first_packet", "forgotten", "held", "keys",
        "last_symbol", "legacy", "log", "revision", "serial", "slot", "symbols", "table",
        "unvetted", "version", "weight",
    )  # fmt: skip

    def __init__(
        self,
        serial: int,
        key: Key,
        clock: int,
        context: Context,
        table: Table[int, "OpenSet"],
        finder: RootFinder,
    ) -> None:
        self.serial = serial
        self.slot, self.fec_set_index, self.version, _ = key
        self.keys = [key]
        self.first_packet = self.last_symbol = clock
        self.context = context
        self.table = table
        self.weight = 0
        self.claims: dict[object, Claim] = {}
        self.log = ArrivalLog()
        # Rises with every packet that is counted, so that a reader can tell what it has seen.
        self.revision = 0
        # Running counts over all claims. They decide when to look, never what is reported.
        self.symbols = 0
        self.held = 0
        self.decode_at = _NEVER
        self.decode_due = False
        # The roots whose payloads are no longer needed.
        self.finished: set[bytes | None] = set()
        # Packets of claims that were dropped to make room. They count as rejected.
        self.forgotten = 0
        # Whether a claim has come since the tracker last asked if all of them are forged.
        self.unvetted = False
        self.legacy: LegacyPayloads | None = None
        self._finder = finder
        self._effort = context.effort
        # The claim last made under each heading: the next shred nearly always makes it too.
        self._claim_of: dict[Heading, Claim] = {}
        self._zeros: ZeroPositions | None = None

    def add(
        self,
        heading: Heading,
        symbol: int,
        payload: bytes | None,
        time: int | None,
        path: Path,
        clock: int,
    ) -> bool:
        """Takes one packet. False if that is all: the tracker has nothing to look at."""
        claim, root = self._claim_of.get(heading), None
        if claim and self._effort.hashing and payload and heading.layout:
            root = self._finder.root(payload, heading.layout, heading.shard(symbol))
        notable = False
        if claim is None or claim.root != root:
            notable = True
            claim, symbol = self._find_claim(heading, symbol, payload)
            if claim is None:
                self.context.outcomes["over_limit"] += 1
                return True
        arrival = (time, symbol, path, heading.repair, True)
        if symbol in claim.symbols:
            return self._add_copy(arrival, claim) or notable

        claim.symbols[symbol] = heading.flags
        if symbol > claim.top_symbol:
            claim.top_symbol, claim.top = symbol, payload
        if notable and payload and (heading.flags or 0) >= ENDS_SLOT:
            claim.ending = min(claim.ending or (symbol, payload), (symbol, payload))
        log, table = self.log, self.table
        log.arrivals.append(arrival)
        log.claims.append(claim)
        self.revision += 1
        self.symbols += 1
        self.last_symbol = clock
        size = ENTRY_BYTES
        if claim.payloads is not None and payload is not None:
            claim.payloads[symbol] = payload
            self.held += 1
            size += PAYLOAD_BYTES
            if self.held >= self.decode_at:
                self.decode_due = notable = True
        self.weight += size
        table.weight += size
        return notable or self.symbols == SOLID_SYMBOLS or table.weight > table.max_weight

    def _add_copy(self, arrival: Arrival, claim: Claim) -> bool:
        if self.log.captured_already(arrival, claim):
            self.context.outcomes["seen_twice"] += 1
        else:
            self.revision += 1
            if self.log.add_copy(arrival, claim):
                self.charge(ENTRY_BYTES)
        return self.table.weight > self.table.max_weight

    def _find_claim(
        self, heading: Heading, symbol: int, payload: bytes | None
    ) -> tuple[Claim | None, int]:
        """The claim that a shred makes, if there is room for it, and its true symbol."""
        layout, shape, supplied = heading.layout, heading.shape, heading.supplied
        root = supplied.root if supplied else None
        void, stored_root = False, None
        if heading.signature is None:
            if payload is not None:
                self.legacy = self.legacy or LegacyPayloads()
                leader, claims = self.context.leader(self.slot), self.claims.values()
                supplied, void = self.legacy.judge((symbol, shape), payload, leader, claims)
            if symbol == CODING and shape and heading.form.family in ("legacy", None):
                self._zeros = self._zeros or ZeroPositions(self.fec_set_index)
                symbol, shape = self._zeros.mend(Shape(*shape), self.claims.values(), self.log)
        if layout is not None:
            shard = heading.shard(symbol)
            if shard >= layout.max_shards:
                void = True
            elif payload and not layout.is_legacy and self._effort.hashing:
                stored_root = first_layout_root(payload, layout, shard)
                root = None if stored_root else self._finder.root(payload, layout, shard)

        key = (heading.signature, root or stored_root, heading.form, shape, supplied, void)
        claim = self.claims.get(key)
        if claim is None and (len(self.claims) < MAX_CLAIMS or self._make_room()):
            claim = self.claims[key] = Claim(
                signature=heading.signature,
                root=root,
                form=heading.form,
                shape=Shape(*shape) if shape else None,
                supplied=supplied or _NOTHING_SUPPLIED,
                hashed=root is not None and payload is not None,
                void=void,
                parent_offset=heading.parent_offset,
                stored_root=stored_root,
            )
            if root and layout and payload:
                claim.chained_root = payload[layout.shard_end : layout.proof_start] or None
            self._take_up(claim, is_data=symbol < CODING)
        if claim and _is_routine(heading):
            if len(self._claim_of) >= _MAX_HEADINGS:
                self._claim_of.clear()
            self._claim_of[heading] = claim
        return claim, symbol

    def _take_up(self, claim: Claim, *, is_data: bool) -> None:
        """Decides whether a new claim's payloads are kept, and counts it."""
        settings, unshed = self.context.settings, self._effort.rebuilding
        decodes = settings.verify and settings.decode and unshed
        keeps_data = settings.keep_data and is_data and unshed
        # A legacy payload is the only evidence of itself, should a second one come for its symbol.
        wanted = decodes or keeps_data or bool(self.legacy)
        if wanted and not claim.void and claim.root not in self.finished:
            claim.payloads = {}
        if claim.root is not None:
            self.context.by_root.setdefault(claim.root, self)
        if claim.shape and decodes:
            self.decode_at = min(self.decode_at, claim.shape.k)
        self.charge(CLAIM_BYTES)
        self.unvetted = True

    def charge(self, size: int) -> None:
        self.weight += size
        self.table.weight += size

    def move_to(self, table: Table[int, "OpenSet"]) -> None:
        if table is not self.table:
            del self.table.items[self.serial]
            self.table.weight -= self.weight
            self.table = table
            table.items[self.serial] = self
            table.weight += self.weight

    def absorb(self, other: "OpenSet") -> bool:
        """Takes all the packets of a set that shares a root with it, if there is room."""
        is_too_much = len(self.claims) + len(other.claims) > MAX_CLAIMS
        is_too_much |= len(other.log.arrivals) > EVERY_COPY or len(self.log.arrivals) > EVERY_PATH
        if is_too_much or self.claims.keys() & other.claims.keys():
            return False
        for claim in other.claims.values():
            other.unlist_root(claim.root)
            if claim.root is not None:
                self.context.by_root.setdefault(claim.root, self)
        self.claims |= other.claims
        self.log.absorb(other.log)
        self.symbols += other.symbols
        self.held += other.held
        self.forgotten += other.forgotten
        self.decode_at = min(self.decode_at, other.decode_at)
        self.decode_due = self.held >= self.decode_at
        self.first_packet = min(self.first_packet, other.first_packet)
        self.last_symbol = max(self.last_symbol, other.last_symbol)
        self.charge(other.weight)
        other.claims, other.log, other.forgotten = {}, ArrivalLog(), 0
        self.revision += 1
        other.revision += 1
        return True

    def release(self, claims: list[Claim]) -> None:
        """Lets go of the payloads of a decoded side, and of those that it has yet to receive."""
        for claim in claims:
            self.finished.add(claim.root)
            self._drop_payloads(claim)

    def forget_branches(self) -> None:
        """Frees the remembered Merkle nodes. A set that is being looked at has had most shreds."""
        self._finder = RootFinder()

    def stop_decoding(self) -> None:
        """Asks for no further decode until another shape is declared."""
        self.decode_at = _NEVER

    def _drop_payloads(self, claim: Claim) -> None:
        count = len(claim.payloads or ())
        claim.payloads = None
        self.held -= count
        self.charge(-count * PAYLOAD_BYTES)

    def _make_room(self) -> bool:
        """Drops the older one-symbol claims, so that junk cannot lock the real shreds out."""
        older = list(self.claims.items())[:-_NEWEST_CLAIMS]
        lone = {key: claim for key, claim in older if len(claim.symbols) == 1}
        if len(lone) < _NEWEST_CLAIMS:
            return False
        self._claim_of.clear()
        logged = len(self.log.arrivals)
        self.forgotten += self.log.forget(set(lone.values()))
        self.charge((len(self.log.arrivals) - logged) * ENTRY_BYTES - len(lone) * CLAIM_BYTES)
        for key, claim in lone.items():
            self._drop_payloads(claim)
            self.unlist_root(claim.root)
            del self.claims[key]
        return True

    def unlist_root(self, root: bytes | None) -> None:
        if root is not None and self.context.by_root.get(root) is self:
            del self.context.by_root[root]


def _is_routine(heading: Heading) -> bool:
    """Whether other shreds may share this heading, and need no look beyond their root."""
    if isinstance(heading, Shred):
        return False
    return heading.form.family in ("chained", "resigned") and (heading.flags or 0) < ENDS_SLOT
