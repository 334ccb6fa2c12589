"""Everything about one set, in the order that an operator asks."""

from dataclasses import dataclass
from functools import cached_property

from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tally import outcomes
from fecscope.core.units import format_duration, format_ranges
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import symbol_name
from fecscope.tui.render import words
from fecscope.tui.render.grid import INDENT, grid_lines
from fecscope.tui.render.line import (
    Line,
    Role,
    cropped,
    flowed,
    inset,
    joined,
    labelled,
    labelled_parts,
    labelled_text,
    paragraph,
    quiet_figure,
    rule,
    wrapped,
)
from fecscope.tui.render.timeline import timeline_lines

_FACT_LABEL = 14


@dataclass(frozen=True)
class Detail:
    """`step` shows the set as it stood after that many arrivals."""

    fec_set: FecSet
    slow: int
    arriving: bool = False
    step: int | None = None

    @cached_property
    def shown(self) -> FecSet:
        return self.fec_set if self.step is None else self.fec_set.after(self.step)

    def lines(self, width: int) -> list[Line]:
        """As a report prints it."""
        note = self.note()
        for title in self.titles():
            top = rule(title, width, note)
            if not note or note[0] in top:
                break
        head = [top, *self.grid(width), *self.verdict(width)]
        return head + self.remarks(width) + self.absent(width) + timeline_lines(self.fec_set, width)

    @property
    def _is_passing(self) -> bool:
        return self.arriving or self.step is not None

    def grid(self, width: int, *, badges: bool = True) -> list[Line]:
        fec_set = self.fec_set
        if fec_set.gap_shreds is not None:
            return []
        mark = fec_set.arrivals[self.step - 1][1] if self.step else None
        alarm = not self._is_passing and fec_set.counts
        return grid_lines(self.shown, width, alarm=alarm, mark=mark, badges=badges)

    def verdict(self, width: int) -> list[Line]:
        """The arithmetic, and what it means."""
        sums = _arithmetic(self.shown) if self.fec_set.gap_shreds is None else []
        text, role = words.verdict(self.shown, arriving=self._is_passing)
        return inset(flowed(sums, width - 1, "   ")) + paragraph(text, width, role)

    def remarks(self, width: int, *, one_line: bool = False) -> list[Line]:
        remarks = words.remarks(self.fec_set, self.slow)
        if one_line and remarks:
            return inset([cropped(joined([remark] for remark in remarks), width - 1)])
        return [line for text, role in remarks for line in paragraph(text, width, role)]

    def absent(self, width: int, most_lines: int | None = None) -> list[Line]:
        """Data and coding share a line if they fit one, and otherwise each starts its own."""
        parts, room = _absent(self.shown), width - INDENT - 2
        texts = [" · ".join(parts)] if len(" · ".join(parts)) <= room else parts
        lines = [line for text in texts for line in wrapped(text, room)]
        if most_lines is not None and len(lines) > most_lines:
            lines[most_lines - 1 :] = [[*lines[most_lines - 1], (" …", "dim")]]
        return labelled(" absent", lines, INDENT)

    def identity(self, width: int) -> list[Line]:
        """What tells this set from any other, for looking it up elsewhere."""
        fec_set = self.fec_set
        if fec_set.described:
            return []
        first = fec_set.tally.first
        place = {"shred version": fec_set.version, "parent slot": fec_set.parent_slot}
        parts: list[Line] = [[(words.clock_time(first, date=True), "plain")]] if first else []
        parts += [
            quiet_figure(name, str(value)) for name, value in place.items() if value is not None
        ]
        lines = labelled_parts(" first seen" if first else "", parts, width, _FACT_LABEL)
        if fec_set.root:
            lines += labelled_text(" Merkle root", fec_set.root.hex(), width, indent=_FACT_LABEL)
        if fec_set.signature:
            lines += labelled_text(
                " signature", to_base58(fec_set.signature), width, indent=_FACT_LABEL
            )
        return lines

    def titles(self) -> list[Line]:
        """The longest first."""
        fec_set = self.fec_set
        place = f"slot {fec_set.slot} · set {fec_set.fec_set_index}"
        name: Line = [("described set" if fec_set.described else place, "title")]
        if fec_set.gap_shreds is not None:
            return [name]
        source = f" (k {fec_set.k_source})" if fec_set.k_source not in (None, "declared") else ""
        shape: Line = [(words.shape_text(fec_set.k, fec_set.m) + source, "plain")]
        family: Line = [(fec_set.form.family, "plain")] if fec_set.form.family else []
        return [joined([name, shape, family]), joined([name, shape]), name]

    def note(self) -> Line:
        """The step shown, or else how far the set can be trusted."""
        fec_set = self.fec_set
        if not self.step:
            is_captured = not fec_set.described and fec_set.gap_shreds is None
            return [words.trust(fec_set)] if is_captured else []
        time, symbol, *_ = fec_set.arrivals[self.step - 1]
        outcome = outcomes(fec_set.arrivals)[self.step - 1]
        when = "" if time is None else f" at {format_duration(fec_set.since_first(time))}"
        what = symbol_name(symbol) + ("" if outcome == "symbol" else f" {outcome}")
        return [(f"{self.step} of {len(fec_set.arrivals)}: {what}{when}", "selected")]


def _arithmetic(fec_set: FecSet) -> list[Line]:
    """Both conditions, since together they expose a mistake in the input."""
    k, missing, margin = fec_set.k, fec_set.missing_data, fec_set.margin
    coding, total = len(fec_set.tally.coding), fec_set.total_independent

    def condition(text: str, holds: bool | None) -> Line:
        return [
            (text, "plain"),
            (" ✓", "calm") if holds else (" ?" if holds is None else " no", "warning"),
        ]

    without = fec_set.margin_without_repair
    role: Role = "warning" if (without or 0) < 0 else "dim"
    return [
        condition(
            f"missing {'?' if missing is None else missing} ≤ coding {coding}",
            None if missing is None else missing <= coding,
        ),
        condition(f"independent {total} ≥ k {k or '?'}", None if k is None else total >= k),
        [("margin ", "plain"), (words.signed(margin), "title")],
        [(f"without repair {words.signed(without)}", role)] if without != margin else [],
    ]


def _absent(fec_set: FecSet) -> list[str]:
    """The shreds that never arrived, by position and by the index that validators' logs use."""
    if fec_set.described == "counts" or fec_set.gap_shreds is not None:
        return []
    data, coding = fec_set.data_missing, fec_set.coding_missing
    if data is None:
        highest = max(fec_set.tally.data, default=-1)
        data = sorted(set(range(highest)) - set(fec_set.tally.data))
        unknown = f"; past data {highest}, unknown"
    else:
        unknown = ""
    parts = []
    for name, positions, first in (
        ("data", data, fec_set.fec_set_index),
        ("coding", coding, fec_set.first_coding_index),
    ):
        if positions:
            indexes = format_ranges(position + (first or 0) for position in positions)
            parts.append(
                f"{name} {format_ranges(positions)}" + (f" (index {indexes})" if first else "")
            )
    *before, last = parts or ["none"]
    return [*before, last + unknown]
