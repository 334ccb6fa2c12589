"""A small JSON-RPC client. With no redirects and no proxy, only the named host is ever asked.

Providers put a token in the URL's path, query or user part. Only the scheme, host and port are ever
shown, and the rest is struck from whatever the server says back.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from fecscope.core.cluster.epochs import (
    Epochs,
    epoch_in_info,
    from_epoch_schedule,
    from_one_epoch,
    is_slot,
)
from fecscope.core.errors import InputError, TextError
from fecscope.core.units import printable

# Mainnet's leader schedule, the largest reply that we ask for, is about 3 MB.
MAX_REPLY_BYTES = 32_000_000
METHOD_NOT_FOUND = -32601

_NOT_IMPLEMENTED = 501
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
        # HTTP and JSON take 130 ms to load, and a host with no validator never asks.
        from fecscope.core.cluster.http_post import NoReplyError, post

        try:
            reply = post(self.url, body, self.timeout, self.patience, self.max_bytes)
        except NoReplyError as error:
            raise self.fault(method, self._quoted(str(error))) from None
        except TimeoutError:
            raise self.fault(method, f"no answer within {self.timeout:g} s") from None
        if reply.retry_after is not None:
            cause = f"HTTP 429: too many requests, retry after {reply.retry_after:.0f} s"
            raise self.fault(method, cause, retry_after=reply.retry_after)
        if reply.status == _NOT_IMPLEMENTED:
            raise self.fault(method, "HTTP 501: the server lacks this method", METHOD_NOT_FOUND)
        if reply.status != 200:
            hint = ": redirects are not followed" if 300 <= reply.status < 400 else ""
            raise self.fault(method, f"HTTP {reply.status} {self._quoted(reply.reason)}{hint}")
        if reply.body is None:
            cause = f"the reply is over {self.max_bytes:,} bytes"
            raise ReplyTooLargeError(f"{self}: {method}: {cause}")
        return reply.body

    def _result(self, method: str, body: bytes) -> Any:
        from fecscope.core.json_text import JsonLimitError, json_values
        from fecscope.core.text import text_pieces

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
