"""Captures: containers, wrappings, compression, merging and following."""

import gzip
import os
import struct
import subprocess
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.batch import Batch
from fecscope.core.errors import InputError
from fecscope.core.packets import NO_PATH, Drops
from fecscope.core.sources import layers
from fecscope.core.sources.files import chunks
from fecscope.core.sources.files.captures import parser_for
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import Limited, read_files
from fecscope.core.sources.files.writer import PcapngEncoder, pcap_frames, pcap_header
from fecscope.core.sources.frames import SHREDCAP, Interface
from fecscope.core.sources.order import MergeInput, in_time_order, merged
from fecscope.core.zstd import zstd
from tests.sources.files.capture_forms import CAPTURES, ETHERNET_HEADER, MACS, dump, pcap
from tests.sources.files.reading import (
    Result,
    clean,
    frames,
    pcapng,
    read,
    read_bytes,
    shreds,
    times,
)
from tests.support import MS, comparable, make_sets, needs_tshark, refusal, report


def hex_lines():
    return "".join(
        f"{t} {shred.hex()}\n" for t, shred in zip(times(), shreds(), strict=True)
    ).encode()


@pytest.mark.parametrize("name", CAPTURES)
def test_a_capture_gives_the_clean_result(name, tmp_path):
    result = read_bytes(tmp_path, CAPTURES[name]())
    assert comparable(result.records) == comparable(clean().records)
    assert not result.warnings


@pytest.mark.parametrize("make", [pcap, pcapng])
@given(size=st.integers(1, 3000), end=st.integers(200, 18_000))
def test_a_cut_capture_gives_its_whole_packets_in_chunks_of_any_size(make, size, end):
    content = make()
    whole, pieces = parser_for(content), parser_for(content)
    whole.feed(content)
    for at in range(0, end, size):
        pieces.feed(content[at : min(end, at + size)])
    expected = [(f[0], f[2]) for batch in whole.take()[0] for f in batch]
    found = [(f[0], f[2]) for batch in pieces.take()[0] for f in batch]
    assert found == expected[: len(found)]
    assert len(found) == len(expected) or end - (pieces.cut_at or end) < 1300
    assert len(found) >= min(len(expected), (end - 200) // 1300)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_in_mid_packet_is_read_with_a_warning(pack, tmp_path):
    result = read_bytes(tmp_path, pack(pcapng())[:-300])
    assert result.traffic.packets == len(shreds()) - 1
    assert "ends in mid-packet" in result.warnings[0]


def test_unfinished_fragments_stay_within_their_bound():
    reassembler = layers.Reassembler()
    for key in range(layers.MAX_DATAGRAMS + 10):
        assert reassembler.add(key, 0, 0, bytes(8), True) is None
    assert reassembler.evicted == 10
    assert reassembler.add(10, 0, 8, b"end", False) == bytes(8) + b"end"
    assert reassembler.add(11, layers.TIMEOUT + 1, 8, b"end", False) is None


def test_an_unknown_link_type_is_named(tmp_path):
    result = read_bytes(tmp_path, pcapng(frames(interface=Interface(105))))
    assert "link type 105 (IEEE 802.11) is not supported" in result.warnings[0]


def test_the_sequence_numbers_of_a_dump_are_no_times(tmp_path):
    result = read_bytes(tmp_path, dump(range(5000, 6000)))
    assert (result.counts, result.warnings) == (clean().counts, [])
    assert result.picked("first_arrival_ns", "repair_packets") == [[None, 0]] * 2
    others = read_bytes(tmp_path, pcapng(frames(interface=Interface(147))))
    assert "link type 147 (USER0) is not supported" in others.warnings[0]


def test_shredcap_has_no_times_and_names_the_root(tmp_path):
    records = [
        struct.pack("<IQ32xQ", 1, 99, 9),
        struct.pack("<IQ", 2, 7),
        b"\2\0\0\0" + b"\xff" * 22,
    ]
    notes = [(0, Interface(*SHREDCAP), record, len(record), None) for record in records]
    content = pcapng(frames(moments=[0] * len(shreds())) + notes)
    result = read_bytes(tmp_path, zstd.compress(content))
    assert (result.counts, result.warnings) == (clean().counts, [])
    assert (result.traffic.packets, result.traffic.rooted_slot) == (len(shreds()), 7)
    assert result.picked("first_arrival_ns") == [[None]] * 2


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_a_closing_total_of_drops_is_known_before_the_first_packet(pack, tmp_path):
    encoder, path = PcapngEncoder(), tmp_path / "dropped"
    path.write_bytes(pack(encoder.header() + encoder.frames(frames()) + encoder.event(Drops(3), 0)))
    assert next(filter(None, read_files([str(path)], FileOptions()))) == Drops(0, 0, 2**63)
    result = read(path)
    assert (result.traffic.drops, result.picked("capture_suspect")) == (3, [[True]] * 2)


@pytest.mark.parametrize(
    "pack", [gzip.compress, zstd.compress, lambda data: gzip.compress(gzip.compress(data))]
)
@pytest.mark.parametrize("start", [b"", pcap_header()], ids=["zeros", "empty packets"])
def test_a_compression_bomb_is_refused_before_any_of_it_is_parsed(
    pack, start, tmp_path, monkeypatch
):
    monkeypatch.setattr(chunks, "MAX_INFLATED_STRETCH", 2**20)
    (tmp_path / "bomb").write_bytes(pack(start + bytes(2**23)))
    with pytest.raises(InputError, match="expands more than 500 times"):
        assert not any(
            isinstance(item, Batch) and item
            for item in read_files([str(tmp_path / "bomb")], FileOptions())
        )


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_compressed_data_that_is_cut_or_damaged_is_read_up_to_there(pack, tmp_path):
    result = read_bytes(tmp_path, pack(pcapng()) + pack(pcapng())[:9])
    assert result.counts == clean().counts
    assert "the compressed data is cut short" in result.warnings[0]
    (tmp_path / "input").write_bytes(pack(pcapng()) + b"no frame of either kind")
    counts = []
    with pytest.raises(InputError, match=r"damaged (gzip|zstd)"):
        for item in read_files([str(tmp_path / "input")], FileOptions()):
            counts += [len(item)] if isinstance(item, Batch) else []
    assert sum(counts) == len(shreds())


def test_a_silent_compressed_pipe_can_be_ended():
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "wb", buffering=0) as pipe:
        pipe.write(gzip.compress(pcapng()))
        limited = Limited(lambda: read_files([f"/dev/fd/{reader}"], FileOptions()), duration=1)
        result = Result(limited.open)
    assert (result.timed, result.warnings) == (clean().timed, [])


