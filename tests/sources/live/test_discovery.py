"""A stand-in for the validator and a mock of its RPC server, in a namespace of their own."""

import subprocess
import sys
from collections import deque
from contextlib import ExitStack, contextmanager

import pytest

from fecscope.core.cluster import discovery
from fecscope.core.cluster.discovery import discovered, find_validator
from fecscope.core.cluster.epochs import Epochs
from fecscope.core.engine.engine import Engine
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.wire.keys import to_base58
from tests.cluster.node import MINIMAL, Node
from tests.cluster.server import serving
from tests.sources.live.support import udp_frame
from tests.support import SIGNER, SLOT, make_sets, stream_of, timed, wait_for

OURS, OTHER = bytes([7]) * 32, bytes([8]) * 32


@contextmanager
def stand_in(line, **options):
    """A shell that only waits, under a validator's command line."""
    program, *words = line.split()
    command = [program, "-c", "echo; read _", "stand-in", *words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, executable="/bin/sh", **pipes, **options) as shell:
        shell.stdout.readline()  # until it runs, the kernel may show no command line
        yield shell


@pytest.fixture
def server(host):
    """The host leads the four slots before `SLOT`. The test runs on the host."""
    node = Node(Epochs(8192), SLOT - 40, lambda slot: OURS if 0 < SLOT - slot <= 4 else SIGNER.key)
    methods = node.methods(MINIMAL) | {"getIdentity": {"identity": to_base58(OURS)}}
    with host.entered(), serving(**methods) as mock:
        yield mock


@contextmanager
def agave(server):
    with stand_in(f"/opt/bin/agave-validator -l /ledger --rpc-port {server.server_port}") as shell:
        yield shell


def test_command_lines_give_an_endpoint_only_at_our_own_addresses(host, tmp_path):
    (tmp_path / "franken.toml").write_text("[rpc]\nport = 9099\n")
    (tmp_path / "full.toml").write_text("[tiles.rpc]\nenabled = true\n")
    (tmp_path / "off.toml").write_text("[tiles.rpc]\nenabled = false\nrpc_listen_port = 1\n")
    (tmp_path / "broken.toml").write_bytes(b"\xff[")
    expected = {
        "agave-validator --rpc-port=8899 --ledger monitor": "127.0.0.1:8899",
        "solana-validator --rpc-bind-address 0.0.0.0 --rpc-port 1 run": "127.0.0.1:1",
        "agave-validator --rpc-bind-address=192.0.2.1 --rpc-port 1": "192.0.2.1:1",
        "agave-validator --bind-address 192.0.2.1 --rpc-port 1": "192.0.2.1:1",
        "agave-validator --bind-address 192.0.2.1 --private-rpc --rpc-port 1": "127.0.0.1:1",
        "agave-validator --rpc-bind-address :: --rpc-port 1": "[::1]:1",
        "agave-validator --rpc-bind-address 192.0.2.9 --rpc-port 1": "None",
        "agave-validator --rpc-bind-address rpc.invalid --rpc-port 1": "None",
        "agave-validator --rpc-port 99999": "None",
        "agave-validator --ledger /ledger": "None",
        "fdctl run --config franken.toml": "127.0.0.1:9099",
        f"firedancer --config={tmp_path}/full.toml run": "127.0.0.1:8899",
        "firedancer run --config off.toml": "None",
        "firedancer run --config broken.toml": "None",
        "firedancer run --config missing.toml": "None",
        "agave-validator --rpc-port 1 --ledger /ledger monitor": "no validator",
        "fdctl run1 shred 0 --config franken.toml": "no validator",
        "fdctl monitor --config franken.toml": "no validator",
        "less agave-validator --rpc-port 1": "no validator",
    }
    found = {}
    with host.entered():
        for line in expected:
            with stand_in(line, cwd=tmp_path):
                validator = find_validator()
            found[line] = str(validator.endpoint) if validator else "no validator"
    assert found == expected


