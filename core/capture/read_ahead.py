"""What the end of a pcapng file says of all of it, before its first packet is read."""

import io
from contextlib import closing, suppress
from typing import BinaryIO

from fecscope.core.capture.chunks import ByteSource, CutShortError, compression_of
from fecscope.core.capture.pcapng_blocks import closing_statistics, is_pcapng
from fecscope.core.errors import InputError
from fecscope.core.observation import Drops, Edge, Stream

_TAIL_BYTES = 2**16


def read_ahead(path: str) -> Stream:
    """A total of drops has no time, so it marks every group. It is counted when it is reached.

    A compressed file has to be unpacked once for its end. Its faults are left for the real read.
    """
    with suppress(OSError, InputError, CutShortError), open(path, "rb") as file:
        head = file.read(12)
        if is_pcapng(head):
            yield from _marks(file)
        elif compression_of(head):
            tail, is_checked = b"", False
            with closing(ByteSource(path)) as source:
                for chunk in source.chunks():
                    tail = tail[-_TAIL_BYTES:] + chunk
                    if not is_checked and not is_pcapng(tail):
                        return
                    is_checked = True
                    yield []
            yield from _marks(io.BytesIO(tail))


def _marks(file: BinaryIO) -> Stream:
    for mark, total in closing_statistics(file):
        if mark is None and total:
            yield Drops(0, 0, 2**63)
        elif isinstance(mark, Edge):
            yield mark
