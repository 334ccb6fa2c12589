"""The ingest process: runs a source and sends updates. Started as `python -m`, never imported.

A thread would do, but for the interpreter lock: behind a busy one a key takes ten times as long.
"""

import os
import pickle
import select
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import BinaryIO

from fecscope.core.session.ingest import LENGTH, SAVE_RECENT, SEND_DATA
from fecscope.core.session.publisher import updates_of
from fecscope.core.session.updates import Update
from fecscope.core.source import Source
from fecscope.core.tuning import tune_process

_LEAVE_SECONDS = 1.2
# A message is copied several times, and no key is read while the screen takes it in.
_CHANGES_A_MESSAGE = 16


def _send(pipe: BinaryIO, update: Update) -> None:
    changes = update.changes
    parts = [
        changes[at : at + _CHANGES_A_MESSAGE] for at in range(0, len(changes), _CHANGES_A_MESSAGE)
    ]
    last = replace(update, changes=parts.pop() if parts else [])
    for message in map(pickle.dumps, [*map(Update, parts), last]):
        pipe.writelines((LENGTH.pack(len(message)), message))
    pipe.flush()


def _obey(control: BinaryIO, source: Source, wants_data: threading.Event) -> None:
    """Ends this process when the pipe from the screen closes, however the screen ended."""
    while request := control.read(1):
        if request == SAVE_RECENT and source.save_recent:
            source.save_recent()
        elif request == SEND_DATA:
            wants_data.set()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_LEAVE_SECONDS)
    os._exit(1)


def _ingest(source: Source, pipe: BinaryIO, wants_data: threading.Event) -> None:
    """Closed sets wait for a slow screen; a view of the open ones is left out."""

    def has_room() -> bool:
        return bool(select.select([], [pipe], [], 0)[1])

    with closing(updates_of(source, has_room, wants_data.is_set)) as updates:
        for update in updates:
            _send(pipe, update)


def _leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)  # unwinds, so that a recording is closed and dumpcap is ended


def main() -> None:
    signal.signal(signal.SIGTERM, _leave)
    tune_process()
    control_descriptor, update_descriptor = map(int, sys.argv[1:])
    # Unbuffered, because a daemon thread must hold no buffer's lock at exit.
    control = os.fdopen(control_descriptor, "rb", buffering=0)
    with suppress(BrokenPipeError, EOFError), os.fdopen(update_descriptor, "wb") as pipe:
        for descriptor in (control_descriptor, update_descriptor):
            os.set_inheritable(descriptor, False)
        (length,) = LENGTH.unpack(_read_exactly(control, LENGTH.size))
        source = pickle.loads(_read_exactly(control, length))
        wants_data = threading.Event()
        if not source.save_recent:  # it is no live capture
            wants_data.set()
        threading.Thread(target=_obey, args=(control, source, wants_data), daemon=True).start()
        _ingest(source, pipe, wants_data)


def _read_exactly(pipe: BinaryIO, length: int) -> bytes:
    data = bytearray()
    while len(data) < length:
        if not (piece := pipe.read(length - len(data))):
            raise EOFError
        data += piece
    return bytes(data)


if __name__ == "__main__":
    main()
