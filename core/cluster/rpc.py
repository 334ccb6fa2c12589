"""A small JSON-RPC client. With no redirects and no proxy, only the named host is ever asked.

Providers put a token in the URL's path, query or user part. Only the scheme, host and port are ever
shown, and the rest is struck from whatever the server says back.
"""

import json
import re
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Timer
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError, ReadTimeoutError

from fecscope.core import VERSION
from fecscope.core.cluster.epochs import (
    Epochs,
    epoch_in_info,
    from_epoch_schedule,
    from_one_epoch,
    is_slot,
)
from fecscope.core.errors import InputError, os_cause
from fecscope.core.json_text import JsonLimitError, json_values
from fecscope.core.text import TextError, text_pieces
from fecscope.core.units import printable

# Mainnet's leader schedule, the largest reply that we ask for, is about 3 MB.
MAX_REPLY_BYTES = 32_000_000
METHOD_NOT_FOUND = -32601

_TOO_MANY_REQUESTS, _NOT_IMPLEMENTED = 429, 501
_DEFAULT_PAUSE, _LONGEST_PAUSE = 2.0, 3600.0
_RETRIES = 3
_SHORTEST_SECRET, _LONGEST_QUOTE = 4, 160
_BARE_HOST_AND_PORT = re.compile(r"[^/@?#]+:[0-9]+/?")


