"""`capture`: our own view failed. What that may have caused is not blamed on others."""

from dataclasses import replace

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.logbook import Streak, Streaks
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation, excused
from fecscope.core.incidents.wording import lasting
from fecscope.core.packets import Away, Drops, Lag
from fecscope.core.units import SECOND, counted, printable

_BEHIND = "Give fecscope more CPU or less work (--no-decode, --no-verify, --port)."
# The kinds that packets missing from the capture can feign.
_FEIGNED = ("loss", "leader_loss", "silence", "no_coding", "feed_down")


class Capture:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        # Drops and lag have one cause, and one streak.
        self._streaks: Streaks[None] = Streaks(situation.logbook, patience=5 * SECOND)
        self._away: dict[str, int] = {}
        self._untimed_drops = 0
        self._start: int | None = None

    def judge(self, beat: Beat) -> None:
        self._start = beat.start if self._start is None else min(self._start, beat.start)
        self._streaks.expire(beat.end)

    def fell_behind(self, event: Drops | Lag) -> None:
        dropped = event.count if isinstance(event, Drops) else 0
        if event.start is None or event.end is None:
            self._untimed_drops += dropped
            return
        if isinstance(event, Drops) and not dropped:
            return
        if dropped:
            self._situation.note_hole("capture", event.start, event.end, dropped)
        if streak := self._streaks.add(None, event.start, event.end, dropped=dropped):
            self._streaks.report(streak, _behind(streak))

    def went_away(self, event: Away) -> None:
        self._situation.note_hole("capture", event.start, event.end, None)
        name, length = printable(event.interface), event.end - event.start
        incident = _incident(
            event.start,
            f"Interface {name} was gone for {lasting(length)}, so nothing could be captured on it.",
            f"Look for what deleted {name} (journalctl -k). The validator lost it too.",
            Figure("away", "ns", length, 0),
        )
        incident = replace(incident, end=event.end if event.is_back else None)
        number = self._situation.logbook.write(incident, self._away.pop(event.interface, None))
        if not event.is_back:
            self._away[event.interface] = number

    def clock_stepped(self, before: int, after: int) -> None:
        incident = _incident(
            before,
            f"The input's time stepped back by {lasting(before - after)}: a clock was set, or "
            "captures were joined end to end.",
            "Let the time service slew the clock and not step it. Give captures as separate files.",
            Figure("step back", "ns", before - after, 0),
        )
        self._situation.logbook.write(replace(incident, end=before), until=after + 10 * SECOND)

    def finish(self, now: int) -> None:
        self._streaks.expire(now, final=True)

    def forget_time(self) -> None:
        self._streaks.open.clear()

    def tell_untimed_drops(self, now: int) -> None:
        """Some captures tell their drops only at their end, with no times."""
        dropped, logbook = self._untimed_drops, self._situation.logbook
        if not dropped or self._start is None:
            return
        rate = self._situation.usual.rate.typical or 0
        for each in logbook:
            feigned = rate * ((each.end or now) - each.start) / SECOND / 10
            if each.kind in _FEIGNED and each.rank and dropped >= feigned:
                logbook.write(excused(each, "capture"), each.id)
        summary = (
            f"The capture itself dropped {counted(dropped, 'packet')}, and does not say when: "
            "loss may be its own."
        )
        advice = "Capture again with a larger buffer (tcpdump -B 65536, dumpcap -B 64)."
        incident = _incident(
            self._start, summary, advice, Figure("dropped packets", "count", dropped, 0)
        )
        logbook.write(replace(incident, end=now))


def _behind(streak: Streak) -> Incident:
    dropped, length = streak.sums["dropped"], lasting(streak.duration)
    summary = (
        f"The capture itself dropped {counted(dropped, 'packet')} in {length}: the validator may "
        "well have got them."
        if dropped
        else f"fecscope ran behind its capture for {length}, so what it tells comes late."
    )
    return _incident(streak.start, summary, _BEHIND, Figure("dropped packets", "count", dropped, 0))


def _incident(start: int, summary: str, advice: str, *evidence: Figure) -> Incident:
    return Incident(
        kind="capture",
        at="capture",
        severity="warning",
        start=start,
        summary=summary,
        advice=advice,
        evidence=evidence,
    )
