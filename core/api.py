"""fecscope for Python programs: the records of the exports, as dictionaries.

from fecscope.core.api import read_sets

for record in read_sets("shreds.pcap"):
    print(record["slot"], record["fec_set_index"], record["status"])
"""

import os
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from operator import index
from typing import Any, TypedDict, Unpack

from fecscope.core.addresses import parse_address
from fecscope.core.analysis.feeds.findings import check_baseline, hold_trial
from fecscope.core.analysis.feeds.rules import FeedFinder, parse_feed
from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.analysis.slots.table import SlotTable
from fecscope.core.analysis.transactions import BlockReader, TransactionChoice, transactions_of
from fecscope.core.cluster.schedule import read_schedule
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.arrow import arrow_table
from fecscope.core.export.feeds import feed_records
from fecscope.core.export.fields import SET_FIELDS, Field
from fecscope.core.export.header_rows import HeaderRows
from fecscope.core.export.incidents import incident_record
from fecscope.core.export.record import Record, record_of
from fecscope.core.export.schema import OPTIONAL_FIELDS, TABLES
from fecscope.core.export.slots import slot_record
from fecscope.core.export.transactions import batch_record, transaction_record
from fecscope.core.history.folder import named_history
from fecscope.core.reading.reading import Reading
from fecscope.core.source import Source, history_source
from fecscope.core.sources.description import described_set, parse_description
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.sources.rows.columns import parse_columns
from fecscope.core.times import Moment, TimeChoice, parse_time
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.units import TIME_UNITS, parse_shape
from fecscope.core.wire.keys import parse_key, parse_signature

__all__ = [
    "InputError",
    "InputWarning",
    "Options",
    "describe",
    "read_arrivals",
    "read_batches",
    "read_feeds",
    "read_headers",
    "read_incidents",
    "read_sets",
    "read_slots",
    "read_transactions",
    "to_arrow",
]

Input = str | os.PathLike[str]


class InputWarning(UserWarning):
    """What the commands print as a warning: a cut file, bad rows."""


class Options(TypedDict, total=False):
    """Each does what the command line's flag of that name does."""

    leader: str | None
    local_ips: Sequence[str]
    decode: bool
    verify: bool
    decode_time_ns: int | None
    linger_ns: int
    columns: Mapping[str, str]
    time_unit: str | None
    display_filter: str | None
    # `--from` and `--to`: their text, a `datetime` (UTC if naive), or nanoseconds since the epoch.
    start: str | int | datetime | None
    end: str | int | datetime | None
    schedule: Input | Sequence[Input] | None
    identity: str | None
    shape: str | None
    # Each feed's MATCH, by its name.
    feeds: Mapping[str, str]


class _Records(Iterator[Record]):
    """Knows its fields, so that a table of no records still has its columns."""

    def __init__(self, fields: Sequence[Field], records: Generator[Record, None, None]) -> None:
        self.fields, self._records, self.close = fields, records, records.close

    def __next__(self) -> Record:
        return next(self._records)


def read_sets(
    *inputs: Input, payloads: bool = False, **options: Unpack[Options]
) -> Iterator[Record]:
    """A record for each FEC set, as `fecscope report --format jsonl` gives it."""
    source = _source(inputs, options, keep_data=payloads)
    record = partial(record_of, payloads=payloads, feeds=FeedFinder(source.feeds))
    return _Records(TABLES["sets"] if payloads else SET_FIELDS, (record(s) for s in _sets(source)))


def read_arrivals(*inputs: Input, **options: Unpack[Options]) -> Iterator[Record]:
    """A record for each packet of each set, as `fecscope report --arrivals` gives it."""
    fec_sets = _sets(_source(inputs, options))
    return _Records(TABLES["arrivals"], (r for each in fec_sets for r in arrival_records(each)))


def read_headers(*inputs: Input, **options: Unpack[Options]) -> Iterator[Record]:
    """A record for each received shred, as `fecscope decode` gives it."""
    return _Records(TABLES["headers"], _headers(_source(inputs, {**options, "decode": False})))


