"""`lagging_sender`: one address delivers seconds late."""

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.logbook import Streak, Streaks
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting
from fecscope.core.packets import address_text
from fecscope.core.units import SECOND

# More than anyone's handful of forged packets, and more than one late burst.
_LEAST_SHREDS, _LEAST_BEATS = 20, 3
# When more senders than this are late together, it is not their doing.
_MOST_AT_ONCE = 8


class LaggingSender:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._streaks: Streaks[bytes] = Streaks(
            situation.logbook, patience=10 * SECOND, onset=5 * SECOND
        )

    def judge(self, beat: Beat) -> None:
        for address, belated in beat.belated.items():
            if not address or address in beat.excess or len(beat.belated) > _MOST_AT_ONCE:
                continue
            late = belated.late
            streak = self._streaks.add(
                address,
                belated.since,
                beat.end,
                packets=belated.packets,
                late=late,
                lag=belated.lag * late,
            )
            if streak:
                streak.cover(belated.first_slot, belated.last_slot)
                if streak.sums["late"] >= _LEAST_SHREDS and streak.beats >= _LEAST_BEATS:
                    self._streaks.report(streak, self._incident(address_text(address), streak))
        self._streaks.expire(beat.end)

    def finish(self, now: int) -> None:
        self._streaks.expire(now, final=True)

    def _incident(self, sender: str | None, streak: Streak) -> Incident:
        late = streak.sums["late"]
        lag = streak.sums["lag"] // late
        return Incident(
            kind="lagging_sender",
            at="sender",
            severity="info",
            start=streak.start,
            sender=sender,
            summary=f"{sender} delivers its shreds {lasting(lag)} late, too late to be of use.",
            advice=(
                f"If {sender} is a relay that you run or pay for, restart it or tell its operator. "
                "Otherwise it is a node that has fallen behind, and there is nothing to mend here."
            ),
            evidence=(
                Figure("lag", "ns", lag, self._situation.usual.wait.typical),
                Figure("its late shreds", "share", late / streak.sums["packets"], 0),
                Figure("late shreds", "count", late),
            ),
        )
