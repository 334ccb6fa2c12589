from base64 import b64decode

import pytest

from fecscope import samples
from fecscope.core import api
from fecscope.core.errors import InputError
from fecscope.core.export import shreds
from fecscope.core.simulate.scenario import START
from fecscope.core.sources.files.writer import ip_packet
from fecscope.core.wire.keys import to_base58
from tests.sources.files.reading import frames, pcapng
from tests.support import MS, WAY, command, json_lines, make_sets, outside_files, timed, track

EXAMPLE = samples.stored_path("worked-example")


pytestmark = pytest.mark.filterwarnings("ignore::fecscope.core.api.InputWarning")


def hashes(path):
    return {
        (each["slot"], each["fec_set_index"], each["merkle_root"]): each["data_sha256"]
        for each in api.read_sets(path, payloads=True)
        if each["received_data"] or each["data_rebuilt"]
    }


@pytest.mark.parametrize(
    "path",
    outside_files("cases/shapes.pcap")
    + outside_files("cases/real-*.pcap")
    + outside_files("cases/gaps.pcap")
    + outside_files("cases/late-and-lost.pcap"),
)
def test_what_it_wrote_gives_the_same_roots_and_data_hashes(path, tmp_path):
    command("extract", path, "-o", tmp_path / "data.pcapng")
    assert hashes(tmp_path / "data.pcapng") == hashes(path)
    assert any(hashes(path).values())
    rows = list(api.read_arrivals(tmp_path / "data.pcapng"))
    assert {(row["type"], row["outcome"], row["repair"]) for row in rows} == {
        ("data", "symbol", False)
    }


def test_each_shred_is_the_leaders_own_at_the_instant_that_it_was_in_hand(tmp_path):
    (sent,) = make_sets((4, 4))
    data, coding = sent.shreds.data, sent.shreds.coding
    packets = timed([data[0], data[1] + b"once", *coding[:2], data[0], data[3]])
    capture = shreds.ShredCapture()
    (fec_set,) = track(packets, keep_data=True, keep_shreds=True, decode_time=MS // 2)[0]
    (tmp_path / "out").write_bytes(written := capture.add(fec_set) + b"".join(capture.finish()))
    assert [written.count(shred) for shred in data] == [1] * 4
    assert ip_packet(WAY.source, WAY.source_port, WAY.destination, WAY.port, data[1]) in written
    assert [
        ((row["timestamp_ns"] - START) / MS, row["interface"])
        for row in api.read_arrivals(tmp_path / "out")
    ] == [(0, "received"), (1, "received"), (3.5, "rebuilt"), (3.5, "rebuilt")]


@pytest.mark.parametrize("path", outside_files("cases/corrupt.pcap"))
def test_nothing_unchecked_or_forged_goes_out(path, tmp_path):
    out, before = tmp_path / "out.pcapng", list(api.read_sets(path))
    assert {"failed", "short"} <= {each["status"] for each in before}
    command("extract", path, "-o", out)
    in_hand = sum(each["received_data"] + len(each["data_rebuilt"]) for each in before)
    assert len(list(api.read_headers(out))) == in_hand
    said = command("extract", path, "-o", out, "--leader", to_base58(b"\1" * 32)).stderr
    assert "wrote 0 data shreds" in said
    assert "left out as forged" in said


def test_a_shred_that_cannot_be_sorted_in_never_turns_time_back(monkeypatch, tmp_path):
    monkeypatch.setattr(shreds, "MAX_HELD_SHREDS", 2)
    sets = make_sets((4, 4), (4, 4))
    packets = timed([shred for sent in sets for shred in sent.shreds.data], step=100 * MS)
    first, second = track(packets, keep_data=True, keep_shreds=True)[0]
    capture = shreds.ShredCapture()
    (tmp_path / "out").write_bytes(
        capture.add(second) + capture.add(first) + b"".join(capture.finish())
    )
    times = [row["timestamp_ns"] for row in api.read_headers(tmp_path / "out")]
    assert (len(times), capture.delayed, times) == (8, 4, sorted(times))


def test_batches_are_the_bytes_that_the_leader_sent(tmp_path):
    sets = make_sets((4, 4), (4, 4))
    (tmp_path / "in").write_bytes(pcapng(frames([s for each in sets for s in each.shreds.coding])))
    found = json_lines(command("extract", tmp_path / "in", "--batches").stdout)
    assert found == list(api.read_batches(tmp_path / "in"))
    assert b"".join(b64decode(each["data"]) for each in found) == b"".join(
        sent.plan.payload for sent in sets
    )
    assert (found[0]["first_index"], found[-1]["last_index"]) == (0, 7)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "a.jsonl"], "is for --batches"),
        (["-o", "a.pcap"], "name it .pcapng"),
        (["-o", "a.pcapng", "--batches"], "not a capture"),
    ],
)
def test_a_name_that_promises_something_else_is_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        command("extract", EXAMPLE, *words)