def read_slots(
    *inputs: Input, root: int | None = None, **options: Unpack[Options]
) -> Iterator[Record]:
    """A record for each slot, as `fecscope slots` gives it."""
    source = _source(inputs, options, keep_data=True)
    source = replace(source, settings=replace(source.settings, root=root))
    return _Records(TABLES["slots"], _slots(source))


def read_incidents(*inputs: Input, **options: Unpack[Options]) -> Iterator[Record]:
    """A record for each incident, as `fecscope incidents` gives it."""
    return _Records(TABLES["incidents"], _incidents(_source(inputs, options)))


def read_feeds(
    *inputs: Input, baseline: str | None = None, **options: Unpack[Options]
) -> Iterator[Record]:
    """A record for each feed, as `fecscope feeds` gives it. `feeds` names them."""
    source = _source(inputs, options, keep_data=bool(baseline and options.get("feeds")))
    return _Records(TABLES["feeds"], _feeds(source, baseline))


def read_transactions(
    *inputs: Input,
    signatures: str | Iterable[str] = (),
    accounts: str | Iterable[str] = (),
    votes: bool = True,
    **options: Unpack[Options],
) -> Iterator[Record]:
    """A record for each transaction, as `fecscope transactions` gives it.

    `accounts` cannot match a key behind an address lookup table.
    """
    source = _source(inputs, options, keep_data=True)
    feeds = FeedFinder(source.feeds)
    choice = TransactionChoice(
        frozenset(map(parse_signature, _several(signatures))),
        frozenset(map(parse_key, _several(accounts))),
        votes,
    )
    found = (each for fold in _blocks(source) for each in transactions_of(fold, choice))
    return _Records(TABLES["transactions"], (transaction_record(each, feeds) for each in found))


def read_batches(*inputs: Input, **options: Unpack[Options]) -> Iterator[Record]:
    """A record for each whole entry batch, as `fecscope extract --batches` gives it."""
    folds = _blocks(_source(inputs, options, keep_data=True))
    batches = (batch for fold in folds for batch in fold.batches(with_void=True))
    return _Records(TABLES["batches"], (batch_record(batch) for batch in batches))


def to_arrow(records: Iterable[Record]) -> Any:
    """A `pyarrow.Table` of what a function of this module gave, or of some of those records."""
    if isinstance(records, _Records):
        return arrow_table(records, records.fields)
    rest = iter(records)
    if (first := next(rest, None)) is None:
        return arrow_table([], [])
    for fields in (SET_FIELDS, *TABLES.values()):
        required = {field.name for field in fields if field not in OPTIONAL_FIELDS}
        if required <= first.keys() <= {field.name for field in fields}:
            return arrow_table(chain([first], rest), fields)
    raise InputError("to_arrow takes fecscope's own records, with no field added or removed")


def describe(description: str, *, decode_time_ns: int | None = None) -> Record:
    """The record of a compact description such as `32:32 data=29 coding=7`."""
    return record_of(described_set(parse_description(description), decode_time_ns))


