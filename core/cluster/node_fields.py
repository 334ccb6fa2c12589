"""The values in a node list, as servers write them and as people type them."""

import re
from ipaddress import IPv6Address

from fecscope.core.addresses import parse_address
from fecscope.core.errors import InputError

_NOTHING = frozenset({"", "-", "none", "null", "n/a", "na", "nan", "unknown"})

_WHOLE = re.compile(r"\+?([0-9]{1,20})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"\+?([0-9]{1,3}([,._'’\s])[0-9]{3}(?:\2[0-9]{3}){0,5})(?:[.,]0{1,2})?")
_EXPONENT = re.compile(r"[0-9.,]+e[+-]?[0-9]+", re.IGNORECASE)
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):[0-9]{1,5}")


def parse_lamports(value: object) -> int:
    """Never through a float, which would lose the last digits of a large stake."""
    text = str(value).strip()
    if isinstance(value, float) or _EXPONENT.fullmatch(text):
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
