"""A Linux packet socket with a TPACKET_V3 ring. It gets copies, and takes nothing from anyone."""

import ctypes
import mmap
import socket
import struct
from contextlib import ExitStack, suppress

from fecscope.core.arrays import np
from fecscope.core.cluster.interfaces import ANY, interface_index
from fecscope.core.errors import InputError, os_cause
from fecscope.core.packets import Direction
from fecscope.core.sources.frames import FrameBatch, numbered, unpack_each
from fecscope.core.sources.live import kernel_filter
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.tap import GoneError, NoPermissionError, Tap, interface_namer
from fecscope.core.units import MILLISECOND, SECOND

# Shared by all interfaces: 40 MiB, or about 0.3 s at 100,000 packets a second. A block is handed
# over when full or timed out, so at any rate the ring holds at most BLOCKS timeouts.
BLOCK_BYTES, BLOCKS, LEAST_BLOCKS = 2**18, 160, 48
_BLOCK_TIMEOUT_MS = 40
_FRAME_BYTES = 2048
_BLOCKS_A_READ = 20

_SOL_PACKET, _RX_RING, _STATISTICS, _VERSION, _IGNORE_OUTGOING = 263, 5, 6, 10, 23
_ADD_MEMBERSHIP, _PROMISCUOUS = 1, 1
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


class PacketSocket(Tap):
    name = "packet socket"
    delay = (2 * _BLOCK_TIMEOUT_MS + 20) * MILLISECOND

    def __init__(self, interface: str, options: LiveOptions) -> None:
        if not hasattr(socket, "AF_PACKET"):
            raise InputError("--reader native needs Linux: install dumpcap, or use --listen")
        self._interface, self._interface_of = interface, interface_namer()
        # A mirror port receives what the watched host sent, too: the addresses must tell.
        self._direction: Direction | None = None if options.promiscuous else "in"
        self._at = 0
        if interface != ANY:  # named now: its last frames may be read when it is gone
            self._interface_of(interface_index(interface) or 0)
        try:
            with ExitStack() as stack:
                # Protocol 0 receives nothing until it is bound, by when the filter is in place.
                self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)
                self._configure(stack.enter_context(self._socket), options)
                self._ring = stack.enter_context(self._mapped(options))
                self._bind(options)
                self._resources = stack.pop_all()
        except PermissionError as error:
            raise NoPermissionError("a packet socket needs CAP_NET_RAW") from error
        except OSError as error:
            raise InputError(f"cannot open a packet socket: {os_cause(error)}") from error

    def read(self) -> list[FrameBatch]:
        blocks: list[slice] = []
        while self._is_ready() and len(blocks) < _BLOCKS_A_READ:
            blocks.append(slice(self._at, self._at + _BLOCK.unpack_from(self._ring, self._at)[3]))
            self._at = (self._at + BLOCK_BYTES) % len(self._ring)
        with memoryview(self._ring) as ring:
            buffer = b"".join(ring[block] for block in blocks)
        for block in blocks:
            self._ring[block.start + _STATUS_AT : block.start + _STATUS_AT + 4] = _FOR_KERNEL
        self.has_more = self._is_ready()
        # The kernel unbinds it for good, even if the interface comes back under the same index.
        if not blocks and self._interface != ANY and not self._socket.getsockname()[0]:
            raise GoneError(f"{self._interface} is gone")
        return self._parse(buffer)

    def new_drops(self) -> int:
        (count,) = struct.unpack("=4xI4x", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))
        return int(count)

    def close(self) -> None:
        self._resources.close()

    @staticmethod
    def _configure(receiver: socket.socket, options: LiveOptions) -> None:
        program = kernel_filter.program(options.local_ips, options.capture_filter)
        code = ctypes.create_string_buffer(program)
        attached = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
        receiver.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, attached)
        with suppress(OSError):  # before Linux 4.20 the filter does it, after the kernel's clone
            receiver.setsockopt(_SOL_PACKET, _IGNORE_OUTGOING, 1)
        receiver.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)

    def _mapped(self, options: LiveOptions) -> mmap.mmap:
        sharing = 1 if self._interface == ANY else len(options.interfaces)
        blocks = max(LEAST_BLOCKS, BLOCKS // sharing)
        frames = BLOCK_BYTES // _FRAME_BYTES * blocks
        request = struct.pack("=5I8x", BLOCK_BYTES, blocks, _FRAME_BYTES, frames, _BLOCK_TIMEOUT_MS)
        self._socket.setsockopt(_SOL_PACKET, _RX_RING, request)
        return mmap.mmap(self._socket.fileno(), BLOCK_BYTES * blocks)

    def _bind(self, options: LiveOptions) -> None:
        index = 0 if self._interface == ANY else socket.if_nametoindex(self._interface)
        if options.promiscuous:  # the kernel undoes it when the socket closes, however we end
            membership = struct.pack("=iH10x", index, _PROMISCUOUS)
            self._socket.setsockopt(_SOL_PACKET, _ADD_MEMBERSHIP, membership)
        # Through libc, since Python cannot bind to the index 0 that means every interface.
        address = _Address(socket.AF_PACKET, socket.htons(_ALL_PROTOCOLS), index)
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.bind(self._socket.fileno(), ctypes.byref(address), ctypes.sizeof(address)):
            raise OSError(ctypes.get_errno(), f"cannot bind to {self._interface}")

    def _is_ready(self) -> bool:
        return bool(_BLOCK.unpack_from(self._ring, self._at)[0] & _FOR_USER)

    def _parse(self, buffer: bytes) -> list[FrameBatch]:
        """Takes a copy of some blocks, end to end."""
        found, block_at = [], 0
        while block_at < len(buffer):
            _, count, at, size = _BLOCK.unpack_from(buffer, block_at)
            at += block_at
            for _ in range(count):
                found.append(at)
                at += _step_at(buffer, at)[0]
            block_at += size
        if not found:
            return []
        offsets = np.fromiter(found, np.int64, len(found))
        seconds, nanoseconds, captured, lengths, data, indexes = unpack_each(
            _PACKET, buffer, offsets
        )
        times, starts = seconds * SECOND + nanoseconds, offsets + data
        origins = numbered(indexes, lambda index: (self._interface_of(index), self._direction))
        return [FrameBatch(buffer, times, starts, starts + captured, lengths, *origins)]
