import socket
import subprocess
from dataclasses import replace
from math import inf
from random import Random

import pytest

from fecscope.core.errors import InputError
from fecscope.core.export.plugin_line import plugin_line
from fecscope.core.host_drops import HostDrops, PortDrops
from fecscope.core.incidents.check import Checker, Limit, Limits, State
from fecscope.core.packets import Drops, Edge, Lag
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.scenario import FIRST_SLOT, START, Scenario
from fecscope.core.track.settings import WEAK_SYMBOLS, OneLeader
from fecscope.core.units import SECOND
from fecscope.tui.cli.options.watching import CheckCommand
from tests.incidents.support import watching
from tests.serving import free_endpoint
from tests.support import (
    FECSCOPE,
    MS,
    WAY,
    code_blocks,
    fecscope,
    make_leader,
    make_sets,
    stream_of,
    timed,
)

USUAL = CheckCommand()
parse_share_limit = CheckCommand.max_failed.attributes["type"].parse
LIMITS = Limits(
    Limit(*USUAL.max_failed),
    Limit(*USUAL.max_wait),
    Limit(*USUAL.max_repair),
    Limit(*USUAL.max_silence),
)


def packets(seconds=3, **conditions):
    scenario = Scenario(
        duration=seconds * SECOND, rate=600, fill=0.02, conditions=Conditions(**conditions)
    )
    return [(each.time, WAY, each.payload, len(each.payload)) for each in scenario.deliveries()]


@pytest.fixture(scope="module")
def healthy():
    return packets()


def judged(*items, live=False, leader=None, incidents=True, **limits):
    engine, monitor = watching(live=live, decode=False, leader_of=leader and OneLeader(leader))
    check = Checker(LIMITS._replace(**limits))
    for batch in engine.batches(stream_of(items)):
        check.add([fec_set for _, fec_sets in batch for fec_set in fec_sets])
    return check.result(engine.traffic(), monitor.incidents() if incidents else None, live=live)


@pytest.mark.parametrize(
    ("conditions", "state", "reason"),
    [
        ({}, State.OK, "never recovered 0% (0 of "),
        ({"loss": 0.55}, State.CRITICAL, "never recovered "),
        ({"delay": 400 * MS}, State.WARNING, "p99 wait "),
        ({"loss": 0.6, "repair": True}, State.CRITICAL, "repair "),
    ],
)
def test_the_worst_figure_decides_and_comes_first(conditions, state, reason):
    verdict = judged(packets(**conditions), incidents=False)
    assert (verdict.state, verdict.reason[: len(reason)]) == (state, reason)


def test_loss_so_heavy_that_every_set_is_thin_is_still_critical(healthy):
    assert judged(healthy[::10]).state is State.CRITICAL


def test_a_level_is_crossed_only_above_it():
    states = [Limit(1, 5).state_of(value) for value in (None, 1, 2, 5, 6)]
    assert states == [State.OK, State.OK, State.WARNING, State.WARNING, State.CRITICAL]
    assert Limit(inf, 5).state_of(6) is State.CRITICAL


@pytest.mark.parametrize(
    ("text", "levels"), [(" 0.5 % , 2%", (0.005, 0.02)), ("OFF", (inf, inf)), ("0,off", (0, inf))]
)
def test_limits_as_typed(text, levels):
    assert parse_share_limit(text) == levels


@pytest.mark.parametrize("text", ["1,5", "1%", "5%,1%", "0,5%,2%", "", "1%,", "1%,200%"])
def test_a_doubtful_limit_is_refused(text):
    with pytest.raises(InputError):
        parse_share_limit(text)


def test_silence_counts_before_the_first_shred_and_after_the_last(healthy):
    assert judged(Edge(START - 5 * SECOND), healthy, live=True).state is State.WARNING
    verdict = judged(healthy, Edge(START + 12 * SECOND), live=True)
    assert verdict.state is State.CRITICAL
    assert verdict.reason.startswith("No shreds for 9 s.")


