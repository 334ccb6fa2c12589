"""`unread`: the validator repairs what the capture had long seen, so it never got it."""

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.logbook import Streak, Streaks
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting, percent
from fecscope.core.units import SECOND

# Of the data shreds that Turbine brings. Surplus repair is usual, but stays far below.
_MANY = 0.15
_LEAST_SETS, _LEAST_BEATS = 8, 2


class Unread:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._streaks: Streaks[None] = Streaks(situation.logbook, patience=4 * SECOND, onset=SECOND)

    def judge(self, beat: Beat) -> None:
        reasked = beat.reasked
        replies = sum(each.replies for each in reasked)
        # Where the socket's drops are seen, this is only their symptom.
        is_news = not self._situation.logbook.has("socket_drops")
        if replies and replies >= _MANY * beat.data_shreds and is_news:
            start = min(each.first for each in reasked)
            sums = {"sets": len(reasked), "replies": replies, "data": beat.data_shreds}
            if streak := self._streaks.add(None, start, beat.end, **sums):
                streak.cover(min(e.slot for e in reasked), max(e.slot for e in reasked))
                if streak.sums["sets"] >= _LEAST_SETS and streak.beats >= _LEAST_BEATS:
                    self._streaks.report(streak, _incident(streak))
        self._streaks.expire(beat.end)

    def finish(self, now: int) -> None:
        self._streaks.expire(now, final=True)


def _incident(streak: Streak) -> Incident:
    replies = streak.sums["replies"]
    share = replies / max(replies, streak.sums["data"])
    return Incident(
        kind="unread",
        at="host",
        severity="critical",
        start=streak.start,
        summary=(
            f"Shreds reach this host but not the validator: for {lasting(streak.duration)} it has "
            f"repaired {percent(share)} of the data that had already come."
        ),
        advice=(
            "Check this host's firewall for the shred port (nft list ruleset, iptables -nvL), and "
            "that the validator listens there and reads (ss -ulpn: Recv-Q should be near 0)."
        ),
        evidence=(
            Figure("repaired again", "share", share, 0),
            Figure("needless replies", "per_second", streak.per_second("replies"), 0),
            Figure("sets", "count", streak.sums["sets"]),
        ),
    )
