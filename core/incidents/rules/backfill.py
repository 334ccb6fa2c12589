"""`backfill`: repair brings slots far behind, so the validator is catching up."""

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.logbook import Streaks
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting
from fecscope.core.units import SECOND, counted

_LEAST_REPLIES, _LEAST_BEATS = 64, 2


class Backfill:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._streaks: Streaks[None] = Streaks(situation.logbook, patience=5 * SECOND)

    def judge(self, beat: Beat) -> None:
        old, tip = beat.old_repair, self._situation.clock.tip
        streak = old and self._streaks.add(None, old.since, beat.end, replies=old.late)
        if old and tip and streak:
            streak.cover(old.first_slot, old.last_slot)
            if streak.sums["replies"] >= _LEAST_REPLIES and streak.beats >= _LEAST_BEATS:
                behind = tip.slot - old.last_slot
                incident = Incident(
                    kind="backfill",
                    at="host",
                    severity="info",
                    start=streak.start,
                    summary=(
                        f"The validator is catching up: for {lasting(streak.duration)} repair has "
                        f"brought blocks from {counted(behind, 'slot')} back."
                    ),
                    advice=(
                        "Expected after a start from a snapshot. `solana catchup --our-localhost` "
                        "tells whether the distance shrinks."
                    ),
                    evidence=(
                        Figure("slots behind", "count", behind, 0),
                        Figure("old replies", "per_second", streak.per_second("replies"), 0),
                    ),
                )
                self._streaks.report(streak, incident)
        self._streaks.expire(beat.end)

    def finish(self, now: int) -> None:
        self._streaks.expire(now, final=True)
