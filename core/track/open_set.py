"""The packets gathered under one signature of one set, until it closes.

They nearly always make one set. Rival roots and shapes are sorted out by `claims.settle` only
when an answer is needed, so the first shred to arrive has no privilege.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress

from fecscope.core.track.arrival_log import EVERY_COPY, EVERY_PATH, ArrivalLog
from fecscope.core.track.claims import NOTHING_SUPPLIED, Claim, Seal
from fecscope.core.track.legacy import LegacyPayloads, ZeroPositions
from fecscope.core.track.runs import UNKNOWN_FLAGS, Run, Strand
from fecscope.core.track.settings import Effort, Settings
from fecscope.core.track.tables import Table
from fecscope.core.wire.layout import ENDS_SLOT, MAX_SHARDS
from fecscope.core.wire.shred import CODING, Shape, opening_of
from fecscope.core.wire.shred_rows import NO_ROWS

MAX_CLAIMS = 128
_NEWEST_CLAIMS = 16

# What each thing costs in memory, roughly, for the tables' byte budgets.
ENTRY_BYTES, PAYLOAD_BYTES, CLAIM_BYTES = 140, 1300, 2300

_NEVER = MAX_SHARDS * MAX_CLAIMS

Key = tuple[int, int, int | None, bytes | None]  # slot, set index, version, signature


@dataclass(slots=True)
class Context:
    """What all open sets share."""

    settings: Settings
    effort: Effort
    stopwatch: Callable[[], int]
    outcomes: Counter[str] = field(default_factory=Counter)
    by_root: dict[bytes | None, "OpenSet"] = field(default_factory=dict)
    # The places of this batch's packets that were captured twice. None if none can have been.
    seen_twice: list[int] | None = None
    # The claims whose payloads may still be in this batch's table.
    borrowers: list[Claim] = field(default_factory=list)

    def let_batch_go(self) -> None:
        """Copies out the payloads that are still needed. Most sets were decoded where they lay."""
        for claim in self.borrowers:
            if claim.payloads:
                claim.payloads = claim.payloads.packed()
        self.borrowers.clear()


class OpenSet:
    """`first_packet` and `last_symbol` are on the tracker's clock, which need not be a time."""

    __slots__ = (
        "_zeros",
        "claims",
        "claims_ending",
        "context",
        "decode_at",
        "fec_set_index",
        "finished",
        "first_packet",
        "forgotten",
        "held",
        "is_firm",
        "keys",
        "last_symbol",
        "leader",
        "legacy",
        "log",
        "revision",
        "serial",
        "slot",
        "straddles_step",
        "symbols",
        "table",
        "version",
        "weight",
    )  # fmt: skip

    def __init__(
        self,
        serial: int,
        key: Key,
        clock: int,
        leader: bytes | None,
        context: Context,
        table: Table[int, "OpenSet"],
    ) -> None:
        self.serial = serial
        self.slot, self.fec_set_index, self.version, _ = key
        # Emptied when it closes.
        self.keys = [key]
        self.first_packet = self.last_symbol = clock
        self.leader = leader
        self.context = context
        self.table = table
        self.weight = 0
        self.claims: dict[object, Claim] = {}
        self.log = ArrivalLog()
        # Rises whenever its sets may have changed, so that a reader can tell what it has seen.
        self.revision = 0
        # Running counts over all claims. They decide when to look, never what is reported.
        self.symbols = 0
        self.held = 0
        self.decode_at = _NEVER
        # Whether any shred, received or rebuilt, says that it ends the slot.
        self.claims_ending = False
        # Whether it has more symbols than a weak set, or a signature that verifies.
        self.is_firm = False
        # Whether the input's clock stepped back while it was arriving.
        self.straddles_step = False
        # The seals whose payloads are no longer needed.
        self.finished: set[Seal] = set()
        # Packets of claims that were dropped to make room. They count as rejected.
        self.forgotten = 0
        self.legacy: LegacyPayloads | None = None
        self._zeros: ZeroPositions | None = None

    @property
    def checking_key(self) -> bytes | None:
        """The leader's key, if signatures are to be checked."""
        return self.leader if self.context.settings.verify else None

    @property
    def width(self) -> int:
        """How many data shreds it has at least, by any claim."""
        claims = self.claims.values()
        return max([c.shape.k if c.shape else c.top_symbol % CODING + 1 for c in claims])

    def add(self, run: Run) -> list[Claim]:
        """Takes one run, and returns the claims that are new with it."""
        claims, made = [], []
        for strand in run.strands:
            if (claim := self._claim(strand, run)) is None:
                self.context.outcomes["over_limit"] += len(run.arrivals)
                return []
            if not claim.symbols and claim not in claims:
                made.append(claim)
            claims.append(claim)
        data, coding = claims[0], claims[-1]
        if not run.strands[0].statement.is_data:
            data, coding = coding, data

        log, logged, held = self.log, self.log.entries, self.held
        if self.context.seen_twice is None and logged + len(run.places) <= EVERY_COPY:
            log.extend(run.arrivals, data, coding, in_order=run.in_order)
        else:
            self._log_each(run, data, coding)
        for at, strand in enumerate(run.strands):
            self._keep(claims[at], strand)
        self.revision += 1
        self.charge((log.entries - logged) * ENTRY_BYTES + (self.held - held) * PAYLOAD_BYTES)
        return made

    def _log_each(self, run: Run, data: Claim, coding: Claim) -> None:
        log, seen_twice, symbols = self.log, self.context.seen_twice, set()
        for at, arrival in enumerate(run.arrivals):
            claim = data if arrival[1] < CODING else coding
            if arrival[1] not in claim.symbols and arrival[1] not in symbols:
                symbols.add(arrival[1])
                log.append(arrival, claim)
            elif seen_twice is not None and log.captured_already(arrival, claim):
                self.context.outcomes["seen_twice"] += 1
                seen_twice.append(run.places.item(at))
            else:
                log.add_copy(arrival, claim)

    def _keep(self, claim: Claim, strand: Strand) -> None:
        """Counts a claim's new symbols, and keeps of their first copies what may be needed."""
        known, symbols = claim.symbols, strand.symbols
        new: dict[int, int | None] = dict.fromkeys(symbols, 0)
        if not known:
            known = claim.symbols = new
        elif new := {symbol: 0 for symbol in new if symbol not in known}:
            known |= new
        else:
            return
        self.symbols += len(new)
        if (clock := strand.clocks[symbols.index(next(reversed(new)))]) > self.last_symbol:
            self.last_symbol = clock
        if (top := max(new)) > claim.top_symbol:
            claim.top_symbol, claim.top = top, strand.payload(symbols.index(top))
        if claim.payloads is not None and (rows := strand.rows(new)):
            claim.payloads |= rows
            self.held += len(rows)
            self.context.borrowers.append(claim)
        if top >= CODING:
            return
        claim.has_data = True
        if 0 in new:
            claim.opening = opening_of(strand.payload(symbols.index(0)))
        for symbol in filter(new.__contains__, compress(symbols, strand.flags)):
            flags = strand.flags[at := symbols.index(symbol)]
            known[symbol] = None if flags == UNKNOWN_FLAGS else flags
            if flags == ENDS_SLOT:
                self.claims_ending = True
                if payload := strand.payload(at):
                    claim.ending = min(claim.ending or (symbol, payload), (symbol, payload))

    def _claim(self, strand: Strand, run: Run) -> Claim | None:
        """The claim that a strand makes, if there is room for it."""
        statement = strand.statement
        heading, roots, root = statement.heading, statement.roots, statement.root
        shape, supplied, void = heading.shape, heading.supplied, statement.is_misplaced
        if statement.is_singular:
            (symbol,), payload = strand.symbols, strand.payload(0)
            if payload is not None:
                self.legacy = self.legacy or LegacyPayloads()
                key, claims = self.checking_key, self.claims.values()
                supplied, void = self.legacy.vet((symbol, shape), payload, key, claims)
            if symbol == CODING and shape and heading.form.family in ("legacy", None):
                self._zeros = self._zeros or ZeroPositions(self.fec_set_index)
                symbol, shape = self._zeros.mend(Shape(*shape), self.claims.values(), self.log)
                strand.symbols = run.arrivals.symbols = [symbol]

        said = (
            heading.signature,
            roots,
            heading.form,
            shape,
            heading.parent_offset,
            supplied,
            void,
        )
        claim = self.claims.get(said)
        if claim is None and (len(self.claims) < MAX_CLAIMS or self._make_room()):
            claim = self.claims[said] = Claim(
                signature=heading.signature,
                root=root,
                form=heading.form,
                shape=Shape(*shape) if shape else None,
                supplied=supplied or NOTHING_SUPPLIED,
                hashed=roots.root is not None,
                void=void,
                parent_offset=heading.parent_offset,
                chained_root=roots.chained_root,
                stored_root=roots.stored_root,
            )
            self._take_up(claim, is_data=statement.is_data)
        return claim

    def _take_up(self, claim: Claim, *, is_data: bool) -> None:
        """Decides whether a new claim's payloads are kept, and counts it."""
        settings, unshed = self.context.settings, self.context.effort.rebuilding
        decodes = settings.verify and settings.decode and unshed
        keeps_data = self.context.effort.keeping_data and is_data and unshed
        # A legacy payload is the only evidence of itself, should a second one come for its symbol.
        wanted = decodes or keeps_data or bool(self.legacy)
        if wanted and not claim.void and (claim.signature, claim.root) not in self.finished:
            claim.payloads = NO_ROWS
        if claim.root is not None:
            self.context.by_root.setdefault(claim.root, self)
        if claim.shape and decodes:
            self.decode_at = min(self.decode_at, claim.shape.k)
        self.charge(CLAIM_BYTES)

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
        self.claims_ending |= other.claims_ending
        self.first_packet = min(self.first_packet, other.first_packet)
        self.last_symbol = max(self.last_symbol, other.last_symbol)
        self.charge(other.weight)
        other.claims, other.log, other.forgotten = {}, ArrivalLog(), 0
        self.revision += 1
        other.revision += 1
        return True

    def release(self, claims: list[Claim]) -> None:
        """Lets go of the payloads of a decoded candidate, also those yet to come."""
        for claim in claims:
            self.finished.add((claim.signature, claim.root))
            self._drop_payloads(claim)

    def stop_decoding(self) -> None:
        """Asks for no further decode until another shape is declared."""
        self.decode_at = _NEVER

    def _drop_payloads(self, claim: Claim) -> None:
        held, claim.payloads = len(claim.payloads or ()), None
        self.held -= held
        self.charge(-held * PAYLOAD_BYTES)

    def _make_room(self) -> bool:
        """Drops the older one-symbol claims, so that junk cannot lock the real shreds out."""
        older = list(self.claims.items())[:-_NEWEST_CLAIMS]
        lone = {key: claim for key, claim in older if len(claim.symbols) == 1}
        if len(lone) < _NEWEST_CLAIMS:
            return False
        logged = self.log.entries
        self.forgotten += self.log.forget(set(lone.values()))
        self.charge((self.log.entries - logged) * ENTRY_BYTES - len(lone) * CLAIM_BYTES)
        for key, claim in lone.items():
            self._drop_payloads(claim)
            self.unlist_root(claim.root)
            del self.claims[key]
        return True

    def unlist_root(self, root: bytes | None) -> None:
        if root is not None and self.context.by_root.get(root) is self:
            del self.context.by_root[root]
