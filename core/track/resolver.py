"""From an open set's packets to sets, as far as they can be known without their neighbours."""

from collections.abc import Callable
from itertools import compress
from operator import attrgetter, itemgetter
from typing import TypeVar

from fecscope.core.packets import NO_PATH
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.track.claims import Candidate, Claim, Seal, agreed, settle
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.track.open_set import OpenSet
from fecscope.core.track.outline import Outline, outline_of
from fecscope.core.track.recovery import Recovery, Steps, at_once, kept, recover
from fecscope.core.track.tally import Unlogged
from fecscope.core.track.violations import in_order, todays_violations
from fecscope.core.track.witness import Samples
from fecscope.core.wire.layout import form_for
from fecscope.core.wire.shred import CODING, Check, entry_bytes
from fecscope.core.wire.shred_rows import NO_ROWS, ShredRows
from fecscope.core.wire.signing import verifies

_is_hashed, _stored_root = attrgetter("hashed"), attrgetter("stored_root")
_parent_offset, _chained_root = attrgetter("parent_offset"), attrgetter("chained_root")
_supplied_integrity, _position = attrgetter("supplied.integrity"), itemgetter(0)
Value = TypeVar("Value")
Said = TypeVar("Said", int, bytes)
_NO_RECOVERY = Recovery()
MAX_RECOVERIES = 16


Resolved = tuple[FecSet, Outline]


