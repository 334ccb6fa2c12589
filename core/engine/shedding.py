"""Under overload, give up hashing first, then rebuilding, and never counting."""

from fecscope.core.packets import Backlog, Notice
from fecscope.core.track.settings import Effort, Settings
from fecscope.core.units import MILLISECOND, SECOND

LOAD_TOPIC = "load"
# Sets are suspect from a lag of a second, so act well before that.
SHED_HASHING_AT = 350 * MILLISECOND
SHED_REBUILDING_AT = 420 * MILLISECOND
CAUGHT_UP = 200 * MILLISECOND
# Each overload that follows a recovery doubles the calm that the next recovery needs.
FIRST_CALM, LONGEST_CALM = 5 * SECOND, 80 * SECOND

# By how much is shed, the load under which there is room to take one step back.
_ROOM_TO_RESTORE = (1, 0.85, 0.6)

_SHED = ("", "hashing", "hashing and rebuilding")


class Shedder:
    def __init__(self, settings: Settings, effort: Effort) -> None:
        self._settings = settings
        self._effort = effort
        self._level = 0
        self._calm_since = 0
        self._calm_needed = FIRST_CALM
        self._restored_at: int | None = None

    @property
    def is_shedding(self) -> bool:
        return self._level > 0

    def adjust(self, backlog: Backlog, now: int) -> Notice | None:
        """Sets the effort, and returns what to tell the user if it changed."""
        lag, verifies = backlog.nanoseconds, self._settings.verify
        wanted = (lag > SHED_HASHING_AT) + (lag > SHED_REBUILDING_AT) if verifies else 0
        level = 2 if backlog.headers_only else max(self._level, wanted)
        if lag > CAUGHT_UP or backlog.load > _ROOM_TO_RESTORE[level] or backlog.headers_only:
            self._calm_since = now
        elif level and now - self._calm_since > self._calm_needed:
            level, self._calm_since, self._restored_at = level - 1 if verifies else 0, now, now
        if level == self._level:
            return None
        if level > self._level and self._restored_at is not None:
            relapse = now - self._restored_at < LONGEST_CALM
            self._calm_needed = min(LONGEST_CALM, 2 * self._calm_needed) if relapse else FIRST_CALM
            self._restored_at = None
        self._level = level
        self._effort.hashing, self._effort.rebuilding = verifies and level < 1, level < 2
        if level:
            shed = _SHED[level] if verifies else "payloads"
            return Notice(LOAD_TOPIC, f"overloaded: {shed} shed, and sets may show late")
        return Notice(
            LOAD_TOPIC, "checks were shed under load earlier, and are back on", warning=False
        )