def test_large_captures_of_headers_merge_in_order(tmp_path):
    for name in (0, 1):
        moments = range(10**18 + name * 1000, 10**18 + 10**9, 25_000)
        frame = MACS + b"\x08\0" + frames([b"x"])[0][2]
        some = [(moment, None, frame, len(frame), None) for moment in moments]
        (tmp_path / str(name)).write_bytes(pcap_header() + pcap_frames(some))
    batches = (item for item in read_files([str(tmp_path)], FileOptions()) if type(item) is Batch)
    moments = [moment for batch in batches for moment in batch.times.tolist()]
    assert moments == sorted(moments) and len(moments) == 80_000


@given(st.lists(st.integers(0, 50 * MS), max_size=30), st.integers(1, 5))
def test_the_sorter_orders_any_jitter_within_its_window(delays, size):
    packets = [(10**18 + n * 7 * MS - delay, NO_PATH, b"", n) for n, delay in enumerate(delays)]
    batches = (Batch.of(packets[at : at + size]) for at in range(0, len(packets), size))
    assert [packet for batch in in_time_order(batches) for packet in batch] == sorted(packets)


@given(st.lists(st.lists(st.integers(1, 20), max_size=8).map(sorted), max_size=5), st.booleans())
def test_merging_orders_by_time_and_then_by_input(inputs, starts_known):
    def source(number, moments):
        def opened():
            yield from (Batch.of([(time, NO_PATH, b"", number)]) for time in moments)

        return MergeInput(opened, moments[0] if moments and starts_known else None)

    found = [
        (p[0], p[3])
        for batch in merged([source(*each) for each in enumerate(inputs)])
        for p in batch
    ]
    assert found == sorted((time, n) for n, moments in enumerate(inputs) for time in moments)


def test_a_long_rotated_set_keeps_few_files_open(tmp_path):
    for number in range(60):
        (tmp_path / f"{-number}").write_bytes(
            pcapng(frames(shreds()[:1], [10**18 + number * 10**9]))
        )
    before, most, moments = len(os.listdir("/proc/self/fd")), 0, []
    for item in read_files([str(tmp_path)], FileOptions()):
        most = max(most, len(os.listdir("/proc/self/fd")))
        moments += [packet[0] for packet in item] if isinstance(item, Batch) else []
    assert moments == sorted(moments) and len(moments) == 60
    assert most - before <= 3


