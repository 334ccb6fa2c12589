"""fecscope for Python programs: the records of the exports, as dictionaries.

from fecscope.core.api import read_sets

for record in read_sets("shreds.pcap"):
    print(record["slot"], record["fec_set_index"], record["status"])
"""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import index
from typing import TypedDict, Unpack

from fecscope.core.addresses import parse_address
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.header_rows import HeaderRows
from fecscope.core.export.record import Record, record_of
from fecscope.core.history.folder import named_history
from fecscope.core.reading.reading import Reading
from fecscope.core.source import Source, history_source
from fecscope.core.sources.description import described_set, parse_description
from fecscope.core.sources.files.reading import FileOptions, read_files
from fecscope.core.sources.rows.columns import parse_columns
from fecscope.core.sources.rows.times import TIME_UNITS
from fecscope.core.times import Moment, TimeChoice, parse_time
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.wire.keys import parse_key

__all__ = [
    "InputError",
    "InputWarning",
    "Options",
    "describe",
    "read_arrivals",
    "read_headers",
    "read_sets",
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


def read_sets(
    *inputs: Input, payloads: bool = False, **options: Unpack[Options]
) -> Iterator[Record]:
    """A record for each FEC set, as `fecscope report --format jsonl` gives it."""
    source = _source(inputs, options, keep_data=payloads)
    return (record_of(fec_set, payloads=payloads) for fec_set in _sets(source))


def read_arrivals(*inputs: Input, **options: Unpack[Options]) -> Iterator[Record]:
    """A record for each packet of each set, as `fecscope report --arrivals` gives it."""
    return (
        record for fec_set in _sets(_source(inputs, options)) for record in arrival_records(fec_set)
    )


def read_headers(*inputs: Input, **options: Unpack[Options]) -> Iterator[Record]:
    """A record for each received shred, as `fecscope decode` gives it."""
    return _headers(_source(inputs, {**options, "decode": False}))


def describe(description: str, *, decode_time_ns: int | None = None) -> Record:
    """The record of a compact description such as `32:32 data=29 coding=7`."""
    return record_of(described_set(parse_description(description), decode_time_ns))


def _source(inputs: Sequence[Input], options: Options, *, keep_data: bool = False) -> Source:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}")
    leader, unit = options.get("leader"), options.get("time_unit")
    local_ips = options.get("local_ips", ())
    if not inputs:
        raise InputError("name at least one input")
    if unit not in (None, *TIME_UNITS):
        raise InputError(f"time_unit is one of {', '.join(TIME_UNITS)}")
    settings = Settings(
        leader_of=OneLeader(parse_key(leader)) if leader else None,
        verify=options.get("verify", True),
        decode=options.get("decode", True),
        keep_data=keep_data,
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
    if folder := named_history(names):
        return replace(history_source(folder, settings), times=times)
    hosts = [local_ips] if isinstance(local_ips, str) else local_ips
    packed = tuple(parse_address(host).packed for host in hosts)
    return Source(names[0], partial(read_files, names, reading), settings, packed, times=times)


def _moment(time: str | int | datetime | None) -> Moment | None:
    if time is None:
        return None
    if isinstance(time, str | datetime):
        return parse_time(time if isinstance(time, str) else time.isoformat())
    return Moment(index(time))


def _sets(source: Source) -> Iterator[FecSet]:
    reading = source.read()
    for batch in reading.batches():
        for _, fec_sets in batch:
            yield from fec_sets
    _warn(reading)


def _headers(source: Source) -> Iterator[Record]:
    if source.times:
        raise InputError("start and end choose sets, and header rows are packets")
    reading = source.read()
    rows = HeaderRows(reading.need_engine("read_headers"))
    for _ in reading.batches():
        yield from rows.take()
    _warn(reading)


def _warn(reading: Reading) -> None:
    for notice in reading.traffic().notices:
        if notice.warning:
            warnings.warn(notice.text, InputWarning, stacklevel=3)
