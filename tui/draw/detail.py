"""Everything about one group, in the order that an operator asks."""

from dataclasses import dataclass
from functools import cached_property

from fecscope.core.track.group import Group
from fecscope.core.track.tally import outcomes
from fecscope.core.units import counted, format_duration, format_ranges
from fecscope.core.wire.shred import symbol_name
from fecscope.tui.draw import words
from fecscope.tui.draw.grid import INDENT, grid_lines
from fecscope.tui.draw.line import Line, cropped, flowed, joined, labelled, rule, wrapped
from fecscope.tui.draw.timeline import timeline_lines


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

    def head(self, width: int) -> list[Line]:
        """The title, the grid, the arithmetic and the verdict."""
        group, shown = self.group, self.shown
        passing = self.arriving or self.step is not None
        lines = [self._title(width)]
        if group.gap_shreds is None:
            mark = group.arrivals[self.step - 1][1] if self.step else None
            lines += grid_lines(shown, width, alarm=not passing and group.counts, mark=mark)
            lines += labelled("", flowed(_arithmetic(shown), width - 1, "   "), 1)
        text, role = words.verdict(shown, arriving=passing)
        return lines + labelled("", wrapped(text, width - 1, role), 1)

    def lines(self, width: int, *, brief: bool = False) -> list[Line]:
        """With `brief`, the remarks and the absent indexes take one line each at most."""
        group, lines = self.group, self.head(width)
        if group.gap_shreds is not None:
            note = f"That is about {counted(group.weight, 'set')}, by the sets on either side."
            lines += labelled("", wrapped(note, width - 1, "dim"), 1)
        remarks = words.remarks(group, self.slow)
        if brief and remarks:
            lines.append(cropped([(" ", "plain"), *joined([r] for r in remarks)], width))
        for text, role in () if brief else remarks:
            lines += labelled("", wrapped(text, width - 1, role), 1)
        if absent := _absent(self.shown):
            pieces = wrapped(absent, width - INDENT)
            one_line = [cropped([(absent, "plain")], width - INDENT)]
            lines += labelled(" absent", one_line if brief else pieces, INDENT)
        cursor = group.arrivals[self.step - 1][0] if self.step else None
        return lines + timeline_lines(group, width, cursor)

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


def _absent(group: Group) -> str:
    """The shreds that never arrived, by position and by the index that validators' logs use."""
    if group.described == "counts" or group.gap_shreds is not None:
        return ""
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
    return (" · ".join(parts) or "none") + unknown
