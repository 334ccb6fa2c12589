"""The instant that a screen shows, and how it moves."""

from fecscope.core.units import SECOND

SPEEDS = (0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 64)


class Playback:
    """`cursor` is the instant shown. None is everything: the input's end, or no times at all."""

    def __init__(self, speed: float = 1) -> None:
        self.speed = speed
        self.paused = False
        self.cursor: int | None = None
        self.started = False

    def start(self, at: int | None) -> None:
        self.cursor, self.started = at, True

    def play(self, seconds: float, limit: int | None, *, ended: bool) -> None:
        """Moves on by `seconds` of wall time, but not past `limit`, which is all that is known."""
        if self.cursor is None or limit is None or self.paused:
            return
        self.cursor = max(self.cursor, min(limit, self.cursor + int(seconds * self.speed * SECOND)))
        if ended and self.cursor >= limit:
            self.cursor = None

    def reach(self, time: int | None) -> None:
        """Jumps ahead to an instant, unless it has been played."""
        if self.cursor is not None and time is not None:
            self.cursor = max(self.cursor, time)

    def change_speed(self, *, faster: bool) -> None:
        if faster:
            self.speed = next((speed for speed in SPEEDS if speed > self.speed), self.speed)
        else:
            self.speed = next((speed for speed in SPEEDS[::-1] if speed < self.speed), self.speed)
