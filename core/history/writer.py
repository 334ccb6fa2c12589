"""The thread between the monitor and the disk, which may be slow, full or gone.

What cannot be kept of a live input is counted, and becomes a hole in the history. Minutes and
incidents are small, so they wait for the disk to come back.
"""

import errno
import sqlite3
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import replace
from threading import Condition, Thread

from fecscope.core.batch import Batch
from fecscope.core.errors import InputError
from fecscope.core.history.clips import RING_BYTES, Clip, weight
from fecscope.core.history.folder import DEFAULT_SIZE, is_history
from fecscope.core.history.schema import HoleRow, IncidentRow, MinuteRow, cause_of, is_damage
from fecscope.core.history.store import DetailRows, NotOursError, Store
from fecscope.core.units import printable

# About seven minutes of mainnet.
MAX_QUEUED_BYTES = 16_000_000
MAX_QUEUED_PACKET_BYTES = RING_BYTES + 16_000_000
MAX_WAITING_ROWS = 10_000
# At the end of a live input, a disk that takes nothing for this long is given up.
PATIENCE_SECONDS = 5.0
_SLOW = "the disk is too slow"

_Piece = tuple[Clip, Batch, Collection[int | None], int]


class Writer:
    """With `may_drop`, no call waits for the disk, and a full one does not keep it from starting.

    `trouble` says why nothing is being kept now, and `lost` how many sets were not kept in all.
    """

    def __init__(self, folder: str, size: int | None, *, may_drop: bool) -> None:
        self.trouble = self.last_trouble = ""
        self.lost = 0
        self.began_anew = self.overlaps = False
        self._folder, self._may_drop = folder, may_drop
        self._details: deque[DetailRows] = deque()
        self._pieces: deque[_Piece] = deque()
        self._detail_bytes = self._piece_bytes = 0
        self._minutes: dict[int, MinuteRow] = {}
        self._incidents: dict[int, IncidentRow] = {}
        # Written again if the history has to begin anew.
        self._lasting: dict[int, IncidentRow] = {}
        self._holes: list[HoleRow] = []
        # What this store holds began no earlier, if it is not the first.
        self._since: int | None = None
        self._written_until: int | None = None
        self._is_closing = self._is_damaged = False
        self._changed = Condition()
        self._store: Store | None = None
        try:
            self._store = Store(folder, size)
        except (OSError, sqlite3.Error) as error:
            if not (may_drop and _is_full(error)):
                kind = NotOursError if is_history(folder) else InputError
                place, is_file = printable(folder), isinstance(error, FileExistsError)
                cause = "it is a file, not a folder" if is_file else cause_of(error)
                raise kind(f"cannot keep a history in {place}: {cause}") from error
            self.trouble = self.last_trouble = cause_of(error)
        self.size = self._store.size if self._store else size or DEFAULT_SIZE
        self._thread = Thread(target=self._write_all, name="history", daemon=True)
        self._thread.start()

    @property
    def is_cramped(self) -> bool:
        return bool((store := self._store) and store.is_cramped)

    def put(
        self, detail: DetailRows, minutes: Iterable[MinuteRow], incidents: Iterable[IncidentRow]
    ) -> None:
        with self._changed:
            self._minutes |= {row.start_ns: row for row in minutes}
            self._incidents |= {row.number: row for row in incidents}
            for waiting in (self._minutes, self._incidents):
                while len(waiting) > MAX_WAITING_ROWS:
                    del waiting[next(iter(waiting))]
            if not self._may_drop:
                self._changed.wait_for(lambda: self._detail_bytes <= MAX_QUEUED_BYTES)
            if self._detail_bytes > MAX_QUEUED_BYTES:
                self._lose(detail, _SLOW)
                return
            self._details.append(detail)
            self._detail_bytes += detail.size
            self._changed.notify_all()

    def put_packets(self, clip: Clip, batch: Batch, ports: Collection[int | None]) -> None:
        size = weight(batch)
        with self._changed:
            if not self._may_drop:
                self._changed.wait_for(lambda: self._piece_bytes <= MAX_QUEUED_PACKET_BYTES)
            if self._piece_bytes > MAX_QUEUED_PACKET_BYTES:
                clip.is_broken = True
                return
            self._pieces.append((clip, batch, ports, size))
            self._piece_bytes += size
            self._changed.notify_all()

    def close(self) -> None:
        """Writes what is queued."""
        patience = PATIENCE_SECONDS if self._may_drop else None
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
            while self._details or self._pieces:
                if not self._changed.wait(patience):
                    for detail in self._details:
                        self._lose(detail, _SLOW)
                    return
        self._thread.join(patience)

    def _lose(self, detail: DetailRows, cause: str) -> None:
        """A hole runs on for as long as nothing is written."""
        self.trouble = self.last_trouble = cause
        if not (block := detail.block):
            return
        self.lost += block.sets
        hole = HoleRow(block.first_ns, block.newest_ns, block.sets, cause)
        if self._holes:
            earlier = self._holes.pop()
            times = [t for t in (earlier.start_ns, earlier.end_ns, hole.start_ns, hole.end_ns) if t]
            hole.start_ns, hole.end_ns = min(times, default=None), max(times, default=None)
            hole.sets += earlier.sets
        self._holes.append(hole)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._details or self._pieces or self._is_closing)
            if self._details:
                self._write_detail(self._details[0])
            elif self._pieces:
                self._write_piece(*self._pieces[0])
            else:
                break
        if self._store:
            self._store.close()

    def _write_detail(self, detail: DetailRows) -> None:
        with self._changed:
            minutes, incidents, holes = self._minutes, self._incidents, self._holes
            self._minutes, self._incidents, self._holes = {}, {}, []
        failure = self.last_trouble if self._is_damaged else ""
        try:
            if not failure:
                self._write(detail, minutes, incidents, holes)
        except Exception as error:  # noqa: BLE001  # if this thread ended, the queue would not
            self._is_damaged = isinstance(error, sqlite3.Error) and is_damage(error)
            failure = "it is damaged: " * self._is_damaged + cause_of(error)
        with self._changed:
            self._details.popleft()
            self._detail_bytes -= detail.size
            if failure:
                self._minutes, self._incidents = (
                    minutes | self._minutes,
                    incidents | self._incidents,
                )
                self._holes = holes + self._holes
                self._lose(detail, failure)
            elif not self._details:
                self.trouble = ""
            self._changed.notify_all()

    def _write(
        self,
        detail: DetailRows,
        minutes: dict[int, MinuteRow],
        incidents: dict[int, IncidentRow],
        holes: list[HoleRow],
    ) -> None:
        if self._store and self._store.was_removed:
            self._store.close()
            self._store, self._since, self.began_anew = None, self._written_until, True
        if self._store is None:
            incidents |= self._lasting | incidents
            self._store = Store(self._folder, self.size)
        run = detail.run
        if self._since is not None:
            run = replace(run, start_ns=self._since)
        self._store.write(replace(detail, run=run), minutes.values(), incidents.values(), holes)
        self._written_until = run.settled_ns
        self._lasting = {n: row for n, row in (self._lasting | incidents).items() if not row.end_ns}
        if run.finished and not run.live and run.start_ns and run.end_ns:
            self.overlaps = self._store.overlaps(run.start_ns, run.end_ns)

    def _write_piece(
        self, clip: Clip, batch: Batch, ports: Collection[int | None], size: int
    ) -> None:
        store = self._store
        try:
            clip.is_broken |= store is None or self._is_damaged or store.was_removed
            if store and not clip.is_broken and (blocks := clip.encode(batch, ports)):
                store.append_packets(clip.name, blocks)
        except Exception as error:  # noqa: BLE001
            clip.is_broken, self.last_trouble = True, cause_of(error)
        with self._changed:
            self._pieces.popleft()
            self._piece_bytes -= size
            self._changed.notify_all()


def _is_full(error: OSError | sqlite3.Error) -> bool:
    if isinstance(error, OSError):
        return error.errno in (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
