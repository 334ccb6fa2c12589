"""A history's tables and their rows, how it is opened, and how an older one is migrated.

The format is released. To change it, append to `MIGRATIONS`, and only add: a table, an index, a
column with a default. A reader then needs no migration, which it may lack the right to run.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Meta, MsgspecError, convert, json, msgpack

from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError, os_cause
from fecscope.core.history.columns import MAX_BYTES, HistoryDamageError
from fecscope.core.incidents.incident import Figure, Incident, Kind, Place, Severity, Unit
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.track.settings import Settings
from fecscope.core.units import printable
from fecscope.core.wire.keys import to_base58

APPLICATION_ID = int.from_bytes(b"fecH")
# How long a reader waits for a writer that is starting or ending.
_BUSY_SECONDS = 5

MIGRATIONS = (
    """
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, source TEXT, version TEXT, live INT, size INT, settings TEXT,
        start_ns INT, end_ns INT, settled_ns INT, finished INT, vitals TEXT, traffic BLOB,
        pruned_ns INT);
    CREATE TABLE holes (run INT, start_ns INT, end_ns INT, sets INT, cause TEXT);
    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, run INT, first_ns INT, newest_ns INT, last_ns INT,
        sets INT, packets INT, rooted_slot INT, columns BLOB);
    CREATE INDEX blocks_by_time ON blocks (last_ns, first_ns, run);
    CREATE TABLE counters (
        run INT, time_ns INT, name TEXT, detail TEXT, count INT,
        PRIMARY KEY (run, time_ns, name, detail)) WITHOUT ROWID;
    CREATE TABLE slots (
        slot INT, shred_version INT, run INT, first_ns INT, last_ns INT, leader TEXT,
        parent_slot INT, last_index INT, sets INT, never_recoverable INT, repaired INT,
        symbols INT, lost INT, least_margin INT, longest_wait_ns INT);
    CREATE UNIQUE INDEX slots_by_number ON slots (slot, ifnull(shred_version, -1), run);
    CREATE INDEX slots_by_time ON slots (first_ns);
    CREATE TABLE minutes (
        start_ns INT, run INT, watched_ns INT, shreds INT, sets INT, never_recoverable INT,
        repaired INT, symbols INT, lost INT, wait_p50_ns INT, wait_p99_ns INT, margin_p50 INT,
        least_margin INT, usual_rate REAL, usual_loss REAL, usual_wait_ns REAL, usual_margin REAL,
        capture_drops INT, card_drops INT, kernel_drops INT, socket_drops INT,
        UNIQUE (start_ns, run));
    CREATE TABLE incidents (
        run INT, number INT, kind TEXT, at TEXT, severity TEXT, start_ns INT, end_ns INT,
        first_slot INT, last_slot INT, leader TEXT, sender TEXT, feed TEXT, summary TEXT,
        advice TEXT, evidence TEXT, packets_file TEXT, UNIQUE (run, number));
    CREATE INDEX incidents_by_end ON incidents (end_ns, start_ns);
    """,
)
_FIRST_TABLES = {"runs", "holes", "blocks", "counters", "slots", "minutes", "incidents"}

Count = Annotated[int, Meta(ge=0)]
StoredRow = TypeVar("StoredRow")


@dataclass(slots=True, kw_only=True)
class RunRow:
    """One process's watch. Until it has `finished`, sets after `settled_ns` may be missing.

    Its sets before `pruned_ns` have made room for newer ones.
    """

    id: int = 0
    source: str
    version: str
    live: int
    size: int
    settings: str
    start_ns: int | None
    end_ns: int | None
    settled_ns: int | None
    finished: int
    vitals: str
    traffic: bytes
    pruned_ns: int | None = None


@dataclass(slots=True)
class HoleRow:
    """Sets that were seen and could not be kept."""

    start_ns: int | None
    end_ns: int | None
    sets: Count
    cause: str
    run: int = 0


@dataclass(slots=True)
class BlockRow:
    """Its sets began from `first_ns` to `newest_ns`, and had packets until `last_ns`."""

    first_ns: int | None
    newest_ns: int | None
    last_ns: int | None
    sets: int
    packets: int
    rooted_slot: int | None
    columns: bytes


@dataclass(slots=True, kw_only=True)
class SlotRow:
    """The counts leave out cut and stray sets. Margins are without repair."""

    slot: int
    shred_version: int | None
    first_ns: int | None = None
    last_ns: int | None = None
    leader: str | None = None
    parent_slot: int | None = None
    last_index: int | None = None
    sets: Count = 0
    never_recoverable: Count = 0
    repaired: Count = 0
    symbols: Count = 0
    lost: Count = 0
    least_margin: int | None = None
    longest_wait_ns: int | None = None


@dataclass(slots=True, kw_only=True)
class MinuteRow:
    """The `Figures` of the sets that began in a minute, of which `watched_ns` was watched."""

    start_ns: int
    watched_ns: Count
    shreds: Count
    sets: Count
    never_recoverable: Count
    repaired: Count
    symbols: Count
    lost: Count
    wait_p50_ns: int | None
    wait_p99_ns: int | None
    margin_p50: int | None
    least_margin: int | None
    usual_rate: float | None = None
    usual_loss: float | None = None
    usual_wait_ns: float | None = None
    usual_margin: float | None = None
    capture_drops: int | None = None
    card_drops: int | None = None
    kernel_drops: int | None = None
    socket_drops: int | None = None


@dataclass(slots=True, kw_only=True)
class IncidentRow:
    number: int
    kind: Kind
    at: Place
    severity: Severity
    start_ns: int
    end_ns: int | None
    first_slot: int | None
    last_slot: int | None
    leader: str | None
    sender: str | None
    feed: str | None
    summary: str
    advice: str
    evidence: str
    packets_file: str | None


def judging(settings: Settings) -> dict[str, object]:
    """The settings that a history's sets cannot be freed from, by the flag that gives each."""
    return {
        "--no-verify": not settings.verify,
        "--no-decode": not settings.decode,
        "--linger": settings.linger,
        "--shape": settings.shape and list(settings.shape),
        "--decode-time": settings.decode_time,
        "--identity": settings.identity and to_base58(settings.identity),
    }


