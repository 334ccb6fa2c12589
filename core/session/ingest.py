"""The screen's end of the ingest process."""

import fcntl
import os
import pickle
import struct
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from fecscope.core.units import printable

if TYPE_CHECKING:
    from fecscope.core.session.updates import Update
    from fecscope.core.source import Source

LENGTH = struct.Struct("<Q")
SAVE_RECENT, SEND_DATA = b"s", b"d"

_PIPE_BYTES = 2**20
_READ_BYTES = 2**18
_EXIT_SECONDS = 1.5


class Ingest:
    """Starts the process. It inherits standard input, so start it before that is replaced."""

    def __init__(self, source: "Source") -> None:
        their_control, control = os.pipe()
        self.descriptor, their_updates = os.pipe()
        theirs = (their_control, their_updates)
        for descriptor in theirs:
            os.set_inheritable(descriptor, True)
        with suppress(OSError, AttributeError):
            fcntl.fcntl(their_updates, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self.process = subprocess.Popen(
            # -P: nothing is imported from the working directory, which may be anybody's.
            [sys.executable, "-P", "-m", "fecscope.core.session.worker", *map(str, theirs)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            close_fds=False,  # a shell's <(...) names a descriptor that we inherited
            start_new_session=True,
        )
        for descriptor in theirs:
            os.close(descriptor)
        os.set_blocking(self.descriptor, False)
        self._control = os.fdopen(control, "wb")
        self._received = bytearray()
        self._closed = False
        self.finished = False
        message = pickle.dumps(source)
        self._tell(LENGTH.pack(len(message)) + message)

    def read(self) -> list["Update"]:
        """The updates that have arrived. Never blocks. The last one of all has `ended`."""
        try:
            chunk = os.read(self.descriptor, _READ_BYTES)
        except BlockingIOError:
            return []
        updates: list[Update] = [] if chunk else [self._death()]
        received = self._received
        received += chunk
        while len(received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(received)[0]
            if len(received) < end:
                break
            updates.append(pickle.loads(memoryview(received)[LENGTH.size : end]))
            del received[:end]
        self.finished = any(update.ended for update in updates)
        return updates

    def save_recent(self) -> None:
        self._tell(SAVE_RECENT)

    def ask_for_data(self) -> None:
        """A live capture sends its sets' entry bytes only from then on. Other inputs always do."""
        self._tell(SEND_DATA)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = self.finished = True
        with suppress(BrokenPipeError):
            self._control.close()
        try:
            self.process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.descriptor)
        if self.process.stderr:
            self.process.stderr.close()

    def _tell(self, message: bytes) -> None:
        with suppress(BrokenPipeError, ValueError):  # `read` reports a process that is gone
            self._control.write(message)
            self._control.flush()

    def _death(self) -> "Update":
        from fecscope.core.session.updates import Update

        with suppress(subprocess.TimeoutExpired):
            self.process.wait(0.2)
        status = self.process.returncode
        cause = f"signal {-status}" if status and status < 0 else f"exit status {status}"
        if status and status > 0 and self.process.stderr:
            lines = (
                os.read(self.process.stderr.fileno(), 2**16).decode(errors="replace").splitlines()
            )
            cause = printable(lines[-1][:200]) if lines else cause
        return Update(ended=True, failure=f"the ingest process died ({cause})")
