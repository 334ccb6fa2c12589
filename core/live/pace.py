"""How long to rest between reads, how far behind a read shows us to be, and how busy we are."""

from fecscope.core.units import MILLISECOND, SECOND

# Up to this rate the kernel's buffer holds many rests' packets. Large batches cost less a packet.
QUIET_RATE = 8000
_QUIET_REST, _BUSY_REST = 0.15, 0.01
# A read of heavy traffic can come up short while more waits behind it. Its age tells.
_FRESH = 30 * MILLISECOND
_RATE_OVER = SECOND // 4


class Pace:
    """`delay` is how long the tap may hold a frame back when traffic is light."""

    def __init__(self, delay: int, now: int, cpu: int) -> None:
        self.backlog = 0
        # The share of the time that we lately spent computing.
        self.load = 0.0
        self._delay = delay
        self._since, self._cpu, self._frames = now, cpu, 0
        self._is_busy = False

    def note(self, frames: int, newest: int | None, now: int, cpu: int) -> None:
        """Takes the size of a read, the time of its last frame, and our CPU time so far."""
        self._frames += frames
        if (elapsed := abs(now - self._since)) >= _RATE_OVER:
            self._is_busy = self._frames * SECOND > QUIET_RATE * elapsed
            self.load = (cpu - self._cpu) / elapsed
            self._since, self._cpu, self._frames = now, cpu, 0
        # Under heavy traffic the kernel's blocks fill at once, so all of a frame's age is ours.
        held = 0 if self._is_busy else self._delay
        self.backlog = 0 if newest is None else max(0, now - newest - held)

    @property
    def rest(self) -> float:
        """In seconds, for a tap that has nothing more at hand."""
        if self._is_busy:
            return _BUSY_REST if self.backlog < _FRESH else 0
        return 0 if self.backlog else _QUIET_REST
