"""The one writer of a history's folder, which holds it under its cap.

Kept packets may take a quarter of the cap, slots a tenth, and minutes and incidents a twentieth
each. Sets and counters have all the rest. Of each kind, the oldest goes first.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from fecscope.core.disk import is_nearly_full
from fecscope.core.errors import InputError
from fecscope.core.history import schema
from fecscope.core.history.columns import HistoryDamageError
from fecscope.core.history.folder import CLIP_NAME, DATABASE, DEFAULT_SIZE, LOCK, PACKETS
from fecscope.core.history.schema import (
    BlockRow,
    HoleRow,
    IncidentRow,
    MinuteRow,
    RunRow,
    SlotRow,
)
from fecscope.core.reading.excerpt import TrafficCounts
from fecscope.core.times import HOUR, MINUTE
from fecscope.core.units import printable

PACKETS_SHARE = 0.25
# A table's share of the cap, and about how many bytes a row takes with its indexes.
_SHARES = {"slots": (0.1, 180), "minutes": (0.05, 150), "incidents": (0.05, 1000)}
_MAX_RUNS, _MAX_HOLES = 10_000, 10_000

# Small, since a block leaves about half a page unused.
_PAGE_BYTES = 1024
_MAX_LOG_BYTES, _LOG_INDEX_BYTES = 2**22, 2**15
# A file up to this size is checked whole before it is written to. A day would take minutes.
_CHECKED_BYTES = 2**26
_OPENING_MILLISECONDS, _WRITING_MILLISECONDS = 5000, 200

_ADD_TO_SLOT = """
    ON CONFLICT (slot, ifnull(shred_version, -1), run) DO UPDATE SET
    first_ns = min(ifnull(first_ns, :first_ns), ifnull(:first_ns, first_ns)),
    last_ns = max(ifnull(last_ns, :last_ns), ifnull(:last_ns, last_ns)),
    leader = ifnull(leader, :leader), parent_slot = ifnull(parent_slot, :parent_slot),
    last_index = ifnull(last_index, :last_index), sets = sets + :sets,
    never_recoverable = never_recoverable + :never_recoverable, repaired = repaired + :repaired,
    symbols = symbols + :symbols, lost = lost + :lost,
    least_margin = min(ifnull(least_margin, :least_margin), ifnull(:least_margin, least_margin)),
    longest_wait_ns = max(
        ifnull(longest_wait_ns, :longest_wait_ns), ifnull(:longest_wait_ns, longest_wait_ns))
