"""Files that other programs made, and their known answers."""

import json
import re
import subprocess
import tarfile
from decimal import Decimal

import pytest

from fecscope.core.batch import Batch
from fecscope.core.export.fields import HEADER_FIELDS
from fecscope.core.export.record import record_of
from fecscope.core.export.writing import csv_header, csv_lines
from fecscope.core.sources.files.captures import parser_for, read_capture
from fecscope.core.sources.files.pcapng_blocks import is_pcapng
from fecscope.core.sources.frames import Interface
from fecscope.core.track.settings import OneLeader
from fecscope.core.wire.keys import parse_key
from tests.sources.files.reading import COUNTS, TIMES, pcapng, read, read_bytes
from tests.support import needs_tshark, outside_files

CONTAINERS = "data/containers/**/*.*cap*"
SHAPE = ("fec_set_index", "k", "m", "received_data", "received_coding")
READ_BACK = (
    *COUNTS, *TIMES, "shred_version", "family", "proof_length", "first_coding_index", "merkle_root",
    "signature", "signature_status", "k_source", "gap_shreds", "data_late", "late_by_ns",
    "repair_packets", "margin_without_repair", "all_data_after_ns", "last_symbol_after_ns", "stray",
)  # fmt: skip


def led_by(key):
    return {"leader_of": OneLeader(parse_key(key)), "keep_data": True}


def named_by_leader(outside, start):
    (path,) = outside.glob(f"data/firedancer/{start}-*.ar")
    return read(path, settings=led_by(path.stem.partition("-")[2]))


def only(result, *names):
    return {tuple(values) for values in result.picked(*names)}


@pytest.mark.parametrize("form", outside_files("cases/forms/*"))
def test_every_form_gives_the_worked_example(form):
    expected = json.loads((form.parents[1] / "worked-example.expected.jsonl").open().readline())
    if form.name in ("snaplen-160.pcap", "headers.csv"):
        expected = {n: v for n, v in expected.items() if n in (*COUNTS, *TIMES)}
        expected["status"] = "recoverable"
    result = read(form, settings={"keep_data": True})
    (fec_set,) = result.fec_sets
    assert expected.items() <= record_of(fec_set, payloads=True).items()
    assert not result.warnings


def test_testnet_archive(outside):
    result = named_by_leader(outside, "chained_resigned")
    assert result.picked("fec_set_index", "received_data", "received_coding", "status")[1:] == [
        [320, 27, 31, "recovered"], [352, 31, 30, "recovered"], [384, 28, 27, "recovered"],
        [416, 29, 30, "recovered"], [448, 30, 28, "recovered"],
    ]  # fmt: skip
    assert (result.traffic.packets, result.traffic.outcomes["duplicate"]) == (307, 16)
    assert {
        (g.slot, g.version, g.signature_status, g.conflicts) for g in result.fec_sets if g.k
    } == {(385970984, 27350, "ok", ())}
    assert only(result, "first_arrival_ns", "recoverable_after_ns") == {(None, None)}


def test_whole_sets_in_archives(outside):
    chained = named_by_leader(outside, "chained")
    assert only(chained, "k", "m") == {(5, 20), (10, 23), (15, 26), (4, 19)}
    assert only(chained, "status", "signature_status", "family") == {("complete", "ok", "chained")}
    resigned = named_by_leader(outside, "resigned")
    assert resigned.picked(*SHAPE[1:], "family", "signature_status") == [
        [32, 32, 32, 32, "resigned", "ok"]
    ]


def test_demo_captures(outside):
    folder, leader = outside / "data/firedancer", "4rBaC4tZ4bd7fDGQpWpesBSmgqYmMzkASuZsZkbHCrBK"
    chained = read(folder / "demo-shreds.pcap", settings=led_by(leader))
    assert chained.picked("slot", *SHAPE[1:], "signature_status") == [[0, 32, 32, 32, 32, "ok"]] * 8
    unchained = read(folder / "demo-shreds-unchained.pcap", settings=led_by(leader))
    assert unchained.picked("k", "m") == [[32, 32]] * 6 + [[48, 48]]
    for result in (chained, unchained):
        data = b"".join(g.data[position] for g in result.fec_sets for position in range(g.k))
        assert data == (folder / "demo-shreds.bin").read_bytes()


def test_trimmed_legacy_shreds_verify(outside):
    folder = outside / "data/firedancer"
    signed = led_by("DoFQjPF48J4HpKiTMw4L5tyYBxvAmXJw9sj1DTJXQkQJ")
    result = read(folder / "localnet-slot50-shreds.ar", settings=signed)
    assert only(result, "slot", "family", "signature_status", "rejected") == {
        (50, "legacy", "ok", 0)
    }
    result = read(folder / "localnet-v14-slot1-shreds.ar")
    assert only(result, "slot", "family", "received_coding") == {(1, "legacy", 0)}
    assert result.traffic.outcomes["symbol"] == result.traffic.packets > 0


@pytest.mark.parametrize(("name", "integrity"), [("v14-slot0", "ok"), ("slot0", "unchecked")])
def test_the_first_merkle_layout_is_counted_and_not_called_corrupt(outside, name, integrity):
    result = read(outside / f"data/firedancer/localnet-{name}-shreds.ar")
    assert result.picked("family", "received_data", "rejected", "conflicts", "integrity") == [
        ["merkle", 4, 0, [], integrity]
    ]


def test_two_bare_shreds_conflict(outside):
    result = read(*outside.glob("data/firedancer/pay?.bin"))
    assert result.picked("slot", "data_received", "conflicts") == [[42, [0], ["root"]]] * 2


