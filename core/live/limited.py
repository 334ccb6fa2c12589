"""An end for a pipe or a growing file: after a time, or when asked."""

from collections.abc import Callable
from contextlib import closing, suppress
from time import monotonic_ns

from fecscope.core.observation import Stream


class _EnoughError(Exception):
    """Thrown into a stream, which ends at its source and gives what it still holds."""


class Limited:
    def __init__(self, open_stream: Callable[[], Stream], duration: int | None) -> None:
        self._open_stream = open_stream
        self._duration = duration
        self._stop_requested = False

    def stop(self) -> None:
        self._stop_requested = True

    def open(self) -> Stream:
        started = monotonic_ns()
        with closing(self._open_stream()) as stream, suppress(_EnoughError):
            for item in stream:
                yield item
                is_due = self._duration is not None and monotonic_ns() - started >= self._duration
                if is_due or self._stop_requested:
                    yield stream.throw(_EnoughError())
                    yield from stream
