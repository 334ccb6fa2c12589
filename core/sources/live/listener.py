"""A UDP socket for a forwarded copy of the shreds. It needs no privilege."""

import errno
import socket
import struct
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

from fecscope.core.addresses import Endpoint
from fecscope.core.arrays import column, np
from fecscope.core.errors import InputError, os_cause
from fecscope.core.sources.files.writer import ip_packet
from fecscope.core.sources.frames import RAW_IP, FrameBatch, Interface, Origin
from fecscope.core.sources.live.tap import Tap
from fecscope.core.units import MILLISECOND, SECOND

BUFFER_BYTES = 32 * 2**20
_SMALL_BUFFER_BYTES = 4 * 2**20
# Enough to hold a burst that comes while we rest between reads.
_ROOMY_BYTES = 16 * 2**20
_DATAGRAM_BYTES = 65_507
# Frames in one read, so that time is looked at often even under a backlog.
_BATCH_FRAMES = 4000
MAX_HEADERS = 16_384

_RCVBUFFORCE, _TIMESTAMPNS, _MEMINFO = 33, 35, 55
_IP_PKTINFO, _IP_MULTICAST_ALL = 8, 49
_DROPS = struct.Struct("=32xI")

# What stands for the interface of a packet that a socket took.
LISTEN = "listen"
_ORIGIN: Origin = (Interface(RAW_IP, LISTEN), "in")


class Listener(Tap):
    """Neither SO_REUSEADDR nor SO_REUSEPORT is ever set: a shared port would split its packets."""

    name = "UDP socket"
    delay = 50 * MILLISECOND

    def __init__(self, endpoint: Endpoint, interface: str | None) -> None:
        """`interface` is where to join a multicast group."""
        if sys.platform != "linux":
            raise InputError("--listen needs Linux, for the kernel's timestamps")
        self._endpoint = endpoint
        self._family = socket.AF_INET if endpoint.address.version == 4 else socket.AF_INET6
        self._header = lru_cache(MAX_HEADERS)(self._header_of)
        self._dropped = 0
        self._socket = socket.socket(self._family, socket.SOCK_DGRAM)
        try:
            self._configure(socket.if_nametoindex(interface) if interface else 0)
        except OSError as error:
            self._socket.close()
            cause = os_cause(error)
            if error.errno == errno.EADDRINUSE:
                cause = "the port is in use, and sharing it would take packets from its owner"
            elif error.errno == errno.ENODEV:
                cause = "no route leads to this group: name the interface with -i"
            raise InputError(f"cannot listen on {endpoint}: {cause}") from error
        granted = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        if granted < _ROOMY_BYTES:
            self.cramped = self._socket
        if granted < _SMALL_BUFFER_BYTES:
            raise_it = f"sudo sysctl net.core.rmem_max={BUFFER_BYTES}"
            self.warning = f"the socket's buffer is small, so expect drops: {raise_it}"

    def _configure(self, index: int) -> None:
        receiver, (address, port) = self._socket, self._endpoint
        receiver.setblocking(False)
        receiver.setsockopt(socket.SOL_SOCKET, _TIMESTAMPNS, 1)
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        with suppress(PermissionError):
            receiver.setsockopt(socket.SOL_SOCKET, _RCVBUFFORCE, BUFFER_BYTES)
        if address.version == 4:
            receiver.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
            receiver.setsockopt(socket.IPPROTO_IP, _IP_MULTICAST_ALL, 0)
            receiver.bind((str(address), port))
            level, join = socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP
            membership = struct.pack("=4s4xi", address.packed, index)
        else:
            receiver.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            receiver.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
            receiver.bind((str(address), port, 0, index))
            level, join = socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP
            membership = struct.pack("=16si", address.packed, index)
        if address.is_multicast:
            receiver.setsockopt(level, join, membership)

    def read(self) -> list[FrameBatch]:
        pieces: list[bytes] = []
        receive, stamps = self._socket.recvmsg, []
        with suppress(BlockingIOError):
            for _ in range(_BATCH_FRAMES):
                # The kernel gives the time first, and then where the packet was sent to.
                payload, (stamp, place), _, sender = receive(_DATAGRAM_BYTES, 128)
                pieces += (self._header(sender, place[2], len(payload)), payload)
                stamps.append(stamp[2])
        self.has_more = len(stamps) == _BATCH_FRAMES
        if not stamps:
            return []
        seconds, nanoseconds = np.frombuffer(b"".join(stamps), "l").reshape(-1, 2).T.astype("i8")
        lengths = column(list(map(len, pieces))).reshape(-1, 2).sum(1)
        times, stops, places = seconds * SECOND + nanoseconds, lengths.cumsum(), 0 * lengths
        starts, buffer = stops - lengths, b"".join(pieces)
        return [FrameBatch(buffer, times, starts, stops, lengths, [_ORIGIN], places)]

    def new_drops(self) -> int | None:
        try:
            (total,) = _DROPS.unpack(
                self._socket.getsockopt(socket.SOL_SOCKET, _MEMINFO, _DROPS.size)
            )
        except (OSError, struct.error):
            return None
        new, self._dropped = (total - self._dropped) % 2**32, total
        return int(new)

    def close(self) -> None:
        self._socket.close()

    def _header_of(self, sender: tuple[Any, ...], place: bytes, length: int) -> bytes:
        """The IP and UDP headers that it came under, but for the UDP checksum."""
        destination = place[8:12] if self._family == socket.AF_INET else place[:16]
        source = socket.inet_pton(self._family, sender[0].partition("%")[0])
        packet = ip_packet(source, sender[1], destination, self._endpoint.port, bytes(length))
        return packet[: len(packet) - length - 2] + bytes(2)
