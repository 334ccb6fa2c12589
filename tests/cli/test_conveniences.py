"""Defaults from the environment, completion, and the version."""

import os
import shlex
import subprocess

import click
import pytest

from fecscope.core import VERSION
from fecscope.core.wire.keys import to_base58
from fecscope.tui.cli.main import cli, explained
from tests.support import FECSCOPE, ROOT, SIGNER, fecscope, refusal

KEY = to_base58(SIGNER.key)
HOST = {"INTERFACE": "eth7, eth8", "PORT": "8002", "IDENTITY": KEY, "RPC": "http://127.0.0.1:9"}


@pytest.fixture
def parsed(monkeypatch):
    """The values that a command would be called with. Nothing is run."""

    def parse(line, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"FECSCOPE_{name}", value)
        root = click.Context(cli, **cli.context_settings)
        name, command, arguments = cli.resolve_command(root, shlex.split(line))
        return command.make_context(name, arguments, parent=root).params

    return parse


@pytest.mark.parametrize(
    "line", ["live", "serve", "check", "report --duration 3s", "loss --duration 3s"]
)
def test_a_hosts_facts_are_typed_once(parsed, line):
    given = parsed(line, **HOST)
    assert (given["interfaces"], given["ports"]) == (("eth7", "eth8"), (8002,))
    assert given["identity"] == SIGNER.key
    assert given["rpc"] is not None


@pytest.mark.parametrize(
    ("line", "interfaces", "has_rpc"),
    [
        ("live -i eth1", ("eth1",), True),
        ("live -ieth1", ("eth1",), True),
        ("live --listen 127.0.0.1:20000", (), True),
        ("report a.pcap", (), True),
        ("report -- -", (), True),
        ("report --sample=tour", (), False),
        ("loss --hop-loss 10%", (), True),
    ],
)
def test_what_is_typed_wins(parsed, line, interfaces, has_rpc):
    given = parsed(line, **HOST)
    assert (given["interfaces"], given["rpc"] is not None) == (interfaces, has_rpc)


def test_variables_that_do_not_apply_are_not_even_read(parsed):
    assert parsed("live --slow 1s", SLOW="soon", LINGER=" ")["slow"] == 10**9
    assert parsed("simulate -o x", IDENTITY="nonsense")["identity"] is None
    assert parsed("doctor -i lo", LISTEN="nonsense")["listen"] == ()


def test_lists_and_flags(parsed):
    given = parsed(
        "live", FEED="a=port:1, 2 b=src:10.0.0.0/8;c=iface:x", NODES="a b:c", ASCII="yes"
    )
    assert [(r.name, r.ports) for r in given["feed_rules"]] == [("a", (1, 2)), ("b", ()), ("c", ())]
    assert (given["nodes"], given["ascii_only"]) == (("a b", "c"), True)
    assert parsed("live", ASCII="0")["ascii_only"] is False
    assert parsed("serve", NO_VERIFY="1")["no_verify"] is True
    assert parsed(f"serve --leader {KEY}")["no_verify"] is False


@pytest.mark.parametrize("name", ["PORT", "IDENTITY", "READER", "METRICS", "ASCII"])
def test_a_bad_value_names_its_variable(parsed, name):
    with pytest.raises(click.BadParameter) as refused:
        parsed("live" if name == "ASCII" else "serve", **{name: "nonsense"})
    assert explained(refused.value).startswith(f"FECSCOPE_{name}: ")


def test_a_bad_server_names_its_variable_and_not_its_secret(monkeypatch):
    monkeypatch.setenv("FECSCOPE_RPC", "ftp://host/secret")
    line = refusal("report", "a.pcap")
    assert "FECSCOPE_RPC" in line
    assert "secret" not in line


def test_the_real_command_under_a_hosts_variables(monkeypatch):
    monkeypatch.setenv("FECSCOPE_INTERFACE", "nosuch7")
    assert "worked-example" in fecscope("--sample", "worked-example").stdout
    assert fecscope("report", ROOT / "samples/worked-example.pcapng.gz").stdout
    assert refusal("live").endswith("(set in the environment: FECSCOPE_INTERFACE)")


def test_version():
    assert fecscope("--version").stdout == f"fecscope {VERSION}\n"


def test_tab_completes_in_bash(tmp_path):
    (program := tmp_path / "fecscope").write_text(f'#!/bin/sh\nexec {shlex.join(FECSCOPE)} "$@"\n')
    program.chmod(0o755)
    script = """eval "$(fecscope completion bash)"
        tab() { COMP_WORDS=(fecscope "$@"); COMP_CWORD=$#; COMPREPLY=()
                _fecscope_completion fecscope; echo "${COMPREPLY[*]}"; }
        tab ser; tab check --max-w; tab report --sample inc; tab live -i an"""
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FECSCOPE_PORT": "bad"}
    done = subprocess.run(
        ["bash", "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["serve", "--max-wait", "incident", "any"]
