"""Captures that Wireshark reads for us: for a display filter, or in a format not ours."""

import os
import re

from fecscope.core.batch import Stream
from fecscope.core.errors import InputError
from fecscope.core.packets import Notice
from fecscope.core.sources.child import GuardedChild
from fecscope.core.sources.files.captures import read_capture
from fecscope.core.sources.files.chunks import IDLE_SECONDS, Chunks
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.units import printable

UNKNOWN_FORM = "is not a capture, shreds, header rows or a description that fecscope can read"

_NOT_UNDERSTOOD = re.compile(r"isn't a capture file|can't be (written|saved)")


def has_tshark() -> bool:
    from fecscope.core.sources.wireshark import find_program

    return find_program("tshark") is not None


def read_with_tshark(path: str, label: str, display_filter: str | None) -> Stream:
    from fecscope.core.sources.wireshark import tshark_command

    child = GuardedChild(tshark_command(os.path.abspath(path), display_filter))

    def chunks() -> Chunks:
        while (chunk := child.read(IDLE_SECONDS)) is not None:
            yield chunk

    try:
        yield from read_capture(PcapngParser(), chunks(), label)
    finally:
        child.close()
    complaint = next((line for line in child.messages if line.startswith("tshark: ")), None)
    if complaint is None:
        return
    if "cut short" in complaint:
        yield Notice(f"cut {label}", f"{label}: ends in mid-packet; it was read up to there")
    elif _NOT_UNDERSTOOD.search(complaint):
        raise InputError(f"{label}: {UNKNOWN_FORM}")
    else:
        place = (
            label
            if path in complaint or display_filter is None
            else f"-Y {printable(display_filter)!r}"
        )
        raise InputError(f"{place}: {printable(complaint)}")
