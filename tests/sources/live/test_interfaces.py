"""Real packets over a veth pair, through the real dumpcap and the real packet socket."""

import signal
import socket
import struct
import subprocess
from ipaddress import ip_address
from itertools import cycle
from random import Random

import pytest

from fecscope.core.packets import Away
from fecscope.core.simulate.network import HOST, RELAYS, Conditions
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.sources.files.writer import ip_packet
from fecscope.core.wire.keys import to_base58
from tests.sources.live.support import ETHERNET_HEADER, READERS, ethernet, udp_frame, write_pcap
from tests.support import (
    FECSCOPE,
    MS,
    SIGNER,
    comparable,
    fecscope,
    json_lines,
    make_sets,
    report,
    wait_for,
)

EACH_READER = pytest.mark.parametrize("reader", READERS)
EACH_PLACE = pytest.mark.parametrize("where", [("-i", "any"), ("-i", "eth0")], ids=["any", "eth0"])
COUNTS = ("slot", "fec_set_index", "status", "data_received", "coding_received", "duplicate_counts")
UDP_SEGMENT = 103

(SET,) = make_sets()
SHREDS = SET.shreds.data[:29] + SET.shreds.coding[:7]


def counts(records):
    return [{name: record[name] for name in COUNTS} for record in records]


def relabelled(packet, protocol, body, fragment=0):
    """An IPv4 packet with the addresses of another, around any body."""
    header = struct.pack(">BxHHHBBxx", 0x45, 20 + len(body), 7, fragment, 64, protocol)
    return header + packet[12:20] + body


def twice_tagged(frame, outer=b"\x88\xa8", inner=b"\0\5"):
    return frame[:12] + outer + b"\0\7\x81\0" + inner + frame[12:]


@EACH_READER
@EACH_PLACE
def test_live_counts_equal_the_sent_capture_and_the_recording_replays_alike(host, reader, where):
    sent = host.folder / "sent.pcap"
    lossy = Scenario(duration=400 * MS, rate=2000, conditions=Conditions(loss=0.45, repair=True))
    with sent.open("wb") as file:
        write_capture(lossy.deliveries(), file, sent.name)
    with host.watching(*where, "--reader", reader) as watch:
        host.replay(sent)
    assert counts(watch.records) == counts(report(sent))
    assert sum(record["repair_packets"] for record in watch.records) > 0
    assert comparable(report(watch.recording)) == comparable(watch.records)
    assert comparable(report(watch.recording, "--reader", "pyshark")) == comparable(watch.records)


@EACH_READER
@EACH_PLACE
def test_the_kernel_keeps_out_all_but_inbound_shreds(host, reader, where):
    packets = [ip_packet(RELAYS[0], 8012, HOST, 8002, shred) for shred in SHREDS]
    six = [ip_address(text).packed for text in ("2001:db8::7", "2001:db8::1")]
    frames = [
        ethernet(relabelled(packets[0], 47, b"\0\0\x08\0" + packets[0])),
        ethernet(relabelled(packets[1], 47, b"\x20\0\x08\0\0\0\0\7" + packets[1])),
        udp_frame(SHREDS[2], *six),
        ETHERNET_HEADER + b"\x81\0\0\5\x08\0" + packets[3],
        ethernet(relabelled(packets[4], 17, packets[4][20:820], fragment=0x2000)),
        ethernet(relabelled(packets[4], 17, packets[4][820:], fragment=100)),
        twice_tagged(udp_frame(SHREDS[5])),
        twice_tagged(udp_frame(SHREDS[6], *six), b"\x81\0"),
        twice_tagged(udp_frame(SHREDS[7]), inner=b"\x45\0"),  # it starts as IPv4 does
        *map(ethernet, packets[8:]),
    ]
    quic = [Random(n).randbytes(1232) for n in range(50)]
    frames += [udp_frame(noise) for noise in quic] + [udp_frame(noise, *six) for noise in quic]
    frames += [twice_tagged(udp_frame(noise)) for noise in quic]
    with host.watching(*where, "--reader", reader, output="text") as watch:
        host.send(frames)
        host.send([twice_tagged(udp_frame(SHREDS[0], HOST, RELAYS[9]))], outwards=True)
        host.send([udp_frame(shred, HOST, RELAYS[9]) for shred in SHREDS], outwards=True)
    assert "37 read · 36 symbol · 1 not_udp (ip_fragment 1)" in watch.output
    assert "shreds on eth0 :8002 · drops 0" in " ".join(watch.output.split())


