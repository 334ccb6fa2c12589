"""A history's folder: the names of its files, and what the user may say of it."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from fecscope.core.errors import InputError
from fecscope.core.units import parse_size, printable

DATABASE, LOCK, PACKETS = "history.sqlite", "writer.lock", "packets"
CLIP_NAME = re.compile(PACKETS + r"/[0-9]{8}-[0-9]{6}-[0-9a-f]{4}\.pcapng")
DEFAULT_SIZE, LEAST_SIZE = 5 * 10**9, 200_000


class Keeping(NamedTuple):
    """Where to keep a history, and its cap in bytes.

    Without a `size`, the cap is the default, or the last run's if that was larger. With
    `may_only_read`, a history that is another's to write is no fault, and is left to them.
    """

    folder: str
    size: int | None = None
    may_only_read: bool = False


def parse_history_size(text: str) -> int:
    size = parse_size(text)
    if size < LEAST_SIZE:
        raise InputError(f"{text!r} is too small: a history needs 200kB, and a day about 4GB")
    return min(size, 2**62)


def is_history(name: str) -> bool:
    """Whether an input names a history: its folder, or the database in it."""
    return os.path.basename(name) == DATABASE or os.path.lexists(os.path.join(name, DATABASE))


def named_history(names: Sequence[str]) -> str | None:
    """The history among a command's inputs. Its sets are closed, so nothing can join them."""
    found = next(filter(is_history, names), None)
    if found and len(names) > 1:
        raise InputError(f"{printable(found)}: a history must be the only input; or use 'compare'")
    return found


def database_of(name: str) -> str:
    is_file = os.path.basename(name) == DATABASE and not os.path.isdir(name)
    return name if is_file else os.path.join(name, DATABASE)
