"""Which shreds belong together and which contradict them, whatever their order of arrival.

Shreds that say the same about their set make one claim. `settle` sorts claims into candidates:

1. A claim that is misplaced, or marked as failed beside others that are not, is rejected.
2. Of two roots under one signature, or two signatures over one root, the one that verifies wins,
   else the one with more distinct symbols. A tie leaves both. Unhashed shreds follow the winner.
3. What is left splits by form and shape. Data declares no shape, and joins the most coding symbols.
"""

from collections.abc import Callable, Iterable

from msgspec import Struct

from fecscope.core.wire.layout import UNKNOWN_FORM, Form
from fecscope.core.wire.shred import CODING, Check, Shape, Supplied
from fecscope.core.wire.shred_rows import ShredRows

Seal = tuple[bytes | None, bytes | None]  # a signature and the root that it signs

NOTHING_SUPPLIED = Supplied()
_HONEST_CLAIMS = 2


class Claim(Struct, eq=False):
    """`symbols` has each one's flags that end something. `payloads` is None once they go."""

    signature: bytes | None
    root: bytes | None
    form: Form
    shape: Shape | None
    supplied: Supplied
    hashed: bool
    # Its position fits no set of its form, or it is a second legacy payload for its symbol.
    void: bool
    payloads: ShredRows | None = None
    has_data: bool = False
    parent_offset: int | None = None
    chained_root: bytes | None = None
    symbols: dict[int, int | None] = {}
    # The root that its shreds store, if they have the first Merkle layout.
    stored_root: bytes | None = None
    # Kept as evidence when the payloads go: its highest symbol, and its first that ends the slot.
    top_symbol: int = -1
    top: bytes | None = None
    ending: tuple[int, bytes] | None = None
    opening: bytes | None = None

    def fits_below(self, k: int) -> bool:
        """Whether each of its data positions is below k."""
        if self.top_symbol < CODING:
            return self.top_symbol < k
        return not self.has_data

    @property
    def marked_failed(self) -> bool:
        return "failed" in (self.supplied.signature_status, self.supplied.integrity)


class Candidate(Struct):
    """The claims that make one set, and those rejected in its name."""

    signature: bytes | None
    root: bytes | None
    signature_status: Check
    form: Form
    shape: Shape | None
    valid: list[Claim]
    rejected: list[Claim] = []


def _distinct(claims: Iterable[Claim]) -> int:
    return len(set[int]().union(*(claim.symbols for claim in claims)))


def settle(claims: Iterable[Claim], check: Callable[[Seal], Check]) -> list[Candidate]:
    """The sets that claims make, the strongest first. None, if every claim is void."""
    claims = list(claims)
    if len(claims) == _HONEST_CLAIMS and (candidate := _undisputed(claims[0], claims[1], check)):
        return [candidate]
    sound = {claim.signature for claim in claims if not claim.void and not claim.marked_failed}
    by_seal: dict[Seal, list[Claim]] = {}
    rejected: list[Claim] = []
    for claim in claims:
        if claim.void or (claim.marked_failed and claim.signature in sound):
            rejected.append(claim)
        else:
            by_seal.setdefault((claim.signature, claim.root), []).append(claim)

    if any(claim.stored_root for claim in claims):
        _drop_weaker_layout(by_seal, check, rejected)
    winners = _winners(by_seal, check, rejected) if len(by_seal) > 1 else by_seal
    candidates = [
        candidate for seal, kept in winners.items() for candidate in _split(seal, kept, check(seal))
    ]
    for claim in rejected if candidates else ():
        same_signature = (
            candidate for candidate in candidates if candidate.signature == claim.signature
        )
        same_root = (candidate for candidate in candidates if candidate.root == claim.root)
        (next(same_signature, None) or next(same_root, candidates[0])).rejected.append(claim)
    return candidates


