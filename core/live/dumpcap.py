"""Capture through Wireshark's dumpcap, which holds the privilege so that fecscope need not."""

import time
from collections import deque
from collections.abc import Sequence

from fecscope.core.capture.child import PIPE_BYTES, GuardedChild
from fecscope.core.capture.frames import DamageError, Frame
from fecscope.core.capture.pcapng import PcapngParser
from fecscope.core.errors import InputError
from fecscope.core.live import host, kernel_filter
from fecscope.core.live.tap import NoPermissionError, Tap, interface_namer
from fecscope.core.observation import Drops
from fecscope.core.units import MILLISECOND, printable

_START_SECONDS, _STOP_SECONDS = 10, 0.7


# Beyond the kernel's buffer: a second more at 50,000 packets a second, held only while we lag.
MAX_QUEUED_BYTES = 64_000_000
_STEP_BYTES = PIPE_BYTES // 2


class _ByteQueue:
    def __init__(self) -> None:
        self._pieces: deque[bytes] = deque()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def put(self, chunk: bytes) -> None:
        self._pieces += (chunk[at : at + _STEP_BYTES] for at in range(0, len(chunk), _STEP_BYTES))
        self._size += len(chunk)

    def take(self) -> bytes:
        """About a step's worth, or all that there is."""
        taken, left = [], self._size - _STEP_BYTES // 2
        while self._pieces and self._size > left:
            taken.append(self._pieces.popleft())
            self._size -= len(taken[-1])
        return b"".join(taken)


class Dumpcap(Tap):
    name = "dumpcap"
    delay = 400 * MILLISECOND  # it takes the kernel's blocks up to 250 ms late

    def __init__(
        self, interfaces: Sequence[str], local: Sequence[bytes], extra: str | None
    ) -> None:
        """`local` are the addresses that the user named; the host's own are added as needed."""
        self._parser = PcapngParser(direction="in", interface_of=interface_namer())
        self._queue = _ByteQueue()
        self._drops: int | None = None
        self._extra = extra
        if len(interfaces) > 1:
            self.disorder = self.delay
        try:
            self._start(interfaces, local, names_interfaces=True)
        except NoPermissionError:
            raise
        except InputError as error:
            if "data link type" not in str(error) and "DLT" not in str(error):
                raise
            self._start(interfaces, local, names_interfaces=False)  # libpcap before 1.10

    def read(self, timeout: float) -> list[Frame]:
        """Takes from the pipe twice as fast as it parses, so that a backlog waits here."""
        queue = self._queue
        self.is_overflowing = len(queue) > MAX_QUEUED_BYTES
        chunk = b"" if self.is_overflowing else self._child.read(0 if queue else timeout)
        if chunk is None and not queue:
            self._child.close()
            raise InputError(f"dumpcap stopped: {self._complaint() or 'it was ended from outside'}")
        queue.put(chunk or b"")
        frames = self._parse(queue.take())
        self.can_wait = not queue
        return frames

    def close(self) -> int | None:
        """dumpcap tells its drops only now, and only if it ends by SIGTERM."""
        self._child.ask_to_end()
        while self._queue:
            self._parse(self._queue.take())
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline and (chunk := self._child.read(0.05)) is not None:
            self._parse(chunk)
        self._child.close()
        return self._drops

    def _start(
        self, interfaces: Sequence[str], local: Sequence[bytes], names_interfaces: bool
    ) -> None:
        from fecscope.core.capture.wireshark import dumpcap_command

        arguments = []
        for name in interfaces:
            is_any = name == host.ANY
            senders = list(local) if is_any else list(dict.fromkeys([*local, *host.addresses()]))
            text = kernel_filter.expression(senders, inbound=is_any, extra=self._extra)
            cooked = ["-y", "LINUX_SLL2"] if is_any and names_interfaces else []
            arguments.append(["-i", name, "-f", text, *cooked])
        try:
            self._child = GuardedChild(dumpcap_command(arguments))
        except PermissionError as error:
            raise NoPermissionError("this user may not run dumpcap") from error

        # Its first bytes come once the capture is running.
        deadline = time.monotonic() + _START_SECONDS
        while (chunk := self._child.read(0.05)) == b"" and time.monotonic() < deadline:
            pass
        if chunk:
            self._parser.feed(chunk)
            return
        self._child.close()
        complaint = self._complaint()
        if "permission" in complaint.lower() or "not permitted" in complaint:
            raise NoPermissionError("dumpcap has no permission to capture")
        if self._extra and "capture filter" in complaint.lower():
            raise InputError(f"-f '{self._extra}' is not a capture filter: see man pcap-filter")
        raise InputError(f"dumpcap did not start: {complaint or 'it gave no reason'}")

    def _complaint(self) -> str:
        lines = [line for line in self._child.messages if line.startswith("dumpcap: ")]
        return printable(lines[0].removeprefix("dumpcap: ")) if lines else ""

    def _parse(self, chunk: bytes) -> list[Frame]:
        try:
            self._parser.feed(chunk)
        except DamageError as error:
            raise InputError(f"dumpcap's output is damaged {error}") from error
        frames, events = self._parser.take()
        for event in events:
            if isinstance(event, Drops):
                self._drops = (self._drops or 0) + event.count
        return frames