def tunnelled(payloads):
    """Frames that carry each payload in another wrapping, and then round again."""
    outer = ip_packet(RELAYS[5], 50_000, HOST, 4789, b"")
    six = [ip_address(text).packed for text in ("2001:db8::7", "2001:db8::1")]

    def four(protocol, body):
        return relabelled(outer, protocol, body)

    def in_six(protocol, body):
        return struct.pack(">IHBB", 6 << 28, len(body), protocol, 64) + b"".join(six) + body

    def tagged(packet):
        return ETHERNET_HEADER + b"\x81\0\0\5" + ethernet(packet)[12:]

    def vxlan(frame, ends=(RELAYS[5], HOST)):
        return ip_packet(ends[0], 50_000, ends[1], 4789, b"\x08\0\0\0\0\0\x2a\0" + frame)

    erspan_2, erspan_3 = b"\x10\0\x88\xbe" + bytes(12), b"\x10\0\x22\xeb" + bytes(16)
    wrappings = cycle([
        lambda v4, _: four(4, v4),
        lambda _, v6: four(41, v6),
        lambda v4, _: in_six(4, v4),
        lambda v4, _: in_six(47, b"\0\0\x08\0" + v4),
        lambda _, v6: in_six(60, b"\x11\0\1\4\0\0\0\0" + v6[40:]),
        lambda v4, _: four(47, b"\0\0\x88\xbe" + ethernet(v4)),
        lambda v4, _: four(47, erspan_2 + ethernet(v4)),
        lambda _, v6: four(47, erspan_3 + tagged(v6)),
        lambda v4, _: four(47, erspan_3 + tagged(four(47, b"\0\0\x08\0" + v4))),
        lambda v4, _: vxlan(ethernet(v4)),
        lambda _, v6: vxlan(tagged(v6)),
        lambda v4, _: vxlan(ethernet(v4), six),
    ])  # fmt: skip
    return [
        ethernet(
            wrap(
                ip_packet(RELAYS[0], 8012, HOST, 8002, payload),
                ip_packet(six[0], 8012, six[1], 8002, payload),
            )
        )
        for payload, wrap in zip(payloads, wrappings, strict=False)
    ]


@EACH_READER
@EACH_PLACE
def test_shreds_in_any_tunnel_pass_and_its_other_traffic_does_not(host, reader, where):
    quic = [Random(n).randbytes(1232) for n in range(24)]
    with host.watching(*where, "--reader", reader, output="text") as watch:
        host.send(tunnelled(quic + SHREDS))
    assert "36 read · 36 symbol" in watch.output


@EACH_READER
def test_port_filter_and_local_ip_narrow_it(host, reader):
    frames = [udp_frame(shred) for shred in SHREDS[:10]]
    frames += [udp_frame(shred, port=9000) for shred in SHREDS[10:20]]
    frames += [udp_frame(shred, source=RELAYS[1]) for shred in SHREDS[20:30]]
    frames += map(twice_tagged, frames[20:])
    frames += [udp_frame(shred, source=RELAYS[2]) for shred in SHREDS[30:]]
    narrowed = ("--port", 8002, "-f", "not src host 198.51.100.2", "--local-ip", "198.51.100.3")
    with host.watching("--reader", reader, *narrowed) as watch:
        host.send(frames)
    assert [record["total_independent"] for record in watch.records] == [10]
    assert report(watch.recording)[0]["packets"] == 10


