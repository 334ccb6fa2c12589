"""Finds the validator that runs on this host, and asks it who it is and who leads.

Only this host's own addresses are asked. No file is opened but Firedancer's configuration: the one
after `--identity` is the secret key.
"""

import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address
from itertools import pairwise
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

from fecscope.core.addresses import Endpoint, parse_endpoint
from fecscope.core.cluster.interfaces import own_addresses
from fecscope.core.cluster.leaders import LeaderOf, RpcLeaders
from fecscope.core.cluster.rpc import Rpc
from fecscope.core.errors import InputError
from fecscope.core.packets import Notice
from fecscope.core.track.settings import Server, Settings
from fecscope.core.wire.keys import parse_key, to_base58

MAX_CONFIG_BYTES = 1_000_000
# In seconds. A failover gives a running validator another identity.
ASK_AGAIN_EVERY = 30.0
_ANSWER_WITHIN, _MAX_ANSWER_BYTES = 1.0, 10_000

_AGAVE, _FIREDANCER = ("agave-validator", "solana-validator"), ("fdctl", "firedancer")
# With one of these, Agave's program only talks to the validator.
_AGAVE_TOOLS = frozenset({
    "authorized-voter", "blockstore", "contact-info", "exit", "init", "manage-block-production",
    "monitor", "plugin", "repair-shred-from-peer", "repair-whitelist", "set-identity",
    "set-log-filter", "set-public-address", "staked-nodes-overrides", "wait-for-restart-window",
})  # fmt: skip
_NAMING_A_PATH = ("--ledger", "-l", "--log", "-o", "--config")
_FIREDANCER_PORT = 8899


@dataclass(frozen=True, slots=True)
class Validator:
    """`endpoint` is its RPC port, if it has one at an address of ours. `rivals` also run here."""

    program: str
    pid: int
    endpoint: Endpoint | None
    identity: bytes | None = None
    rivals: int = 0

    @property
    def rpc(self) -> Rpc | None:
        return Rpc(f"http://{self.endpoint}") if self.endpoint and not self.rivals else None

    def asked(self) -> "Validator":
        """With the identity that it now gives, or none."""
        if rpc := self.rpc:
            brief = replace(rpc, timeout=_ANSWER_WITHIN, patience=0, max_bytes=_MAX_ANSWER_BYTES)
            with suppress(InputError):
                match brief.call("getIdentity"):
                    case {"identity": str(key)}:
                        return replace(self, identity=parse_key(key))
        return replace(self, identity=None)

    def __str__(self) -> str:
        if self.rivals:
            return f"{self.rivals + 1} validators run here: choose one with --rpc and --identity"
        found = f"{self.program} (pid {self.pid})"
        if self.endpoint is None:
            return f"{found} shows no RPC port on this host: for leaders, give --rpc"
        if self.identity is None:
            return f"{found} does not answer at {self.endpoint} yet"
        return f"{found} at {self.endpoint} is {to_base58(self.identity)}"


def find_validator() -> Validator | None:
    """Takes at most a second longer than listing the processes. They may be hidden from us."""
    running = list(_validators())
    # Firedancer's first child has its parent's command line.
    serving = {each.endpoint: each for each in reversed(running) if each.endpoint}
    if not (candidates := list(serving.values()) or running[:1]):
        return None
    return replace(candidates[0], rivals=len(candidates) - 1).asked()


def discovered(settings: Settings, *, waits: bool) -> Settings:
    """With what the validator adds. With `waits`, one that starts later is found too."""
    if settings.leader_of and settings.identity:
        return settings
    if (found := find_validator()) is None and not waits:
        return settings
    leaders = FoundLeaders(found, settings.leader_of, settings.identity)
    return replace(settings, leader_of=leaders, identity=leaders.identity)


