"""The filter that keeps all but inbound shreds in the kernel, for dumpcap and for our own socket.

A shred's index and set index are below 32,768, so four bytes of its header are zero. QUIC and other
encrypted traffic pass that one time in 2**32. The variant byte is not tested, so that shreds of a
new kind still reach us and are called unsupported. Later IP fragments have no header, and pass.
"""

import ctypes
import ctypes.util
import struct
from collections.abc import Sequence

from fecscope.core.errors import InputError
from fecscope.core.packets import address_text

# The upper halves of the two indexes, from the start of the UDP header.
_ZERO_AT = (8 + 75, 8 + 81)
# From an outer IPv4 header's end to the inner UDP header, for each size of GRE header.
_GRE_OFFSETS = tuple(gre + 20 for gre in (4, 8, 12, 16))
_IPV4_HEADER, _IPV6_HEADER = 20, 40
_UDP, _GRE, _IPV6_FRAGMENT = 17, 47, 44
MAX_LOCAL_ADDRESSES = 32

_INSTRUCTION = struct.Struct("=HBBI")
_LOAD_WORD, _LOAD_HALF, _LOAD_BYTE, _LOAD_HALF_AFTER_IP, _IP_LENGTH = 0x20, 0x28, 0x30, 0x48, 0xB1
_IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x15, 0x45, 0x06
_PROTOCOL, _PACKET_TYPE, _OUTGOING = 0xFFFFF000, 0xFFFFF004, 4
_SNAP_LENGTH = 65_535
_RAW_IP = 12  # libpcap's number for it


def expression(local: Sequence[bytes], *, inbound: bool, extra: str | None) -> str:
    """In libpcap's words. `inbound` is exact only on `any`; elsewhere it loses packets silently."""

    def zeros(layer: str, start: int) -> str:
        return " and ".join(f"{layer}[{start + at}:2] = 0" for at in _ZERO_AT)

    tunnelled = " or ".join(f"({zeros('ip', _IPV4_HEADER + at)})" for at in _GRE_OFFSETS)
    shreds = (
        f"(ip proto {_UDP} and ip[6:2] & 0x1fff != 0)",
        f"(ip proto {_UDP} and {zeros('udp', 0)})",
        f"(ip[9] = {_GRE} and ({tunnelled}))",
        f"(ip6 and ip6[6] = {_IPV6_FRAGMENT})",
        f"(ip6 and ip6[6] = {_UDP} and {zeros('ip6', _IPV6_HEADER)})",
    )
    parts = ["inbound"] * inbound + [f"({' or '.join(shreds)})"]
    if hosts := [address_text(address) for address in local[:MAX_LOCAL_ADDRESSES]]:
        sent, to_self = (" or ".join(f"{end} host {h}" for h in hosts) for end in ("src", "dst"))
        parts.append(f"(not ({sent}) or {to_self})")
    return " and ".join(parts + ([f"({extra})"] if extra else []))


def program(local: Sequence[bytes], extra: str | None) -> bytes:
    """The same as classic BPF, for a socket whose packets start at the network header.

    Written out so that the packet socket needs no libpcap, unless the user adds a filter.
    """
    code: list[tuple[int, int, str, str] | str] = []

    def load(operation: int, at: int) -> None:
        code.append((operation, at, "", ""))

    def branch(value: int, yes: str = "", no: str = "", operation: int = _IF_EQUAL) -> None:
        code.append((operation, value, yes, no))

    def zeros(operation: int, start: int, otherwise: str) -> None:
        load(operation, start + _ZERO_AT[0])
        branch(0, no=otherwise)
        load(operation, start + _ZERO_AT[1])
        branch(0, "accept", otherwise)

    load(_LOAD_WORD, _PACKET_TYPE)
    branch(_OUTGOING, "drop")
    load(_LOAD_WORD, _PROTOCOL)
    branch(0x86DD, "ipv6")
    branch(0x0800, no="drop")
    if hosts := [int.from_bytes(a, "big") for a in local[:MAX_LOCAL_ADDRESSES] if len(a) == 4]:
        for at, label in ((16, "ipv4"), (12, "drop")):  # to a local address, else from one
            load(_LOAD_WORD, at)
            for host in hosts:
                branch(host, label)
    code.append("ipv4")
    load(_LOAD_BYTE, 9)
    branch(_GRE, f"gre {_GRE_OFFSETS[0]}")
    branch(_UDP, no="drop")
    load(_LOAD_HALF, 6)
    branch(0x1FFF, "accept", operation=_IF_ANY_BIT)
    load(_IP_LENGTH, 0)
    zeros(_LOAD_HALF_AFTER_IP, 0, "drop")
    for at in _GRE_OFFSETS:
        code.append(f"gre {at}")
        zeros(_LOAD_HALF, _IPV4_HEADER + at, "drop" if at == _GRE_OFFSETS[-1] else f"gre {at + 4}")
    code.append("ipv6")
    load(_LOAD_BYTE, 6)
    branch(_IPV6_FRAGMENT, "accept")
    branch(_UDP, no="drop")
    zeros(_LOAD_HALF, _IPV6_HEADER, "drop")
    code += ["drop", (_RETURN, 0, "", ""), "accept"]
    accept = _compile(extra) if extra else _INSTRUCTION.pack(_RETURN, 0, 0, _SNAP_LENGTH)
    return _assemble(code) + accept


def _assemble(code: list[tuple[int, int, str, str] | str]) -> bytes:
    places: dict[str, int] = {}
    instructions: list[tuple[int, int, str, str]] = []
    for item in code:
        if isinstance(item, str):
            places[item] = len(instructions)
        else:
            instructions.append(item)
    return b"".join(
        _INSTRUCTION.pack(operation, *(places[to] - here - 1 if to else 0 for to in jumps), value)
        for here, (operation, value, *jumps) in enumerate(instructions)
    )


class _Program(ctypes.Structure):
    """libpcap's `bpf_program`."""

    _fields_ = (("length", ctypes.c_uint), ("instructions", ctypes.c_void_p))


def _compile(text: str) -> bytes:
    name = ctypes.util.find_library("pcap")
    if name is None:
        raise InputError("-f needs libpcap (apt install libpcap0.8); --port works without it")
    pcap = ctypes.CDLL(name)
    pcap.pcap_open_dead.restype, pcap.pcap_geterr.restype = ctypes.c_void_p, ctypes.c_char_p
    handle = ctypes.c_void_p(pcap.pcap_open_dead(_RAW_IP, _SNAP_LENGTH))
    compiled = _Program()
    try:
        if pcap.pcap_compile(handle, ctypes.byref(compiled), text.encode(), 1, -1):
            cause = pcap.pcap_geterr(handle).decode(errors="replace")
            raise InputError(f"-f '{text}': {cause}")
        instructions = ctypes.string_at(compiled.instructions, compiled.length * _INSTRUCTION.size)
        pcap.pcap_freecode(ctypes.byref(compiled))
    finally:
        pcap.pcap_close(handle)
    return instructions