@EACH_READER
@pytest.mark.parametrize("where", [["-i", "any"], ["-i", "eth0", "-i", "br0"]], ids=["any", "both"])
def test_a_packet_seen_at_a_member_and_its_master_is_one_packet(host, reader, where):
    host.ip("link add br0 address 02:00:00:00:00:01 type bridge")
    host.ip("link set eth0 master br0")
    host.ip("link set br0 up")
    with host.watching(*where, "--reader", reader, output="text") as watch:
        host.send([udp_frame(shred) for shred in [*SHREDS, SHREDS[0]]])
    assert "74 read · 36 symbol · 1 duplicate · 37 seen_twice" in watch.output


@EACH_READER
@pytest.mark.parametrize("interface", ["lo", "any"])
def test_loopback_counts_each_packet_once(host, reader, interface):
    with host.watching("-i", interface, "--reader", reader) as watch:
        host.run("simulate", "--sample", "worked-example", "--send", "127.0.0.1:20000")
    assert counts(watch.records) == counts(report("--sample", "worked-example"))


@EACH_READER
def test_an_interface_that_is_made_anew_is_reopened_and_the_recording_tells_of_it(host, reader):
    before, after = (make_sets(slot=slot)[0].shreds.data for slot in (1000, 1001))
    with host.watching("-i", "eth0", "-i", "lo", "--reader", reader) as watch:
        host.send(map(udp_frame, before))
        wait_for(lambda: watch.recording.stat().st_size > 32 * 1203)
        host.ip("link delete eth0")
        watch.wait_for_mark(b"away")
        host.plug()
        watch.wait_for_mark(b"back")
        host.send(map(udp_frame, after))
    assert [record["packets"] for record in watch.records] == [32, 32]
    assert "eth0 was away for " in watch.errors
    incidents = json_lines(fecscope("incidents", watch.recording, "--format", "jsonl").stdout)
    assert [each["kind"] for each in incidents if "eth0 was gone" in each["summary"]] == ["capture"]
    assert {each["kind"] for each in incidents if each["severity"] != "info"} == {"capture"}
    told = [e for e in read_files([str(watch.recording)], FileOptions()) if isinstance(e, Away)]
    assert {(away.interface, away.start) for away in told} == {("eth0", told[0].start)}
    assert [away.is_back for away in told] == [False] * (len(told) - 1) + [True]


@EACH_READER
@pytest.mark.parametrize("flag", [[], ["--promiscuous"]], ids=["default", "asked"])
def test_the_interface_is_promiscuous_only_when_asked_and_only_meanwhile(host, reader, flag):
    def is_promiscuous():
        shown = subprocess.check_output(["ip", "-n", host.name, "-d", "link", "show", "eth0"])
        return b"promiscuity 0" not in shown

    with host.watching("-i", "eth0", "--reader", reader, *flag):
        assert is_promiscuous() == bool(flag)
    assert not is_promiscuous()


def test_a_capture_on_every_interface_says_that_one_was_made_anew(host):
    with host.watching("-i", "any", output="text") as watch:
        host.send(map(udp_frame, SHREDS[:20]))
        wait_for(lambda: watch.recording.stat().st_size > 20 * 1203)
        host.ip("link delete eth0")
        host.plug()
        host.send(map(udp_frame, SHREDS[20:]))
    assert "36 read" in watch.output
    assert "eth0 was away, and made anew" in watch.output


@EACH_READER
def test_a_copy_from_the_hosts_address_to_loopback_is_received(host, reader):
    with (
        host.watching("-i", "lo", "--reader", reader, "--local-ip", "192.0.2.1") as watch,
        host.entered(),
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
    ):
        sender.bind(("192.0.2.1", 8003))
        for shred in SHREDS:
            sender.sendto(shred, ("127.0.0.1", 20000))
    assert [record["packets"] for record in watch.records] == [36]


