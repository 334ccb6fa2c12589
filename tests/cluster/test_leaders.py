import pickle
import threading
import time

import pytest

from fecscope.core.cluster import leaders
from fecscope.core.cluster import leaders as fetcher
from fecscope.core.cluster.epochs import Epochs
from fecscope.core.cluster.leaders import RpcLeaders
from fecscope.core.cluster.rpc import Rpc
from fecscope.core.cluster.schedule import Schedule
from tests.cluster.node import FULL, MINIMAL, Node, key_of
from tests.cluster.server import TOKEN, Raw, serving

WARM = Epochs(8192, 8, 8160)
NOW = 8160 + 20 * 8192 + 100
END = NOW - 100 + 8192  # the first slot of the next epoch


def on_files(server, **options):
    return RpcLeaders(Rpc(server.url, **options), live=False)


def asked(server, method):
    return [call[1:] for call in server.calls if call[0] == method]


def eventually(check):
    deadline = time.monotonic() + 20
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(leaders, "POLL_EVERY", 0.005)


@pytest.mark.parametrize("api", [FULL, MINIMAL])
@pytest.mark.parametrize(
    ("epochs", "now", "slots"),
    [
        (WARM, NOW, [NOW, END - 1, END, NOW - 101, NOW - 3 * 8192]),
        (WARM, 100, [0, 31, 32, 95, 96, 223, 224]),
        (Epochs(8192), 9000, [8191, 8192, 16_383, 16_384]),
    ],
)
def test_leaders_across_epoch_ends_and_warm_up(api, epochs, now, slots):
    with serving(**Node(epochs, now).methods(api)) as server:
        source = on_files(server)
        assert list(map(source, slots)) == list(map(key_of, slots))
    assert (source.root, source.notices) == (now, [])


def test_a_page_is_fetched_once_and_cut_at_the_epochs_end():
    with serving(**Node(WARM, NOW).methods(FULL)) as server:
        source = on_files(server)
        assert all(map(source, range(NOW, END)))
    assert asked(server, "getSlotLeaders") == [(NOW - 100, 5000), (NOW + 4900, 3192)]


def test_nothing_is_contacted_until_a_question_needs_it():
    with serving(**Node(WARM, NOW).methods(FULL)) as server:
        source = RpcLeaders(Rpc(server.url), live=False, first=Schedule({NOW: b"k" * 32}))
        source = pickle.loads(pickle.dumps(source))
        assert (source(NOW), server.calls) == (b"k" * 32, [])
        assert source(NOW + 1) == key_of(NOW + 1)


@pytest.mark.parametrize("api", [FULL, MINIMAL])
def test_an_epoch_that_the_server_lacks_is_unknown_and_asked_once(api):
    with serving(**Node(WARM, NOW).methods(api)) as server:
        source = on_files(server)
        assert source(8200) is None
        calls = len(server.calls)
        assert (source(8201), source(16_000), len(server.calls)) == (None, None, calls)
    assert "no leader schedule for epoch 8" in source.notices[0].text


def test_forged_slot_numbers_cause_few_requests_and_no_warning():
    with serving(**Node(WARM, NOW).methods(FULL)) as server:
        source = on_files(server)
        assert source(NOW)
        assert not any(source(2**63 + n * 10**6) for n in range(500))
        assert source(END) == key_of(END)
    assert len(asked(server, "getSlotLeaders")) == 2 + fetcher.MAX_LONG_SHOTS
    assert source.notices == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(500), "HTTP 500"),
        (Raw(429, headers={"Retry-After": 900}), "retry after 900 s"),
        (Raw(body=b" " * 99, drip=1), "no answer within"),
        (Raw(body=b" " * 9999), "is over 5,000 bytes"),
        (["no key"], "not a leader schedule"),
        (Raw(501), "use another server, or --schedule"),
    ],
)
def test_on_files_a_failing_server_is_given_up_and_named(reply, cause):
    faults = {"getSlotLeaders": reply, "getLeaderSchedule": reply}
    with serving(**Node(WARM, NOW).methods(FULL) | faults) as server:
        source = on_files(server, timeout=0.3 if "answer" in cause else 9, max_bytes=5000)
        assert not any(map(source, range(NOW, NOW + 50)))
    assert len(server.calls) <= 4
    assert cause in source.notices[0].text
    assert TOKEN not in source.notices[0].text


def test_live_a_stuck_server_blocks_no_question(hasty):
    node, release = Node(WARM, NOW), threading.Event()
    stuck = {"getSlot": lambda _: release.wait(20) and NOW}
    with serving(**node.methods(FULL) | stuck) as server:
        source = RpcLeaders(Rpc(server.url), live=True)
        assert not any(map(source, range(NOW, NOW + 1000)))
        release.set()
        eventually(lambda: source(NOW) == key_of(NOW))
        source.end()


@pytest.mark.parametrize("api", [FULL, MINIMAL])
def test_live_the_root_advances_and_the_next_epoch_is_fetched_ahead(hasty, api):
    node = Node(WARM, NOW)
    with serving(**node.methods(api)) as server:
        source = RpcLeaders(Rpc(server.url), live=True)
        source.begin()
        eventually(lambda: source.root == NOW)
        node.now = END - 500
        eventually(lambda: source.root == node.now)
        source.end()
    assert source(END + 3) == key_of(END + 3)


def test_live_a_server_that_comes_back_is_used_again(hasty):
    node = Node(WARM, NOW)
    with serving(**node.methods(FULL) | {"getSlot": Raw(503)}) as server:
        source = RpcLeaders(Rpc(server.url), live=True)
        source.begin()
        eventually(lambda: source.notices)
        server.methods = node.methods(FULL)
        eventually(lambda: source(NOW) and not source.notices)
        source.end()


def test_live_retry_after_is_obeyed(hasty):
    with serving(getSlot=Raw(429, headers={"Retry-After": 60})) as server:
        source = RpcLeaders(Rpc(server.url), live=True)
        source.begin()
        eventually(lambda: source.notices)
        time.sleep(20 * leaders.POLL_EVERY)
        source.end()
    assert len(server.calls) == 1
