"""One HTTP POST, bounded in time and size. It follows no redirect and uses no proxy."""

import re
import socket
from contextlib import suppress
from threading import Timer
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError, ReadTimeoutError

from fecscope.core import VERSION
from fecscope.core.errors import os_cause

_TOO_MANY_REQUESTS = 429
_DEFAULT_PAUSE, _LONGEST_PAUSE = 2.0, 3600.0
_RETRIES = 3


class NoReplyError(Exception):
    """Its text names the cause, and never the URL."""


class Reply(NamedTuple):
    """Only a 200 that is small enough has a `body`, and only a 429 has `retry_after` seconds."""

    status: int
    reason: str
    body: bytes | None = None
    retry_after: float | None = None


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


def post(url: str, body: str, timeout: float, patience: float, max_bytes: int) -> Reply:
    """Sends JSON. Raises `TimeoutError` after `timeout` seconds, or `NoReplyError`."""
    parts, deadline = urlsplit(url), _Deadline(timeout)
    login = unquote(f"{parts.username}:{parts.password or ''}")
    headers = {"Content-Type": "application/json"} | urllib3.make_headers(
        user_agent=f"fecscope/{VERSION}",
        basic_auth=None if parts.username is None else login.encode().decode("latin-1"),
    )
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    retry = _PatientRetry(
        _RETRIES, connect=False, read=False, other=0, allowed_methods=None,
        status_forcelist=[_TOO_MANY_REQUESTS], backoff_max=patience, raise_on_status=False,
    )  # fmt: skip
    try:
        with urllib3.connection_from_url(server, timeout=timeout, deadline=deadline) as pool:
            pool.ConnectionCls = _TlsConnection if parts.scheme == "https" else _Connection
            with pool.urlopen(
                "POST", target, body, headers, retry, redirect=False, preload_content=False
            ) as response:
                reply = _read(response, max_bytes)
        if not deadline.has_passed:
            return reply
    except (HTTPError, OSError, ValueError) as error:
        if not deadline.has_passed and (cause := _cause_of(error)):
            raise NoReplyError(cause) from None
    finally:
        deadline.cancel()
    raise TimeoutError


def _read(response: Any, max_bytes: int) -> Reply:
    reply = Reply(response.status, response.reason)
    if reply.status == _TOO_MANY_REQUESTS:
        return reply._replace(retry_after=_PatientRetry().get_retry_after(response))
    if reply.status != 200 or (response.length_remaining or 0) > max_bytes:
        return reply
    body = response.read(max_bytes + 1, decode_content=False)
    if len(body) > max_bytes:
        return reply
    if response.length_remaining:
        raise ConnectionError("the reply was cut short")
    return reply._replace(body=body)


def _cause_of(fault: BaseException) -> str | None:
    """What lies under urllib3's wrappings, whose own texts hold the URL. None is a timeout."""
    while isinstance(fault, HTTPError) and (inner := fault.__cause__ or fault.__context__):
        fault = inner
    if isinstance(fault, TimeoutError | ReadTimeoutError):
        return None
    return os_cause(fault) if isinstance(fault, OSError) else "the reply is not HTTP"
