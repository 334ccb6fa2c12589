"""What a reader remembers of earlier frames never changes what a later one gives."""

from dataclasses import replace
from random import Random

import pytest

from fecscope.core.export.record import record_of
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.files.container import DamageError
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.files.writer import PcapngEncoder, ip_packet
from fecscope.core.sources.frames import FrameBatch, Interface
from fecscope.core.sources.layers import DECIDING
from tests.sources.files.reading import frames, pcapng, shreds
from tests.support import WAY, make_sets, track

LINK_HEADERS = {
    1: bytes(12) + b"\x08\0",
    101: b"",
    113: bytes(14) + b"\x08\0",
    276: b"\x08\0" + bytes(18),
}


@pytest.mark.parametrize("link_type", DECIDING)
def test_a_known_flow_gives_what_a_new_decoder_would(link_type):
    random, decoder = Random(link_type), FrameDecoder()
    interfaces = [Interface(link_type, name) for name in ("eth0", "bond0")]
    whole = LINK_HEADERS[link_type] + ip_packet(*WAY[:4], shreds()[0]) + b"pad"
    for minute in range(5000):  # so far apart that no fragments meet
        data = bytearray(whole[: random.choice([20, 45, 200, None, None])])
        data[random.randrange(min(52, len(data)))] = random.choice([0, 1, 4, 5, 6, 0x46, 0x20])
        direction = random.choice(["in", "out", None])
        frame = (minute * 60 * 10**9, random.choice(interfaces), bytes(data), 0, direction)
        batch = FrameBatch.of([frame])
        assert list(decoder.decode(batch)) == list(FrameDecoder().decode(batch))


def test_a_known_block_ending_gives_what_a_new_parser_would():
    def last_frame(capture):
        parser = PcapngParser()
        try:
            parser.feed(capture)
        except DamageError as error:
            return str(error).partition(": ")[2]
        return [frame for batch in parser.take()[0] for frame in batch][-1:]

    frame = (*frames()[0][:4], "out")
    encoder = PcapngEncoder()
    start = encoder.header() + encoder.frames([frame])
    block = encoder.frames([frame])
    assert last_frame(pcapng([frame]))[0][4] == "out"
    for at in (*range(4, 28), *range(len(block) - 24, len(block))):
        for step in (1, 4, 255):
            changed = block[:at] + bytes([(block[at] + step) % 256]) + block[at + 1 :]
            alone = last_frame(start.removesuffix(block) + changed)
            assert last_frame(start + changed) == (alone or [last_frame(start)[0]])


@pytest.mark.parametrize("family", ["chained", "legacy"])
def test_reading_only_headers_changes_no_unverified_record(family):
    shreds = [*make_sets((4, 19), family=family)[0].by_symbol().values()] * 2
    shreds += [shreds[1][:-200] + bytes(200), shreds[5] + shreds[6], b"short", b"x" * 1203]
    batch = FrameDecoder().decode(FrameBatch.of(frames(shreds)))
    found = [batch, replace(batch, contents=batch.contents.headers_only())]
    assert (sum(map(len, found[1].contents)) < sum(found[0].lengths) / 2) == (family == "chained")
    whole, cut = (list(map(record_of, track(each, verify=False)[0])) for each in found)
    assert whole == cut
