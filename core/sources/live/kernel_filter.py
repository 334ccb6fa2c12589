"""The filter that keeps all but inbound shreds in the kernel, for dumpcap and for our own socket.

A shred's index and set index are below 32,768, so four bytes of its header are zero. QUIC and other
encrypted traffic pass that one time in 2**32. The variant byte is not tested, so that shreds of a
new kind still reach us and are called unsupported. Later IP fragments have no header, and pass.
Datagrams that offload joined begin with a shred, and pass whole.

A filter cannot loop, so it does not unwrap a tunnel: it looks for the zeros wherever the usual
wrappings would put them. What passes by chance is told apart later, like any other junk.

Linux takes one VLAN tag off a frame before any filter runs. Behind a second, all lies 4 bytes on.
"""

import ctypes
import ctypes.util
import struct
from collections.abc import Sequence

from fecscope.core.errors import InputError
from fecscope.core.packets import address_text
from fecscope.core.sources.layers import IPV4, IPV6, VLAN_TYPES

# The upper halves of the two indexes, from the start of the UDP header.
_ZERO_AT = (8 + 75, 8 + 81)
# From the outer IP header's end to the inner UDP header. Every header on the way is a multiple of
# 4 bytes, but for Ethernet's 14. Without that one: IPv6 options, or IP in IP or in GRE. With it:
# ERSPAN or VXLAN, a VLAN tag, and then IPv6, or IPv4 that may itself carry GRE.
# They rise, because a load past a packet's end drops it.
_DEPTHS = sorted([8, 16, *range(20, 57, 4), *range(38, 87, 4)])
_IPV4_HEADER, _IPV6_HEADER, _TAG = 20, 40, 4
_COOKED_HEADERS = (16, 20)
_UDP, _IPV6_FRAGMENT, _VXLAN_PORT = 17, 44, 4789
_TUNNELS = (4, 41, 47)  # IPv4, IPv6, GRE
_IPV6_OPTIONS = (0, 43, 60)
# What the host sends there it receives, as Firedancer's forwarded copy.
_LOOPBACK = 127
MAX_LOCAL_ADDRESSES = 32

_INSTRUCTION = struct.Struct("=HBBI")
_LOAD_WORD, _LOAD_HALF, _LOAD_BYTE, _LOAD_HALF_AFTER_IP, _IP_LENGTH = 0x20, 0x28, 0x30, 0x48, 0xB1
_SET_IP_LENGTH, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x01, 0x15, 0x45, 0x06
_JUMP, _LOADS_FROM_PACKET = 0x05, (0x20, 0x28, 0x30, 0x40, 0x48, 0x50, _IP_LENGTH)
_PROTOCOL, _PACKET_TYPE, _OUTGOING = 0xFFFFF000, 0xFFFFF004, 4
_SNAP_LENGTH = 65_535
_RAW_IP = 12  # libpcap's number for it

# An operation, its value, and the labels that it jumps to if true and if false; or a label.
_Step = tuple[int, int, str, str] | str


def expression(
    local: Sequence[bytes], *, inbound: bool, is_ethernet: bool, extra: str | None
) -> str:
    """In libpcap's words. `inbound` is exact only on `any`; elsewhere it loses packets silently."""

    def zeros(layer: str, start: int) -> str:
        return " and ".join(f"{layer}[{start + at}:2] = 0" for at in _ZERO_AT)

    def deeper(layer: str, start: int) -> str:
        return " or ".join(f"({zeros(layer, start + depth)})" for depth in _DEPTHS)

    def any_of(field: str, values: Sequence[int]) -> str:
        return " or ".join(f"{field} = {value}" for value in values)

    wrapped = f"{any_of('ip[9]', _TUNNELS)} or udp[2:2] = {_VXLAN_PORT}"
    wrapped_in_6 = (
        f"{any_of('ip6[6]', _TUNNELS + _IPV6_OPTIONS)} or "
        f"(ip6[6] = {_UDP} and ip6[{_IPV6_HEADER + 2}:2] = {_VXLAN_PORT})"
    )
    shreds = (
        f"(ip and ({any_of('ip[9]', (_UDP, *_TUNNELS))}) and ip[6:2] & 0x1fff != 0)",
        f"(ip proto {_UDP} and {zeros('udp', 0)})",
        f"(ip and ({wrapped}) and ({deeper('ip', _IPV4_HEADER)}))",
        f"(ip6 and ip6[6] = {_IPV6_FRAGMENT})",
        f"(ip6 and ip6[6] = {_UDP} and {zeros('ip6', _IPV6_HEADER)})",
        f"(ip6 and ({wrapped_in_6}) and ({deeper('ip6', _IPV6_HEADER)}))",
    )
    parts = [f"({' or '.join(shreds)})"]
    if hosts := [address_text(address) for address in local[:MAX_LOCAL_ADDRESSES]]:
        sent, to_self = (" or ".join(f"{end} host {h}" for h in hosts) for end in ("src", "dst"))
        parts.append(f"(not ({sent}) or {to_self} or dst net {_LOOPBACK}.0.0.0/8 or dst host ::1)")
    wanted = " and ".join(parts + ([f"({extra})"] if extra else []))
    if not inbound:
        return f"({wanted}) or (vlan and vlan and {wanted})" if is_ethernet else wanted
    if extra:
        return f"inbound and {wanted}"
    # On `any` libpcap cannot step over a tag, so only plain shreds are found behind one.
    tagged = " or ".join(
        f"(link[{link + 2}:2] = {kind} and {zeros('link', link + _TAG + header)})"
        for kind, header in ((IPV4, _IPV4_HEADER), (IPV6, _IPV6_HEADER))
        for link in _COOKED_HEADERS
    )
    return f"inbound and (({wanted}) or {tagged})"


