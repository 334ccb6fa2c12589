"""Times in which nothing came. The parent of the next block tells whose fault that was.

If it builds across the missing slots, nobody got them: `skipped`. If it builds on them, they were
made and did not reach us: `silence`. If none is missing: `late_leader`.
"""

from dataclasses import replace

from fecscope.core.incidents.incident import Incident, Place, Severity
from fecscope.core.incidents.readings import Beat, SlotChange
from fecscope.core.incidents.rules import silence
from fecscope.core.incidents.rules.gap import Gap
from fecscope.core.incidents.rules.late_leader import late_leader
from fecscope.core.incidents.rules.restart import restart
from fecscope.core.incidents.rules.skipped import (
    MAX_NAMED_SLOTS,
    before_own_turn,
    built_on_after_all,
    skipped,
)
from fecscope.core.incidents.situation import Situation, excused
from fecscope.core.turns import TURN_SLOTS, turn_of
from fecscope.core.units import MILLISECOND, SECOND

# A silence is told once it outlasts a skipped turn, and is critical once it outlasts two.
_TOLD_SLOTS, _TOLD_AFTER = 5, 1500 * MILLISECOND
_CRITICAL_SLOTS, _CRITICAL_AFTER = 9.5, 2500 * MILLISECOND
# Until a slot time is measured, a generous one keeps those two from coming early.
_LONG_SLOT = 400 * MILLISECOND
# A live capture that has never heard a shred may just have been started first.
_NEVER_HEARD = 10 * SECOND
_SHORTEST_OUTAGE, _REPAIR_TAKES = SECOND, 600 * MILLISECOND
# How long what is over when it is found stays the live verdict.
_SHOWN_FOR = {"own_skipped": 10 * SECOND, "leader_loss": 3 * SECOND}


