from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fecscope.core.wire.entries import MARKER_KINDS, VOTE_PROGRAM, BatchContents, read_batch
from tests.wire.support import MIXED, batch, entry, marker, transaction, transaction_v1


@pytest.mark.parametrize("padding", [b"", bytes(100), b"left over"])
def test_each_kind_is_counted(padding):
    assert read_batch(MIXED + padding) == BatchContents(
        entries=3, ticks=1, legacy=2, v0=1, v1=1, votes=1
    )


@pytest.mark.parametrize(
    ("options", "votes"),
    [({"signatures": 2}, 1), ({"signatures": 3}, 0), ({"instructions": 2}, 0), ({"v0": True}, 0)],
)
def test_what_is_a_vote(options, votes):
    read = read_batch(batch(entry(transaction(VOTE_PROGRAM, **options))))
    assert (read.entries, read.votes) == (1, votes)


@pytest.mark.parametrize("size", [0, 8, 500])
def test_zeros_are_an_empty_batch(size):
    assert read_batch(bytes(size)) == BatchContents()


def test_markers_are_named_and_hold_no_entries():
    found = [read_batch(marker(n)) for n in range(4)]
    assert [(each.marker.kind, each.entries) for each in found] == [(k, 0) for k in MARKER_KINDS]


@pytest.mark.parametrize(
    ("data", "entries", "fault"),
    [
        (marker(9), 0, "unknown marker kind 9"),
        (marker(0, version=2), 0, "unknown marker version 2"),
        (marker(0)[:-1], 0, "past the batch's end"),
        (b"\xff" * 99, 0, "more entries than"),
        (batch(entry(), entry(b"\x82" + bytes(99))), 1, "unknown transaction version 0x82"),
        (batch(entry(b"\1" + b"\x85" * 99)), 0, "unknown message version 0x85"),
        (batch(entry(transaction(data=1200))), 0, "too long"),
        (batch(entry(transaction_v1(4000))), 0, "too long"),
        (batch(entry()[:40] + b"\xff" * 8 + bytes(10**6)), 0, "no signature"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_keeps_the_entries_before_it(data, entries, fault):
    read = read_batch(data)
    assert fault in read.fault
    assert read.entries == entries


def test_every_truncation_is_a_fault():
    assert all(read_batch(MIXED[:size]).fault for size in range(1, len(MIXED)))


class Metered(bytes):
    """Counts the bytes that are looked at, which measures work without a clock."""

    reads = 0

    def __getitem__(self, at):
        self.reads += 1
        return super().__getitem__(at)


def check_bounded(data):
    metered = Metered(data)
    read = read_batch(metered)
    assert metered.reads <= 3 * len(data)
    assert 48 * read.entries + 42 * (read.legacy + read.v0 + read.v1) <= len(data)
    assert read.votes <= read.legacy


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.binary(max_size=400), st.integers(0, len(MIXED)))
def test_no_bytes_crash_or_stall_the_parser(junk, place):
    check_bounded(junk)
    check_bounded(MIXED[:place] + junk + MIXED[place:])


def test_no_changed_byte_crashes_or_stalls_the_parser():
    random = Random(6)
    for place in range(len(MIXED)):
        value = random.choice((0, 0x7F, 0x80, 0x81, 0xFF))
        check_bounded(MIXED[:place] + bytes([value]) + MIXED[place + 1 :])
