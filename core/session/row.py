"""A set cut down to what a list shows, so that a long history needs no set unpacked."""

from dataclasses import dataclass, fields
from operator import attrgetter

from fecscope.core.analysis.cells import row_cells
from fecscope.core.analysis.set_summary import SetBrief, brief_of
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet, SetId, Status
from fecscope.core.track.settings import ARRIVING
from fecscope.core.wire.layout import Family
from fecscope.core.wire.shred import Check

SlotKey = tuple[int | None, int]  # shred version and slot


@dataclass(slots=True)
class Row:
    """`margin` is the one without repair; `needs` is how many symbols are still lacking."""

    id: SetId
    version: int | None
    slot: int
    index: int
    family: Family | None
    k: int | None
    m: int | None
    status: Status
    margin: int | None
    needs: int
    wait: int | None
    duplicates: int
    data_cells: str
    coding_cells: str
    problems: tuple[str, ...]
    opened: int | None
    last_packet: int | None
    gap_shreds: int | None
    weight: int
    stray: bool
    cut: bool
    suspect: bool
    described: bool
    signature_status: Check
    parent_slot: int | None
    last_index: int | None
    brief: SetBrief

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """By position, which pickles in half the time."""
        return Row, _fields_of(self)

    @property
    def slot_key(self) -> SlotKey:
        return self.version, self.slot

    @property
    def never_recovered(self) -> bool:
        return self.status in NEVER_RECOVERED

    def is_arriving(self, now: int | None) -> bool:
        """Whether it is too young to be blamed for what it lacks. None is the input's end."""
        lacking = self.status in ("absent", "unknown", "short")
        return (
            lacking and now is not None and self.opened is not None and now - self.opened < ARRIVING
        )

    def is_problem(self, now: int | None) -> bool:
        return bool(self.problems) and not (self.stray or self.cut or self.is_arriving(now))


_fields_of = attrgetter(*(field.name for field in fields(Row)))


def row_of(fec_set: FecSet, slow: int) -> Row:
    counts, status = fec_set.tally, fec_set.status
    return Row(
        id=fec_set.id,
        version=fec_set.version,
        slot=fec_set.slot,
        index=fec_set.fec_set_index,
        family=fec_set.form.family,
        k=fec_set.k,
        m=fec_set.m,
        status=status,
        margin=fec_set.margin_without_repair,
        needs=max(0, -(fec_set.margin or 0)),
        wait=fec_set.wait,
        duplicates=counts.duplicates,
        data_cells=row_cells(fec_set, "data"),
        coding_cells=row_cells(fec_set, "coding"),
        problems=fec_set.problems(slow),
        opened=fec_set.opened,
        last_packet=fec_set.last_packet,
        gap_shreds=fec_set.gap_shreds,
        weight=fec_set.weight,
        stray=fec_set.stray,
        cut=fec_set.cut,
        suspect=fec_set.capture_suspect,
        described=fec_set.described is not None,
        signature_status=fec_set.signature_status,
        parent_slot=fec_set.parent_slot,
        last_index=fec_set.last_index,
        brief=brief_of(fec_set),
    )