def test_mainnet_stream(outside):
    result = read(
        outside / "data/doublezero/shred_sample.bin",
        settings=led_by("GREEDkgav1ox1jYyd9Anv6exLqKV2vYnxMw5prGwmNKc"),
    )
    assert result.traffic.outcomes == {"symbol": 63, "duplicate": 54}
    assert {(g.slot, g.signature_status) for g in result.fec_sets if g.arrivals} == {
        (427286518, "ok")
    }


def test_ledger_of_2021_as_an_archive_a_folder_and_header_rows(outside, tmp_path):
    archive = outside / "data/radiance/mainnet-102815960.tar.gz"
    result = read(archive)
    assert (
        result.picked("k", "m", "status", "conflicts")
        == [[19, 45, "complete", []]] + [[32, 32, "complete", []]] * 44
    )
    assert [sum(column) for column in zip(*result.picked(*SHAPE[3:]), strict=True)] == [1427, 620]
    with tarfile.open(archive) as tar:
        for member in filter(tarfile.TarInfo.isreg, tar):
            (tmp_path / member.name.rpartition("/")[2]).write_bytes(tar.extractfile(member).read())
    assert read(tmp_path).counts == result.counts


def test_json_array_of_a_testnet_slot(outside):
    result = read(
        outside / "data/sig/testnet-417955322.json.gz",
        settings=led_by("4Nh8T1d4YBZHEuQNRmFbLXPT5HbWicqPxGeKZ5SdAr4i"),
    )
    assert (
        result.picked("slot", "received_data", "received_coding", "status", "signature_status")
        == [[417955322, 32, 0, "complete", "ok"]] * 10
    )


def test_stream_with_long_prefixes(outside):
    result = read(outside / "data/sig/slot-410010000.bin")
    assert result.picked("slot", *SHAPE, "status") == [[410010000, 0, 32, 32, 32, 27, "complete"]]


@pytest.mark.parametrize(
    "path",
    [
        p
        for pattern in ("cases/*.pcap", "cases/forms/snap*", "data/*/*.ar", "data/radiance/*.gz")
        for p in outside_files(pattern)
    ],
)
def test_decoded_headers_read_back_to_the_same_counts_and_times(path, tmp_path):
    settings = {"decode": False}
    listed = (
        (path.parent / "README.md").read_text()
        if path.name in ("corrupt.pcap", "conflict.pcap")
        else ""
    )
    leaders = re.findall(rf"^\| `{path.stem}` .* `(\w+)` \|$", listed, re.MULTILINE)
    for checked in (settings, *(settings | led_by(leader) for leader in leaders)):
        whole = read(path, settings=checked)
        back = read_bytes(
            tmp_path, csv_header(HEADER_FIELDS) + csv_lines(whole.headers, HEADER_FIELDS)
        )
        assert back.picked(*READ_BACK) == whole.picked(*READ_BACK)
        assert not back.warnings


def ours(path):
    """Each packet's time and UDP payload, in the file's order, and the link types left out."""
    content = path.read_bytes()
    items = list(read_capture(parser_for(content), iter([content]), path.name))
    packets = [packet for item in items if isinstance(item, Batch) for packet in item]
    return packets, [item.text for item in items if hasattr(item, "text")]


@pytest.fixture(scope="module")
def wiresharks(outside, tmp_path_factory):
    """tshark's fields for each file. It starts slowly, so it reads them all as one, in sections."""
    marker = pcapng([(1, Interface(148), b"end", 3, None)])
    paths, sections = sorted(outside.glob(CONTAINERS)), []
    for path in paths:
        content = path.read_bytes()
        if not is_pcapng(content):
            command = ["editcap", "-F", "pcapng", path, "-"]
            content = subprocess.run(command, capture_output=True, check=True).stdout
        sections += (content, marker)
    joined = tmp_path_factory.mktemp("containers") / "all.pcapng"
    joined.write_bytes(b"".join(sections))
    fields = (
        "frame.time_epoch",
        "frame.protocols",
        "udp.length",
        "udp.payload",
        "frame.encap_type",
    )
    command = [
        "tshark",
        "-n",
        "-r",
        joined,
        "-Tfields",
        "-Eoccurrence=l",
        *(f"-e{f}" for f in fields),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    *parts, _ = re.split(r"^0\.000000001\tuser_dlt.*\n", output, flags=re.MULTILINE)
    rows = ([line.split("\t") for line in part.splitlines()] for part in parts)
    # A custom block is listed too, though it is no packet and has no link type.
    return {
        path: [row[:4] for row in part if row[4]] for path, part in zip(paths, rows, strict=True)
    }


@needs_tshark
@pytest.mark.parametrize("path", outside_files(CONTAINERS))
def test_packets_times_and_payloads_agree_with_tshark(path, wiresharks):
    packets, notices = ours(path)
    for (time, _, content, _), theirs in zip(packets, wiresharks[path], strict=True):
        epoch, protocols, length, payload = theirs
        assert time == (int(Decimal(epoch) * 10**9) if epoch else None)
        innermost = protocols.rpartition("vxlan")[2]
        if content == "unsupported_link":
            assert any("link type" in notice for notice in notices)
        elif ":udp" in innermost and "icmp" not in innermost:  # ICMP only quotes a datagram
            # tshark shows what follows a datagram in its IP packet too; a socket does not.
            assert content == bytes.fromhex(payload)[: int(length) - 8], protocols
        else:
            assert isinstance(content, str), protocols
