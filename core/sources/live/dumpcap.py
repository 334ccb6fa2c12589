"""Capture through Wireshark's dumpcap, which holds the privilege so that fecscope need not."""

import re
import time
from contextlib import suppress

import psutil

from fecscope.core.cluster.interfaces import ANY, links, own_addresses
from fecscope.core.errors import InputError
from fecscope.core.packets import Direction, Drops
from fecscope.core.sources.child import PIPE_BYTES, GuardedChild
from fecscope.core.sources.files.container import DamageError
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.frames import FrameBatch
from fecscope.core.sources.live import kernel_filter
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.tap import GoneError, NoPermissionError, Tap, interface_namer
from fecscope.core.units import MILLISECOND, printable

_START_SECONDS, _STOP_SECONDS = 10, 0.7
# It writes in bursts, and stalls on a full pipe. A read ends at a pause this long, or in time.
_PAUSE_SECONDS, _READ_SECONDS, _READ_BYTES = 0.003, 0.05, 5 * PIPE_BYTES
# Its words, and libpcap's, for an interface that was deleted.
_GONE = re.compile("no longer (attached|running)|disappeared|went down")


class Dumpcap(Tap):
    name = "dumpcap"
    delay = 400 * MILLISECOND  # it takes the kernel's blocks up to 250 ms late

    def __init__(self, interface: str, options: LiveOptions) -> None:
        self._interface, self._options = interface, options
        way_in: Direction | None = None if options.promiscuous else "in"
        self._parser = PcapngParser(way_in, interface_namer() if interface == ANY else None)
        self._drops: int | None = None
        try:
            self._start(names_interfaces=True)
        except NoPermissionError:
            raise
        except InputError as error:
            if "data link type" not in str(error) and "DLT" not in str(error):
                raise
            self._start(names_interfaces=False)  # libpcap before 1.10

    def read(self) -> list[FrameBatch]:
        chunk = self._child.read(_READ_SECONDS if self.has_more else 0)
        if chunk is None:
            self.has_more = False
            self._child.close()
            complaint = self._complaint() or "it was ended from outside"
            fault = GoneError if _GONE.search(complaint) else InputError
            raise fault(f"dumpcap stopped: {complaint}")
        chunks, size, until = [chunk], len(chunk), time.monotonic() + _READ_SECONDS
        while chunk and size < _READ_BYTES and time.monotonic() < until:
            chunks.append(chunk := self._child.read(_PAUSE_SECONDS) or b"")
            size += len(chunk)
        batches = self._parse(b"".join(chunks))
        # A read can come up short while more waits behind the pipe. Its age tells.
        is_stale = bool(batches) and time.time_ns() - int(batches[-1].times[-1]) > self.delay
        self.has_more = bool(chunk) or is_stale
        return batches

    def is_delayed(self) -> bool:
        """It is while it waits for a core."""
        with suppress(psutil.Error):
            programs = psutil.Process(self._child.guard_pid).children()
            return any(each.status() == psutil.STATUS_RUNNING for each in programs)
        return False

    def close(self) -> int | None:
        """dumpcap tells its drops only now, and only if it ends by SIGTERM."""
        self._child.ask_to_end()
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline and (chunk := self._child.read(0.05)) is not None:
            self._parse(chunk)
        self._child.close()
        return self._drops

    def _start(self, *, names_interfaces: bool) -> None:
        # pyshark is slow to load.
        from fecscope.core.sources.wireshark import DUMPCAP_BUFFER_BYTES, dumpcap_command

        self.silent_buffer = DUMPCAP_BUFFER_BYTES
        options, is_any = self._options, self._interface == ANY
        own = [] if is_any else own_addresses()
        others = sorted(a.packed for a in own if not a.is_loopback and not a.is_link_local)
        senders = list(dict.fromkeys([*options.local_ips, *others]))
        link = links().get(self._interface)
        text = kernel_filter.expression(
            senders,
            inbound=is_any,
            is_ethernet=bool(link and link.is_ethernet),
            extra=options.capture_filter,
        )
        cooked = ["-y", "LINUX_SLL2"] if is_any and names_interfaces else []
        arguments = ["-i", self._interface, "-f", text, *cooked]
        try:
            self._child = GuardedChild(dumpcap_command(arguments, promiscuous=options.promiscuous))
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
        if (extra := options.capture_filter) and "capture filter" in complaint.lower():
            raise InputError(f"-f '{extra}' is not a capture filter: see man pcap-filter")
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