def _undisputed(one: Claim, other: Claim, check: Callable[[Seal], Check]) -> Candidate | None:
    """What the rules make of one claim for data and one for coding that agree, as nearly all do."""
    seal = one.signature, one.root
    if (
        seal != (other.signature, other.root)
        or one.form != other.form
        or (one.void or other.void or one.stored_root or other.stored_root)
        or not one.supplied == other.supplied == NOTHING_SUPPLIED
        or (one.shape is None) == (other.shape is None)
    ):
        return None
    valid = [one, other] if one.shape else [other, one]
    return Candidate(one.signature, one.root, check(seal), one.form, valid[0].shape, valid, [])


def _drop_weaker_layout(
    by_seal: dict[Seal, list[Claim]], check: Callable[[Seal], Check], rejected: list[Claim]
) -> None:
    """Under one signature, the first Merkle layout and today's cannot both be right."""
    for (signature, _), claims in list(by_seal.items()):
        old = [claim for claim in claims if claim.stored_root]
        rivals = [seal for seal in by_seal if old and seal[0] == signature and seal[1]]
        if any(check(s) == "ok" or _distinct(by_seal[s]) > _distinct(old) for s in rivals):
            rejected += old
            by_seal[signature, None] = [claim for claim in claims if not claim.stored_root]
        else:
            rejected += (claim for seal in rivals for claim in by_seal.pop(seal))
    for seal in [seal for seal, claims in by_seal.items() if not claims]:
        del by_seal[seal]


def _winners(
    by_seal: dict[Seal, list[Claim]], check: Callable[[Seal], Check], rejected: list[Claim]
) -> dict[Seal, list[Claim]]:
    """The seals that nothing stronger contradicts. The claims of the others go to `rejected`."""
    strength = {
        seal: (check(seal) == "ok", _distinct(claims))
        for seal, claims in by_seal.items()
        if seal[1] is not None
    }
    winners: dict[Seal, list[Claim]] = {}
    best_with: dict[bytes | None, tuple[bool, int]] = {}
    for seal in sorted(strength, key=lambda seal: (strength[seal], seal[1]), reverse=True):
        parts = [part for part in seal if part is not None]
        if any(best_with.get(part, strength[seal]) > strength[seal] for part in parts):
            rejected += by_seal[seal]
        else:
            winners[seal] = list(by_seal[seal])
            best_with.update(dict.fromkeys(parts, strength[seal]))

    for (signature, root), claims in by_seal.items():
        if root is not None:
            continue
        if winner := next((seal for seal in winners if seal[0] == signature), None):
            winners[winner] += claims
        elif any(seal[0] == signature for seal in strength):
            rejected += claims
        else:
            winners[signature, None] = claims
    return winners


def _split(seal: Seal, claims: list[Claim], checked: Check) -> list[Candidate]:
    by_shape: dict[tuple[Form, Shape | None], list[Claim]] = {}
    for claim in claims:
        if claim.shape is not None:
            by_shape.setdefault((claim.form, claim.shape), []).append(claim)
    if len(by_shape) > 1:
        # The text of the key breaks ties, so that the order of arrival does not.
        ranked = sorted(by_shape, key=lambda key: (-_distinct(by_shape[key]), str(key)))
        by_shape = {key: by_shape[key] for key in ranked}
    for claim in claims:
        if claim.shape is None:
            fitting = (key for key in by_shape if _forms_agree(key[0], claim.form))
            by_shape.setdefault(next(fitting, (claim.form, None)), []).append(claim)

    candidates = []
    for (form, shape), members in by_shape.items():
        status = checked
        if status == "unchecked":
            status = agreed(claim.supplied.signature_status for claim in members)
        candidates.append(Candidate(*seal, status, form, shape, members))
    return candidates


def _forms_agree(one: Form, other: Form) -> bool:
    return one == other or UNKNOWN_FORM in (one, other)


def agreed(checks: Iterable[Check]) -> Check:
    """`failed` if any check is, `ok` if all are."""
    found = set(checks)
    return "failed" if "failed" in found else "ok" if found == {"ok"} else "unchecked"
