"""The packets gathered under one signature of one set, until it closes.

They nearly always make one group. Rival roots and shapes are sorted out by `claims.settle` only
when an answer is needed, so the first shred to arrive has no privilege.
"""

from collections import Counter
from dataclasses import dataclass, field

from fecscope.core.observation import Path
from fecscope.core.track.arrival_log import ArrivalLog
from fecscope.core.track.claims import Claim
from fecscope.core.track.legacy import LegacyPayloads
from fecscope.core.track.settings import Effort, Settings
from fecscope.core.track.tables import Table
from fecscope.core.wire.layout import ENDS_SLOT, MAX_SHARDS, PROOF_ENTRY_BYTES
from fecscope.core.wire.merkle import RootFinder, is_first_layout
from fecscope.core.wire.shred import CODING, Shape, Shred, Supplied

MAX_CLAIMS = 128
_NEWEST_CLAIMS = 16

# What each thing costs in memory, roughly, for the tables' byte budgets.
ENTRY_BYTES, PAYLOAD_BYTES, CLAIM_BYTES = 180, 1300, 2300

_NOTHING_SUPPLIED = Supplied()
_NEVER = MAX_SHARDS * MAX_CLAIMS

Key = tuple[int, int, int | None, bytes | None]  # slot, set index, version, signature


@dataclass(slots=True)
class Context:
    """What all open groups share."""

    settings: Settings
    effort: Effort
    outcomes: Counter[str] = field(default_factory=Counter)
    by_root: dict[bytes, "OpenGroup"] = field(default_factory=dict)

    def leader(self, slot: int) -> bytes | None:
        settings = self.settings
        return settings.leader_of(slot) if settings.leader_of and settings.verify else None


