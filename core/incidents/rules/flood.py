"""`flood`: one address sends a mass of copies or junk."""

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.logbook import Streak, Streaks
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting
from fecscope.core.packets import address_text
from fecscope.core.units import SECOND

# Useless packets: in a beat, to count at all, and in all, to be a flood.
_MANY, _MASS = 100, 500


class Flood:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._streaks: Streaks[bytes] = Streaks(
            situation.logbook, patience=5 * SECOND, onset=SECOND
        )

    def judge(self, beat: Beat) -> None:
        for address, (packets, copies, junk, first, last) in beat.excess.items():
            if copies + junk < _MANY:
                continue
            start, end = first or beat.start, last or beat.end
            streak = self._streaks.add(
                address, start, end, packets=packets, copies=copies, junk=junk
            )
            if streak and streak.sums["copies"] + streak.sums["junk"] >= _MASS:
                self._streaks.report(streak, self._incident(address_text(address), streak))
        self._streaks.expire(beat.end)

    def finish(self, now: int) -> None:
        self._streaks.expire(now, final=True)

    def _incident(self, sender: str | None, streak: Streak) -> Incident:
        copies, junk = streak.per_second("copies"), streak.per_second("junk")
        rate = self._situation.usual.rate.typical
        beside = "" if rate is None else f" (all shreds are usually {rate:,.0f} a second)"
        drop = f"nft add rule inet filter input {'ip6' if ':' in (sender or '') else 'ip'} saddr"
        return Incident(
            kind="flood",
            at="sender",
            severity="warning",
            start=streak.start,
            sender=sender,
            summary=(
                f"{sender or 'One sender'} is flooding this host with {copies + junk:,.0f} "
                f"{'duplicates' if copies >= junk else 'junk packets'} a second for "
                f"{lasting(streak.duration)}{beside}."
            ),
            advice=(
                f"If it is no relay of yours, drop it before the validator: {drop} {sender} drop. "
                "A source address can be forged, so first see what else it brings."
                if sender
                else "The input has no addresses. A capture would name the sender."
            ),
            evidence=(
                Figure("duplicates", "per_second", copies, 0),
                Figure("junk", "per_second", junk, 0),
                Figure("its packets", "per_second", streak.per_second("packets")),
            ),
        )
