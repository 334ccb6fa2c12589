"""What a history answers. Anyone who may read it can ask, also while it is written."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, TypeVar

from msgspec import convert, json

from fecscope.core.engine.traffic import Traffic
from fecscope.core.history import schema
from fecscope.core.history.folder import CLIP_NAME, database_of
from fecscope.core.history.schema import BlockRow, HoleRow, IncidentRow, MinuteRow, RunRow, SlotRow
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.reading.excerpt import Interval, beside, joined
from fecscope.core.times import ALL_TIME, LATEST, MINUTE, TimeRange
from fecscope.core.units import SECOND

# Ids from a history are a run's own with the run's number above these bits, so that none repeats.
RUN_BITS = 40
_BLOCKS_A_READ = 8

_Row = TypeVar("_Row")


@dataclass(frozen=True, slots=True)
class Watch:
    """One run of a writer, with its account of packets and its figures as they last stood."""

    row: RunRow
    traffic: Traffic
    vitals: Vitals
    settings: dict[str, object]
    holes: list[HoleRow]

    @property
    def is_whole(self) -> bool:
        """Whether every set that it saw is here."""
        row, is_all = self.row, self.row.start_ns == self.traffic.start
        return bool(row.finished) and is_all and row.pruned_ns is None and not self.holes

    @property
    def span(self) -> list[Interval]:
        """When it watched: one stretch, or none for an input without times."""
        start, end = self.row.start_ns, self.row.end_ns
        return [] if start is None or end is None else [(start, end)]

    @property
    def detailed(self) -> list[Interval]:
        """The stretches whose sets are here."""
        start, end = self.row.start_ns, self.row.settled_ns
        if start is None or end is None:
            return []
        start, stretches = max(start, self.row.pruned_ns or start), []
        for first, last in joined([(h.start_ns or 0, h.end_ns or 0) for h in self.holes]):
            stretches.append((start, min(end, first)))
            start = max(start, last + 1)
        return [(first, last) for first, last in (*stretches, (start, end)) if first <= last]


class BlockPlace(NamedTuple):
    id: int
    run: int


class Surroundings(NamedTuple):
    """When the sets of some slots began, and the nearest slot on either side of them."""

    below: SlotRow | None
    inside: Interval | None
    above: SlotRow | None


class History:
    """`name` is the folder. Every call is a short look at it as it is then.

    Each raises `InputError` for a history that is missing, damaged or too new.
    """

    def __init__(self, name: str) -> None:
        self.path = database_of(name)

    def watches(self) -> list[Watch]:
        """In the order in which they were begun."""
        with schema.reading(self.path) as connection:
            holes: dict[int, list[HoleRow]] = {}
            for hole in schema.rows_of(HoleRow, connection.execute("SELECT * FROM holes")):
                holes.setdefault(hole.run, []).append(hole)
            return [
                Watch(
                    row,
                    schema.traffic_of(row.traffic),
                    schema.vitals_of(row.vitals),
                    json.decode(row.settings, type=dict[str, object]),
                    holes.get(row.id, []),
                )
                for row in schema.rows_of(RunRow, connection.execute("SELECT * FROM runs"))
            ]

    def span(self) -> Interval | None:
        """The first and the last time that it knows of. The sets of the first may be gone."""
        times = joined([stretch for watch in self.watches() for stretch in watch.span])
        return (times[0][0], times[-1][1]) if times else None

    def detailed(self) -> list[Interval]:
        """The stretches of time whose sets it holds, in order."""
        return joined([stretch for watch in self.watches() for stretch in watch.detailed])

    def minutes(self, chosen: TimeRange = ALL_TIME) -> list[MinuteRow]:
        """Those that overlap, in order. A minute has a row for each run that watched it."""
        start, end = chosen.bounds
        where = "start_ns > ? AND start_ns < ? ORDER BY start_ns"
        return self._rows(MinuteRow, "minutes", where, max(start, 0) - MINUTE, end)

    def slots(self, chosen: TimeRange = ALL_TIME) -> list[SlotRow]:
        """Those whose first shred came in the range, in that order."""
        where = "first_ns >= ? AND first_ns < ? ORDER BY first_ns"
        return self._rows(SlotRow, "slots", where, *chosen.bounds)

    def time_of(self, slot: int) -> int | None:
        """When the slot's first shred came."""
        rows = self._rows(SlotRow, "slots", "slot = ?", min(slot, LATEST))
        return min((row.first_ns for row in rows if row.first_ns is not None), default=None)

    def around(self, slots: range) -> Surroundings:
        low, high = min(slots[0], LATEST), min(slots[-1], LATEST)
        below = self._rows(SlotRow, "slots", "slot < ? ORDER BY slot DESC LIMIT 1", low)
        above = self._rows(SlotRow, "slots", "slot > ? ORDER BY slot LIMIT 1", high)
        query = "SELECT min(first_ns), max(last_ns) FROM slots WHERE slot BETWEEN ? AND ?"
        with schema.reading(self.path) as connection:
            found = connection.execute(query, (low, high)).fetchone()
            first, last = convert(found, tuple[int | None, int | None])
        inside = None if first is None or last is None else (first, last)
        return Surroundings(next(iter(below), None), inside, next(iter(above), None))

    def incidents(self, chosen: TimeRange = ALL_TIME) -> list[Incident]:
        """Those that overlap, in order of start. `packets_file` is a path, if the file is there."""
        query = (
            f"SELECT (run << {RUN_BITS}) + number AS id, * FROM incidents"
            " WHERE (end_ns >= ?1 AND start_ns < ?2) OR (end_ns IS NULL AND start_ns < ?2)"
        )
        with schema.reading(self.path) as connection:
            rows = schema.rows_of(_NumberedIncident, connection.execute(query, chosen.bounds))
            incidents = [schema.incident_of(row, row.id, self._clip(row)) for row in rows]
        return sorted(incidents, key=lambda each: (each.start, each.id))

    def counts(self, runs: Sequence[int], chosen: TimeRange) -> Counter[tuple[str, str]]:
        query = (
            "SELECT name, detail, CAST(total(count) AS INT) AS count FROM counters"
            " WHERE run = ? AND time_ns >= ? AND time_ns < ? GROUP BY name, detail"
        )
        counts = Counter[tuple[str, str]]()
        with schema.reading(self.path) as connection:
            for run in runs:
                for row in schema.rows_of(_Count, connection.execute(query, (run, *chosen.bounds))):
                    counts[row.name, row.detail] += row.count
        return counts

    def places(self, chosen: TimeRange, after: int = 0) -> list[BlockPlace]:
        """The blocks later than `after` that have a packet in the range, as they were written."""
        query, values = "SELECT id, run FROM blocks WHERE id > ?", [after]
        if chosen != ALL_TIME:
            query = f"{query.replace('id >', '+id >')} AND last_ns >= ? AND first_ns < ?"
            values += chosen.bounds
        with schema.reading(self.path) as connection:
            return sorted(convert(connection.execute(query, values).fetchall(), list[BlockPlace]))

    def blocks(self, places: Sequence[BlockPlace]) -> Iterator[tuple[BlockPlace, BlockRow]]:
        """One that has made room meanwhile is passed over."""
        query = "SELECT * FROM blocks WHERE id = ?"
        for first in range(0, len(places), _BLOCKS_A_READ):
            with schema.reading(self.path) as connection:
                found = [
                    (place, block)
                    for place in places[first : first + _BLOCKS_A_READ]
                    for block in schema.rows_of(BlockRow, connection.execute(query, (place.id,)))
                ]
            yield from found

    def _rows(self, kind: type[_Row], table: str, where: str, *values: int) -> list[_Row]:
        with schema.reading(self.path) as connection:
            cursor = connection.execute(f"SELECT * FROM {table} WHERE {where}", values)
            return schema.rows_of(kind, cursor)

    def _clip(self, row: IncidentRow) -> str | None:
        if not (row.packets_file and CLIP_NAME.fullmatch(row.packets_file)):
            return None
        path = os.path.join(os.path.dirname(self.path), row.packets_file)
        return path if os.path.isfile(path) else None


@dataclass(slots=True, kw_only=True)
class _NumberedIncident(IncidentRow):
    id: int


@dataclass(slots=True)
class _Count:
    name: str
    detail: str
    count: schema.Count


def vitals_of_minutes(minutes: Sequence[MinuteRow]) -> Vitals:
    """The rate and the loss are exact. The other figures are those of the median set's minute."""

    def median(name: str) -> float | None:
        pairs = ((getattr(row, name), row.sets or 1) for row in minutes)
        known = sorted(pair for pair in pairs if pair[0] is not None)
        reached = list(accumulate(sets for _, sets in known))
        return known[bisect_left(reached, reached[-1] / 2)][0] if known else None

    def ratio(part: str, whole: str, scale: int = 1) -> float | None:
        total = sum(getattr(row, whole) for row in minutes)
        return scale * sum(getattr(row, part) for row in minutes) / total if total else None

    usual = map(median, ("usual_rate", "usual_loss", "usual_wait_ns", "usual_margin"))
    return beside(
        Vitals(*(each._replace(usual=value) for each, value in zip(Vitals(), usual, strict=True))),
        ratio("shreds", "watched_ns", SECOND),
        ratio("lost", "symbols"),
        median("wait_p50_ns"),
        median("margin_p50"),
    )
