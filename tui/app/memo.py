"""Keeps what was drawn, so that a frame pays only for what has changed."""

from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

_STALE_SECONDS = 1

Value = TypeVar("Value")


class Memo(Generic[Value]):
    def __init__(self) -> None:
        self._kept: tuple[object, object, float, Value] | None = None

    def get(self, stamp: object, make: Callable[[], Value], progress: object = None) -> Value:
        """Made anew at once for another `stamp`, but for `progress` at most once a second."""
        if self._kept:
            old_stamp, old_progress, made, value = self._kept
            is_fresh = old_progress == progress or monotonic() - made < _STALE_SECONDS
            if old_stamp == stamp and is_fresh:
                return value
        value = make()
        self._kept = stamp, progress, monotonic(), value
        return value
