"""Rows in any of their forms to packets in time order. Long runs wait in a scratch file."""

import heapq
import pickle
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import IO

from fecscope.core.batch import FULL_BATCH, NOTHING, Batch, Stream
from fecscope.core.clock_steps import SORT_WINDOW
from fecscope.core.errors import InputError, TextError, os_cause
from fecscope.core.packets import Packet, Progress
from fecscope.core.sources.files.chunks import CutShortError
from fecscope.core.sources.rows.cells import Rows
from fecscope.core.sources.rows.converter import Converter
from fecscope.core.sources.rows.json_rows import is_json, json_rows
from fecscope.core.sources.rows.log_lines import (
    is_log,
    is_payload_lines,
    log_rows,
    payload_rows,
    whole_shred,
)
from fecscope.core.sources.rows.tables import find_header, table_rows
from fecscope.core.units import quoted
from fecscope.core.wire.shred import Shred

MAX_HELD_BYTES = 96 * 2**20
MAX_RUNS = 1024
# About what a row costs in memory, besides its payload.
ROW_BYTES = 480

_BLOCK_ROWS = 128
_LIVE_HOLD_SECONDS = 0.5
_LONGEST_WRAPPED_SHRED = 4000
_HOLDS_BYTES = re.compile(r"udp.payload|[\w+/:-]{100}|(?:[0-9a-fA-F]{2} ){32}")
_LEDGER_TOOL = re.compile(
    r"^Slot \d+( \(\w+\))?\n +(num_shreds|SlotMeta|Transactions)", re.MULTILINE
)

_Keyed = tuple[int, Packet]
_key = itemgetter(0)


def rows_reader(head: str, chosen: Mapping[str, str]) -> Callable[[Iterator[str]], Rows] | None:
    """What reads a text that starts with `head`. Raises `TextError` for an unusable header."""
    lines = head.split("\n")
    header = None if is_json(head[:200].lstrip().partition("\n")[0]) else find_header(lines, chosen)
    if header and not (header.plan.has_header or header.plan.fault or _HOLDS_BYTES.search(head)):
        header = None  # prose with a word such as `data` in it
    if not (header and header.plan.has_header) and is_json(head):
        return partial(json_rows, chosen=chosen)
    if (
        header
        and not header.plan.fault
        and (header.plan.has_header or header.line == 1 or len(header.names) > 1)
    ):
        return partial(table_rows, header=header, chosen=chosen)
    if is_log(lines, chosen):
        return partial(log_rows, chosen=chosen)
    is_narrow = len(head) < _LONGEST_WRAPPED_SHRED and max(map(len, lines)) < 110
    if is_narrow and whole_shred(head):
        return lambda pieces: payload_rows(iter(["".join("".join(pieces).split())]))
    if is_payload_lines(lines):
        return payload_rows
    if header:
        names = quoted(", ".join(header.plan.unused))
        others = (
            f" (not understood: {names})"
            if header.plan.unused and not header.plan.has_header
            else ""
        )
        raise TextError(header.line, f"{header.plan.fault}{others}")
    if slot := _LEDGER_TOOL.search(head):
        cause = "is agave-ledger-tool's account of a slot, which lists no shreds: give a capture"
        raise TextError(head.count("\n", 0, slot.start()) + 1, cause)
    return None


def _slot(content: bytes | Shred | str) -> int:
    if isinstance(content, bytes):
        return int.from_bytes(content[65:73], "little")
    return 0 if isinstance(content, str) else content.slot


class RowSorter:
    """Equal times keep their order.

    Rows with no time go by slot, so that a shuffled set is not closed before it is whole.
    """

    def __init__(self, label: str) -> None:
        self._label = label
        self._held: list[_Keyed] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._runs: list[tuple[int, int]] = []

    def add(self, packet: Packet) -> None:
        self._held.append((packet[0] or _slot(packet[2]) - 2**64, packet))
        self._held_bytes += ROW_BYTES + packet[3]
        if self._held_bytes > MAX_HELD_BYTES:
            self._spill()

    def drain(self) -> Iterator[list[Packet]]:
        self._held.sort(key=_key)
        held, runs = self._held, self._runs
        self._held, self._held_bytes, self._runs = [], 0, []
        rows = (
            heapq.merge(*(self._run(*run) for run in runs), held, key=_key) if runs else iter(held)
        )
        while batch := [packet for _, packet in islice(rows, FULL_BATCH)]:
            yield batch

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk fails once more
                self._file.close()

    def _spill(self) -> None:
        if len(self._runs) >= MAX_RUNS:
            raise InputError(f"{self._label}: has too many rows to sort: split it by time")
        held = sorted(self._held, key=_key)
        try:
            # Only this process can reach a file with no name, so it is safe to unpickle.
            file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            start = file.seek(0, 2)
            for at in range(0, len(held), _BLOCK_ROWS):
                pickle.dump(held[at : at + _BLOCK_ROWS], file, pickle.HIGHEST_PROTOCOL)
            file.flush()
        except OSError as error:
            cause = f"cannot sort its rows on disk ({os_cause(error)})"
            raise InputError(f"{self._label}: {cause}: point TMPDIR at more space") from error
        self._runs.append((start, file.tell()))
        self._held, self._held_bytes = [], 0

    def _run(self, at: int, end: int) -> Iterator[_Keyed]:
        assert self._file
        while at < end:
            self._file.seek(at)
            block = pickle.load(self._file)
            at = self._file.tell()
            yield from block


def read_rows(
    rows: Rows, label: str, chosen: Mapping[str, str], time_unit: int | None, *, live: bool
) -> Stream:
    """Sorts all rows before the first is given out; if `live`, only those of the last moment."""
    converter = Converter(label, chosen, time_unit)
    newest, due = 0, time.monotonic() + _LIVE_HOLD_SECONDS

    def released(progress: bool) -> Stream:
        nonlocal newest
        done = 0
        for batch in sorter.drain():
            times = [packet[0] for packet in batch if packet[0]]
            converter.counts["late"] += sum(moment < newest - SORT_WINDOW for moment in times)
            newest = max([newest, *times])
            yield Batch.of(converter.settled(batch))
            done += len(batch)
            if progress:
                yield Progress(done / converter.counts["good"])
        yield from converter.notices()

    with closing(RowSorter(label)) as sorter:
        try:
            for batch in rows:
                for packet in converter.convert(batch):
                    sorter.add(packet)
                if live and (not batch or time.monotonic() >= due):
                    yield from released(progress=False)
                    due = time.monotonic() + _LIVE_HOLD_SECONDS
                yield NOTHING
        except (TextError, InputError, CutShortError) as error:
            yield from released(progress=False)
            if isinstance(error, TextError):
                raise InputError(f"{label}: {error}") from error
            raise
        converter.check_whole()
        yield from released(progress=not live)
