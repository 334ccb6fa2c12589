"""Decoding a candidate as a validator would: once, from its first k symbols."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

from msgspec import Struct

from fecscope.core.track.claims import Candidate
from fecscope.core.track.fec_set import Decoding
from fecscope.core.track.open_set import Context
from fecscope.core.track.settings import Settings
from fecscope.core.wire.layout import ENDS_SLOT, LAYOUT_OF_VARIANT, SIGNATURE_BYTES, layout_of
from fecscope.core.wire.merkle import root_of
from fecscope.core.wire.rebuild import MismatchError, RebuildError, Rebuilding, SetHeader
from fecscope.core.wire.shred import CODING, Shape, entry_bytes, opening_of
from fecscope.core.wire.shred_rows import ShredRows

Result = TypeVar("Result")
# Work that pauses before and after a decode, so that several sets can take each step in turn.
Steps: TypeAlias = Generator[None, None, Result]


def at_once(steps: Steps[Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Result = end.value
        return result


class Recovery(Struct):
    """What stays of a set's payloads. `decoding` is None if none was needed and all is sound."""

    decoding: Decoding | None = None
    missed_root: bool = False
    has_wrong_parity: bool = False
    # The positions of the rebuilt shreds that name each parent.
    parent_offsets: dict[int, set[int]] = {}
    rebuilt_flags: dict[int, int | None] = {}
    opening: bytes | None = None
    # What `kept` gives of each data shred.
    data: dict[int, bytes] = {}
    # The rebuilt shred that ends the slot, whole with its proof, and its position.
    ending: tuple[int, bytes] | None = None

    def with_two_chained_roots(self) -> "Recovery":
        """No validator rebuilds such a set, whichever of its shreds we happened to decode from."""
        spent = self.decoding.nanoseconds if self.decoding else 0
        return Recovery(Decoding(spent, "its shreds carry two chained roots"), missed_root=True)


def kept(data_shred: bytes, settings: Settings) -> bytes:
    """A data shred's entry bytes or, if shreds are kept, all of it but a nonce."""
    if settings.keep_shreds:
        return data_shred[: LAYOUT_OF_VARIANT[data_shred[SIGNATURE_BYTES]].length]
    return entry_bytes(data_shred)


def recover(
    candidate: Candidate,
    site: tuple[int, int, int],
    shape: Shape,
    first: list[int],
    held: ShredRows,
    context: Context,
) -> Steps[Recovery | None]:
    """Decodes the set at `site` (version, slot, set index) from the `first` k of those `held`.

    None is no verdict: shreds that were not hashed failed to decode, and one may be damaged.
    """
    result, settings, keeps_data = Recovery(), context.settings, context.effort.keeping_data
    is_legacy = candidate.form.family == "legacy"
    # In 2021 every legacy coding shred said position 0, and one alone does not give that away.
    proven = max(held.places) != CODING if is_legacy else all(c.hashed for c in candidate.valid)
    shreds = held if proven else held.only(first)
    if keeps_data:
        result.data = {s: kept(shred, settings) for s, shred in shreds.data().items()}
    # With all the data in hand there is nothing to rebuild, but the parity must still belong to it.
    is_needed = max(first) >= CODING
    if not (is_needed or proven):
        return result

    version, slot, set_index = site
    form, root = candidate.form, candidate.root
    header = SetHeader(slot, version, set_index, form, shape.k, shape.m, shape[2] or 0)
    if root is None and not is_legacy:
        symbol = max(shreds.places)
        root = root_of(shreds[symbol], layout_of(form, is_data=False), symbol - CODING + shape.k)

    rebuilding = Rebuilding(header, shreds, root, are_proven=proven)
    yield
    started = context.stopwatch()
    rebuilding.decode()
    spent = context.stopwatch() - started
    yield
    started = context.stopwatch() - spent
    try:
        rebuilt = rebuilding.shreds(whole=settings.keep_shreds)
    except RebuildError as error:
        if not is_legacy and not proven:
            return None
        result.decoding = Decoding(context.stopwatch() - started, str(error))
        result.has_wrong_parity = isinstance(error, MismatchError)
        result.missed_root = result.has_wrong_parity and not is_legacy
        return result
    result.decoding = Decoding(context.stopwatch() - started) if is_needed else None
    rebuilt = {position: shred for position, shred in rebuilt.items() if position < CODING}
    result.opening = opening_of(rebuilt[0].payload) if 0 in rebuilt else None
    for position, shred in rebuilt.items():
        result.rebuilt_flags[position] = (shred.flags or 0) & ENDS_SLOT
        result.parent_offsets.setdefault(shred.parent_offset or 0, set()).add(position)
        if keeps_data:
            result.data[position] = kept(shred.payload or b"", settings)
    if enders := [position for position, s in rebuilt.items() if (s.flags or 0) >= ENDS_SLOT]:
        sealed = rebuilt if is_legacy else rebuilding.shreds(whole=True)
        result.ending = min(enders), sealed[min(enders)].payload or b""
    return result