class Gaps:
    def __init__(self, situation: Situation) -> None:
        self._situation, self._clock = situation, situation.clock
        self._since: int | None = None
        self._now = self._jumped_at = 0
        # The shreds that have come since the last that counted.
        self._strays = 0
        # The silence that goes on. Whatever explains it takes its number.
        self._number: int | None = None
        self._own_skipped: Incident | None = None

    def judge(self, beat: Beat) -> None:
        self._since, self._now = self._since or beat.start, beat.end
        self._strays = 0 if beat.slots else self._strays + beat.shreds
        for step in beat.steps:
            self._explain(step)
            if told := self._situation.logbook.get(self._number):
                slot = step.slot
                self._write(silence.unexplained(self._situation, told, slot.slot, slot.first))
        self._watch(beat.horizon)

    def finish(self, now: int) -> None:
        self._watch(now)

    @property
    def _slot_time(self) -> int:
        return self._clock.slot_time or _LONG_SLOT

    def _watch(self, now: int) -> None:
        tip, heard = self._clock.tip, self._clock.heard
        if tip is None or heard is None:
            if self._situation.live and self._since and now - self._since >= _NEVER_HEARD:
                self._tell_going_on(self._since, now, "critical")
        elif now - heard >= _TOLD_AFTER:
            unexplained = now - heard - self._own_time(tip.slot + 1)
            if unexplained >= max(_CRITICAL_AFTER, _CRITICAL_SLOTS * self._slot_time):
                self._tell_going_on(heard, now, "critical")
            elif unexplained >= max(_TOLD_AFTER, _TOLD_SLOTS * self._slot_time):
                self._tell_going_on(heard, now, "info")

    def _own_time(self, first: int) -> int:
        """A leader is not sent its own slots. A skipped turn may come before them."""
        is_own = self._clock.is_own
        if not (is_own(first) or is_own(first + TURN_SLOTS)):
            return 0
        slots = range(first, first + 4 * TURN_SLOTS)
        return sum(bool(is_own(slot)) for slot in slots) * self._slot_time

    def _tell_going_on(self, start: int, now: int, severity: Severity) -> None:
        if self._number is not None or not self._culprit(start, now):
            told = silence.going_on(self._situation, start, now, severity, self._strays)
            self._number = self._situation.logbook.write(told, self._number)

    def _explain(self, step: SlotChange) -> None:
        if step.jump:
            self._jumped_at = step.slot.first
        if step.previous is None:
            return
        gap, slot = Gap(step.previous, step.slot, self._situation), step.slot
        if slot.version != gap.before.version:
            self._write(restart(gap))
            return
        if step.jump or (slot.slot in self._clock.aftermath and self._number is None):
            return
        if self._own_skipped and (fork := built_on_after_all(self._own_skipped, slot)):
            self._situation.logbook.write(fork, fork.id)
            self._own_skipped = None

        first = gap.missing.start
        if slot.by_repair and self._is_caught_up_on(gap):
            self._outage(gap, range(first, max(slot.slot, first + gap.length // self._slot_time)))
        elif not gap.missing:
            if late := late_leader(gap):
                self._write(late)
        elif slot.parent is None or self._is_ragged(gap):
            self._excuse(gap)
        elif slot.parent < first:
            self._skipped(gap, gap.missing)
        else:
            self._unseen(gap, range(first, slot.parent + 1))

    def _is_ragged(self, gap: Gap) -> bool:
        """At a capture's start, slots come in part and out of turn."""
        return gap.before.first - self._jumped_at < SECOND and gap.length < _SHORTEST_OUTAGE

    def _is_caught_up_on(self, gap: Gap) -> bool:
        """Whether repair is filling in an outage, and not just one leader's lost turn."""
        quiet, parent = gap.length - self._own_time(gap.missing.start), gap.after.parent
        if parent is not None and parent <= gap.before.slot:
            quiet -= len(gap.missing) * self._slot_time
        one_turn = TURN_SLOTS * self._slot_time + _REPAIR_TAKES
        return quiet >= (one_turn if gap.after.slot % TURN_SLOTS == 0 else _SHORTEST_OUTAGE)

    def _unseen(self, gap: Gap, made: range) -> None:
        """The last of `made` is a block that we never saw. Those before it may have been too."""
        is_own = self._clock.is_own(made[-1])
        if is_own and len(made) <= MAX_NAMED_SLOTS:
            others = [each for each in made if not self._clock.is_own(each)]
            if len(others) > 2 * TURN_SLOTS:
                self._outage(gap, made)
            elif others:
                self._write(before_own_turn(gap, range(others[0], others[-1] + 1)))
            self._skipped(gap, range(made.stop, gap.after.slot))
            return
        whole_turns = made.start % TURN_SLOTS == made.stop % TURN_SLOTS == 0 and gap.after.has_start
        one_turn = turn_of(made[0]) == turn_of(made[-1])
        if whole_turns and len(made) <= 2 * TURN_SLOTS and is_own is None:
            self._clock.aftermath = made
            self._write(silence.perhaps_own_turn(gap, made))
        elif one_turn and (whole_turns or gap.length < _SHORTEST_OUTAGE):
            self._excuse(gap)
            if not self._situation.logbook.has("loss", "repair_only"):
                self._blame(silence.within_one_turn(gap, made))
        else:
            self._outage(gap, made)

    def _skipped(self, gap: Gap, slots: range) -> None:
        for incident in skipped(gap, slots):
            number = self._write(incident)
            if incident.kind == "own_skipped":
                self._own_skipped = replace(incident, id=number)

    def _outage(self, gap: Gap, made: range) -> None:
        self._clock.aftermath = range(gap.before.slot, made.stop + 2)
        self._blame(silence.outage(gap, made))

    def _excuse(self, gap: Gap) -> None:
        self._clock.aftermath = range(gap.before.slot, gap.after.slot + 1)

    def _blame(self, incident: Incident) -> None:
        culprit = self._culprit(incident.start, incident.end or incident.start)
        if culprit is None:
            self._write(incident)
        elif self._number is not None:
            self._write(excused(incident, culprit))

    def _culprit(self, start: int, end: int) -> Place | None:
        rate = self._situation.usual.rate.typical or 0
        return self._situation.explains(start, end, max(1, rate * (end - start) / SECOND))

    def _write(self, incident: Incident) -> int:
        number, self._number = self._number, None
        until = self._now + _SHOWN_FOR[incident.kind] if incident.kind in _SHOWN_FOR else 0
        return self._situation.logbook.write(incident, number, until=until)