class RpcError(InputError):
    """`code` is the server's JSON-RPC error code. `retry_after` is its demand, in seconds."""

    def __init__(
        self, text: str, code: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(text)
        self.code = code
        self.retry_after = retry_after

    @property
    def unsupported(self) -> bool:
        """Whether the server lacks the method, so that asking again is of no use."""
        return self.code == METHOD_NOT_FOUND


class ReplyTooLargeError(RpcError):
    """Asking again would only cost as much again."""


class _PatientRetry(urllib3.Retry):
    """Takes the pauses that a server demands, while they add up to no more than `backoff_max`."""

    RETRY_AFTER_STATUS_CODES = frozenset({_TOO_MANY_REQUESTS})

    def get_retry_after(self, response: Any) -> float:
        header = response.headers.get("Retry-After", "")[:64]
        with suppress(InvalidHeader, ValueError, OverflowError):
            return min(self.parse_retry_after(re.sub(r"\.[0-9]+$", "", header)), _LONGEST_PAUSE)
        return _DEFAULT_PAUSE

    def increment(self, *args: Any, response: Any = None, **kwargs: Any) -> Self:
        left = self.backoff_max - (self.get_retry_after(response) if response else 0)
        if left < 0:
            raise MaxRetryError(kwargs["_pool"], "")
        retry = super().increment(*args, **kwargs, response=response)  # type: ignore[misc]
        if response:
            response.close()  # or urllib3 would read its body, however long
        return retry.new(backoff_max=left)


class _Deadline:
    """Hangs up on an exchange that takes too long. urllib3's timeout bounds only each read."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timer: Timer | None = None
        self.has_passed = False

    def start(self, connected: socket.socket) -> None:
        self.cancel()
        self.has_passed = False
        self._timer = Timer(self._seconds, self._hang_up, (connected,))
        self._timer.daemon = True
        self._timer.start()

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _hang_up(self, connected: socket.socket) -> None:
        self.has_passed = connected.fileno() >= 0  # it is closed in a pause between two tries
        with suppress(OSError):
            connected.shutdown(socket.SHUT_RDWR)


class _Connection(HTTPConnection):
    def __init__(self, *args: Any, deadline: _Deadline, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._deadline = deadline

    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]
        self._deadline.start(self.sock)
        return super().getresponse()


class _TlsConnection(_Connection, HTTPSConnection):
    pass


@dataclass(frozen=True, slots=True)
class Rpc:
    """Times are in seconds. `timeout` bounds a whole exchange, however slowly its bytes come.

    A server that says 429 is asked again if its pauses add up to no more than `patience`.
    """

    url: str = field(repr=False)
    timeout: float = 15
    patience: float = 30
    max_bytes: int = MAX_REPLY_BYTES

    def __str__(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def call(self, method: str, *params: object) -> Any:
        """The `result`, which is None for `null`. Integers of any size stay exact."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._result(method, self._post(method, json.dumps(request)))

    def root(self) -> int:
        """The newest finalized slot."""
        root = self.call("getSlot", {"commitment": "finalized"})
        if not is_slot(root):
            raise self.fault("getSlot", "the reply is not a slot")
        return root

    def epochs(self) -> Epochs:
        """A node without the full API lacks getEpochSchedule, and tells only the current epoch."""
        try:
            method = "getEpochSchedule"
            epochs = from_epoch_schedule(self.call(method))
        except RpcError as error:
            if not error.unsupported:
                raise
            method = "getEpochInfo"
            epoch = epoch_in_info(self.call(method))
            epochs = from_one_epoch(epoch) if epoch else None
        if epochs is None:
            raise self.fault(method, "the reply describes no epoch")
        return epochs

    def fault(
        self, method: str, cause: str, code: int | None = None, retry_after: float | None = None
    ) -> RpcError:
        """An error that names the server and the method, also for a result of the wrong shape."""
        return RpcError(f"{self}: {method}: {cause}", code, retry_after)

    def _post(self, method: str, body: str) -> bytes:
        parts, deadline = urlsplit(self.url), _Deadline(self.timeout)
        login = unquote(f"{parts.username}:{parts.password or ''}")
        headers = {"Content-Type": "application/json"} | urllib3.make_headers(
            user_agent=f"fecscope/{VERSION}",
            basic_auth=None if parts.username is None else login.encode().decode("latin-1"),
        )
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        retry = _PatientRetry(
            _RETRIES, connect=False, read=False, other=0, allowed_methods=None,
            status_forcelist=[_TOO_MANY_REQUESTS], backoff_max=self.patience, raise_on_status=False,
        )  # fmt: skip
        try:
            with urllib3.connection_from_url(
                str(self), timeout=self.timeout, deadline=deadline
            ) as pool:
                pool.ConnectionCls = _TlsConnection if parts.scheme == "https" else _Connection
                with pool.urlopen(
                    "POST", target, body, headers, retry, redirect=False, preload_content=False
                ) as response:
                    reply = self._read(method, response)
            if not deadline.has_passed:
                return reply
        except (HTTPError, OSError, ValueError) as error:
            if not deadline.has_passed and (cause := _cause_of(error)):
                raise self.fault(method, self._quoted(cause)) from None
        finally:
            deadline.cancel()
        raise self.fault(method, f"no answer within {self.timeout:g} s")

    def _read(self, method: str, response: Any) -> bytes:
        status = response.status
        if status == _TOO_MANY_REQUESTS:
            pause = _PatientRetry().get_retry_after(response)
            cause = f"HTTP 429: too many requests, retry after {pause:.0f} s"
            raise self.fault(method, cause, retry_after=pause)
        if status == _NOT_IMPLEMENTED:
            raise self.fault(method, "HTTP 501: the server lacks this method", METHOD_NOT_FOUND)
        if status != 200:
            hint = ": redirects are not followed" if 300 <= status < 400 else ""
            raise self.fault(method, f"HTTP {status} {self._quoted(response.reason)}{hint}")
        if (response.length_remaining or 0) <= self.max_bytes:
            reply: bytes = response.read(self.max_bytes + 1, decode_content=False)
            if len(reply) <= self.max_bytes:
                if response.length_remaining:
                    raise ConnectionError("the reply was cut short")
                return reply
        raise ReplyTooLargeError(f"{self}: {method}: the reply is over {self.max_bytes:,} bytes")

    def _result(self, method: str, body: bytes) -> Any:
        try:
            (reply,) = json_values(text_pieces([body], "utf_8"))
        except JsonLimitError as error:
            raise ReplyTooLargeError(f"{self}: {method}: {error}") from None
        except (TextError, InputError, ValueError):
            raise self.fault(method, "the reply is not JSON") from None
        if isinstance(reply, dict) and (refusal := reply.get("error")) is not None:
            details = refusal if isinstance(refusal, dict) else {"message": refusal}
            code = details["code"] if isinstance(details.get("code"), int) else None
            cause = self._quoted(str(details.get("message", "error")))
            raise self.fault(method, cause + ("" if code is None else f" ({code})"), code)
        if not isinstance(reply, dict) or "result" not in reply:
            raise self.fault(method, "the reply is not JSON-RPC")
        return reply["result"]

    def _quoted(self, text: str) -> str:
        """The server's own words, short, harmless and without any part of a token."""
        parts = urlsplit(self.url)
        private = f"{parts.username or ''}/{parts.password or ''}/{parts.path}/{parts.query}"
        pieces = re.split(r"[/&=]", f"{private}/{unquote(private)}")
        for piece in sorted(pieces, key=len, reverse=True):
            if len(piece) >= _SHORTEST_SECRET:
                text = re.sub(re.escape(piece), "***", text, flags=re.IGNORECASE)
        return printable(text[:_LONGEST_QUOTE])


def parse_rpc(text: str) -> Rpc:
    """A server from its URL, or from `host:port`. A refusal never repeats the text."""
    url = text.strip()
    if _BARE_HOST_AND_PORT.fullmatch(url):
        url = f"http://{url}"
    with suppress(ValueError):
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        if parts.scheme in ("http", "https") and re.fullmatch(r"[!-~]+", host) and parts.port != 0:
            return Rpc(url)
    raise InputError("it is not an http or https URL, such as http://127.0.0.1:8899")


def _cause_of(fault: BaseException) -> str | None:
    """What lies under urllib3's wrappings, whose own texts hold the URL. None is a timeout."""
    while isinstance(fault, HTTPError) and (inner := fault.__cause__ or fault.__context__):
        fault = inner
    if isinstance(fault, TimeoutError | ReadTimeoutError):
        return None
    return os_cause(fault) if isinstance(fault, OSError) else "the reply is not HTTP"
