"""From an open set's packets to sets, as far as they can be known without their neighbours."""

from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from fecscope.core.track.claims import Claim, Seal, Side, agreed, settle
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.track.open_set import OpenSet
from fecscope.core.track.outline import Outline, outline_of
from fecscope.core.track.recovery import Recovery, recover
from fecscope.core.track.tally import Arrival
from fecscope.core.track.witness import Samples
from fecscope.core.wire.keys import verifies
from fecscope.core.wire.layout import ENDS_BATCH, ENDS_SLOT
from fecscope.core.wire.shred import CODING, Check, entry_bytes

_time: Callable[[Arrival], Any] = itemgetter(0)
_symbol: Callable[[Arrival], int] = itemgetter(1)
Value = TypeVar("Value")


class Assessed(NamedTuple):
    fec_set: FecSet
    outline: Outline


class Assessor:
    """Remembers the costly answers for one open set: signatures, decodes and the last result."""

    __slots__ = (
        "_awaits_leader",
        "_checks",
        "_leader",
        "_recoveries",
        "_result",
        "_revision",
        "_unforged",
        "source",
    )

    def __init__(self, source: OpenSet) -> None:
        self.source = source
        self._leader: bytes | None = None
        self._awaits_leader = source.context.settings.leader_of is not None
        self._checks: dict[Seal, Check] = {}
        self._recoveries: dict[tuple[Claim, tuple[int, ...]], Recovery | None] = {}
        self._revision = -1
        self._result: list[Assessed] = []
        self._unforged: list[Outline] = []

    def assess(self) -> list[Assessed]:
        """The sets as they stand now, the strongest first."""
        source = self.source
        if self._leader is None and (leader := source.context.leader(source.slot)):
            self._leader, self._revision = leader, -1
        self._awaits_leader &= self._leader is None
        if self._revision != source.revision:
            self._revision = source.revision
            source.forget_branches()
            self._result = [self._assess(side, part) for part, side in enumerate(self._sides())]
            self._unforged = [o for _, o in self._result if o.signature_status != "failed"]
        return self._result

    def unforged_outlines(self) -> list[Outline]:
        if self._revision != self.source.revision or self._awaits_leader:
            self.assess()
        return self._unforged

    def forget_data(self) -> None:
        """Lets go of the entry bytes of every decoded side, for a reader that has taken them."""
        for recovery in filter(None, self._recoveries.values()):
            self.source.charge(-sum(map(len, recovery.data.values())))
            recovery.data = {}
        for fec_set, _ in self._result:
            fec_set.data.clear()

    def decode(self) -> bool:
        """Decodes each side that has k payloads. Returns whether a rebuilt shred ends the slot."""
        results = [self._recovery(side) for side in self._sides() if side.shape]
        if all(results):
            self.source.stop_decoding()
        flags = (flag for result in results if result for flag in result.rebuilt_flags.values())
        return any(flag and flag >= ENDS_SLOT for flag in flags)

    def newest_is_forged(self) -> bool:
        """Whether the latest claim fails the signature check, or fits no set."""
        claim = next(reversed(self.source.claims.values()))
        return claim.void or self._fails(claim)

    def _fails(self, claim: Claim) -> bool:
        checked = self._check((claim.signature, claim.root or claim.stored_root))
        return (claim.supplied.signature_status if checked == "unchecked" else checked) == "failed"

    def _sides(self) -> list[Side]:
        sides = settle(self.source.claims.values(), self._check)
        for side in sides:
            # The first Merkle layout is never vouched for, but must not be a way round the check.
            old = [claim for claim in side.valid if claim.stored_root]
            if old and all(map(self._fails, old)):
                side.signature_status = "failed"
        return sides

    def _check(self, seal: Seal) -> Check:
        signature, root = seal
        leader = self._leader = self._leader or self.source.context.leader(self.source.slot)
        if leader is None or signature is None or root is None:
            return "unchecked"
        if seal not in self._checks:
            if len(self._checks) > 2 * len(self.source.claims):
                self._checks = {}
            self._checks[seal] = "ok" if verifies(leader, signature, root) else "failed"
        return self._checks[seal]

    def _recovery(self, side: Side) -> Recovery | None:
        source, shape = self.source, side.shape
        settings = source.context.settings
        if shape is None or not (settings.verify and settings.decode):
            return None
        if not (source.held or self._recoveries) or any(c.stored_root for c in side.valid):
            return None
        valid, k, log = set(side.valid), shape.k, source.log
        first: dict[int, Claim] = {}
        for symbol, claim in zip(map(_symbol, log.arrivals), log.claims, strict=True):
            if claim in valid and (symbol < k or symbol >= CODING) and symbol not in first:
                first[symbol] = claim
                if len(first) == k:
                    break
        else:
            return None
        key = (claim, tuple(first))
        if key in self._recoveries:
            return self._recoveries[key]
        shreds = {s: c.payloads[s] for s, c in first.items() if c.payloads and s in c.payloads}
        if len(shreds) < k:
            return None

        result = None
        if source.context.effort.rebuilding:
            site = (source.version or 0, source.slot, source.fec_set_index)
            result = recover(side, site, shape, shreds, settings.keep_data)
        self._recoveries[key] = result
        if result:
            source.charge(sum(map(len, result.data.values())))
        # With no root, which symbols are this side's can still change. A failed side's data may
        # yet arrive whole.
        failed = result and result.decoding and result.decoding.failure
        if side.signature is not None and not failed:
            source.release(side.valid)
        return result

    def _assess(self, side: Side, part: int) -> Assessed:
        source = self.source
        settings = source.context.settings
        k, m, first_coding_index = side.shape or (None, None, None)
        valid, mine = set(side.valid), {*side.valid, *side.rejected}
        past_data = k or CODING
        log = source.log
        if len(valid) == len(source.claims) and all(c.fits_below(past_data) for c in valid):
            arrivals = log.arrivals.copy()
        else:
            arrivals = [
                (time, symbol, path, repair, claim in valid and not past_data <= symbol < CODING)
                for (time, symbol, path, repair, _), claim in zip(
                    log.arrivals, log.claims, strict=True
                )
                if claim in mine
            ]
        with suppress(TypeError):  # some have no time, and then none moves
            arrivals = sorted(
                arrivals, key=_time
            )  # for those too far out of order to be sorted before
        unlogged = [
            (symbol, repair, claim in valid and not past_data <= symbol < CODING, count)
            for (symbol, repair, claim), count in source.log.unlogged.items()
            if claim in mine
        ]
        if source.forgotten and part == 0:
            unlogged.append((-1, False, False, source.forgotten))

        recovery = self._recovery(side) or Recovery()
        flags = dict(recovery.rebuilt_flags)
        data = dict(recovery.data)
        parent_offset = recovery.parent_offset
        for claim in side.valid:
            if claim.shape is None:
                flags.update(_below(claim, claim.symbols, past_data))
                parent_offset = claim.parent_offset
                if settings.keep_data and claim.payloads:
                    held = _below(claim, claim.payloads, past_data).items()
                    data.update({position: entry_bytes(shred) for position, shred in held})

        fec_set = FecSet(
            id=SetId(source.serial, part),
            version=source.version,
            slot=source.slot,
            fec_set_index=source.fec_set_index,
            form=side.form,
            signature=side.signature,
            root=side.root,
            chained_root=next((c.chained_root for c in side.valid if c.chained_root), None),
            leader=self._leader
            or (settings.leader_of(source.slot) if settings.leader_of else None),
            k=k,
            m=m,
            k_source="declared" if k else None,
            first_coding_index=first_coding_index,
            arrivals=arrivals,
            unlogged=unlogged,
            opened=arrivals[0][0],
            last_packet=arrivals[-1][0],
            decoding=recovery.decoding,
            given_decode_time=settings.decode_time,
            signature_status=side.signature_status,
            parent_slot=None if parent_offset is None else source.slot - parent_offset,
            data=data,
        )
        if data:
            fec_set.batch_ends = tuple(p for p, flag in flags.items() if flag and flag & ENDS_BATCH)
        fec_set.integrity = "failed" if recovery.missed_root else _integrity(side, fec_set)
        outline = outline_of(fec_set, flags, _samples(side, recovery))
        fec_set.last_index = outline.last_index
        return Assessed(fec_set, outline)


def _below(claim: Claim, by_symbol: dict[int, Value], limit: int) -> dict[int, Value]:
    if claim.top_symbol < limit:
        return by_symbol
    return {symbol: value for symbol, value in by_symbol.items() if symbol < limit}


def _samples(side: Side, recovery: Recovery) -> Samples:
    """From hashed shreds where there are any, since the others may be damaged."""
    coding = highest = None
    ending, top_symbol = recovery.ending, -1
    for claim in [claim for claim in side.valid if claim.hashed] or side.valid:
        if claim.shape:
            coding = coding or claim.top
        elif claim.top and claim.top_symbol > top_symbol:
            top_symbol, highest = claim.top_symbol, claim.top
        if claim.ending:
            ending = min(claim.ending, ending or claim.ending)
    return Samples(coding, highest, ending[1] if ending else None)


def _integrity(side: Side, fec_set: FecSet) -> Check:
    if not all(claim.hashed for claim in side.valid):
        return agreed(claim.supplied.integrity for claim in side.valid)
    return "ok" if fec_set.total_independent > 1 or side.signature_status == "ok" else "unchecked"
