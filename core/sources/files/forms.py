"""The forms that an input may have, and the user's say in how it is read."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from fecscope.core.batch import NOTHING, Batch, Stream
from fecscope.core.sources.files.captures import WHOLE
from fecscope.core.wire.shred import NO_FEC_INFORMATION, Shred, parse_shred

# A shred with a repair nonce, and some surplus.
MAX_SHRED_FILE_BYTES = 1280

Reader = Literal["auto", "pyshark", "native"]
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class FileOptions:
    """With `tail`, a pause in a pipe is silence on the network, and time goes on through it.

    `follow` does the same for a file that is still being written, until `is_ended`. `columns` maps
    fields to the names that header exports give them, and `time_unit` is that of their bare times.
    """

    reader: Reader = "auto"
    tail: bool = False
    follow: bool = False
    is_ended: Callable[[], bool] | None = None
    display_filter: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    # The frames to read, of a capture that was joined from several.
    part: range = WHOLE


class FileForm(NamedTuple):
    """`read` is None for a form that is not ours. `rows` are read whole before any is given out."""

    kind: Literal["capture", "shreds", "rows", "description", "unknown"]
    read: Callable[[], Stream] | None = None


def idling(waiting: Generator[bytes, None, Result]) -> Generator[Batch, None, Result]:
    while True:
        try:
            next(waiting)
        except StopIteration as done:
            result: Result = done.value
            return result
        yield NOTHING


def is_shred(datagram: bytes) -> bool:
    parsed = parse_shred(datagram, len(datagram))
    return isinstance(parsed, Shred) or parsed == NO_FEC_INFORMATION