@pytest.mark.parametrize("forged", [0, 5])
def test_no_shreds_is_critical_live_and_unknown_in_a_file(forged):
    shreds = make_sets()[0].shreds.data[:forged]
    items = Edge(START), timed(shreds, step=2500 * MS), Edge(START + 10 * SECOND)
    assert judged(*items, live=True).state is State.CRITICAL
    assert judged(*items).state is State.UNKNOWN


def test_what_cannot_be_judged_is_unknown(healthy):
    lossy = packets(loss=0.6)
    for verdict, reason in (
        (judged(lossy, Drops(3)), "dropped 3 packets"),
        (judged(Lag(START, START + 2 * SECOND), lossy), "lagged"),
        (judged(healthy[:300]), "too short a look"),
        (judged(Edge(START), Edge(START + SECOND), live=True), "too short a look"),
        (judged(healthy, leader=signer_for(9).key, live=True), "not signed by the given leader"),
        (judged([]), "nothing to count"),
    ):
        assert verdict.state is State.UNKNOWN
        assert reason in verdict.reason


def test_the_hosts_counters_hold_though_the_capture_dropped(healthy):
    drops = HostDrops(START, START + SECOND, ports=(PortDrops(8002, 600, 500),))
    result = judged(healthy, drops, Drops(3), live=True)
    assert (result.state, result.reason[:31]) == (State.CRITICAL, "This host's socket on port 8002")


def test_untimed_input_is_judged_on_its_counts(healthy):
    line = plugin_line(judged([(None, *packet[1:]) for packet in healthy]))
    assert line.startswith("FECSCOPE OK")
    assert line.endswith("| failed=0%;1;5;0 repair=0%;5;20;0")


@pytest.mark.parametrize("seed", range(20))
def test_a_handful_of_forged_packets_pages_no_one(healthy, seed):
    """Short sets, slow sets, repair replies, rivals, and huge gaps in real and made-up slots."""
    random, forged = Random(seed), []
    while len(forged) < WEAK_SYMBOLS:
        slot = FIRST_SLOT + random.choice((2, 3, 4, 5000))
        shape = random.choice(((32, 32), (2, 2), (1, 1)))
        (sent,) = make_leader(signer=signer_for(9), seed=len(forged)).slot(slot, [shape])
        index = random.choice((0, 16, 32, 31_968))
        shreds = replace(sent.plan, header=replace(sent.plan.header, fec_set_index=index)).shred()
        choice = list(shreds.by_symbol().values())
        chosen = random.sample(choice, min(len(choice), random.randint(1, 4)))
        nonce = bytes(random.choice((0, 4)))
        forged += timed([shred + nonce for shred in chosen], start=SECOND, step=400 * MS)
    verdict = judged(sorted(healthy + forged[:WEAK_SYMBOLS], key=lambda packet: packet[0]))
    assert verdict.state is State.OK, verdict.reason


def test_the_documented_line_is_real():
    command, line = code_blocks("alerting.md", "console")[0].splitlines()
    assert fecscope(*command.split()[2:]).stdout == line + "\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "no|such\nfile"],
        ["check", "--max-wait", "5"],
        ["--ascii", "check"],
        ["check", "-z"],
    ],
)
def test_bad_usage_and_unreadable_input_exit_3_with_one_line(arguments):
    (line,) = fecscope(*arguments, status=3).stdout.splitlines()
    assert line.startswith("FECSCOPE UNKNOWN - ")
    assert "|" not in line


def test_a_silent_socket_exits_2():
    listen = free_endpoint(socket.SOCK_DGRAM)
    line = fecscope("check", "--listen", listen, "--duration", "2s", status=2).stdout
    assert line.startswith("FECSCOPE CRITICAL - silent: no shreds in 2.")


def test_a_closed_pipe_does_not_change_the_status():
    command = [*FECSCOPE, "check", "--sample", "healthy", "--max-wait", "1ms,1s"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(60) == 1