class FoundLeaders:
    """A `Server` that follows the host's validator, through restarts and changes of identity.

    The `leaders` and `identity` that the user gave win. A pickled copy starts afresh.
    """

    def __init__(
        self, found: Validator | None, leaders: LeaderOf | None, identity: bytes | None
    ) -> None:
        self._arguments = (found, leaders, identity)
        self._found, self._given, self._identity = found, leaders, identity
        self._fetching: RpcLeaders | None = None
        self._is_old_news = False
        self._ended = Event()

    def __reduce__(self) -> tuple[Any, ...]:
        return FoundLeaders, self._arguments

    def __call__(self, slot: int) -> bytes | None:
        leaders = self._given or self._fetching
        return leaders(slot) if leaders else None

    @property
    def identity(self) -> bytes | None:
        found = self._found
        return self._identity or (found.identity if found else None)

    @property
    def root(self) -> int | None:
        return server.root if (server := self._server) else None

    @property
    def notices(self) -> list[Notice]:
        """The faults of a server that nobody named are no warnings."""
        found, server = self._found, self._server
        faults = server.notices if server else []
        faults = faults if self._given else [replace(each, warning=False) for each in faults]
        told = Notice("validator", str(found), warning=False, quiet=self._is_old_news)
        return [told, *faults] if found else faults

    def begin(self) -> None:
        if isinstance(self._given, Server):
            self._given.begin()
        self._fetch_from(self._found)
        Thread(target=self._follow, name="discovery", daemon=True).start()

    def end(self) -> None:
        self._ended.set()
        if server := self._server:
            # Nobody waits for the last answers of a validator that has given none.
            is_mute = self._given is None and server.root is None
            if is_mute and not (self._found and self._found.identity):
                Thread(target=server.end, daemon=True).start()
            else:
                server.end()

    @property
    def _server(self) -> Server | None:
        return self._given if isinstance(self._given, Server) else self._fetching

    def _follow(self) -> None:
        while not self._ended.wait(ASK_AGAIN_EVERY):
            was = self._found
            found = was.asked() if was else None
            if not (found and found.identity):
                found = find_validator()
            if found and (was is None or found.rpc != was.rpc):
                self._fetch_from(found)
            self._found, self._is_old_news = found, found == was

    def _fetch_from(self, found: Validator | None) -> None:
        if self._given is None and found and found.rpc:
            earlier, self._fetching = self._fetching, RpcLeaders(found.rpc, live=True)
            self._fetching.begin()
            if earlier:
                earlier.end()


def _validators() -> Iterator[Validator]:
    for process in psutil.process_iter(["cmdline"]):
        path, *words = process.info["cmdline"] or [""]
        program = os.path.basename(path)
        if program not in _AGAVE + _FIREDANCER or not _shares_our_network(process.pid):
            continue
        words = [part for word in words for part in word.split("=", word.startswith("--"))]
        bare = {word for before, word in pairwise(["", *words]) if before not in _NAMING_A_PATH}
        if program in _AGAVE and not bare & _AGAVE_TOOLS:
            yield Validator(program, process.pid, _agave_rpc(words))
        elif program in _FIREDANCER and "run" in bare:
            yield Validator(program, process.pid, _firedancer_rpc(process.pid, words))


def _shares_our_network(pid: int) -> bool:
    """In a container, its 127.0.0.1 is not ours. Unlike /proc/PID/ns, anyone may look here."""
    try:
        ours, its = (os.stat(f"/proc/{each}/net/dev").st_ino for each in ("self", pid))
    except OSError:
        return False
    return ours == its


def _value(words: Sequence[str], flag: str) -> str | None:
    return dict(pairwise(words)).get(flag)


def _agave_rpc(words: Sequence[str]) -> Endpoint | None:
    usual = None if "--private-rpc" in words else _value(words, "--bind-address")
    return _own_endpoint(_value(words, "--rpc-bind-address") or usual, _value(words, "--rpc-port"))


def _firedancer_rpc(pid: int, words: Sequence[str]) -> Endpoint | None:
    match _configuration(pid, _value(words, "--config")):
        case {"tiles": {"rpc": {"enabled": True} as rpc}}:
            port = rpc.get("rpc_listen_port", _FIREDANCER_PORT)
            return _own_endpoint(rpc.get("rpc_listen_address"), port)
        case {"rpc": dict(rpc)}:
            return _own_endpoint(rpc.get("bind_address"), rpc.get("port"))
    return None


def _configuration(pid: int, name: str | None) -> dict[str, Any]:
    """Anyone can start a process that names any file, so a key pair's or a device is left alone."""
    with suppress(OSError, ValueError, RuntimeError):
        path = Path(f"/proc/{pid}/cwd", name or "").resolve()
        if path.suffix != ".json" and path.is_file() and path.stat().st_size <= MAX_CONFIG_BYTES:
            with path.open("rb") as file:
                return tomllib.loads(file.read(MAX_CONFIG_BYTES).decode())
    return {}


def _own_endpoint(host: object, port: object) -> Endpoint | None:
    try:
        address, number = parse_endpoint(f"{host or '127.0.0.1'}:{port}")
    except InputError:
        return None
    if address.is_unspecified:
        return Endpoint(ip_address("127.0.0.1" if address.version == 4 else "::1"), number)
    return Endpoint(address, number) if address.is_loopback or address in own_addresses() else None
