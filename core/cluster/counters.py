"""Reads the drop counters of the cards, the kernel and the sockets that shreds come to."""

import struct
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import islice
from pathlib import Path as FilePath
from typing import NamedTuple, TypeVar

from fecscope.core.cluster.interfaces import Link, links, own_addresses
from fecscope.core.host_drops import MAX_CARDS, MAX_PORTS, CardDrops, HostDrops, PortDrops
from fecscope.core.packets import Path

MAX_PATHS = 16_384
MAX_SOCKETS = 16_384
# A port or an interface is blamed only if it carries this many of a sample's shreds, and this
# share of them. Or a few packets that look like shreds would make a flooded QUIC port ours.
LEAST_SHREDS, LEAST_SHARE = 8, 0.01

_PROC = FilePath("/proc")
_WRAP = 2**32
_Key = TypeVar("_Key")


class _Socket(NamedTuple):
    address: str  # as /proc prints it
    port: int
    queued: int
    drops: int

    def takes(self, destination: IPv4Address | IPv6Address) -> bool:
        words = [int(self.address[at : at + 8], 16) for at in range(0, len(self.address), 8)]
        bound = ip_address(struct.pack(f"={len(words)}I", *words))
        if isinstance(bound, IPv6Address):
            bound = bound.ipv4_mapped or bound
        # A socket on `::` takes IPv4 too.
        return bound == destination or (
            bound.is_unspecified and bound.version >= destination.version
        )


class _Totals(NamedTuple):
    time: int
    links: dict[str, Link]
    sockets: dict[int, _Socket]  # by inode
    backlog: int | None


class HostCounters:
    """Tell it what the capture `saw`, and take a `sample` about once a second.

    `own_ports` are those that we listen on: their drops are the capture's, not the validator's.
    """

    def __init__(self, now: int, own_ports: Collection[int] = (), proc: FilePath = _PROC) -> None:
        self._own_ports, self._proc = own_ports, proc
        self._shreds: Counter[Path] = Counter()
        # Remembered, because a card that drops everything brings no shred.
        self._carriers: list[str] = []
        self._before = self._read(now)
        self._last: _Totals | None = None

    def stop(self, now: int) -> None:
        """The capture has ended. Its last shreds are still to be told, but no later drop counts."""
        self._last = self._read(now)

    def saw(self, shreds: Mapping[Path, int]) -> None:
        if len(self._shreds) < MAX_PATHS:
            self._shreds.update(shreds)

    def sample(self, now: int) -> HostDrops:
        """What was dropped since the last one."""
        shreds, self._shreds = self._shreds, Counter()
        before, after = self._before, self._last or self._read(now)
        self._before = after
        cards, ports = self._cards(shreds, before, after), self._ports(shreds, before, after)
        rmem_max = buffer_limit("rmem_max", self._proc)
        return HostDrops(before.time, after.time, tuple(cards), tuple(ports), rmem_max)

    def _read(self, now: int) -> _Totals:
        return _Totals(now, links(), _sockets(self._proc), _backlog_drops(self._proc))

    def _cards(self, shreds: Counter[Path], before: _Totals, after: _Totals) -> Iterator[CardDrops]:
        by_interface: Counter[str] = Counter()
        for path, count in shreds.items():
            by_interface[path.interface] += count
        carriers = dict.fromkeys([*_busiest(by_interface, MAX_CARDS), *self._carriers])
        self._carriers = list(carriers)[:MAX_CARDS]
        beneath = {
            card.name: card
            for name in self._carriers
            if (link := after.links.get(name))
            for card in _cards_beneath(link, after.links.values()) or [link]
        }
        backlog = None
        if before.backlog is not None and after.backlog is not None:
            backlog = (after.backlog - before.backlog) % _WRAP
        for link in islice(beneath.values(), MAX_CARDS):
            was = before.links.get(link.name)
            if was is None or was.index_number != link.index_number:
                continue
            # Some drivers count a full ring under one name, some under the other, some under both.
            missed = max(0, link.missed - was.missed, link.overflows - was.overflows)
            # The backlog's count is the whole machine's, and `dropped` includes harmless frames.
            # A packet that the backlog drops on this interface moves both.
            ours = None if backlog is None else min(backlog, max(0, link.dropped - was.dropped))
            backlog = backlog and backlog - (ours or 0)
            received = max(0, link.received - was.received)
            yield CardDrops(link.name, received, None if link.kind else missed, ours)

    def _ports(self, shreds: Counter[Path], before: _Totals, after: _Totals) -> Iterator[PortDrops]:
        # A flow that is seen at a bond and its member, or in and out of a tunnel, came once.
        flows: dict[tuple[bytes, int | None, bytes, int], int] = {}
        for path, count in shreds.items():
            if path.destination and path.port is not None and path.port not in self._own_ports:
                flow = path.source, path.source_port, path.destination, path.port
                flows[flow] = max(count, flows.get(flow, 0))
        # On a mirror port, shreds are on their way to another host's sockets.
        own = own_addresses() if flows else set()
        addresses = {packed: ip_address(packed) for packed in {flow[2] for flow in flows}}
        ours = {p: a for p, a in addresses.items() if a in own or a.is_loopback or a.is_multicast}
        by_port: Counter[int] = Counter()
        ends = set()
        for (_, _, destination, port), count in flows.items():
            if destination in ours:
                by_port[port] += count
                ends.add((ours[destination], port))
        for port in _busiest(by_port, MAX_PORTS):
            # A socket counts from the first time that we see it: a row can be missed in one read.
            pairs = [
                (socket, before.sockets[inode])
                for inode, socket in after.sockets.items()
                if socket.port == port and inode in before.sockets
                if any(socket.takes(address) for address, to in ends if to == port)
            ]
            dropped = sum((now.drops - was.drops) % _WRAP for now, was in pairs)
            queued = sum(now.queued for now, _ in pairs)
            yield PortDrops(port, by_port[port], *((dropped, queued) if pairs else (None, None)))


def buffer_limit(name: str, proc: FilePath = _PROC) -> int | None:
    """A sysctl of `net.core`, such as `rmem_max`."""
    with suppress(OSError, ValueError):
        return int((proc / "sys/net/core" / name).read_text())
    return None


def _busiest(counts: Counter[_Key], most: int) -> list[_Key]:
    least = max(LEAST_SHREDS, LEAST_SHARE * counts.total())
    return [key for key, count in counts.most_common(most) if count >= least]


def _cards_beneath(link: Link, every: Collection[Link], depth: int = 4) -> list[Link]:
    """The real cards that bring its packets: a VLAN's parent, or a bond's members."""
    if not link.kind or not depth:
        return [] if link.kind else [link]
    lower = (
        other
        for other in every
        if other.index_number == link.parent or other.master == link.index_number
    )
    return [card for other in lower for card in _cards_beneath(other, every, depth - 1)]


def _sockets(proc: FilePath) -> dict[int, _Socket]:
    found = {}
    for name in ("udp", "udp6"):
        with suppress(OSError, ValueError, IndexError), (proc / "net" / name).open() as rows:
            for row in islice(rows, 1, MAX_SOCKETS):
                fields = row.split()
                address, port = fields[1].split(":")
                queued = int(fields[4].partition(":")[2], 16)
                found[int(fields[9])] = _Socket(address, int(port, 16), queued, int(fields[-1]))
    return found


def _backlog_drops(proc: FilePath) -> int | None:
    with suppress(OSError, ValueError, IndexError):
        rows = (proc / "net/softnet_stat").read_text().splitlines()
        return sum(int(row.split()[1], 16) for row in rows) if rows else None
    return None
