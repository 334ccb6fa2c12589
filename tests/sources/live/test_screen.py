"""`fecscope live` in a terminal, on a host with real traffic."""

import signal

import pytest

from tests.sources.live.support import udp_frame, write_pcap
from tests.support import FECSCOPE, make_sets, report
from tests.terminal import Terminal

SHORT, WHOLE = make_sets((32, 32), (32, 32))
FRAMES = [udp_frame(s) for s in SHORT.shreds.data[:9] + WHOLE.shreds.data + WHOLE.shreds.coding]


def live(host, *arguments, **options):
    return Terminal(host.inside(*FECSCOPE, "live", *arguments), cwd=host.folder, **options)


def test_with_no_options_it_finds_the_shreds_and_one_key_saves_them(host):
    with live(host, size=(160, 45)) as terminal:
        terminal.expect("no packets at all")
        host.send(FRAMES)
        assert "LIVE" in terminal.expect("eth0 :8002").splitlines()[0]
        terminal.expect("0  lag")
        host.send([udp_frame(SHORT.shreds.data[9] + b"1234", port=8008)])
        terminal.expect("eth0 :8002 :8008")
        terminal.expect("the shreds have stopped")  # a set that may still be arriving is no problem
        terminal.type("n")
        terminal.expect("■■■■■■■■■●?")
        terminal.type("w")
        terminal.expect("saved the last 74 packets")
        terminal.type("q")
        assert terminal.wait_until_gone() == 0
    (saved,) = host.folder.glob("fecscope-*.pcapng")
    assert [record["packets"] for record in report(saved)] == [10, 64]


def test_short_sets_through_dumpcap_offer_the_native_reader(host):
    with live(host, "-i", "eth0", "--reader", "pyshark", size=(160, 45)) as terminal:
        terminal.expect("no packets at all")
        terminal.read(1)
        host.send(FRAMES)
        terminal.expect("--reader native tells them")


def test_a_burst_that_overflows_dumpcap_is_not_blamed_on_the_network(host):
    # Short sets all through it, since only those that come once the buffer is crowded are suspect.
    short = [list(map(udp_frame, sent.shreds.data[:9])) for sent in make_sets(*[(32, 32)] * 45)]
    flood = write_pcap(host.folder / "flood.pcap", [f for frames in short for f in frames * 112])
    with live(host, "-i", "eth0", "--reader", "pyshark", "--no-verify") as terminal:
        terminal.expect("no packets at all")
        terminal.read(1)
        (dumpcap,) = (process for process in terminal.family() if process.name() == "dumpcap")
        dumpcap.suspend()
        host.replay(flood, "--topspeed")
        dumpcap.resume()
        terminal.type("i")
        terminal.expect("short sets may be our loss")
        terminal.type("2")
        terminal.expect("suspect")


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "hang up"])
def test_dumpcap_never_outlives_it_and_the_recording_is_readable(host, ending):
    with live(host, "--write", "a.pcapng", "--reader", "pyshark", controlling=False) as terminal:
        terminal.expect("no packets at all")
        host.send(FRAMES)
        terminal.type("i")
        terminal.expect(f"{len(FRAMES)} read")  # dumpcap may hand them over in two blocks
        assert "dumpcap" in [process.name() for process in terminal.family()]
        if ending == "hang up":
            terminal.hang_up()
        else:
            terminal.process.send_signal(signal.Signals[ending])
        terminal.wait_until_gone()
    assert [record["packets"] for record in report(host.folder / "a.pcapng")] == [9, 64]


def test_if_ingest_dies_the_screen_says_so_and_keeps_what_it_has(host):
    with live(host) as terminal:
        terminal.expect("no packets at all")
        host.send(FRAMES)
        terminal.expect("1000 / 0")
        next(p for p in terminal.family() if "fecscope.core.session.worker" in p.cmdline()).kill()
        assert "1000 / 0" in terminal.expect("the ingest process died (signal 9)")
        terminal.type("q")
        assert terminal.wait_until_gone() == 2


def test_the_empty_screen_names_a_missing_interface(host):
    with live(host, "-i", "eth7") as terminal:
        assert "STOPPED" in terminal.expect("no such interface: eth7")
