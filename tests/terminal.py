"""The real program in a real pseudo-terminal, read back through a terminal emulator."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

import psutil
import pyte


class Terminal:
    """With `controlling` off, closing the terminal sends no SIGHUP."""

    def __init__(self, command, size=(80, 24), controlling=True, stdin=None, **options):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HH4x", size[1], size[0]))
        self.modes = termios.tcgetattr(self.slave)
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.received = bytearray()
        environment = {**os.environ, "TERM": "xterm-256color", **options.pop("env", {})}
        for name in ("COLUMNS", "LINES"):
            environment.pop(name, None)
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=self.slave if stdin is None else stdin,
            stdout=self.slave,
            stderr=self.slave,
            env=environment,
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0)) if controlling else None,  # noqa: PLW1509
            **options,
        )
        self._known = [psutil.Process(self.process.pid)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.hang_up()

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def read(self, seconds=0.05, emulate=True):
        if not select.select([self.master], [], [], seconds)[0]:
            return b""
        data = os.read(self.master, 2**16)
        self.received += data
        if emulate:
            self._stream.feed(data)
        return data

    def expect(self, text, seconds=60):
        deadline = time.monotonic() + seconds
        while text not in self.text:
            assert time.monotonic() < deadline, f"{text!r} never showed in:\n{self.text}"
            self.read()
        return self.text

    def type(self, keys):
        os.write(self.master, keys.encode())

    def family(self):
        """Every process of ours that has been seen and is still running."""
        for process in list(self._known):
            with suppress(psutil.Error):
                self._known += [p for p in process.children(True) if p not in self._known]
        running = []
        for process in self._known:
            with suppress(psutil.Error):
                running += [process] * (process.is_running() and process.status() != "zombie")
        return running

    def wait_until_gone(self, seconds=30):
        """Returns the exit status, once the program and all that it started have ended."""
        deadline = time.monotonic() + seconds
        while self.family():
            assert time.monotonic() < deadline, f"still running: {self.family()}"
            self.read(0.02) if self.master is not None else time.sleep(0.02)
        while self.master is not None and self.read(0):
            pass
        return self.process.wait()

    @property
    def is_restored(self):
        left = self.received.rfind(b"\x1b[?1049l") > self.received.rfind(b"\x1b[?1049h")
        return left and termios.tcgetattr(self.slave) == self.modes

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None
