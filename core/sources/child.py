"""A Wireshark program that writes to a pipe, and cannot outlive us."""

import fcntl
import os
import select
import subprocess
from collections.abc import Sequence
from contextlib import suppress

# The shell waits on a pipe from us, and ends the program when that closes, however we died.
# PR_SET_PDEATHSIG cannot do this: the kernel clears it for a dumpcap with file capabilities.
_GUARD = '"$@" </dev/null & exec >/dev/null 2>&1; read _; kill $!; wait $!'

MAX_MESSAGE_BYTES = 8192
PIPE_BYTES = 2**20
_EXIT_SECONDS = 1.5


class GuardedChild:
    def __init__(self, command: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "fecscope-guard", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # so that Ctrl-C reaches only us, and we can drain it first
        )
        lifeline, output, errors = self._process.stdin, self._process.stdout, self._process.stderr
        assert lifeline and output and errors
        self._lifeline, self._output, self._errors = lifeline, output, errors
        self._watched = [output, errors]
        self._messages = b""
        with suppress(OSError, AttributeError):
            fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def read(self, timeout: float) -> bytes | None:
        """What it has written, which may be nothing. None once its output has ended."""
        if self._output.closed:
            return None
        ready = select.select(self._watched, [], [], timeout)[0]
        if self._errors in ready:
            self._read_messages()
        if self._output in ready:
            return os.read(self._output.fileno(), PIPE_BYTES) or None
        return b""

    @property
    def guard_pid(self) -> int:
        """The program is this process's only child."""
        return self._process.pid

    def ask_to_end(self) -> None:
        self._lifeline.close()

    def close(self) -> int | None:
        """Ends it, and returns its exit status if it ended in time."""
        self.ask_to_end()
        self._output.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        while self._errors in self._watched and select.select([self._errors], [], [], 0)[0]:
            self._read_messages()
        self._watched = []
        self._errors.close()
        return self._process.returncode

    @property
    def messages(self) -> list[str]:
        """The last lines of its standard error."""
        lines = self._messages.decode(errors="replace").splitlines()
        return [line.strip() for line in lines if line.strip()]

    def _read_messages(self) -> None:
        text = os.read(self._errors.fileno(), MAX_MESSAGE_BYTES)
        self._messages = (self._messages + text)[-MAX_MESSAGE_BYTES:]
        if not text:
            self._watched.remove(self._errors)
