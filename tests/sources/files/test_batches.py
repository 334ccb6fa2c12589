"""Frames are read many at a time, and that changes none of them."""

import struct
from random import Random

import pytest

from fecscope.core.arrays import column
from fecscope.core.packets import Drops
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.files.container import DamageError
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.frames import RAW_IP, FrameBatch, Interface, unpack_each
from fecscope.core.sources.layers import COOKED_V2
from tests.sources.files.reading import frames, shreds


class Blocks:
    def __init__(self, order):
        self.order = order

    def block(self, kind, form, *values, rest=b""):
        body = struct.pack(self.order + form, *values) + rest
        length = struct.pack(self.order + "I", len(body) + 12)
        return struct.pack(self.order + "I", kind) + length + body + length

    def option(self, code, form, value):
        packed = struct.pack(self.order + form, value)
        return struct.pack(self.order + "HH", code, len(packed)) + packed + bytes(-len(packed) % 4)

    def start(self):
        """Interface 0 counts microseconds; 1 is cooked, and counts nanoseconds."""
        return (
            self.block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)
            + self.block(1, "HHI", RAW_IP, 0, 0)
            + self.block(1, "HHI", COOKED_V2, 0, 0, rest=self.option(9, "B", 9))
        )

    def packet(self, number, stamp, data, options=b"", old=False):
        kind, form = (2, "H2xIIII") if old else (6, "IIIII")
        rest = data + bytes(-len(data) % 4) + options
        return self.block(kind, form, number, *divmod(stamp, 2**32), len(data), 99, rest=rest)


def parsed(capture, **options):
    parser, fault = PcapngParser(**options), None
    try:
        parser.feed(capture)
    except DamageError as error:
        fault = str(error)
    batches, events = parser.take()
    return [frame for batch in batches for frame in batch], events, fault


@pytest.mark.parametrize("order", "<>")
def test_each_packet_of_a_mixed_capture_keeps_its_own_time_way_and_drops(order):
    random, blocks = Random(order), Blocks(order)
    capture, expected, drops, last = blocks.start(), [], [], {}
    for _ in range(400):
        number, stamp = random.randrange(2), random.choice([2**63, *range(2**40, 2**40 + 30)])
        flags, dropped = random.choice([0, 0, 1, 2]), random.choice([0] * 9 + [7])
        options = blocks.option(2, "I", flags) * bool(flags)
        options += blocks.option(4, "Q", dropped) * bool(dropped)
        options += blocks.option(1, "80s", b"a long comment") * (random.random() < 0.1)
        data = random.randbytes(random.randrange(40))
        capture += blocks.packet(number, stamp, data, options, old=random.random() < 0.1)
        time = None if stamp == 2**63 else stamp * (1 if number else 1000)
        expected.append((time, number, data, 99, (None, "in", "out")[flags]))
        drops += [Drops(dropped, last.get(number) or time, time)] * bool(dropped)
        last[number] = time
    found, events, fault = parsed(capture)
    assert [(time, link.number, *rest) for time, link, *rest in found] == expected
    assert (events, fault) == (drops, None)


def test_a_cooked_header_gives_way_to_its_interface():
    blocks = Blocks("<")
    cooked = [struct.pack(">4xI12x", index) + b"data" for index in (3, 2**32 - 1)]
    packets = [(1, cooked[0]), (0, cooked[0]), (1, b"short"), (1, cooked[1])]
    capture = blocks.start() + b"".join(blocks.packet(n, 1, data) for n, data in packets)
    found, _, _ = parsed(capture, interface_of=lambda index: Interface(RAW_IP, "named", index))
    assert [(link.name, link.number, data, length) for _, link, data, length, _ in found] == [
        ("named", 3, b"data", 79),
        ("", 0, cooked[0], 99),
        ("", 1, b"short", 99),
        ("named", 2**32 - 1, b"data", 79),
    ]


@pytest.mark.parametrize(
    ("at", "value", "cause"),
    [
        (4, 42, "a block claims to be 42 bytes"),
        (4, 28, "a block claims to be 28 bytes"),
        (8, 2, "interface 2 was never described"),
        (20, 9, "a packet is longer than its block"),
        (36, 44, "a block's two lengths differ"),
    ],
)
def test_damage_among_packets_is_placed_and_those_before_it_are_kept(at, value, cause):
    blocks = Blocks("<")
    good = blocks.packet(0, 1, b"8 bytes.")
    before = blocks.start() + good * 3
    found, _, fault = parsed(before + good[:at] + bytes([value]) + good[at + 1 :] + good * 3)
    assert (len(found), fault) == (3, f"at byte {len(before)}: {cause}")


@pytest.mark.parametrize("form", ["<4xIH2xI", ">HxI", "=I6xH24xi"])
def test_unpacking_at_many_offsets_is_structs(form):
    buffer = Random(form).randbytes(200)
    offsets = [0, 1, 77, len(buffer) - struct.calcsize(form)]
    columns = [each.tolist() for each in unpack_each(form, buffer, column(offsets))]
    assert list(zip(*columns, strict=True)) == [
        struct.unpack_from(form, buffer, at) for at in offsets
    ]


def test_a_batch_gives_back_its_frames_or_those_that_are_wanted():
    some = [*frames()[:2], (None, Interface(1), b"", 7, "out")]
    batch = FrameBatch.of(some)
    assert (list(batch), list(batch.where([False, True, True]))) == (some, some[1:])
    assert not FrameDecoder().decode(batch.where([False] * 3))


def test_payloads_that_are_cut_to_headers_keep_their_length():
    decoded = FrameDecoder().decode(FrameBatch.of(frames()))
    found = list(zip(decoded.contents.headers_only(), decoded.lengths, strict=True))
    assert found == [(shred[:89], len(shred)) for shred in shreds()]