class Resolver:
    """Remembers the costly answers for one open set: signatures, decodes and the last result."""

    __slots__ = (
        "_checks", "_is_resting", "_recoveries", "_result", "_revision", "_unforged", "open_set",
    )  # fmt: skip

    def __init__(self, open_set: OpenSet) -> None:
        self.open_set = open_set
        self._checks: dict[Seal, Check] = {}
        # By seal, shape and first k symbols.
        self._recoveries: dict[tuple[object, ...], Recovery | None] = {}
        self._revision, self._is_resting = -1, False
        self._result: list[Resolved] = []
        self._unforged: list[Outline] = []

    def resolve(self) -> list[Resolved]:
        """The sets as they stand now, the strongest first."""
        if self._revision != self.open_set.revision:
            self._revision = self.open_set.revision
            self._result, self._unforged = [], []
            for part, candidate in enumerate(self._candidates()):
                self._result.append(resolved := self._resolve(part, candidate))
                if candidate.signature_status != "failed":
                    self._unforged.append(resolved[1])
        elif self._is_resting:
            for fec_set, _ in self._result:
                fec_set.recount()
        self._is_resting = False
        return self._result

    def rest(self) -> None:
        """Lets go of the last result's counts, a quarter of an open set's memory."""
        self._result = [(fec_set.uncounted(), outline) for fec_set, outline in self._result]
        self._is_resting = True

    def unforged_outlines(self) -> list[Outline]:
        if self._revision != self.open_set.revision:
            self.resolve()
        return self._unforged

    def forget_data(self) -> None:
        """Lets go of the entry bytes of every decoded set, for a reader that has taken them."""
        for recovery in self._recoveries.values():
            self._forget(recovery)
        for fec_set, _ in self._result:
            fec_set.data.clear()

    def decoding(self) -> Steps[None]:
        """Decodes each candidate that has k payloads."""
        are_all_done = True
        for candidate in self._candidates():
            if candidate.shape and not (yield from self._recovery(candidate)):
                are_all_done = False
        if are_all_done:
            self.open_set.stop_decoding()

    def parent_offsets(self) -> set[int | None]:
        """Of all its data shreds, received or rebuilt."""
        offsets = {claim.parent_offset for claim in self.open_set.claims.values()}
        return offsets.union(*(each.parent_offsets for each in self._recoveries.values() if each))

    def is_verified(self) -> bool:
        """Whether the leader's signature was found on any of its shreds."""
        claims = self.open_set.claims.values()
        is_supplied = any(claim.supplied.signature_status == "ok" for claim in claims)
        return is_supplied or "ok" in self._checks.values()

    def is_forged(self, claim: Claim) -> bool:
        """Whether a claim fails the signature check, or fits no set."""
        return claim.void or self._fails(claim)

    def _forget(self, recovery: Recovery | None) -> None:
        if recovery:
            self.open_set.charge(-sum(map(len, recovery.data.values())))
            recovery.data = {}

    def _fails(self, claim: Claim) -> bool:
        checked = self._check((claim.signature, claim.root or claim.stored_root))
        return (claim.supplied.signature_status if checked == "unchecked" else checked) == "failed"

    def _candidates(self) -> list[Candidate]:
        candidates = settle(self.open_set.claims.values(), self._check)
        for candidate in candidates:
            # The first Merkle layout is never vouched for, but must not be a way round the check.
            old = list(filter(_stored_root, candidate.valid))
            if old and all(map(self._fails, old)):
                candidate.signature_status = "failed"
        return candidates

    def _check(self, seal: Seal) -> Check:
        signature, root = seal
        if signature is None or root is None or (leader := self.open_set.checking_key) is None:
            return "unchecked"
        if seal not in self._checks:
            if len(self._checks) > 2 * len(self.open_set.claims):
                self._checks = {}
            self._checks[seal] = "ok" if verifies(leader, signature, root) else "failed"
        return self._checks[seal]

    def _recovery(self, candidate: Candidate) -> Steps[Recovery | None]:
        open_set, shape = self.open_set, candidate.shape
        context = open_set.context
        if shape is None or not (open_set.held or self._recoveries):
            return None
        is_wanted = context.settings.verify and context.settings.decode
        if not is_wanted or any(map(_stored_root, candidate.valid)):
            return None
        first = self._first_symbols(candidate, shape.k)
        if len(first) < shape.k:
            return None
        # A legacy set has no root to vouch for later shreds, so each must be compared.
        is_legacy = candidate.form.family == "legacy"
        key = (candidate.signature, candidate.root, shape, is_legacy and open_set.symbols, *first)
        if key in self._recoveries:
            return self._recoveries[key]
        held = _payloads(candidate, shape.k)
        if not all(map(held.places.__contains__, first)):
            return None

        result = None
        if context.effort.rebuilding:
            site = (open_set.version or 0, open_set.slot, open_set.fec_set_index)
            result = yield from recover(candidate, site, shape, first, held, context)
        while len(self._recoveries) >= MAX_RECOVERIES:
            self._forget(self._recoveries.pop(next(iter(self._recoveries))))
        self._recoveries[key] = result
        if result:
            open_set.charge(sum(map(len, result.data.values())))
            open_set.claims_ending |= result.ending is not None
        # With no root, which symbols are this candidate's can still change. A failed one's data
        # may yet arrive whole.
        failed = result and result.decoding and result.decoding.failure
        if candidate.signature is not None and not failed:
            open_set.release(candidate.valid)
        return result

    def _first_symbols(self, candidate: Candidate, k: int) -> list[int]:
        """Up to k of a candidate's symbols, in order of arrival."""
        log = self.open_set.log
        symbols = log.arrivals.symbols
        if not self._is_all_valid(candidate, k):
            valid = compress(symbols, map(set(candidate.valid).__contains__, log.claims))
            symbols = [symbol for symbol in valid if not k <= symbol < CODING]
        return list(dict.fromkeys(symbols))[:k]

    def _is_all_valid(self, candidate: Candidate, past_data: int) -> bool:
        for claim in candidate.valid:
            if not claim.fits_below(past_data):
                return False
        return len(candidate.valid) == len(self.open_set.claims)

    def _packets(
        self, candidate: Candidate, past_data: int, part: int
    ) -> tuple[Arrivals, list[Unlogged]]:
        """A candidate's packets, each marked as valid or not."""
        open_set, log = self.open_set, self.open_set.log
        if not (log.unlogged or open_set.forgotten) and self._is_all_valid(candidate, past_data):
            return log.lend(), []
        valid, mine = set(candidate.valid), {*candidate.valid, *candidate.rejected}
        arrivals = Arrivals.of(
            (time, symbol, path, repair, claim in valid and not past_data <= symbol < CODING)
            for (time, symbol, path, repair, _), claim in zip(log.arrivals, log.claims, strict=True)
            if claim in mine
        )
        unlogged = [
            (symbol, repair, claim in valid and not past_data <= symbol < CODING, path, count)
            for (symbol, repair, claim, path), count in log.unlogged.items()
            if claim in mine
        ]
        if open_set.forgotten and part == 0:
            unlogged.append((-1, False, False, NO_PATH, open_set.forgotten))
        return arrivals, unlogged

    def _resolve(self, part: int, candidate: Candidate) -> Resolved:
        open_set = self.open_set
        settings = open_set.context.settings
        k, m, first_coding_index = candidate.shape or (None, None, None)
        past_data = k or CODING
        arrivals, unlogged = self._packets(candidate, past_data, part)
        if not open_set.log.in_order:  # some may have been too far out of order for the sources
            arrivals = arrivals.by_time()

        recovery = at_once(self._recovery(candidate)) or _NO_RECOVERY
        chained_roots = set(filter(None, map(_chained_root, candidate.valid)))
        if len(chained_roots) > 1 and recovery is not _NO_RECOVERY:
            recovery = recovery.with_two_chained_roots()
        flags, data, opening = dict(recovery.rebuilt_flags), dict(recovery.data), recovery.opening
        parents = set(recovery.parent_offsets)
        for claim in candidate.valid:
            if claim.shape is None:
                flags.update(_below(claim, claim.symbols, past_data))
                opening = claim.opening if opening is None else opening
                if claim.parent_offset is not None:
                    parents.add(claim.parent_offset)
                if claim.payloads and open_set.context.effort.keeping_data:
                    held = _below(claim, claim.payloads.data(), past_data).items()
                    data.update({position: kept(shred, settings) for position, shred in held})
        parent_offset = _commonest(parents, candidate, _parent_offset, recovery.parent_offsets)

        fec_set = FecSet(
            id=SetId(open_set.serial, part),
            version=open_set.version,
            slot=open_set.slot,
            fec_set_index=open_set.fec_set_index,
            form=candidate.form,
            signature=candidate.signature,
            root=candidate.root,
            chained_root=_commonest(chained_roots, candidate, _chained_root, {}),
            leader=open_set.leader,
            k=k,
            m=m,
            k_source="declared" if k else None,
            first_coding_index=first_coding_index,
            arrivals=arrivals,
            unlogged=unlogged,
            opened=arrivals.time_at(0),
            last_packet=arrivals.time_at(-1),
            decoding=recovery.decoding,
            given_decode_time=settings.decode_time,
            signature_status=candidate.signature_status,
            parent_slot=None if parent_offset is None else open_set.slot - parent_offset,
            data=data,
            opening=opening,
            cut_cause="clock" if open_set.straddles_step else None,
        )
        if settings.keep_shreds:
            fec_set.shreds, fec_set.data = data, {p: entry_bytes(each) for p, each in data.items()}
        fec_set.batch_ends = tuple(sorted(compress(flags, flags.values())))
        fec_set.integrity = "failed" if recovery.missed_root else _integrity(candidate, fec_set)
        violations = todays_violations(fec_set)
        if len(parents) > 1:
            violations.add("parent")
        if len(chained_roots) > 1:
            violations.add("chained_root")
        elif recovery.has_wrong_parity and _fits_its_tree(fec_set):
            violations.add("parity")
        fec_set.violations = in_order(violations)
        outline = outline_of(fec_set, flags, _samples(candidate, recovery))
        fec_set.last_index = outline.last_index
        return fec_set, outline