def _source(inputs: Sequence[Input], options: Options, *, keep_data: bool = False) -> Source:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}")
    leader, unit = options.get("leader"), options.get("time_unit")
    schedule, identity = options.get("schedule"), options.get("identity")
    if leader and schedule:
        raise InputError("leader names the leader of every slot: give it or schedule")
    if not inputs:
        raise InputError("name at least one input")
    if unit not in (None, *TIME_UNITS):
        raise InputError(f"time_unit is one of {', '.join(TIME_UNITS)}")
    leaders = read_schedule(list(map(os.fspath, _several(schedule)))) if schedule else None
    settings = Settings(
        leader_of=OneLeader(parse_key(leader)) if leader else leaders,
        identity=parse_key(identity) if identity else None,
        verify=options.get("verify", True),
        decode=options.get("decode", True),
        keep_data=keep_data,
        shape=parse_shape(shape) if (shape := options.get("shape")) else None,
        linger=options.get("linger_ns", Settings().linger),
        decode_time=options.get("decode_time_ns"),
    )
    if leader and not settings.verify:
        raise InputError("leader needs the hashes that verify=False skips")
    if settings.linger <= 0 or (settings.decode_time or 0) < 0:
        raise InputError("linger_ns must be above 0, and decode_time_ns not below it")
    columns = parse_columns(f"{field}={name}" for field, name in options.get("columns", {}).items())
    reading = FileOptions(
        display_filter=options.get("display_filter"), columns=columns, time_unit=unit
    )
    names = [os.fspath(each) for each in inputs]
    times = TimeChoice(_moment(options.get("start")), _moment(options.get("end")))
    feeds = tuple(parse_feed(f"{name}={match}") for name, match in options.get("feeds", {}).items())
    if folder := named_history(names):
        return replace(history_source(folder, settings), times=times, feeds=feeds)
    hosts = tuple(parse_address(host).packed for host in _several(options.get("local_ips", ())))
    read = partial(read_files, names, reading)
    return Source(names[0], read, settings, hosts, times=times, feeds=feeds)


def _several(given: Input | Iterable[Any]) -> Iterable[Any]:
    return [given] if isinstance(given, str | os.PathLike) else given


def _moment(time: str | int | datetime | None) -> Moment | None:
    if time is None:
        return None
    if isinstance(time, str | datetime):
        return parse_time(time if isinstance(time, str) else time.isoformat())
    return Moment(index(time))


def _closed(reading: Reading, faults: list[InputError]) -> Iterator[list[FecSet]]:
    """A fault in the input ends it, and is kept until what was read before it has been given."""
    try:
        for batch in reading.batches():
            yield [fec_set for _, fec_sets in batch for fec_set in fec_sets]
    except InputError as fault:
        faults.append(fault)


@contextmanager
def _reading(
    source: Source, *, watch: bool = False
) -> Iterator[tuple[Reading, Iterator[list[FecSet]]]]:
    reading = source.read(watch=watch)
    faults: list[InputError] = []
    yield reading, _closed(reading, faults)
    if faults:
        raise faults[0]
    _warn(notice.text for notice in reading.traffic().notices if notice.warning)


def _sets(source: Source) -> Iterator[FecSet]:
    with _reading(source) as (_, closed):
        yield from chain.from_iterable(closed)


def _slots(source: Source) -> Generator[Record, None, None]:
    with _reading(source) as (reading, closed):
        table = SlotTable(source.settings.slow)
        for slots in table.placed(closed, lambda: reading.traffic().rooted_slot):
            yield from map(slot_record, slots)


def _incidents(source: Source) -> Generator[Record, None, None]:
    with _reading(source, watch=True) as (reading, closed):
        for _ in reading.skim() if source.history else closed:
            pass
        yield from map(incident_record, reading.incidents())


def _feeds(source: Source, baseline: str | None) -> Generator[Record, None, None]:
    with _reading(source) as (_, closed):
        found = hold_trial(chain.from_iterable(closed), source.feeds, baseline)
        if baseline is not None and not found.baseline and found.feeds.symbols:
            check_baseline(baseline, [feed.name for feed in found.feeds.listed()])
        yield from feed_records(found)


def _blocks(source: Source) -> Iterator[SlotFold]:
    with _reading(source) as (reading, closed):
        reading.need_engine("reading entries")
        blocks = BlockReader()
        yield from blocks.read(chain.from_iterable(closed))
        _warn(blocks.caveats())


def _headers(source: Source) -> Generator[Record, None, None]:
    if source.times:
        raise InputError("start and end choose sets, and header rows are packets")
    with _reading(source) as (reading, closed):
        rows = HeaderRows(reading.need_engine("read_headers"))
        for _ in closed:
            yield from rows.take()


def _warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, InputWarning, stacklevel=2)