@pytest.mark.parametrize("form", ["capture", "rows"])
def test_following_reads_a_file_as_it_grows(form, tmp_path, monkeypatch):
    content, path = pcapng() if form == "capture" else hex_lines(), tmp_path / "growing"
    rest = [content[at : at + 3001] for at in range(0, len(content), 3001)]
    path.touch()

    def write_more(_):
        with path.open("ab") as file:
            file.write(rest.pop(0)) if rest else path.unlink()

    monkeypatch.setattr(chunks.time, "sleep", write_more)
    result = Result(lambda: read_files([str(path)], FileOptions(follow=True)))
    assert result.timed == clean().timed
    assert result.warnings == [f"{path}: was emptied or replaced; following ended"]


@pytest.mark.parametrize("form", ["capture", "rows"])
def test_ending_a_pipe_gives_all_that_is_whole_and_no_warning(form):
    content = pcapng() + b"\6\0\0" if form == "capture" else hex_lines() + b"1792 00"
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "wb", buffering=0) as pipe:
        pipe.write(content)
        limited = Limited(lambda: read_files([f"/dev/fd/{reader}"], FileOptions()), duration=1)
        result = Result(limited.open)
    assert (result.timed, result.warnings) == (clean().timed, [])


def test_standard_input_is_recognised_by_its_content():
    records = report("-", input=gzip.compress(pcap()))
    assert comparable(records) == comparable(clean().records)
    assert refusal("report", "-", input=b"\0\1\2" * 99).startswith(
        "fecscope: standard input: is not a capture"
    )


@needs_tshark
def test_display_filters_go_through_wireshark(tmp_path):
    result = read_bytes(tmp_path, pcap(), display_filter="udp.length == 1211")
    assert result.picked("received_data", "received_coding") == [[3, 0], [4, 0]]
    with pytest.raises(InputError, match=r"-Y 'udp\.nonsense'"):
        read_bytes(tmp_path, pcap(), display_filter="udp.nonsense")
    with pytest.raises(InputError, match="-Y filters only captures"):
        read_bytes(tmp_path, shreds()[0], display_filter="udp")


@needs_tshark
def test_other_formats_go_through_wireshark(tmp_path):
    (tmp_path / "in").write_bytes(pcap())
    subprocess.run(["editcap", "-F", "snoop", tmp_path / "in", tmp_path / "out"], check=True)
    assert read(tmp_path / "out").counts == clean().counts
    with pytest.raises(InputError, match="is not a capture"):
        read(tmp_path / "out", reader="native")


def test_a_long_capture_is_read_in_level_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**18)

    def peak(seconds):
        with gzip.open(tmp_path / "long", "wb", compresslevel=0) as file:
            for second in range(seconds):
                file.write(pcapng(frames(shreds(), range(10**18 + second * 10**9, 2**63))))
        tracemalloc.start()
        try:
            stream = read_files([str(tmp_path / "long")], FileOptions())
            packets = sum(len(item) for item in stream if isinstance(item, Batch))
            assert packets == seconds * len(shreds())
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(500) - peak(100) < 2**19  # of 7 MB more


def stretch(slots, start):
    """Ten sets of 4:19 a second, one a slot."""
    payloads = [s for slot in slots for s in make_sets((4, 19), slot=slot)[0].shreds.coding]
    return frames(payloads, range(start, 2 * start, 100 * MS // 19))


def ethernet_pcap(some):
    wrapped = [(t, None, ETHERNET_HEADER + f, len(f) + 14, None) for t, _, f, _, _ in some]
    return pcap_header() + pcap_frames(wrapped)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("make", [pcapng, ethernet_pcap])
def test_captures_joined_end_to_end_are_read_as_if_they_were_apart(make, pack, tmp_path):
    both = stretch(range(100, 120), 10**18)
    (tmp_path / "a").write_bytes(make(both[::2]))
    (tmp_path / "b").write_bytes(make(both[1::2]))
    result = read_bytes(tmp_path, pack(make(both[::2]) + make(both[1::2])))
    assert result.timed == read(tmp_path / "a", tmp_path / "b").timed
    assert result.traffic.outcomes["symbol"] == len(both)
    (warning,) = result.warnings
    assert "at packet 191 its time steps back by 1.98 s" in warning


def test_a_clock_that_was_set_back_does_not_part_a_capture(tmp_path):
    content = pcapng(stretch(range(100, 120), 10**18) + stretch(range(120, 130), 10**18))
    assert not any("merged" in warning for warning in read_bytes(tmp_path, content).warnings)