def incident_row(incident: Incident) -> IncidentRow:
    """SQLite's integers are signed, so a slot of 2**63 or more is kept as a negative one."""
    given = asdict(incident)
    given |= {"number": incident.id, "start_ns": incident.start, "end_ns": incident.end}
    given["evidence"] = figures_text(incident.evidence)
    for name in ("first_slot", "last_slot"):
        given[name] = given[name] and (given[name] + 2**63) % 2**64 - 2**63
    return IncidentRow(**{each.name: given[each.name] for each in fields(IncidentRow)})


def incident_of(row: IncidentRow, number: int, packets_file: str | None) -> Incident:
    return Incident(
        id=number,
        kind=row.kind,
        at=row.at,
        severity=row.severity,
        start=row.start_ns,
        end=row.end_ns,
        first_slot=row.first_slot and row.first_slot % 2**64,
        last_slot=row.last_slot and row.last_slot % 2**64,
        leader=row.leader,
        sender=row.sender,
        feed=row.feed,
        summary=row.summary,
        advice=row.advice,
        evidence=_figures(row.evidence),
        packets_file=packets_file,
    )


def figures_text(figures: tuple[Figure, ...]) -> str:
    # A figure may be a number of numpy's.
    return json.encode([each._asdict() for each in figures], enc_hook=lambda n: n.item()).decode()


@dataclass(slots=True)
class _StoredFigure:
    """An integer stays one, as it is in a record."""

    name: str
    unit: Unit
    value: int | float | None
    usual: int | float | None


_FIGURES = json.Decoder(list[_StoredFigure])


def _figures(text: str) -> tuple[Figure, ...]:
    return tuple(Figure(printable(f.name), f.unit, f.value, f.usual) for f in _FIGURES.decode(text))


def vitals_of(text: str) -> Vitals:
    found = {figure.name: figure for figure in _figures(text)}
    return Vitals(*(found.get(figure.name, figure) for figure in Vitals()))


