"""A cluster's nodes: their stakes, addresses and names, from any mix of sources."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from ipaddress import IPv6Address

from fecscope.core.addresses import parse_address
from fecscope.core.errors import InputError
from fecscope.core.units import printable
from fecscope.core.wire.keys import to_base58

MAX_NODES = 100_000
MAX_ADDRESSES_OF_A_NODE = MAX_STAKE_LISTS = 64
MAX_TOTAL_STAKE = 2**64 - 1
_LONGEST_NAME, _SHORT_KEY = 40, 8

_NOTHING = frozenset({"", "-", "none", "null", "n/a", "na", "nan", "unknown"})

_WHOLE = re.compile(r"\+?([0-9]{1,20})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"\+?([0-9]{1,3}([,._'’\s])[0-9]{3}(?:\2[0-9]{3}){0,5})(?:[.,]0{1,2})?")
_EXPONENT = re.compile(r"[0-9.,]+e[+-]?[0-9]+", re.IGNORECASE)
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):[0-9]{1,5}")


def parse_lamports(value: object) -> int:
    """Never through a float, which would lose the last digits of a large stake."""
    text = str(value).strip()
    if isinstance(value, Decimal) or _EXPONENT.fullmatch(text):
        raise InputError(
            f"the stake {text[:40]} went through floating point, as in a spreadsheet or jq, "
            "and may have lost digits: the tree needs every one"
        )
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    # One dot is as likely to be SOL with decimals as thousands of lamports.
    if (grouped := _GROUPED.fullmatch(text)) and (grouped[2] != "." or text.count(".") > 1):
        return int(grouped[1].replace(grouped[2], ""))
    raise InputError(f"the stake {text[:40]!r} is not a whole number of lamports")


def parse_node_address(value: object) -> bytes | None:
    """Packed, without its port. None where the node has no address."""
    text = str(value).strip()[:80]
    if text.lower() in _NOTHING:
        return None
    with_port = _WITH_PORT.fullmatch(text)
    address = parse_address(with_port[1] if with_port else text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return None if address.is_unspecified else address.packed


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(f"lists over {MAX_NODES:,} nodes")


@dataclass(frozen=True, slots=True, eq=False)
class Stakes:
    """Lamports by identity. `rough` marks a source that is known not to give Turbine's own.

    `slots` are those of its epoch; with None it is taken to hold for any slot.
    """

    lamports: dict[bytes, int]
    source: str
    rough: bool = False
    slots: range | None = None


def summed_stakes(
    accounts: Iterable[tuple[bytes, int]],
    source: str,
    *,
    rough: bool = False,
    slots: range | None = None,
) -> Stakes:
    """An identity's stake is that of all its vote accounts."""
    lamports: Counter[bytes] = Counter()
    for key, stake in accounts:
        lamports[key] += stake
    if lamports.total() > MAX_TOTAL_STAKE:
        raise InputError("the stakes add up to more lamports than 64 bits hold")
    return Stakes(dict(+lamports), source, rough, slots)


@dataclass
class NodeList:
    """Readers fill it; once it is in use, only stakes may be added.

    `listening` are the nodes that take part in Turbine even with no stake. `notes` tell the user
    what a source could not give.
    """

    stakes: list[Stakes] = field(default_factory=list)
    addresses: dict[bytes, list[bytes]] = field(default_factory=dict)
    names: dict[bytes, str] = field(default_factory=dict)
    listening: set[bytes] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def add_address(self, key: bytes, address: bytes) -> None:
        known = self.addresses.setdefault(key, [])
        if address not in known:
            known.append(address)
        if len(known) > MAX_ADDRESSES_OF_A_NODE:
            raise InputError(f"{to_base58(key)} has over {MAX_ADDRESSES_OF_A_NODE} addresses")

    def add_name(self, key: bytes, name: str) -> None:
        if name := printable(" ".join(name.split()))[:_LONGEST_NAME]:
            self.names[key] = name

    def add_stakes(self, stakes: Stakes) -> None:
        """Two lists of one standing that disagree about the same slots are refused."""
        if not stakes.lamports:
            return
        for other in self.stakes:
            if (other.rough, other.slots) != (stakes.rough, stakes.slots):
                continue
            if not stakes.rough and other.lamports != stakes.lamports:
                raise InputError(f"it and {other.source} give different stakes: keep one of them")
            return
        if len(self.stakes) >= MAX_STAKE_LISTS:
            raise InputError(f"holds the stakes of over {MAX_STAKE_LISTS} epochs")
        self.stakes.append(stakes)
        self.stakes.sort(key=lambda each: (each.rough, each.slots is None))

    @property
    def size(self) -> int:
        """At least this many nodes are known."""
        tables = [self.listening, self.addresses, self.names]
        return max(map(len, tables + [stakes.lamports for stakes in self.stakes]))

    def stakes_at(self, slot: int | None) -> Stakes | None:
        """The best stakes that may hold for a slot, or with None the best of all."""
        fitting = (s for s in self.stakes if slot is None or s.slots is None or slot in s.slots)
        return next(fitting, None)

    def members(self, stakes: Stakes) -> list[tuple[int, bytes]]:
        """Stake and key of every node of the tree, in the order that the shuffle starts from."""
        everyone = dict.fromkeys(self.listening, 0) | stakes.lamports
        return sorted(((stake, key) for key, stake in everyone.items()), reverse=True)

    def is_member(self, key: bytes) -> bool:
        return key in self.listening or any(key in each.lamports for each in self.stakes)

    def address_of(self, key: bytes) -> bytes | None:
        return next(iter(self.addresses.get(key, ())), None)

    def keys_at(self, address: bytes) -> list[bytes]:
        """The nodes at a packed address, the most staked first."""
        return self._by_address.get(address, [])

    def name_of(self, key: bytes) -> str:
        """Its name, or else the start of its key. Safe to print."""
        return self.names.get(key) or to_base58(key)[:_SHORT_KEY]

    def name_at(self, address: bytes) -> str | None:
        """Who sends from a packed address. `+2` counts the other nodes that share it."""
        keys = self.keys_at(address)
        if not keys:
            return None
        return self.name_of(keys[0]) + (f" +{len(keys) - 1}" if len(keys) > 1 else "")

    @cached_property
    def _by_address(self) -> dict[bytes, list[bytes]]:
        lamports = self.stakes[0].lamports if self.stakes else {}
        found: dict[bytes, list[bytes]] = {}
        for key in sorted(self.addresses, key=lambda k: (lamports.get(k, 0), k), reverse=True):
            for address in self.addresses[key]:
                found.setdefault(address, []).append(key)
        return found