def _payloads(candidate: Candidate, k: int) -> ShredRows:
    """All its shreds in hand. A copy that was hashed goes before one that was not."""
    shreds = NO_ROWS
    for claim in sorted(candidate.valid, key=_is_hashed):
        if held := claim.payloads:
            shreds |= held if claim.fits_below(k) else held.only(s for s in held.places if s < k)
    return shreds


def _fits_its_tree(fec_set: FecSet) -> bool:
    """Under proofs of another length no tree can be rebuilt, whatever the parity."""
    family, shards = fec_set.form.family, (fec_set.k or 0) + (fec_set.m or 0)
    return family is not None and fec_set.form == form_for(family, shards)


def _commonest(
    values: set[Said],
    candidate: Candidate,
    said_by: Callable[[Claim], object],
    rebuilt: dict[Said, set[int]],
) -> Said | None:
    """Of the values that a set's shreds give for one field, that of the most symbols."""
    if len(values) < 2:
        return next(iter(values), None)

    def symbols(value: Said) -> int:
        saying = (claim.symbols for claim in candidate.valid if said_by(claim) == value)
        return len(rebuilt.get(value, set()).union(*saying))

    return max(sorted(values), key=symbols)


def _below(claim: Claim, by_symbol: dict[int, Value], limit: int) -> dict[int, Value]:
    if claim.top_symbol < limit:
        return by_symbol
    return {symbol: value for symbol, value in by_symbol.items() if symbol < limit}


def _samples(candidate: Candidate, recovery: Recovery) -> Samples:
    """From hashed shreds where there are any, since the others may be damaged."""
    coding = highest = None
    endings, top_symbol = [], -1
    for claim in list(filter(_is_hashed, candidate.valid)) or candidate.valid:
        if claim.shape:
            coding = coding or claim.top
        elif claim.top and claim.top_symbol > top_symbol:
            top_symbol, highest = claim.top_symbol, claim.top
        if claim.ending:
            endings.append(claim.ending)
    # A received shred goes before a rebuilt one, which lacks the retransmitter's signature.
    endings.sort()
    if recovery.ending:
        endings.append(recovery.ending)
    return Samples(coding, highest, min(endings, key=_position)[1] if endings else None)


def _integrity(candidate: Candidate, fec_set: FecSet) -> Check:
    if not all(map(_is_hashed, candidate.valid)):
        return agreed(map(_supplied_integrity, candidate.valid))
    return (
        "ok" if fec_set.total_independent > 1 or candidate.signature_status == "ok" else "unchecked"
    )