def program(local: Sequence[bytes], extra: str | None) -> bytes:
    """The same as classic BPF, for a socket whose packets start at the network header.

    Written out so that the packet socket needs no libpcap, unless the user adds a filter.
    """
    plain = _from_ether_type(local, extra)
    start: list[_Step] = [(_LOAD_WORD, _PACKET_TYPE, "", ""), (_IF_EQUAL, _OUTGOING, "", "inbound")]
    start += [(_RETURN, 0, "", ""), "inbound", (_LOAD_WORD, _PROTOCOL, "", "")]
    *others, last = sorted(VLAN_TYPES)
    start += [(_IF_EQUAL, kind, "tagged", "") for kind in others]
    start += [(_IF_EQUAL, last, "", "plain"), "tagged", (_JUMP, _length(plain), "", ""), "plain"]
    return _assemble(start) + plain + _INSTRUCTION.pack(_LOAD_HALF, 0, 0, 2) + _behind_tag(plain)


def _length(code: bytes) -> int:
    return len(code) // _INSTRUCTION.size


def _behind_tag(code: bytes) -> bytes:
    return b"".join(
        _INSTRUCTION.pack(
            operation, yes, no, value + _TAG * (operation in _LOADS_FROM_PACKET and value < 2**31)
        )
        for operation, yes, no, value in _INSTRUCTION.iter_unpack(code)
    )


def _from_ether_type(local: Sequence[bytes], extra: str | None) -> bytes:
    """Goes on from where the EtherType has been loaded."""
    code: list[_Step] = []

    def load(operation: int, at: int) -> None:
        code.append((operation, at, "", ""))

    def branch(value: int, yes: str = "", no: str = "", operation: int = _IF_EQUAL) -> None:
        code.append((operation, value, yes, no))

    def zeros(depth: int, otherwise: str) -> None:
        load(_LOAD_HALF_AFTER_IP, depth + _ZERO_AT[0])
        branch(0, no=otherwise)
        load(_LOAD_HALF_AFTER_IP, depth + _ZERO_AT[1])
        branch(0, "accept", otherwise)
        code.append(otherwise)

    branch(IPV6, "ipv6")
    branch(IPV4, no="drop")
    if hosts := [int.from_bytes(a, "big") for a in local[:MAX_LOCAL_ADDRESSES] if len(a) == 4]:
        load(_LOAD_BYTE, 16)
        branch(_LOOPBACK, "ipv4")
        for at, label in ((16, "ipv4"), (12, "drop")):  # to a local address, else from one
            load(_LOAD_WORD, at)
            for host in hosts:
                branch(host, label)
    code.append("ipv4")
    load(_IP_LENGTH, 0)
    load(_LOAD_HALF, 6)
    branch(0x1FFF, no="has headers", operation=_IF_ANY_BIT)
    load(_LOAD_BYTE, 9)
    for protocol in _TUNNELS:
        branch(protocol, "accept")
    branch(_UDP, "accept", "drop")
    code.append("ipv6")
    load(_SET_IP_LENGTH, _IPV6_HEADER)
    load(_LOAD_BYTE, 6)
    for protocol in _IPV6_OPTIONS:
        branch(protocol, "wrapped")
    branch(_IPV6_FRAGMENT, "accept", "protocol")
    code.append("has headers")
    load(_LOAD_BYTE, 9)
    code.append("protocol")
    for protocol in _TUNNELS:
        branch(protocol, "wrapped")
    branch(_UDP, no="drop")
    zeros(0, "no plain shred")
    load(_LOAD_HALF_AFTER_IP, 2)
    branch(_VXLAN_PORT, no="drop")
    code.append("wrapped")
    for depth in _DEPTHS:
        zeros(depth, f"not at {depth}")
    code += ["drop", (_RETURN, 0, "", ""), "accept"]
    accept = _compile(extra) if extra else _INSTRUCTION.pack(_RETURN, 0, 0, _SNAP_LENGTH)
    return _assemble(code) + accept


def _assemble(code: list[_Step]) -> bytes:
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
