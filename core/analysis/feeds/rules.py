"""Which feed a packet belongs to: by the user's rules, or else by its destination and port."""

import os
import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING, NamedTuple

from fecscope.core.addresses import Endpoint, parse_address
from fecscope.core.errors import InputError

if TYPE_CHECKING:  # the command line parses rules before it loads the engine
    from fecscope.core.packets import Path

OTHER = "other"
MAX_FOUND_FEEDS = 16
_MAX_REMEMBERED_PATHS = 16_384
_MAX_NAME = 40

_KINDS = ("src", "dst", "port", "iface", "file")
_TERM = re.compile(rf"\s*({'|'.join(_KINDS)})\s*:(.*)", re.IGNORECASE | re.DOTALL)
_EXAMPLE = "as in paid=port:20000 or relay=src:203.0.113.0/24,port:8002"

Subnet = IPv4Network | IPv6Network


class FeedRule(NamedTuple):
    """Any term of each kind that has terms must fit."""

    name: str
    sources: tuple[Subnet, ...] = ()
    destinations: tuple[Subnet, ...] = ()
    ports: tuple[int, ...] = ()
    interfaces: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def fits(self, path: "Path") -> bool:
        return (
            (not self.ports or path.port in self.ports)
            and (not self.interfaces or path.interface in self.interfaces)
            and (not self.files or any(_names_file(file, path.file) for file in self.files))
            and _within(path.source, self.sources)
            and _within(path.destination, self.destinations)
        )


def _within(packed: bytes, networks: tuple[Subnet, ...]) -> bool:
    return not networks or (bool(packed) and any(ip_address(packed) in net for net in networks))


def _names_file(term: str, file: str) -> bool:
    """The same path however it is spelled, or a bare name that is the file's."""
    term = os.path.expanduser("standard input" if term == "-" else term)
    return os.path.abspath(term) == os.path.abspath(file) or term == os.path.basename(file)


def _network(text: str) -> Subnet:
    address, slash, bits = text.partition("/")
    parsed = parse_address(address)
    try:
        return ip_network(f"{parsed}/{bits.strip()}" if slash else parsed, strict=False)
    except ValueError:
        raise InputError(f"{text!r}: BITS is 0 to {parsed.max_prefixlen}") from None


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 5 and 0 < int(text) < 65_536):
        raise InputError(f"{text!r} is not a port, 1 to 65535")
    return int(text)


def parse_feed(text: str) -> FeedRule:
    """`NAME=MATCH`. A term with no kind takes the one before it, as in `port:8002,8003`."""
    name, equals, match = (part.strip() for part in text.lstrip("\ufeff").partition("="))
    if not (name and equals and match):
        raise InputError(f"{text!r} is not NAME=MATCH, {_EXAMPLE}")
    if len(name) > _MAX_NAME or not name.isprintable():
        raise InputError(f"a feed's name is at most {_MAX_NAME} printable characters")
    if name == OTHER:
        raise InputError(f"{OTHER!r} is the name for packets that fit no feed: choose another")

    terms: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    kind = None
    for piece in filter(str.strip, match.split(",")):
        if found := _TERM.fullmatch(piece):
            kind, value = found[1].lower(), found[2].strip()
            if not value:
                raise InputError(f"{text!r}: nothing follows {kind}:")
            terms[kind].append(value)
        elif kind == "file":
            terms[kind][-1] += f",{piece}"
        elif kind in ("src", "dst") or (kind and ":" not in piece):
            terms[kind].append(piece.strip())
        else:
            kind = None
            break
    if kind is None:
        kinds = "src:, dst:, port:, iface: or file:"
        raise InputError(f"{text!r}: a term starts with {kinds}, {_EXAMPLE}")
    return FeedRule(
        name,
        sources=tuple(map(_network, terms["src"])),
        destinations=tuple(map(_network, terms["dst"])),
        ports=tuple(map(_port, terms["port"])),
        interfaces=tuple(terms["iface"]),
        files=tuple(terms["file"]),
    )


class FeedFinder:
    """A path belongs to the first rule that fits it, else to `OTHER`.

    With no rules, each destination and port that delivers a valid shred is a feed, up to
    `MAX_FOUND_FEEDS`. An input without addresses is told apart by its file.
    """

    def __init__(self, rules: Sequence[FeedRule] = ()) -> None:
        self.rules = tuple(rules)
        self._found: set[str] = set()
        self._names: dict[Path, str] = {}

    def name_of(self, path: "Path", valid: bool = True) -> str:
        """A packet that is not `valid` founds no feed."""
        name = self._names.get(path)
        if name is not None:
            return name
        if self.rules:
            name = next((rule.name for rule in self.rules if rule.fits(path)), OTHER)
        else:
            name = _place(path)
            if name not in self._found and not valid:
                return OTHER
            if len(self._found) < MAX_FOUND_FEEDS:
                self._found.add(name)
            name = name if name in self._found else OTHER
        if len(self._names) >= _MAX_REMEMBERED_PATHS:
            self._names.clear()
        self._names[path] = name
        return name


def _place(path: "Path") -> str:
    address = ip_address(path.destination) if path.destination else None
    if path.port is None:
        return str(address or path.file or OTHER)
    return str(Endpoint(address, path.port)) if address else f":{path.port}"