"""


class NotOursError(InputError):
    """Another process is writing the history, or only another user may."""


@dataclass(slots=True)
class DetailRows:
    """What about a second brought, and the run as it then stood."""

    run: RunRow
    block: BlockRow | None = None
    slots: list[SlotRow] = field(default_factory=list)
    counts: list[tuple[int, TrafficCounts]] = field(default_factory=list)

    @property
    def size(self) -> int:
        rows = len(self.slots) + sum(len(counts) for _, counts in self.counts)
        return len(self.run.traffic) + 200 * rows + (len(self.block.columns) if self.block else 0)


class Store:
    """Raises `InputError` for a history that it must leave alone.

    Every method may raise `OSError` or `sqlite3.Error`, and has then changed nothing by halves.
    """

    def __init__(self, folder: str, size: int | None) -> None:
        self.folder, self._path = folder, os.path.join(folder, DATABASE)
        # Whether the disk, and not the cap, now limits it.
        self.is_cramped = False
        self._run: int | None = None
        self._clips = os.path.join(folder, PACKETS)
        with ExitStack() as stack:
            os.makedirs(folder, exist_ok=True)
            stack.callback(os.close, self._locked())
            if not os.path.lexists(self._path):
                self._create()
            with schema.reading(self._path) as connection:
                version = schema.version_of(connection, self._path)
                self._check(connection)
                last = connection.execute("SELECT * FROM runs ORDER BY id DESC LIMIT 1")
                earlier = [run.size for run in schema.rows_of(RunRow, last)]
            self.size = size or max([DEFAULT_SIZE, *earlier])
            self._log_bytes = min(_MAX_LOG_BYTES, self.size // 4)
            self._connection = stack.enter_context(closing(self._connect()))
            schema.migrate(self._connection, version)
            self._connection.execute(f"PRAGMA busy_timeout = {_WRITING_MILLISECONDS}")
            self._identity, self._clip_bytes = self._files(), sum(self._clip_sizes().values())
            self._closing = stack.pop_all()

    @property
    def was_removed(self) -> bool:
        """Whether its files are no longer those under their names."""
        return self._files() != self._identity

    def write(
        self,
        detail: DetailRows,
        minutes: Iterable[MinuteRow] = (),
        incidents: Iterable[IncidentRow] = (),
        holes: Iterable[HoleRow] = (),
    ) -> None:
        """One transaction. Minutes and incidents replace their earlier states."""
        self._make_room(detail.size)
        with self._transaction():
            run = self._put_run(detail.run)
            self._put("blocks", run, [detail.block] if detail.block else [])
            self._put("slots", run, detail.slots, _ADD_TO_SLOT)
            self._put("minutes", run, minutes, replacing="start_ns, run")
            self._put("incidents", run, incidents, replacing="run, number")
            self._put("holes", run, holes)
            self._connection.executemany(
                "INSERT INTO counters VALUES (?, ?, ?, ?, ?) ON CONFLICT"
                " (run, time_ns, name, detail) DO UPDATE SET count = count + excluded.count",
                [
                    (run, time, name, printable(about), count)
                    for time, counts in detail.counts
                    for (name, about), count in counts.items()
                ],
            )
        self._run = run

    def append_packets(self, name: str, blocks: bytes) -> None:
        """Adds whole pcapng blocks to a file of the folder, or nothing."""
        path, sizes = os.path.join(self.folder, name), self._clip_sizes()
        older = [each for each in sizes if each != path]
        self._drop_clips(sizes, older, len(blocks))
        self._mind_the_disk()
        self._make_room(len(blocks), in_database=False)
        os.makedirs(self._clips, exist_ok=True)
        try:
            with open(path, "ab") as file:
                file.write(blocks)
        except OSError:
            with suppress(OSError):
                os.truncate(path, sizes[path]) if path in sizes else os.unlink(path)
            raise
        self._clip_bytes += len(blocks)

    def close(self) -> None:
        """Leaves a plain file, which anyone can copy or read without the right to write."""
        with suppress(sqlite3.Error):  # with a reader at work the log stays, which serves as well
            if not self.was_removed:
                self._connection.execute("PRAGMA journal_mode = MEMORY")
        self._closing.close()

    def _locked(self) -> int:
        descriptor = os.open(os.path.join(self.folder, LOCK), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if not isinstance(error, BlockingIOError):
                raise
            text = "another fecscope is writing this history: read it, or name another folder"
            raise NotOursError(f"{printable(self.folder)}: {text}") from None
        return descriptor

    def _create(self) -> None:
        """Under another name first, so that a history is whole from the moment that it exists."""
        draft = os.path.join(self.folder, f".{DATABASE}.new")
        for path in (draft, f"{self._path}-wal", f"{self._path}-shm"):
            with suppress(FileNotFoundError):
                os.unlink(path)
        self._mind_the_disk()
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA journal_mode = MEMORY;"
                f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {schema.APPLICATION_ID}"
            )
            schema.migrate(connection, 0)
        os.rename(draft, self._path)

    def _check(self, connection: sqlite3.Connection) -> None:
        if os.path.getsize(self._path) <= _CHECKED_BYTES:
            (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if finding != "ok":
                raise HistoryDamageError(finding.splitlines()[-1])

    def _connect(self) -> sqlite3.Connection:
        # One thread at a time uses it, though not always the one that made it.
        connection = sqlite3.connect(
            self._path,
            timeout=_OPENING_MILLISECONDS / 1000,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                # By way of MEMORY, or a kill could leave a journal that no reader may roll back.
                connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL")
            connection.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
                "PRAGMA temp_store = MEMORY;"
                f"PRAGMA wal_autocheckpoint = {self._log_bytes // 4 // _PAGE_BYTES};"
                f"PRAGMA journal_size_limit = {self._log_bytes // 2}; SELECT 1 FROM runs LIMIT 1"
            )
        except BaseException:
            connection.close()
            raise
        return connection

    def _files(self) -> list[int | None]:
        def number(path: str) -> int | None:
            with suppress(FileNotFoundError, NotADirectoryError):
                return os.stat(path).st_ino
            return None

        logs = (f"{self._path}-wal", f"{self._path}-shm")
        return list(map(number, (self._path, *logs, os.path.join(self.folder, LOCK))))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def _one(self, query: str, *values: object) -> Any:
        row = self._connection.execute(query, values).fetchone()
        return row and row[0]

    def _put(
        self, table: str, run: int, rows: Iterable[Any], conflict: str = "", replacing: str = ""
    ) -> None:
        given = [
            {name: getattr(row, name) for name in row.__slots__} | {"run": run} for row in rows
        ]
        if not given:
            return
        names = list(given[0])
        if replacing:
            conflict = f"ON CONFLICT ({replacing}) DO UPDATE SET {_assigned(names)}"
        self._connection.executemany(f"INSERT INTO {table} {_values(names)} {conflict}", given)
        if table in _SHARES:
            share, row_bytes = _SHARES[table]
            self._keep_last(table, int(self.size * share / row_bytes))
        elif table == "holes":
            self._keep_last(table, _MAX_HOLES)

    def _keep_last(self, table: str, count: int) -> None:
        """A thousand rows at a time, so that a cap that was lowered makes no vast transaction."""
        ends = f"(SELECT max(rowid) FROM {table}) - ?, (SELECT min(rowid) FROM {table}) + 1000"
        self._connection.execute(f"DELETE FROM {table} WHERE rowid <= min({ends})", (count,))

    def _put_run(self, run: RunRow) -> int:
        given = asdict(run) | {"id": self._run, "size": self.size}
        del given["pruned_ns"]
        if self._run is not None:
            self._connection.execute(f"UPDATE runs SET {_assigned(given)} WHERE id = :id", given)
            return self._run
        # Whatever lasted when an earlier run ended was not watched any further.
        ending = "(SELECT max(end_ns, incidents.start_ns) FROM runs WHERE id = run)"
        self._connection.execute(f"UPDATE incidents SET end_ns = {ending} WHERE end_ns IS NULL")
        self._keep_last("runs", _MAX_RUNS)
        return self._connection.execute(f"INSERT INTO runs {_values(given)}", given).lastrowid or 0

    def overlaps(self, start: int, end: int) -> bool:
        """Whether another run watched some of this time."""
        query = "SELECT 1 FROM runs WHERE start_ns < ? AND end_ns > ? AND id IS NOT ?"
        return bool(self._one(query, end, start, self._run))

    def _mind_the_disk(self) -> None:
        if is_nearly_full(self.folder):
            raise OSError("the disk is nearly full")

    def _make_do(self, coming: int) -> None:
        """On a disk that is nearly full, the file grows no more. Its last hour never makes way."""
        ends = "SELECT first_ns FROM blocks ORDER BY id"
        while self._one("PRAGMA freelist_count") * _PAGE_BYTES < coming:
            oldest, newest = self._one(ends), self._one(f"{ends} DESC")
            if not (oldest and newest and newest - oldest > HOUR):
                raise OSError("the disk is nearly full")
            with self._transaction():
                self._drop_oldest()

    def _make_room(self, coming: int, *, in_database: bool = True) -> None:
        """Pages that are freed are used again, so the file shrinks only if it is over its part."""
        self._mind_the_log()
        if self._clip_bytes > self.size * PACKETS_SHARE:
            sizes = self._clip_sizes()
            self._drop_clips(sizes, list(sizes), 0)
        room = self.size - self._log_bytes - _LOG_INDEX_BYTES - self._clip_bytes
        wanted = (room - coming - coming // 32) // _PAGE_BYTES - 8
        while self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count") > wanted:
            with self._transaction():
                if not self._drop_oldest():
                    break
        most = room // _PAGE_BYTES if in_database else wanted
        if self._one("PRAGMA page_count") > most:
            step = self._log_bytes // 8 // _PAGE_BYTES
            while self._one("PRAGMA freelist_count") and self._one("PRAGMA page_count") > most:
                self._connection.executescript(f"PRAGMA incremental_vacuum({step})")
                self._mind_the_log()
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.is_cramped = is_nearly_full(self.folder)
        if self.is_cramped and in_database:
            self._make_do(coming)

    def _mind_the_log(self) -> None:
        """The log grows for as long as any client keeps a transaction open."""
        if os.path.getsize(f"{self._path}-wal") > self._log_bytes // 2:
            is_held = self._one("PRAGMA wal_checkpoint(TRUNCATE)")
            if is_held and os.path.getsize(f"{self._path}-wal") > self._log_bytes * 3 // 4:
                raise OSError("an SQLite client keeps a transaction open")

    def _drop_oldest(self) -> bool:
        """False if there is nothing left that may go."""
        execute = self._connection.execute
        if oldest := execute("SELECT id, run, newest_ns FROM blocks ORDER BY id").fetchone():
            block, run, newest = oldest
            until = (newest or 0) + 1
            execute("DELETE FROM blocks WHERE id = ?", (block,))
        elif oldest := execute("SELECT run, time_ns FROM counters LIMIT 1").fetchone():
            run, until = oldest[0], oldest[1] + MINUTE
        else:
            return self._drop_summaries()
        execute("DELETE FROM counters WHERE (run, time_ns) < (?, ?)", (run, until))
        execute(
            "UPDATE runs SET pruned_ns = max(ifnull(pruned_ns, 0), ?) WHERE id = ?", (until, run)
        )
        return True

    def _drop_summaries(self) -> bool:
        """Only under a cap that has been lowered, or after very many runs."""
        before = self._connection.total_changes
        for table, (share, row_bytes) in _SHARES.items():
            self._keep_last(table, int(self.size * share / row_bytes))
        for table in ("holes", "runs"):
            self._keep_last(table, self.size // 20_000)
        return self._connection.total_changes > before

    def _clip_sizes(self) -> dict[str, int]:
        """The oldest first."""
        found = []
        with suppress(FileNotFoundError), os.scandir(self._clips) as entries:
            for entry in entries:
                if CLIP_NAME.fullmatch(f"{PACKETS}/{entry.name}"):
                    found.append((entry.stat().st_mtime_ns, entry.path, entry.stat().st_size))
        return {path: size for _, path, size in sorted(found)}

    def _drop_clips(self, sizes: dict[str, int], paths: Sequence[str], coming: int) -> None:
        self._clip_bytes = sum(sizes.values())
        for path in paths:
            if self._clip_bytes + coming <= self.size * PACKETS_SHARE:
                break
            with suppress(FileNotFoundError):
                os.unlink(path)
            self._clip_bytes -= sizes[path]


def _values(names: Iterable[str]) -> str:
    return f"({', '.join(names)}) VALUES ({', '.join(f':{name}' for name in names)})"


def _assigned(names: Iterable[str]) -> str:
    return ", ".join(f"{name} = :{name}" for name in names)
