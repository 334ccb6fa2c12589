"""Rows to packets, with an account of the bad ones and of all that was assumed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from fecscope.core.errors import InputError
from fecscope.core.packets import Notice, Packet
from fecscope.core.sources.order import EPOCH_TIMES_START
from fecscope.core.sources.rows.cells import (
    OTHER_LINE,
    SHREDWATCH_ROW,
    Numbers,
    Row,
    RowError,
    cleaned,
)
from fecscope.core.sources.rows.columns import Plan, plan_for
from fecscope.core.sources.rows.headers import WITHOUT_FEC, RowReader
from fecscope.core.sources.rows.times import TimeReader
from fecscope.core.units import MICROSECOND, counted, format_duration, quoted
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.core.wire.shred import CODING, Shred

# Past this many, an input with more bad rows than good is not what it seemed, and is given up.
MAX_BAD_ROWS = 10_000
MAX_BAD_ROWS_NAMED = 5
MAX_PLANS = 256
MAX_NAMES_LENGTH = 16_384
_LIKE_A_TIME = re.compile(r"(?i)time|date|stamp|(?<![a-z])(ts|at|[num]s)$")


class Converter:
    def __init__(self, label: str, chosen: Mapping[str, str], time_unit: int | None) -> None:
        self._label, self._chosen = label, chosen
        self._numbers = Numbers()
        self._clock = TimeReader(self._numbers, time_unit)
        self._reader = RowReader(label, self._numbers)
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._faults: list[str] = []
        self._fields: set[str] = set()
        self._unused: dict[str, None] = {}
        self._time_fault: str | None = None
        self._highest_position = 0
        self._has_sets = False
        self._has_epoch_times = False
        # The first row whose time is zero, and the first that has none.
        self._first_lines: dict[int | None, int] = {}
        self.counts: Counter[str] = Counter()

    def convert(self, rows: list[Row]) -> list[Packet]:
        """Raises `InputError` if the times, or most rows, cannot be read."""
        named = [
            (line, *self._named(names, cells)) for line, names, cells in rows if names != OTHER_LINE
        ]
        self.counts["other"] += len(rows) - len(named)
        self._learn([cells for _, _, cells in named])
        packets: list[Packet] = []
        reader, counts = self._reader, self.counts
        for line, plan, cells in named:
            try:
                if plan is None:
                    raise RowError(cells["fault"])
                content = reader.content(cells, plan.has_header)
                moment = self._time(line, cells, plan)
                if isinstance(content, str) and moment is None:
                    counts["other"] += 1
                    continue
                size = len(content) if isinstance(content, bytes) else 0
                packets.append((moment, reader.path(cells), content, size))
            except RowError as error:
                counts["bad"] += 1
                if len(self._faults) < MAX_BAD_ROWS_NAMED:
                    self._faults.append(f"line {line:,}: {error}")
                continue
            if not moment:
                counts["zero" if moment == 0 else "untimed"] += 1
                self._first_lines.setdefault(moment, line)
            if isinstance(content, Shred):
                self._has_sets |= content.symbol >= CODING or content.fec_set_index > 0
                self._highest_position = max(self._highest_position, content.symbol)
        counts["good"] += len(packets)
        counts["empty"] += sum(isinstance(packet[2], str) for packet in packets)
        if counts["bad time"] > counts["good time"] + 1 or (
            counts["bad time"] and not counts["good time"]
        ):
            raise InputError(f"{self._label}: {self._time_fault}")
        if counts["bad"] > max(MAX_BAD_ROWS, counts["good"]):
            raise InputError(f"{self._label}: most rows cannot be read; {self._faults[0]}")
        return packets

    def _named(
        self, names: tuple[str, ...], cells: list[str]
    ) -> tuple[Plan | None, dict[str, str]]:
        if not names:
            return None, {"fault": cells[0]}
        plan = self._plans.get(names) or self._plan(names)
        if plan.fault:
            return None, {"fault": plan.fault}
        return plan, {
            field: cell
            for field, at in plan.places.items()
            if (cell := cells[at]) and (cell.isdigit() or (cell := cleaned(cell)))
        }

    def _plan(self, names: tuple[str, ...]) -> Plan:
        plan = plan_for(names, self._chosen)
        if len(self._plans) >= MAX_PLANS:
            self._plans.clear()
        if sum(map(len, names)) <= MAX_NAMES_LENGTH:
            self._plans[names] = plan
        self._fields |= plan.places.keys()
        if len(self._unused) < 64 and plan.has_header:
            self._unused |= dict.fromkeys(name[:64] for name in plan.unused[:64])
        return plan

    def _learn(self, rows: list[dict[str, str]]) -> None:
        times = [cells["time"] for cells in rows if "time" in cells]
        self._numbers.learn(cells.get("slot", "0") for cells in rows)
        self._numbers.learn(times)
        self._clock.learn(times)
        self._reader.expects_positions |= any("position" in cells for cells in rows)

    def _time(self, line: int, cells: dict[str, str], plan: Plan) -> int | None:
        cell = cells.get("time") or (cells.get("date") if ":" in cells.get("date", "") else None)
        if cell is None:
            return None
        if "date" in cells and ":" in cell[1:3]:
            cell = f"{cells['date']} {cell}"
        try:
            moment = self._clock.read(cell, plan.time_unit)
        except RowError as error:
            self.counts["bad time"] += 1
            self._time_fault = self._time_fault or f"line {line:,}: time {error}"
            raise RowError(f"time {error}") from None
        self.counts["good time"] += moment > 0
        self._has_epoch_times |= moment >= EPOCH_TIMES_START
        return moment

    @property
    def _untimed(self) -> int:
        return self.counts["untimed"] + self.counts["zero"] * self._has_epoch_times

    @property
    def _untimed_line(self) -> int:
        return min(n for t, n in self._first_lines.items() if t is None or self._has_epoch_times)

    @property
    def _is_timed(self) -> bool:
        return self.counts["good"] >= 2 * self._untimed

    def settled(self, packets: list[Packet]) -> list[Packet]:
        """Applies what only all rows together show."""
        # Rows with and without times have no order among them, so the larger kind decides.
        if self._untimed and not self._is_timed:
            packets = [(None, *packet[1:]) for packet in packets]
        elif self._untimed:
            packets = [p for p in packets if p[0] or (p[0] == 0 and not self._has_epoch_times)]
        # All data of set 0, and more than a set can hold: the set index was never filled in.
        if not self._has_sets and self._highest_position >= MAX_SHARDS:
            packets = [(*packet[:2], WITHOUT_FEC, len(WITHOUT_FEC)) for packet in packets]
        return packets

    def check_whole(self) -> None:
        if self.counts["bad"] and self.counts["good"] == self.counts["empty"]:
            raise InputError(f"{self._label}: {self._faults[0]}")
        for field, name in self._chosen.items():
            if name and self.counts["good"] and field not in self._fields:
                raise InputError(
                    f"{self._label}: --column {field}: it has no column {quoted(name)}"
                )

    def notices(self) -> Iterator[Notice]:
        counts, notice = self.counts, self._notice
        if bad := counts["bad"]:
            more = f"; and {bad - len(self._faults):,} more" if bad > len(self._faults) else ""
            faults = "; ".join(self._faults)
            yield notice("bad rows", f"{counted(bad, 'bad row')} skipped: {faults}{more}")
        if counts["good time"] and self._untimed:
            rows = f"no time in {counted(self._untimed, 'row')}, from line {self._untimed_line:,}"
            skipped = "skipped; --column time= counts all rows, with no times"
            fate = skipped if self._is_timed else "all are read with none"
            yield notice("untimed", f"{rows}: {fate}")
        if counts["late"]:
            late = f"{counted(counts['late'], 'row')} came too late to be sorted"
            yield notice("order", f"{late}: read it again once it is whole")
        if (step := self._clock.float_step) > MICROSECOND:
            yield notice("floats", f"its times are rounded to {format_duration(step)}")
        if self._reader.placed_by_index:
            placed = "with no position given, coding shreds are placed by their index"
            yield notice("positions", f"{placed}; counts are exact", warning=False)
        if SHREDWATCH_ROW in self._plans:
            sets = "shredwatch names no sets: they are taken to start at multiples of 32"
            yield notice("sets", f"{sets}; each source is an interface", warning=False)
        if self._reader.coding_rows and not self._reader.declares_shape:
            lack = "its rows give no k or m, so margins rest on --shape (today 32:32)"
            yield notice("shape", lack, warning=False)
        if counts["other"]:
            lines = counted(counts["other"], "line")
            yield notice("other", f"passed over {lines} with no shred", warning=False)
        timelike = next(filter(_LIKE_A_TIME.search, self._unused), None)
        has_time = "time" in self._fields | self._chosen.keys() or counts["good time"]
        if timelike and not has_time:
            advice = f"if {quoted(timelike)} holds them, give --column time=NAME"
            yield notice("time", f"read with no times: {advice}")
        elif unused := [quoted(name) for name in self._unused if name != "file"]:
            listed = ", ".join(unused[:8]) + (", ..." if len(unused) > 8 else "")
            yield notice("columns", f"columns not used: {listed}", warning=False)

    def _notice(self, topic: str, text: str, *, warning: bool = True) -> Notice:
        return Notice(f"{topic} {self._label}", f"{self._label}: {text}", warning)
