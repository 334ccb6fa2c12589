"""Everything about one group, in the order that an operator asks."""

from dataclasses import dataclass
from functools import cached_property

from fecscope.core.track.group import Group
from fecscope.core.track.tally import outcomes
from fecscope.core.units import format_duration, format_ranges
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import symbol_name
from fecscope.tui.draw import words
from fecscope.tui.draw.grid import INDENT, grid_lines
from fecscope.tui.draw.line import (
    Line,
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
from fecscope.tui.draw.timeline import timeline_lines

_FACT_LABEL = 14


@dataclass(frozen=True)
class Detail:
    """`step` shows the group as it stood after that many arrivals."""

    group: Group
    slow: int
    arriving: bool = False
    step: int | None = None

    @cached_property
    def shown(self) -> Group:
        return self.group if self.step is None else self.group.after(self.step)

    def lines(self, width: int) -> list[Line]:
        return self.head(width) + self.remarks(width) + self.absent(width) + self.timeline(width)

    def head(self, width: int, *, badges: bool = True) -> list[Line]:
        """The title, the grid, the arithmetic and the verdict."""
        group, shown = self.group, self.shown
        passing = self.arriving or self.step is not None
        lines = [self._title(width)]
        if group.gap_shreds is None:
            mark = group.arrivals[self.step - 1][1] if self.step else None
            alarm = not passing and group.counts
            lines += grid_lines(shown, width, alarm=alarm, mark=mark, badges=badges)
            lines += inset(flowed(_arithmetic(shown), width - 1, "   "))
        text, role = words.verdict(shown, arriving=passing)
        return lines + paragraph(text, width, role)

    def remarks(self, width: int, *, one_line: bool = False) -> list[Line]:
        remarks = words.remarks(self.group, self.slow)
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

    def timeline(self, width: int) -> list[Line]:
        cursor = self.group.arrivals[self.step - 1][0] if self.step else None
        return timeline_lines(self.group, width, cursor)

    def identity(self, width: int) -> list[Line]:
        """What tells this set from any other, for looking it up elsewhere."""
        group = self.group
        if group.described:
            return []
        first = group.tally.first
        place = {"shred version": group.version, "parent slot": group.parent_slot}
        parts: list[Line] = [[(words.clock_time(first, date=True), "plain")]] if first else []
        parts += [
            quiet_figure(name, str(value)) for name, value in place.items() if value is not None
        ]
        lines = labelled_parts(" first seen" if first else "", parts, width, _FACT_LABEL)
        if group.root:
            lines += labelled_text(" Merkle root", group.root.hex(), width, indent=_FACT_LABEL)
        if group.signature:
            lines += labelled_text(
                " signature", to_base58(group.signature), width, indent=_FACT_LABEL
            )
        return lines

    def _title(self, width: int) -> Line:
        group = self.group
        place = f"slot {group.slot} · set {group.fec_set_index}"
        parts: list[Line] = [[("described set" if group.described else place, "title")]]
        if group.gap_shreds is not None:
            return rule(joined(parts), width)
        inferred = " (k inferred)" if group.k_source == "inferred" else ""
        shape: Line = [(words.shape_text(group.k, group.m) + inferred, "plain")]
        note: Line = [] if group.described else [words.trust(group)]
        if self.step:
            time, symbol, *_ = group.arrivals[self.step - 1]
            outcome = outcomes(group.arrivals)[self.step - 1]
            when = "" if time is None else f" at {format_duration(group.since_first(time))}"
            what = symbol_name(symbol) + ("" if outcome == "symbol" else f" {outcome}")
            note = [(f"{self.step} of {len(group.arrivals)}: {what}{when}", "selected")]
        family: Line = [(group.form.family, "plain")] if group.form.family else []
        for extras in ([shape, family], [shape], []):
            line = rule(joined(parts + extras), width, note)
            if not note or note[0] in line:
                break
        return line


def _arithmetic(group: Group) -> list[Line]:
    """Both conditions, since together they expose a mistake in the input."""
    k, missing, margin = group.k, group.missing_data, group.margin
    coding, total = len(group.tally.coding), group.total_independent

    def condition(text: str, holds: bool | None) -> Line:
        return [
            (text, "plain"),
            (" ✓", "calm") if holds else (" ?" if holds is None else " no", "warning"),
        ]

    without = group.margin_without_repair
    return [
        condition(
            f"missing {'?' if missing is None else missing} ≤ coding {coding}",
            None if missing is None else missing <= coding,
        ),
        condition(f"independent {total} ≥ k {k or '?'}", None if k is None else total >= k),
        [("margin ", "plain"), (words.signed(margin), "title")],
        [(f"without repair {words.signed(without)}", "warning")] if without != margin else [],
    ]


def _absent(group: Group) -> list[str]:
    """The shreds that never arrived, by position and by the index that validators' logs use."""
    if group.described == "counts" or group.gap_shreds is not None:
        return []
    data, coding = group.data_missing, group.coding_missing
    if data is None:
        highest = max(group.tally.data, default=-1)
        data = sorted(set(range(highest)) - set(group.tally.data))
        unknown = f"; past data {highest}, unknown"
    else:
        unknown = ""
    parts = []
    for name, positions, first in (
        ("data", data, group.fec_set_index),
        ("coding", coding, group.first_coding_index),
    ):
        if positions:
            indexes = format_ranges(position + (first or 0) for position in positions)
            parts.append(
                f"{name} {format_ranges(positions)}" + (f" (index {indexes})" if first else "")
            )
    *before, last = parts or ["none"]
    return [*before, last + unknown]
