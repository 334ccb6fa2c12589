"""Settings of the whole process that suit a stream of packets. A library caller keeps its own."""

import ctypes
import gc
from contextlib import suppress
from functools import cache

_COLLECT_AFTER, _SCREEN_COLLECTS_AFTER = 500_000, 20_000
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
# Room for the chunks that a file is read in.
_KEPT_BYTES = 16 * 2**20


def tune_screen() -> None:
    """Call it after the imports. What they made stays, so the collector need never walk it."""
    gc.freeze()
    # A frame makes thousands of objects, and at the default threshold sets off collections.
    gc.set_threshold(_SCREEN_COLLECTS_AFTER)
    gc.enable()


def tune_process() -> None:
    # Each packet makes a few tuples that live for seconds and form no cycle. At the default
    # threshold the collector walks them again and again, for a tenth of all our time.
    gc.set_threshold(_COLLECT_AFTER)
    # glibc would hand each decode's buffers back to the kernel, and fault them in for the next.
    with suppress(OSError, AttributeError):
        mallopt = _libc().mallopt
        mallopt(_TRIM_THRESHOLD, _KEPT_BYTES)
        mallopt(_MMAP_THRESHOLD, _KEPT_BYTES // 2)


def return_idle_memory() -> None:
    """Small objects that live long split up the holes that read buffers leave: 20 MB of them."""
    with suppress(OSError, AttributeError):
        _libc().malloc_trim(0)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
