import socket
import time
from email.utils import formatdate

import pytest

from fecscope.core.cluster.rpc import Rpc, RpcError, parse_rpc
from fecscope.core.errors import InputError
from tests.cluster.server import TOKEN, Raw, RefusalError, serving


def fault_of(reply, **options):
    with serving(getSlot=reply) as server, pytest.raises(RpcError) as caught:
        Rpc(server.url, **options).call("getSlot")
    assert str(caught.value).startswith(f"http://127.0.0.1:{server.server_port}: getSlot: ")
    assert TOKEN not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("result", [2**63 + 1, None, {"key": [0, 1]}])
def test_a_result_comes_back_exactly(result):
    with serving(getSlot=result) as server:
        assert Rpc(server.url).call("getSlot", {"commitment": "finalized"}) == result
    assert server.calls == [("getSlot", {"commitment": "finalized"})]
    assert server.requests[0][0] == f"/?api-key={TOKEN}"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(403), "HTTP 403 Forbidden"),
        (Raw(302, headers={"Location": "/elsewhere"}), "redirects are not followed"),
        (Raw(body=b"<html>"), "not JSON"),
        (Raw(body=b"[[\xff"), "not JSON"),
        (Raw(body=b"[" * 900), "nested too deep"),
        (Raw(body=b"[1]"), "not JSON-RPC"),
        (Raw(body=b'{"error": "no\\u001b[2J"}'), "no\\x1b[2J"),
        (Raw(body=b"{}", headers={"Content-Length": 50}), "cut short"),
        (Raw(body=b" " * 2000), "over 1,000 bytes"),
        (Raw(body=b" " * 2000, headers={"Content-Length": None}), "over 1,000 bytes"),
    ],
)
def test_a_bad_reply_is_named(reply, cause):
    error = fault_of(reply, max_bytes=1000)
    assert cause in str(error)
    assert not error.unsupported


def test_a_missing_method_is_told_from_other_errors():
    with serving() as server, pytest.raises(RpcError) as caught:
        Rpc(server.url).call("getSlotLeaders", 0, 1)
    assert caught.value.unsupported
    assert fault_of(Raw(501)).unsupported


def test_a_token_that_the_server_repeats_is_struck_out():
    def refuse():
        raise RefusalError(-32401, f"invalid key {TOKEN}")

    error = fault_of(refuse)
    assert str(error).endswith("invalid key *** (-32401)")
    assert error.code == -32401


def test_a_reply_that_drips_meets_the_same_deadline():
    assert "no answer within 0.1 s" in str(fault_of(Raw(body=b" " * 9999, drip=0.02), timeout=0.1))


def test_a_silent_server_and_a_dead_one():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        rpc = Rpc(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.1)
        with pytest.raises(RpcError, match="connection refused"):
            rpc.call("getSlot")
        silent.listen()
        with pytest.raises(RpcError, match="no answer within"):
            rpc.call("getSlot")


def test_too_many_requests_waits_as_long_as_told(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    date = formatdate(time.time() + 20, usegmt=True)
    replies = iter(
        [Raw(429, headers={"Retry-After": 3}), Raw(429, headers={"Retry-After": date}), 7]
    )
    with serving(getSlot=lambda: next(replies)) as server:
        assert Rpc(server.url).call("getSlot") == 7
    assert pauses == [3, pytest.approx(15, abs=5)]


def test_too_many_requests_is_not_waited_out_for_ever():
    assert fault_of(Raw(429, headers={"Retry-After": 600})).retry_after == 600
    assert fault_of(Raw(429, headers={"Retry-After": 0})).retry_after == 0


def test_a_login_in_the_url_is_sent_and_not_shown():
    with serving(getSlot=1) as server:
        rpc = parse_rpc(f"http://me:{TOKEN}@127.0.0.1:{server.server_port}/{TOKEN}")
        rpc.call("getSlot")
    assert server.requests[0][1]["Authorization"] == "Basic bWU6czNjcjN0LXQwa2Vu"
    assert TOKEN not in f"{rpc} {rpc!r}"


def test_a_host_and_port_are_enough():
    assert str(parse_rpc(" localhost:8899 ")) == "http://localhost:8899"


@pytest.mark.parametrize("url", ["ws://host/{}", "host/{}", "http://me:{}/", "http://[{}", "{}"])
def test_a_refused_url_is_not_repeated(url):
    with pytest.raises(InputError) as caught:
        parse_rpc(url.format(TOKEN))
    assert TOKEN not in str(caught.value)
