"""What the command line says of itself: its help, and its answer to a mistake."""

import pkgutil
import re
import subprocess
import sys
from collections import defaultdict

import click
import pytest
from click.testing import CliRunner

from fecscope.tui.cli import commands
from fecscope.tui.cli.main import cli
from tests.support import FECSCOPE, ROOT, fecscope, refusal

EXAMPLE = "samples/worked-example.pcapng.gz"


def printed(*arguments):
    return CliRunner().invoke(cli, arguments, terminal_width=78, catch_exceptions=False).stdout


def options_of(name):
    options = (each for each in cli.commands[name].params if isinstance(each, click.Option))
    return [each for each in options if not each.hidden]


def test_the_help_leads_with_five_commands_and_lists_every_one():
    listed = re.findall(r"^  (\w+)  ", printed("--help").partition("Examples:")[0], re.MULTILINE)
    assert listed[:5] == ["live", "replay", "incidents", "report", "doctor"]
    assert sorted(listed) == [module.name for module in pkgutil.iter_modules(commands.__path__)]


def test_the_help_loads_neither_the_engine_nor_a_large_library():
    script = "import sys, fecscope.tui.cli.main; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, check=True)
    heavy = r"\b(?:numpy|textual|rich|nacl|pyshark|fecscope\.core\.(?:engine|sources|track))\b"
    assert re.findall(heavy, done.stdout.decode()) == []


def test_an_export_loads_nothing_that_it_does_not_use():
    script = (
        "import sys, fecscope.tui.cli.main as m; m.main(); print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-P", "-c", script, "report", EXAMPLE, "--format", "jsonl"]
    loaded = subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stderr.split()
    assert b"fecscope.core.engine.engine" in loaded
    unused = b"textual rich prometheus_client matplotlib fecscope.core.cluster.rpc"
    assert set(loaded) & set(unused.split()) == set()


@pytest.mark.parametrize("name", cli.commands)
def test_a_commands_help_is_short_and_still_names_every_option(name):
    brief, full = printed(name, "--help"), printed(name, "--help-all")
    assert "Examples:\n  " in brief
    assert len(brief.splitlines()) <= 52
    assert max(map(len, (brief + full).splitlines())) <= 80
    for option in options_of(name):
        assert max(option.opts, key=len) in brief.split()
        assert "".join(option.help.split()) in "".join(full.split())


def test_a_flag_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for name in cli.commands:
        for option in options_of(name):
            for flag in option.opts:
                kinds[flag].add(option.type.name.partition("[")[0])
    assert {flag: names for flag, names in kinds.items() if len(names) > 1} == {}


def test_help_is_also_a_word():
    assert printed("help") == printed("--help")
    assert printed("help", "feeds") == printed("feeds", "--help")


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        (EXAMPLE, f"run fecscope replay {EXAMPLE}"),
        ("incident", "run fecscope --sample incident; or did you mean 'incidents'?"),
        ("incidents night --since 1h", "Did you mean '--from'?"),
        ("incidents night --until 1h", "Did you mean '--to'?"),
        ("incidents --history night", "give its folder in the place of a file"),
        ("transactions a.pcap --baseline x", "'--baseline'. It is an option of: live"),
        ("--sample two-feeds --feed paid", "--feed: "),
        ("simulate --send 127.0.0.1:9 --fault feed_down@1s+3s", "feed_down takes two ports"),
        ("report incident", "give --sample incident"),
        ("replay", "or run 'fecscope live'"),
        ("replay -i lo", "It is an option of: live, incidents"),
        ("live a.pcap", "see 'fecscope live --help'"),
        ("completion", "bash, zsh, fish"),
        ("loss", "--hop-loss 15%"),
        ("deadline a.pcap --wait 5", "fecscope: --wait: '5' needs a unit, as in 5ms or 5s"),
        ("doctor --listen 127.0.0.1:9 --duration 0", "--duration: it must be above 0"),
        ("report a.pcap --limit many", "--limit: 'many' is not a valid whole number"),
        ("report a.pcap --overwrite", "--overwrite is for a live capture"),
    ],
)
def test_a_mistake_is_answered_with_the_way_on(line, answer):
    assert answer in refusal(*line.split(), cwd=ROOT)


def test_it_runs_with_its_standard_streams_closed(tmp_path):
    command = [*FECSCOPE, "report", str(ROOT / EXAMPLE), "-o", str(tmp_path / "report.txt")]
    subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *command], check=True)
    assert "131 read" in (tmp_path / "report.txt").read_text()


def test_the_samples_say_how_to_open_one():
    assert "synthetic. Open one with: fecscope --sample NAME" in fecscope("samples").stdout