def traffic_bytes(traffic: Traffic) -> bytes:
    """A MessagePack map of its fields."""
    notices = [
        replace(n, topic=printable(n.topic), text=printable(n.text)) for n in traffic.notices
    ]
    endpoints = [(printable(interface), port) for interface, port in traffic.endpoints]
    plain = replace(traffic, notices=notices, endpoints=endpoints, lag=None, progress=None)
    return msgpack.encode(plain)


def traffic_of(data: bytes) -> Traffic:
    traffic, kept = Traffic(), msgpack.decode(data, type=dict[str, Any])
    for name, kind in _traffic_types().items():
        if name in kept and get_origin(kind) is Counter:
            mapping: Any = dict
            setattr(traffic, name, Counter(convert(kept[name], mapping[get_args(kind)[0], Count])))
        elif name in kept:
            setattr(traffic, name, convert(kept[name], kind))
    traffic.direction = printable(traffic.direction)
    traffic.notices = [replace(each, text=printable(each.text)) for each in traffic.notices]
    return traffic


@cache
def _traffic_types() -> dict[str, Any]:
    return get_type_hints(Traffic)


def rows_of(kind: type[StoredRow], cursor: sqlite3.Cursor) -> list[StoredRow]:
    """Checked against their type, with their text made printable."""
    names = [column[0] for column in cursor.description]
    plain = ([printable(cell) if type(cell) is str else cell for cell in row] for row in cursor)
    rows = (dict(zip(names, row, strict=True)) for row in plain)
    return [convert(row, kind, builtin_types=(bytes,)) for row in rows]


def version_of(connection: sqlite3.Connection, path: str) -> int:
    """Raises `InputError` unless this version of fecscope can use it."""
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID:
        raise InputError(f"{printable(path)}: is damaged, or is no history of fecscope's")
    if version > len(MIGRATIONS):
        formats = f"format {version}, and this one knows up to {len(MIGRATIONS)}"
        raise InputError(f"{printable(path)}: was written by a newer fecscope ({formats}): upgrade")
    # A view in a table's place could run for ever.
    tables = connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'")
    if version < 1 or not {name for (name,) in tables} >= _FIRST_TABLES:
        raise HistoryDamageError("a table is missing")
    return int(version)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Each step happens whole or not at all."""
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")


def is_damage(error: Exception) -> bool:
    """Whether the fault is in the file's content, and not in the way to it."""
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        wrong = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG
        return code in (*wrong, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
    return not isinstance(error, OSError)


def cause_of(error: Exception) -> str:
    return os_cause(error) if isinstance(error, OSError) else printable(str(error)[:200])


@contextmanager
def reading(path: str) -> Iterator[sqlite3.Connection]:
    """One short transaction that writes nothing. Any fault becomes one line.

    It must be short, since the writer's log cannot be emptied while it lasts.
    """
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise HistoryDamageError("it is no file")
        if not os.access(path, os.R_OK):
            # For the cause. Otherwise never open it: any close would undo this process's locks.
            os.close(os.open(path, os.O_RDONLY))
        # Closing alone would not end the transaction while a cursor is still referred to.
        with closing(_connect(path)) as connection, connection:
            version_of(connection, path)
            yield connection
    except (sqlite3.Error, OSError, MsgspecError, HistoryDamageError, UnicodeError) as error:
        what = "is damaged" if is_damage(error) else "cannot be read"
        raise InputError(f"{printable(path)}: {what}: {cause_of(error)}") from error


def _connect(path: str) -> sqlite3.Connection:
    """A file in WAL mode needs a log beside it, which a user who may only read cannot make.

    The writer leaves either its log or another mode. Another client may leave neither, and the
    missing log then shows that nobody is writing.
    """
    uri = f"{Path(path).absolute().as_uri()}?mode=ro"
    try:
        return _begun(uri)
    except sqlite3.OperationalError:
        if os.path.exists(f"{path}-wal"):
            return _begun(uri)
        return _begun(f"{uri}&immutable=1")


def _begun(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
    try:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2 * MAX_BYTES)
        connection.executescript("PRAGMA trusted_schema = OFF; BEGIN; PRAGMA user_version")
    except BaseException:
        connection.close()
        raise
    return connection
