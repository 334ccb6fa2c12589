"""Shreds that the capture sees and the validator never gets, through the real kernel."""

import socket
import subprocess
import time
from collections import deque
from contextlib import ExitStack, suppress

import pytest

from fecscope.core.simulate.scenario import START, Scenario
from fecscope.core.units import SECOND
from tests.support import MS

TURBINE, REPAIR = ("127.0.0.1", 8002), ("127.0.0.1", 8008)
FAULT_AT, REPAIR_AFTER = 1200 * MS, 300 * MS
FIREWALL = "table ip wall { chain in { type filter hook input priority 0; udp dport 8002 drop; }; }"
# What a test machine that is busy with other work adds of its own.
OF_TIMING = {"capture", "slow", "silence", "late_leader"}


@pytest.fixture(scope="module")
def sets():
    return list(Scenario(duration=4 * SECOND, rate=800, fill=0.02).sets())


def validate(sets, fault):
    """Plays the cluster and a validator, which gets by repair what its socket did not give it."""
    with ExitStack() as stack:
        turbine, repair, peer, other = (
            stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)) for _ in range(4)
        )
        for end, address in ((turbine, TURBINE), (repair, REPAIR), (other, ("127.0.0.1", 8009))):
            end.bind(address)
            end.setblocking(False)
        turbine.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 100_000)
        peer.bind(("127.0.0.2", 8012))
        got, waiting, began, has_begun = set(), deque(), time.monotonic_ns(), False

        def read(end):
            with suppress(BlockingIOError):
                while True:
                    got.add(end.recv(2000))

        for due, sent in sets:
            time.sleep(max(0, due - START - (time.monotonic_ns() - began)) / SECOND)
            if due - START >= FAULT_AT and not has_begun:
                has_begun = True
                if fault == "firewall":
                    subprocess.run(["nft", FIREWALL], check=True)
            for shred in sent.shreds.data + sent.shreds.coding:
                peer.sendto(shred, TURBINE)
                if not (has_begun and fault == "stall"):
                    read(turbine)
            for _ in range(20):  # another program's socket overflows all along
                peer.sendto(bytes(1228), other.getsockname())
            waiting.append((time.monotonic_ns(), sent.shreds.data))
            while time.monotonic_ns() - waiting[0][0] > REPAIR_AFTER and len(waiting) > 1:
                for shred in set(waiting.popleft()[1]) - got:
                    peer.sendto(shred + b"1234", REPAIR)
                    read(repair)


@pytest.mark.parametrize(
    ("fault", "kinds"), [("stall", ["socket_drops"]), ("firewall", ["unread"]), (None, [])]
)
def test_what_the_validator_never_got_is_blamed_on_the_host(host, sets, fault, kinds):
    with host.watching("-i", "lo", "--no-verify", command="incidents") as watch, host.entered():
        validate(sets, fault)
    found = [each for each in watch.records if each["kind"] not in OF_TIMING]
    assert [(each["kind"], each["at"], each["severity"]) for each in found] == [
        (kind, "host", "critical") for kind in kinds
    ]
    assert all("port 8002" in each["summary"] for each in found if fault == "stall")
