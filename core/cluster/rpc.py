"""A small JSON-RPC client. With no redirects and no proxy, only the named host is ever asked.

Providers put a token in the URL's path, query or user part. Only the scheme, host and port are ever
shown, and the rest is struck from whatever the server says back.
"""

import json
import re
import socket
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from threading import Event, Timer
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from fecscope.core import VERSION
from fecscope.core.errors import InputError, os_cause
from fecscope.core.units import printable

# Mainnet's leader schedule, the largest reply that we ask for, is about 3 MB.
MAX_REPLY_BYTES = 32_000_000
METHOD_NOT_FOUND = -32601

_TOO_MANY_REQUESTS, _NOT_IMPLEMENTED = 429, 501
_DEFAULT_PAUSE, _LONGEST_PAUSE = 2.0, 3600.0
_TRIES = 4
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
        waited, tries = 0.0, 1
        while True:
            try:
                return self._result(method, self._post(method, json.dumps(request).encode()))
            except RpcError as error:
                pause = error.retry_after
                if pause is None or waited + pause > self.patience or tries == _TRIES:
                    raise
            time.sleep(pause)
            waited, tries = waited + pause, tries + 1

    def fault(
        self, method: str, cause: str, code: int | None = None, retry_after: float | None = None
    ) -> RpcError:
        """An error that names the server and the method, also for a result of the wrong shape."""
        return RpcError(f"{self}: {method}: {cause}", code, retry_after)

    def _post(self, method: str, body: bytes) -> bytes:
        parts = urlsplit(self.url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        connection = kind(
            parts.hostname or "", parts.port or kind.default_port, timeout=self.timeout
        )
        headers = {"Content-Type": "application/json", "User-Agent": f"fecscope/{VERSION}"}
        if parts.username is not None:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        expired = Event()
        try:
            connection.connect()
            watchdog = Timer(self.timeout, _hang_up, (connection.sock, expired))
            watchdog.daemon = True
            watchdog.start()
            try:
                connection.request("POST", quote(target, safe="/?&=%:+,;@!$'()*"), body, headers)
                with connection.getresponse() as response:
                    reply = self._read(method, response)
            finally:
                watchdog.cancel()
            if not expired.is_set():
                return reply
        except (OSError, HTTPException, ValueError) as error:
            if not expired.is_set() and not isinstance(error, TimeoutError):
                cause = os_cause(error) if isinstance(error, OSError) else "the reply is not HTTP"
                raise self.fault(method, self._quoted(cause)) from None
        finally:
            connection.close()
        raise self.fault(method, f"no answer within {self.timeout:g} s")

    def _read(self, method: str, response: HTTPResponse) -> bytes:
        status = response.status
        if status == _TOO_MANY_REQUESTS:
            pause = _pause_in(response.getheader("Retry-After", ""))
            cause = f"HTTP 429: too many requests, retry after {pause:.0f} s"
            raise self.fault(method, cause, retry_after=pause)
        if status == _NOT_IMPLEMENTED:
            raise self.fault(method, "HTTP 501: the server lacks this method", METHOD_NOT_FOUND)
        if status != 200:
            hint = ": redirects are not followed" if 300 <= status < 400 else ""
            raise self.fault(method, f"HTTP {status} {self._quoted(response.reason)}{hint}")
        if (response.length or 0) <= self.max_bytes:
            reply = response.read(self.max_bytes + 1)
            if len(reply) <= self.max_bytes:
                if response.length:
                    raise ConnectionError("the reply was cut short")
                return reply
        raise self.fault(method, f"the reply is over {self.max_bytes:,} bytes")

    def _result(self, method: str, body: bytes) -> Any:
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            raise self.fault(method, "the reply is not JSON") from None
        if isinstance(reply, dict) and (error := reply.get("error")) is not None:
            details = error if isinstance(error, dict) else {"message": error}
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


def _hang_up(connected: socket.socket, expired: Event) -> None:
    expired.set()
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)


def _pause_in(retry_after: str) -> float:
    """The seconds in a Retry-After header, which may also be a date."""
    pause = _DEFAULT_PAUSE
    if re.fullmatch(r"[0-9]{1,20}(\.[0-9]+)?", retry_after.strip()):
        pause = float(retry_after)
    else:
        with suppress(ValueError, OverflowError):
            pause = parsedate_to_datetime(retry_after).timestamp() - time.time()
    return min(max(pause, 0), _LONGEST_PAUSE)