class OpenGroup:
    """`first_packet` and `last_symbol` are on the tracker's clock, which need not be a time."""

    __slots__ = (
        "_finder", "_zero_positions", "changed", "claims", "context", "decode_at", "fec_set_index",
        "finished", "first_packet", "forgotten", "held", "keys", "last_symbol", "legacy", "log",
        "serial", "slot", "symbols", "table", "unvetted", "version", "weight",
    )  # fmt: skip

    def __init__(
        self, serial: int, key: Key, clock: int, context: Context, table: Table[int, "OpenGroup"]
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
        self.changed = True
        # Running counts over all claims. They decide when to look, never what is reported.
        self.symbols = 0
        self.held = 0
        self.decode_at = _NEVER
        # The roots whose payloads are no longer needed.
        self.finished: set[bytes | None] = set()
        # Packets of claims that were dropped to make room. They count as rejected.
        self.forgotten = 0
        # Whether a claim has come since the tracker last asked if all of them are forged.
        self.unvetted = False
        self.legacy: LegacyPayloads | None = None
        self._finder = RootFinder()
        self._zero_positions = False

    def add(self, shred: Shred, time: int | None, path: Path, clock: int) -> bool:
        """Takes one packet, and returns whether enough payloads are in hand to try a decode."""
        layout, payload, supplied = shred.layout, shred.payload, shred.supplied
        root = supplied.root if supplied else None
        void, stored_root = False, None
        if shred.signature is None:
            supplied, void = self._prepare_unsigned(shred)
        symbol, shape = shred.symbol, shred.shape
        if layout is not None:
            shard = symbol if shape is None else symbol - CODING + shape[0]
            if shard >= layout.max_shards:
                void = True
            elif payload and not layout.is_legacy and self.context.effort.hashing:
                if layout.form.family == "merkle" and is_first_layout(payload, layout, shard):
                    stored_root = payload[
                        layout.proof_start - PROOF_ENTRY_BYTES : layout.proof_start
                    ]
                else:
                    root = self._finder.root(payload, layout, shard)

        key = (shred.signature, root or stored_root, shred.form, shape, supplied, void)
        claim = self.claims.get(key) or self._new_claim(key, shred, root, supplied, void)
        if claim is None:
            self.context.outcomes["over_limit"] += 1
            return False
        entry = (time, symbol, path, shred.repair, claim)
        if symbol in claim.symbols:
            if self.log.captured_already(entry):
                self.context.outcomes["seen_twice"] += 1
                return False
            self.changed = True
            if self.log.add_copy(entry):
                self.charge(ENTRY_BYTES)
            return False

        flags = claim.symbols[symbol] = shred.flags
        if symbol > claim.top_symbol:
            claim.top_symbol, claim.top, claim.stored_root = symbol, payload, stored_root
        if flags and flags >= ENDS_SLOT and payload:
            claim.ending = min(claim.ending or (symbol, payload), (symbol, payload))
        self.log.entries.append(entry)
        self.changed = True
        self.symbols += 1
        self.last_symbol = clock
        size = ENTRY_BYTES
        if claim.payloads is not None and payload is not None:
            claim.payloads[symbol] = payload
            self.held += 1
            size += PAYLOAD_BYTES
        self.weight += size
        self.table.weight += size
        return size > ENTRY_BYTES and self.held >= self.decode_at

    def charge(self, size: int) -> None:
        self.weight += size
        self.table.weight += size

    def move_to(self, table: Table[int, "OpenGroup"]) -> None:
        if table is not self.table:
            del self.table.items[self.serial]
            self.table.weight -= self.weight
            self.table = table
            table.items[self.serial] = self
            table.weight += self.weight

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

    def _new_claim(
        self, key: object, shred: Shred, root: bytes | None, supplied: Supplied | None, void: bool
    ) -> Claim | None:
        if len(self.claims) >= MAX_CLAIMS and not self._make_room():
            return None
        settings, layout, payload = self.context.settings, shred.layout, shred.payload
        unshed = self.context.effort.rebuilding
        decodes = settings.verify and settings.decode and unshed
        keeps_data = settings.keep_data and shred.symbol < CODING and unshed
        # A legacy payload is the only evidence of itself, should a second one come for its symbol.
        wanted = decodes or keeps_data or bool(self.legacy)
        claim = self.claims[key] = Claim(
            signature=shred.signature,
            root=root,
            form=shred.form,
            shape=Shape(*shred.shape) if shred.shape else None,
            supplied=supplied or _NOTHING_SUPPLIED,
            hashed=root is not None and payload is not None,
            void=void,
            payloads={} if wanted and not void and root not in self.finished else None,
            parent_offset=shred.parent_offset,
        )
        if root is not None:
            self.context.by_root.setdefault(root, self)
            if layout and payload:
                claim.chained_root = payload[layout.shard_end : layout.proof_start] or None
        if claim.shape and decodes:
            self.decode_at = min(self.decode_at, claim.shape.k)
        self.charge(CLAIM_BYTES)
        self.unvetted = True
        return claim

    def _make_room(self) -> bool:
        """Drops the older one-symbol claims, so that junk cannot lock the real shreds out."""
        older = list(self.claims.items())[:-_NEWEST_CLAIMS]
        lone = {key: claim for key, claim in older if len(claim.symbols) == 1}
        if len(lone) < _NEWEST_CLAIMS:
            return False
        logged = len(self.log.entries)
        self.forgotten += self.log.forget(set(lone.values()))
        self.charge((len(self.log.entries) - logged) * ENTRY_BYTES - len(lone) * CLAIM_BYTES)
        for key, claim in lone.items():
            self._drop_payloads(claim)
            self.unlist_root(claim.root)
            del self.claims[key]
        return True

    def unlist_root(self, root: bytes | None) -> None:
        if root is not None and self.context.by_root.get(root) is self:
            del self.context.by_root[root]

    def _prepare_unsigned(self, shred: Shred) -> tuple[Supplied | None, bool]:
        """A legacy shred's or bare header's own checks, and whether it is a second payload."""
        verdict: tuple[Supplied | None, bool] = shred.supplied, False
        if shred.payload is not None:
            self.legacy = self.legacy or LegacyPayloads()
            leader = self.context.leader(self.slot)
            verdict = self.legacy.judge(shred, shred.payload, leader, self._standing_payload)
        if shred.symbol == CODING and shred.shape and shred.form.family in ("legacy", None):
            self._mend_zero_position(shred, Shape(*shred.shape))
        return verdict

    def _standing_payload(self, shred: Shred) -> bytes | None:
        """The payload that holds a legacy shred's symbol, if one does."""
        standing = (
            c for c in self.claims.values() if c.shape == shred.shape and not c.marked_failed
        )
        return next(filter(None, ((c.payloads or {}).get(shred.symbol) for c in standing)), None)

    def _mend_zero_position(self, shred: Shred, shape: Shape) -> None:
        """In 2021 every coding shred said position 0. Two with different indexes give it away."""
        start = self.fec_set_index
        mended = shape._replace(first_coding_index=start)

        def true_symbol(other: Shape) -> int | None:
            index = other.first_coding_index
            fits = other[:2] == shape[:2] and index is not None and 0 <= index - start < shape.m
            return CODING + (index or 0) - start if fits else None

        symbol = true_symbol(shape)
        if symbol is None:
            return
        if not self._zero_positions:
            coding = [(claim, claim.shape) for claim in self.claims.values() if claim.shape]
            suspects = [(claim, true_symbol(other)) for claim, other in coding]
            if any(claim.symbols.keys() != {CODING} for claim, _ in coding) or all(
                moved in (None, symbol) for _, moved in suspects
            ):
                return
            self._zero_positions = True
            for claim, moved in suspects:
                if moved is not None:
                    claim.shape, claim.symbols = mended, {moved: None}
                    if claim.payloads:
                        claim.payloads = {moved: claim.payloads[CODING]}
                    self.log.move(claim, moved)
        shred.symbol, shred.shape = symbol, mended
