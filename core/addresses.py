"""Network addresses as users type them."""

from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from fecscope.core.errors import InputError


class Endpoint(NamedTuple):
    address: IPv4Address | IPv6Address
    port: int

    def __str__(self) -> str:
        return (
            f"[{self.address}]:{self.port}"
            if self.address.version == 6
            else f"{self.address}:{self.port}"
        )


def parse_address(text: str) -> IPv4Address | IPv6Address:
    """Numbers only: looking up a name would send a packet."""
    text = text.strip().removeprefix("[").removesuffix("]")
    try:
        return ip_address("127.0.0.1" if text == "localhost" else text)
    except ValueError:
        raise InputError(f"{text!r} is not an IP address") from None


def parse_endpoint(text: str) -> Endpoint:
    address, colon, port = text.strip().rpartition(":")
    if not (colon and address and port.isascii() and port.isdigit() and len(port) <= 5):
        raise InputError(f"{text!r} is not ADDRESS:PORT, as in 127.0.0.1:20000 or [::1]:20000")
    if not 0 < int(port) < 65_536:
        raise InputError(f"{text!r}: a port is 1 to 65535")
    return Endpoint(parse_address(address), int(port))
