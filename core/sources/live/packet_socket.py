"""A Linux packet socket with a TPACKET_V3 ring. It gets copies, and takes nothing from anyone."""

import ctypes
import mmap
import select
import socket
import struct
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from fecscope.core.arrays import column
from fecscope.core.errors import InputError, os_cause
from fecscope.core.sources.frames import FrameBatch, numbered, unpack_each
from fecscope.core.sources.live import host
from fecscope.core.sources.live.tap import NoPermissionError, Tap, interface_namer
from fecscope.core.units import MILLISECOND, SECOND

# Shared by all interfaces: 48 MiB, or about 0.8 s at 50,000 packets a second. A block is handed
# over when full or timed out, so at any rate the ring holds at most BLOCKS timeouts.
BLOCK_BYTES, BLOCKS, LEAST_BLOCKS = 2**18, 192, 48
_BLOCK_TIMEOUT_MS = 40
_FRAME_BYTES = 2048
_BLOCKS_A_READ = 6

_SOL_PACKET, _RX_RING, _STATISTICS, _VERSION, _IGNORE_OUTGOING = 263, 5, 6, 10, 23
_ATTACH_FILTER, _TPACKET_V3, _ALL_PROTOCOLS = 26, 2, 3
_STATUS_AT, _FOR_USER, _FOR_KERNEL = 8, 1, bytes(4)
_BLOCK = struct.Struct("=8xIIII")  # status, packets, offset of the first, bytes in use
# A packet's header has the step to the next one; then seconds, nanoseconds, the lengths captured
# and on the wire, the offset of the data, and the interface's index.
_step_at, _PACKET = struct.Struct("=I").unpack_from, "=4xIIII6xH24xi"


class _Address(ctypes.Structure):
    _fields_ = (
        ("family", ctypes.c_ushort),
        ("protocol", ctypes.c_ushort),
        ("index", ctypes.c_int),
        ("rest", ctypes.c_char * 12),
    )


class _Ring:
    def __init__(self, name: str, program: bytes, blocks: int, stack: ExitStack) -> None:
        # Protocol 0 receives nothing until it is bound, by when the filter is in place.
        self.socket = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0))
        code = ctypes.create_string_buffer(program)
        attached = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
        self.socket.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, attached)
        with suppress(OSError):  # before Linux 4.20 the filter does it, after the kernel's clone
            self.socket.setsockopt(_SOL_PACKET, _IGNORE_OUTGOING, 1)
        self.socket.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
        frames = BLOCK_BYTES // _FRAME_BYTES * blocks
        request = struct.pack("=5I8x", BLOCK_BYTES, blocks, _FRAME_BYTES, frames, _BLOCK_TIMEOUT_MS)
        self.socket.setsockopt(_SOL_PACKET, _RX_RING, request)
        self.memory = stack.enter_context(mmap.mmap(self.socket.fileno(), BLOCK_BYTES * blocks))
        self.at = 0
        # Through libc, since Python cannot bind to the index 0 that means every interface.
        index = 0 if name == host.ANY else socket.if_nametoindex(name)
        address = _Address(socket.AF_PACKET, socket.htons(_ALL_PROTOCOLS), index)
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.bind(self.socket.fileno(), ctypes.byref(address), ctypes.sizeof(address)):
            raise OSError(ctypes.get_errno(), f"cannot bind to {name}")

    def is_ready(self) -> bool:
        return bool(_BLOCK.unpack_from(self.memory, self.at)[0] & _FOR_USER)

    def first_time(self) -> tuple[int, ...]:
        _, count, first, _ = _BLOCK.unpack_from(self.memory, self.at)
        return struct.unpack_from(_PACKET, self.memory, self.at + first)[:2] if count else ()

    def take(self) -> bytes:
        """A copy of the next block, which goes back to the kernel."""
        at, self.at = self.at, (self.at + BLOCK_BYTES) % len(self.memory)
        block = self.memory[at : at + _BLOCK.unpack_from(self.memory, at)[3]]
        self.memory[at + _STATUS_AT : at + _STATUS_AT + 4] = _FOR_KERNEL
        return block


class PacketSocket(Tap):
    name = "packet socket"
    delay = (2 * _BLOCK_TIMEOUT_MS + 20) * MILLISECOND

    def __init__(self, interfaces: Sequence[str], program: bytes) -> None:
        if not hasattr(socket, "AF_PACKET"):
            raise InputError("--reader native needs Linux: install dumpcap, or use --listen")
        self.kernel_buffers = len(interfaces)
        blocks = max(LEAST_BLOCKS, BLOCKS // len(interfaces))
        try:
            with ExitStack() as stack:
                self._rings = [_Ring(name, program, blocks, stack) for name in interfaces]
                self._resources = stack.pop_all()
        except PermissionError as error:
            raise NoPermissionError("a packet socket needs CAP_NET_RAW") from error
        except OSError as error:
            raise InputError(f"cannot open a packet socket: {os_cause(error)}") from error
        self._interface_of = interface_namer()

    def read(self, timeout: float) -> list[FrameBatch]:
        if not self._ready():
            for ready in select.select([ring.socket for ring in self._rings], [], [], timeout)[0]:
                # A link that went down leaves an error, which keeps the socket ready until read.
                ready.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        # The oldest block of any ring each time, so that a backlog stays in time order.
        blocks: list[bytes] = []
        while (rings := self._ready()) and len(blocks) < _BLOCKS_A_READ:
            blocks.append(min(rings, key=_Ring.first_time).take())
        self.has_more = bool(rings)
        return self._parse(blocks)

    def new_drops(self) -> int:
        counts = (ring.socket.getsockopt(_SOL_PACKET, _STATISTICS, 12) for ring in self._rings)
        return sum(struct.unpack("=4xI4x", count)[0] for count in counts)

    def close(self) -> None:
        self._resources.close()

    def _ready(self) -> list[_Ring]:
        return [ring for ring in self._rings if ring.is_ready()]

    def _parse(self, blocks: list[bytes]) -> list[FrameBatch]:
        buffer, found, block_at = b"".join(blocks), [], 0
        for block in blocks:
            _, count, at, _ = _BLOCK.unpack_from(block)
            at += block_at
            for _ in range(count):
                found.append(at)
                at += _step_at(buffer, at)[0]
            block_at += len(block)
        if not found:
            return []
        offsets = column(found)
        seconds, nanoseconds, captured, lengths, data, indexes = unpack_each(
            _PACKET, buffer, offsets
        )
        times, starts = seconds * SECOND + nanoseconds, offsets + data
        origins = numbered(indexes, lambda index: (self._interface_of(index), "in"))
        return [FrameBatch(buffer, times, starts, starts + captured, lengths, *origins)]