@EACH_READER
def test_datagrams_that_offload_joined_are_counted_singly(host, reader):
    with (
        host.watching("-i", "lo", "--reader", reader) as watch,
        host.entered(),
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
    ):
        sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1228)
        sender.sendto(b"".join(SET.shreds.coding + SET.shreds.data[:1]), ("127.0.0.1", 8002))
    assert watch.recording.read_bytes().count(bytes((127, 0, 0, 1) * 2)) == 1
    assert [(each["status"], each["packets"]) for each in watch.records] == [("recovered", 33)]


def test_the_packet_socket_places_its_drops_in_time(host):
    before, during = make_sets((32, 32), (32, 32))
    flood = write_pcap(host.folder / "flood.pcap", [udp_frame(during.shreds.data[0])] * 1000)
    with host.watching("--reader", "native", "--no-verify") as watch:
        host.send(map(udp_frame, before.shreds.data + before.shreds.coding))
        wait_for(lambda: watch.recording.stat().st_size > 64 * 1228)
        watch.process.send_signal(signal.SIGSTOP)
        host.replay(flood, "--topspeed", "--loop", "45")
        watch.process.send_signal(signal.SIGCONT)
    for records in (watch.records, report(watch.recording, "--no-verify")):
        assert [record["capture_suspect"] for record in records] == [False, True]
    summary = " ".join(host.run("report", watch.recording, "--no-verify").stdout.split())
    assert f"drops {45_000 - watch.records[1]['packets']:,}" in summary


@pytest.mark.parametrize("where", [[], ["-i", "eth0", "-i", "lo"]], ids=["one", "two"])
def test_dumpcap_holds_what_comes_while_we_pause(host, where):
    flood = write_pcap(host.folder / "flood.pcap", [udp_frame(SHREDS[0])] * 1000)
    with host.watching(*where, "--reader", "pyshark", "--no-verify") as watch:
        watch.process.send_signal(signal.SIGSTOP)
        host.replay(flood, "--topspeed", "--loop", "10")
        watch.process.send_signal(signal.SIGCONT)
    assert [record["packets"] for record in watch.records] == [10_000]


def test_when_dumpcap_dies_what_was_read_is_still_reported(host):
    with host.watching("--reader", "pyshark", status=2, ends_itself=True) as watch:
        host.send(map(udp_frame, SHREDS))
        wait_for(lambda: watch.recording.stat().st_size > 36 * 1203)
        family = watch.process.children(recursive=True)
        next(child for child in family if child.name() == "dumpcap").kill()
    assert [record["status"] for record in watch.records] == ["recovered"]
    assert watch.errors == "fecscope: dumpcap stopped: it was ended from outside\n"


def test_duration_ends_the_capture_and_a_key_checks_it(host):
    arguments = ("--reader", "native", "--duration", "3s", "--leader", to_base58(SIGNER.key))
    with host.watching(*arguments, ends_itself=True) as watch:
        host.send(map(udp_frame, SHREDS))
    assert [record["signature_status"] for record in watch.records] == ["ok"]


def test_a_config_file_in_the_working_directory_cannot_choose_the_program(host):
    planted = host.folder / "planted"
    planted.write_text(f"#!/bin/sh\ntouch {host.folder}/ran\n")
    planted.chmod(0o755)
    (host.folder / "config.ini").write_text(f"[dumpcap]\ndumpcap_path = {planted}\n")
    command = host.inside(*FECSCOPE, "report", "--reader", "pyshark", "--duration", "10ms")
    result = subprocess.run(command, cwd=host.folder, capture_output=True, text=True, check=True)
    assert "captured by dumpcap" in result.stdout
    assert not (host.folder / "ran").exists()


@EACH_READER
def test_a_bad_capture_filter_is_one_line(host, reader):
    result = host.run("report", "-i", "eth0", "-f", "prot 17", "--reader", reader, status=2)
    assert result.stderr.startswith("fecscope: -f 'prot 17'")
    assert result.stderr.count("\n") == 1