def test_a_key_file_is_never_opened(host, tmp_path):
    key, opened = tmp_path / "identity.json", deque(maxlen=100_000)
    key.write_text("[1, 2, 3]")
    (tmp_path / "link.toml").symlink_to(key)
    sys.addaudithook(lambda event, about: event == "open" and opened.append(str(about[0])))
    for line in (f"agave-validator --identity {key}", f"fdctl run --config {tmp_path}/link.toml"):
        with host.entered(), stand_in(line):
            assert find_validator().endpoint is None
    assert any(name.endswith("/cmdline") for name in opened)
    assert not any(name.startswith(str(tmp_path)) for name in opened)


def test_a_validator_in_another_namespace_is_not_ours(host):
    with ExitStack() as stack, host.entered():
        command = ["ip", "netns", "exec", host.world, "bash", "-c"]
        script = "exec -a agave-validator sh -c 'echo; read _' stand-in --rpc-port 1"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        stack.enter_context(subprocess.Popen([*command, script], **pipes)).stdout.readline()
        assert find_validator() is None


def test_of_two_validators_neither_is_asked(server):
    with agave(server), agave(server):
        assert find_validator().identity == OURS
        with stand_in("agave-validator --rpc-port 1"):
            server.calls.clear()
            assert str(find_validator()).startswith("2 validators run here")
            assert not server.calls


def test_what_the_user_gave_wins(server):
    both = Settings(OneLeader(OTHER), identity=OTHER)
    with agave(server):
        assert discovered(both, waits=True) is both
        assert not server.calls
        assert discovered(Settings(identity=OTHER), waits=False).identity == OTHER
        settings = discovered(Settings(OneLeader(OTHER)), waits=False)
    assert (settings.identity, settings.leader_of(SLOT)) == (OURS, OTHER)
    assert discovered(Settings(), waits=False) == Settings()


def test_a_service_finds_a_late_validator_and_its_turn_after_a_failover(server, monkeypatch):
    monkeypatch.setattr(discovery, "ASK_AGAIN_EVERY", 0.05)
    settings = discovered(Settings(), waits=True)
    engine, leaders = Engine(settings), settings.leader_of
    try:
        assert (leaders(SLOT), leaders.identity, leaders.notices) == (None, None, [])
        server.methods["getIdentity"] = {"identity": to_base58(OTHER)}
        with agave(server):
            wait_for(lambda: (leaders(SLOT), leaders.identity) == (SIGNER.key, OTHER))
            server.methods["getIdentity"] = {"identity": to_base58(OURS)}
            wait_for(lambda: leaders.identity == OURS)
            (fec_set,) = engine.run(stream_of([timed(make_sets()[0].shreds.data)]))
    finally:
        leaders.end()
    assert fec_set.own_slots == tuple(range(SLOT - 4, SLOT))


def test_the_faults_of_a_server_that_nobody_named_are_no_warnings(server):
    server.methods["getLeaderSchedule"] = lambda *_: None
    with agave(server):
        leaders = discovered(Settings(), waits=False).leader_of
        leaders.begin()
        try:
            wait_for(lambda: leaders(SLOT) or len(leaders.notices) > 1)
        finally:
            leaders.end()
    assert [(each.topic, each.warning) for each in leaders.notices][1:] == [("rpc", False)]


def test_with_no_flags_it_names_leaders_and_says_what_it_found(host, server, monkeypatch):
    with agave(server) as validator:
        host.run("report", "--duration", "1ms")
        assert not server.calls  # FECSCOPE_NO_DISCOVER is set for every test
        monkeypatch.delenv("FECSCOPE_NO_DISCOVER")
        with host.watching("-i", "eth0") as watch:
            wait_for(lambda: any(call[0] == "getLeaderSchedule" for call in server.calls))
            host.send(map(udp_frame, make_sets()[0].shreds.data))
        told = " ".join(host.run("report", "--duration", "1ms").stdout.split())
    (record,) = watch.records
    assert (record["leader"], record["signature_status"]) == (to_base58(SIGNER.key), "ok")
    assert f"(pid {validator.pid}) at 127.0.0.1:{server.server_port} is {to_base58(OURS)}" in told
