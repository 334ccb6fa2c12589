"""Counters as the kernel prints them, on a host with made-up cards."""

from ipaddress import ip_address

import pytest

from fecscope.core.cluster import counters
from fecscope.core.cluster.counters import HostCounters
from fecscope.core.cluster.interfaces import Link
from fecscope.core.host_drops import CardDrops, HostDrops, PortDrops, where_lost
from tests.support import WAY

ETH0 = WAY._replace(interface="eth0")
ANYWHERE, OURS, LOOPBACK, ANYWHERE_6 = "00000000", "010200C0", "0100007F", "0" * 32


class Kernel:
    def __init__(self, proc):
        self.proc, self.links = proc, {}
        (proc / "net").mkdir()

    def link(self, name, index, **fields):
        self.links[name] = Link(name, True, index_number=index, **fields)

    def sockets(self, *rows):
        """Each is an inode, an address, a port and its drops."""
        for name, size in (("udp", 8), ("udp6", 32)):
            lines = [
                f" 9: {address}:{port:04X} {'0' * size}:0000 07 00000000:00000900 00:00000000 "
                f"00000000  1000 0 {inode} 2 0000000000000000 {drops}  \n"
                for inode, address, port, drops in rows
                if len(address) == size
            ]
            (self.proc / "net" / name).write_text("".join(["  sl  local_address\n", *lines]))

    def backlog(self, *drops):
        rows = (f"0000ffff {count:08x} 00000033 00000000\n" for count in drops)
        (self.proc / "net/softnet_stat").write_text("".join(rows))

    def start(self, **options):
        self.counters = HostCounters(0, proc=self.proc, **options)

    def sample(self, shreds):
        self.counters.saw(shreds)
        return self.counters.sample(1)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    made = Kernel(tmp_path)
    monkeypatch.setattr(counters, "links", lambda: dict(made.links))
    monkeypatch.setattr(counters, "own_addresses", lambda: {ip_address(WAY.destination)})
    return made


def test_the_drops_of_every_socket_that_takes_the_shreds_are_summed(kernel):
    def sockets(drops):
        addresses = (ANYWHERE, OURS, ANYWHERE_6, LOOPBACK)
        rows = [(inode, address, 8002, drops % 2**32) for inode, address in enumerate(addresses)]
        kernel.sockets(*rows, (9, ANYWHERE, 8009, drops * 7 % 2**32))

    sockets(2**32 - 4)
    kernel.start()
    sockets(2**32 + 6)
    sample = kernel.sample({ETH0: 300, ETH0._replace(port=8009): 3})
    assert sample.ports == (PortDrops(8002, 300, 30, 3 * 2304),)
    assert sample.socket_share == 0.1


def test_a_port_is_not_blamed_for_another_hosts_shreds_or_for_our_own_socket(kernel):
    kernel.sockets((1, ANYWHERE, 8002, 0), (2, ANYWHERE, 20000, 0))
    kernel.start(own_ports={20000})
    kernel.sockets((1, ANYWHERE, 8002, 50), (2, ANYWHERE, 20000, 50))
    mirrored = ETH0._replace(destination=bytes((192, 0, 2, 9)))
    assert kernel.sample({mirrored: 100, ETH0._replace(port=20000): 100}).ports == ()


def test_a_new_socket_and_files_that_cannot_be_read_are_unknown_and_not_zero(kernel):
    kernel.link("eth0", 2, kind="veth")
    kernel.start()
    kernel.sockets((1, ANYWHERE, 8002, 900))
    sample = kernel.sample({ETH0: 100})
    assert (sample.card, sample.kernel, sample.socket, sample.rmem_max) == (None,) * 4
    assert kernel.sample({ETH0: 100}).socket == 0


def test_a_vlan_on_a_bond_counts_each_card_and_each_shred_once(kernel):
    def cards(missed):
        kernel.link("eth0", 2, master=4, received=9 * missed, missed=missed, overflows=missed)
        kernel.link("eth1", 3, master=4, received=9 * missed, overflows=missed)
        kernel.link("bond0", 4, kind="bond", missed=2 * missed)
        kernel.link("vlan5", 5, kind="vlan", parent=4)
        kernel.link("eth2", 6, missed=100 * missed)

    cards(5)
    kernel.start()
    cards(15)
    sample = kernel.sample({WAY._replace(interface=n): 100 for n in ("eth0", "bond0", "vlan5")})
    assert sample.cards == (CardDrops("eth0", 90, 10, None), CardDrops("eth1", 90, 10, None))
    assert (sample.card_share, sample.ports[0].shreds) == (0.1, 100)
    cards(25)
    assert kernel.sample({}).card == 20


@pytest.mark.parametrize(("machine", "interface", "ours"), [(40, 0, 0), (0, 40, 0), (40, 30, 30)])
def test_a_backlog_drop_counts_only_if_our_interface_shows_it_too(kernel, machine, interface, ours):
    kernel.link("eth0", 2)
    kernel.backlog(16, 1)
    kernel.start()
    kernel.link("eth0", 2, dropped=interface)
    kernel.backlog(16, 1 + machine)
    assert kernel.sample({ETH0: 100}).kernel == ours


def test_samples_add_up_and_what_they_explain_did_reach_us():
    first = HostDrops(0, 1, (CardDrops("eth0", 400, 0, None),), (PortDrops(8002, 50, None),))
    second = HostDrops(1, 2, (CardDrops("eth0", 400, 200, None),), (PortDrops(8002, 50, 25),))
    losses = where_lost(first + second, missing=0.4, shreds=100, own_drops=0)
    assert [(loss.packets, loss.share) for loss in losses] == [
        (None, pytest.approx(0.25)), (200, 0.2), (None, None), (25, 0.25), (0, 0),
    ]  # fmt: skip
