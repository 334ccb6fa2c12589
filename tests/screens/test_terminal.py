"""What only a real terminal and real processes can show."""

import os
import signal
import subprocess

import pytest

from fecscope import samples
from tests.support import FECSCOPE, fecscope
from tests.terminal import Terminal

EXAMPLE = samples.stored_path("worked-example")


def test_the_bare_command_opens_a_sample_takes_keys_and_restores_the_terminal():
    with Terminal(FECSCOPE) as terminal:
        terminal.expect("fecscope live")
        terminal.expect("a cell for")
        terminal.type("g0002\r")
        terminal.expect("slot 400000002 · set 0")
        terminal.type("j")
        terminal.expect("needs 1 additional compatible symbol")
        terminal.type("\x1b[C")
        terminal.expect("1 of 32")
        terminal.type("q")
        assert terminal.wait_until_gone() == 0
        assert terminal.is_restored


def test_keys_work_while_the_capture_comes_through_a_pipe(tmp_path):
    fecscope("simulate", "--sample", "healthy", "-o", tmp_path / "a.pcap")
    with Terminal([*FECSCOPE, "replay", "-"], stdin=subprocess.PIPE) as terminal:
        terminal.process.stdin.write((tmp_path / "a.pcap").read_bytes())
        terminal.process.stdin.flush()
        assert "LIVE" in terminal.expect("to 400000009")
        terminal.type("?")
        terminal.expect("A leader sends a block")
        terminal.process.stdin.close()
        terminal.expect("END")
        terminal.type("\x03")
        assert terminal.wait_until_gone() == 0


def test_a_sample_takes_the_options_of_replay_and_brings_its_nodes():
    words = ["--sample", "relays", "--speed", "max", "--feed", "all=port:8002", "--baseline", "all"]
    with Terminal([*FECSCOPE, *words]) as terminal:
        terminal.expect("END")
        terminal.type("3")
        terminal.expect("Slots and forks")
        terminal.type("v")
        terminal.expect("By leader")
        terminal.type("5")
        terminal.expect("senders, relays")
        terminal.type("v")
        terminal.expect("node-")


def test_a_plain_locale_gets_only_ascii():
    with Terminal([*FECSCOPE, "replay", EXAMPLE], env={"LC_ALL": "C"}) as terminal:
        terminal.expect("missing 3 <= coding 7 ok")
        assert terminal.received.isascii()


def test_an_unreadable_file_is_one_line_and_status_2(tmp_path):
    with Terminal([*FECSCOPE, "replay", "absent.pcap"], cwd=tmp_path) as terminal:
        assert terminal.wait_until_gone() == 2
        assert terminal.received.endswith(b"fecscope: absent.pcap: no such file or directory\r\n")


def test_without_a_terminal_it_prints_the_report():
    assert "never recovered 2 (50.0%)" in fecscope("replay", EXAMPLE).stdout


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "SIGKILL", "hang up"])
def test_it_always_leaves_even_with_a_silent_pipe(ending, tmp_path):
    command = [*FECSCOPE, "replay", "-"]
    options = {"controlling": False, "stdin": subprocess.PIPE, "env": {"TMPDIR": str(tmp_path)}}
    with Terminal(command, **options) as terminal, terminal.process.stdin:
        terminal.expect("Waiting for shreds")
        assert len(terminal.family()) == 2
        if ending == "hang up":
            terminal.hang_up()
        else:
            terminal.process.send_signal(signal.Signals[ending])
        assert terminal.wait_until_gone() != 0
        assert ending in ("hang up", "SIGKILL") or terminal.is_restored
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("names", "is_ascii"),
    [
        ({"LANG": "C"}, True),
        ({"LANG": "C", "LC_CTYPE": "C.UTF-8"}, False),
        ({"LANG": "C", "LC_CTYPE": "C.UTF-8", "PYTHONUTF8": "1"}, False),  # as from Python 3.15
        ({"LANG": "C", "PYTHONUTF8": "0"}, True),
        ({"LANG": "C.UTF-8"}, False),
    ],
)
def test_the_locale_chooses_ascii(names, is_ascii):
    command = [*FECSCOPE, "set", "4:4", "data=3"]
    drawn = subprocess.run(command, env=os.environ | names, capture_output=True, check=True).stdout
    assert drawn.isascii() == is_ascii
