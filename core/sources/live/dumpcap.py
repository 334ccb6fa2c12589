"""Capture through Wireshark's dumpcap, which holds the privilege so that fecscope need not."""

import time
from collections.abc import Sequence

from fecscope.core.errors import InputError
from fecscope.core.packets import Drops
from fecscope.core.sources.child import PIPE_BYTES, GuardedChild
from fecscope.core.sources.files.container import DamageError
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.frames import FrameBatch
from fecscope.core.sources.live import host, kernel_filter
from fecscope.core.sources.live.tap import NoPermissionError, Tap, interface_namer
from fecscope.core.units import MILLISECOND, printable

_START_SECONDS, _STOP_SECONDS = 10, 0.7


class Dumpcap(Tap):
    name = "dumpcap"
    delay = 400 * MILLISECOND  # it takes the kernel's blocks up to 250 ms late

    def __init__(
        self, interfaces: Sequence[str], local: Sequence[bytes], extra: str | None
    ) -> None:
        """`local` are the addresses that the user named; the host's own are added as needed."""
        self._parser = PcapngParser("in", interface_namer() if host.ANY in interfaces else None)
        self._drops: int | None = None
        self._extra = extra
        self.kernel_buffers = len(interfaces)
        try:
            self._start(interfaces, local, names_interfaces=True)
        except NoPermissionError:
            raise
        except InputError as error:
            if "data link type" not in str(error) and "DLT" not in str(error):
                raise
            self._start(interfaces, local, names_interfaces=False)  # libpcap before 1.10

    def read(self, timeout: float) -> list[FrameBatch]:
        chunk = self._child.read(timeout)
        if chunk is None:
            self._child.close()
            raise InputError(f"dumpcap stopped: {self._complaint() or 'it was ended from outside'}")
        self.has_more = len(chunk) >= PIPE_BYTES // 2
        return self._parse(chunk)

    def close(self) -> int | None:
        """dumpcap tells its drops only now, and only if it ends by SIGTERM."""
        self._child.ask_to_end()
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline and (chunk := self._child.read(0.05)) is not None:
            self._parse(chunk)
        self._child.close()
        return self._drops

    def _start(
        self, interfaces: Sequence[str], local: Sequence[bytes], names_interfaces: bool
    ) -> None:
        from fecscope.core.sources.wireshark import DUMPCAP_BUFFER_BYTES, dumpcap_command

        self.silent_buffer = DUMPCAP_BUFFER_BYTES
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

    def _parse(self, chunk: bytes) -> list[FrameBatch]:
        try:
            self._parser.feed(chunk)
        except DamageError as error:
            raise InputError(f"dumpcap's output is damaged {error}") from error
        batches, events = self._parser.take()
        for event in events:
            if isinstance(event, Drops):
                self._drops = (self._drops or 0) + event.count
        return batches
