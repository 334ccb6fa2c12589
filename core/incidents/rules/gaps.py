"""Times in which nothing came. The parent of the next block tells whose fault that was.

If it builds across the missing slots, nobody got them: `skipped`, or `own_skipped`. If it builds
on them, they were made and did not reach us: `silence`. If none is missing: `late_leader`.
"""

from dataclasses import replace

from fecscope.core.incidents.incident import Figure, Incident, Kind, Place, Severity
from fecscope.core.incidents.readings import TURN_SLOTS, Beat, SlotReading, Step
from fecscope.core.incidents.rules.spells import excused, leader_advice
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import (
    key_text,
    lasting,
    sentence,
    slots_text,
    the_leader,
)
from fecscope.core.units import MILLISECOND, SECOND, counted

# A silence is told once it outlasts a skipped turn, and is critical once it outlasts two.
_TOLD_SLOTS, _TOLD_AFTER = 5, 1500 * MILLISECOND
_CRITICAL_SLOTS, _CRITICAL_AFTER = 9.5, 2500 * MILLISECOND
# Until a slot time is measured, a generous one keeps those two from coming early.
_LONG_SLOT = 400 * MILLISECOND
# A live capture that has never heard a shred may just have been started first.
_NEVER_HEARD = 10 * SECOND
# A second. Fewer are a trickle, and not worth a word.
_MANY_STRAYS = 500
_SHORTEST_OUTAGE = SECOND
_LATE_SLOTS, _LATE_AFTER = 1.25, 400 * MILLISECOND
_SHOWN_FOR = 10 * SECOND
# Leaders are looked up for so many missing slots at most.
MAX_NAMED_SLOTS = 256

_OUTAGE_ADVICE = (
    "Check the link and its carrier (ip link, journalctl -k), the provider's status, and any "
    "firewall or DDoS filter in front of this host, for that time."
)


class Gaps:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._since: int | None = None
        # The shreds that have come since the last that counted.
        self._strays = 0
        # The silence that goes on. Whatever explains it takes its number.
        self._number: int | None = None
        self._own_skipped: Incident | None = None

    def judge(self, beat: Beat) -> None:
        if self._since is None:
            self._since = beat.start
        self._strays = 0 if beat.slots else self._strays + beat.shreds
        for step in beat.steps:
            self._explain(step, beat.end)
            self._end_unexplained(step.slot.first)
        self._watch(beat.horizon)

    def finish(self, now: int) -> None:
        self._watch(now)

    @property
    def _slot_time(self) -> int:
        return self._situation.clock.slot_time or _LONG_SLOT

    def _watch(self, now: int) -> None:
        situation, tip = self._situation, self._situation.clock.tip
        heard = situation.clock.heard
        if tip is None or heard is None:
            if situation.live and self._since is not None and now - self._since >= _NEVER_HEARD:
                self._tell_silence(self._since, now, "critical", None)
            return
        if now - heard < _TOLD_AFTER:
            return
        unexplained = now - heard - self._own_time(tip.slot + 1)
        if unexplained >= max(_CRITICAL_AFTER, _CRITICAL_SLOTS * self._slot_time):
            self._tell_silence(heard, now, "critical", tip.slot + 1)
        elif unexplained >= max(_TOLD_AFTER, _TOLD_SLOTS * self._slot_time):
            self._tell_silence(heard, now, "info", tip.slot + 1)

    def _own_time(self, first: int) -> int:
        """A leader is not sent its own slots. A skipped turn may come before them."""
        slots = range(first, first + 4 * TURN_SLOTS)
        is_own = self._situation.clock.is_own
        if not (is_own(first) or is_own(first + TURN_SLOTS)):
            return 0
        return sum(bool(is_own(slot)) for slot in slots) * self._slot_time

    def _tell_silence(self, start: int, now: int, severity: Severity, slot: int | None) -> None:
        if self._number is None and self._culprit(start, now):
            return
        summary = (
            f"No shreds for {lasting(now - start)}. The next block would tell whether this host "
            "is cut off or no blocks are being made."
        )
        advice = (
            "Ask another node for its slot (solana slot). If that moves on, check this host's "
            "link and firewall, and that the validator is running and in gossip."
        )
        if slot is None:
            summary = f"No shreds in the {lasting(now - start)} since the capture began."
            advice = "Run `fecscope doctor`, which looks for the interface and port they come to."
        if self._strays * SECOND > _MANY_STRAYS * (now - start):
            summary = (
                f"No shreds that count for {lasting(now - start)}: the {self._strays:,} that came "
                "are stray, old, or too few of any set."
            )
            advice = (
                "Check that --rpc, --schedule or --leader is of this cluster and epoch. "
                "`fecscope report` says why sets are stray."
            )
        silence = self._incident("silence", "unknown", severity, start, None, summary, advice)
        silence = replace(silence, first_slot=slot, evidence=self._figures(now - start))
        self._number = self._situation.logbook.write(silence, self._number)

    def _end_unexplained(self, end: int) -> None:
        if told := self._situation.logbook.get(self._number):
            summary = (
                f"No shreds for {lasting(end - told.start)}, and what followed does not show why. "
                "Another host's capture would."
            )
            figures = self._figures(end - told.start)
            self._write(replace(told, end=max(end, told.start), summary=summary, evidence=figures))

    def _write(self, incident: Incident, until: int = 0) -> int:
        number, self._number = self._number, None
        return self._situation.logbook.write(incident, number, until=until)

    def _explain(self, step: Step, now: int) -> None:
        previous, slot = step.previous, step.slot
        clock = self._situation.clock
        if previous is None:
            return
        if slot.version != previous.version:
            self._write(_restart(previous, slot))
            return
        if step.jump or (slot.slot in clock.aftermath and self._number is None):
            return
        self._revise_own_skipped(slot)
        missing = range(previous.slot + 1, slot.slot)
        if slot.by_repair and self._is_caught_up_on(previous, slot):
            ahead = (slot.first - previous.last) // self._slot_time
            self._outage(
                previous, slot, range(missing.start, max(slot.slot, missing.start + ahead))
            )
        elif not missing:
            self._late_leader(previous, slot)
        elif slot.parent is None:
            clock.aftermath = range(previous.slot, slot.slot + 1)
        elif slot.parent <= previous.slot:
            self._skipped(previous, slot, missing, now)
        else:
            self._unseen(previous, slot, range(missing.start, slot.parent + 1), now)

    def _is_caught_up_on(self, previous: SlotReading, slot: SlotReading) -> bool:
        """Whether repair is filling in an outage, and not just one leader's lost turn."""
        quiet = slot.first - previous.last - self._own_time(previous.slot + 1)
        if slot.parent is not None and slot.parent <= previous.slot:
            quiet -= (slot.slot - previous.slot - 1) * self._slot_time
        one_turn = TURN_SLOTS * self._slot_time + 600 * MILLISECOND
        return quiet >= (one_turn if slot.slot % TURN_SLOTS == 0 else _SHORTEST_OUTAGE)

    def _unseen(self, previous: SlotReading, slot: SlotReading, made: range, now: int) -> None:
        """The last of `made` is a block that we never saw. Those before it may have been too."""
        clock = self._situation.clock
        if clock.is_own(made[-1]) and len(made) <= MAX_NAMED_SLOTS:
            others = [each for each in made if not clock.is_own(each)]
            if len(others) > 2 * TURN_SLOTS:
                self._outage(previous, slot, made)
            elif others:
                self._before_own_turn(previous, slot, others)
            self._skipped(previous, slot, range(made.stop, slot.slot), now)
            return
        whole_turns = made.start % TURN_SLOTS == made.stop % TURN_SLOTS == 0 and slot.has_start
        one_leader = made[0] // TURN_SLOTS == made[-1] // TURN_SLOTS
        brief = slot.first - previous.last < _SHORTEST_OUTAGE
        if whole_turns and len(made) <= 2 * TURN_SLOTS and clock.is_own(made[-1]) is None:
            self._maybe_own_turn(previous, slot, made)
        elif one_leader and (whole_turns or brief):
            self._vanished(previous, slot, made, now)
        else:
            self._outage(previous, slot, made)

    def _outage(self, previous: SlotReading, slot: SlotReading, made: range) -> None:
        self._situation.clock.aftermath = range(previous.slot, made.stop + 2)
        length = slot.first - previous.last
        summary = (
            f"No shreds for {lasting(length)}, while the cluster went on for "
            f"{counted(len(made), 'slot')}. That points at this host's link or its network."
        )
        outage = self._between(previous, slot, made, "silence", "path", "critical", summary)
        self._blame(replace(outage, advice=_OUTAGE_ADVICE))

    def _vanished(self, previous: SlotReading, slot: SlotReading, made: range, now: int) -> None:
        self._situation.clock.aftermath = range(previous.slot, slot.slot + 1)
        if self._situation.logbook.has("loss", "repair_only"):
            return
        leader = self._situation.clock.leader(made[0])
        if len(made) == TURN_SLOTS:
            summary = (
                f"Nothing came from {the_leader(leader, made[0])}, though the cluster built on its "
                "slots. Other leaders are fine, so it is not this host."
            )
            lost = self._between(previous, slot, made, "leader_loss", "leader", "warning", summary)
            lost = replace(lost, leader=key_text(leader), advice=leader_advice(key_text(leader)))
        else:
            summary = (
                f"Nothing came of {slots_text(made[0], made[-1])}, which the cluster built on: too "
                "brief to tell the leader from this host's network. Another host's capture would."
            )
            lost = self._between(previous, slot, made, "silence", "unknown", "warning", summary)
            lost = replace(lost, advice=_OUTAGE_ADVICE)
        self._blame(lost, now + 3 * SECOND)

    def _blame(self, incident: Incident, until: int = 0) -> None:
        if culprit := self._culprit(incident.start, incident.end or incident.start):
            if self._number is None:
                return
            incident = excused(incident, culprit)
        self._write(incident, until)

    def _culprit(self, start: int, end: int) -> Place | None:
        rate = self._situation.usual.rate.typical or 0
        return self._situation.explains(start, end, max(1, rate * (end - start) / SECOND))

    def _maybe_own_turn(self, previous: SlotReading, slot: SlotReading, made: range) -> None:
        self._situation.clock.aftermath = made
        summary = (
            f"Nothing came of {slots_text(made[0], made[-1])}, which the cluster built on: perhaps "
            "this host's own turn. --identity with --rpc or --schedule would tell."
        )
        advice = "A leader is not sent its own slots. If they were another's, they were lost."
        unseen = self._between(previous, slot, made, "silence", "unknown", "info", summary)
        self._write(replace(unseen, advice=advice))

    def _before_own_turn(self, previous: SlotReading, slot: SlotReading, slots: list[int]) -> None:
        summary = (
            f"Nothing came of {slots_text(slots[0], slots[-1])}, just before this host's own turn. "
            "The parent of its first block would tell whether they were skipped."
        )
        advice = "Look for the slots with `solana block`. If they exist, this host missed them."
        made = range(slots[0], slots[-1] + 1)
        unseen = self._between(previous, slot, made, "skipped", "unknown", "info", summary)
        self._write(replace(unseen, advice=advice))

    def _skipped(self, previous: SlotReading, slot: SlotReading, skipped: range, now: int) -> None:
        clock = self._situation.clock
        named = skipped[-MAX_NAMED_SLOTS:]
        own = [each for each in named if clock.is_own(each)]
        others = [each for each in named if each not in own]
        across = f"slot {slot.slot} builds on {slot.parent}"
        if own:
            slots = range(own[0], own[-1] + 1)
            summary = f"This host's own {slots_text(own[0], own[-1])} got skipped: {across}."
            advice = (
                "Read the validator's log for those slots: was it caught up, and on the right "
                "fork? Then check its outgoing traffic, which the cluster may not have got."
            )
            mine = self._during(previous, slot, slots, "own_skipped", "host", "critical", summary)
            mine = replace(mine, leader=key_text(clock.leader(own[0])), advice=advice)
            self._own_skipped = replace(mine, id=self._write(mine, now + _SHOWN_FOR))
        if others:
            slots = range(others[0], others[-1] + 1) if own else skipped
            leaders = {clock.leader(each) or each // TURN_SLOTS for each in others}
            leader = clock.leader(others[0]) if len(leaders) == 1 else None
            who = the_leader(leader, others[0]) if len(leaders) == 1 else f"{len(leaders)} leaders"
            summary = (
                f"{sentence(who)} skipped {counted(len(skipped) - len(own), 'slot')}, for the "
                f"whole cluster: {across}."
            )
            theirs = self._during(previous, slot, slots, "skipped", "leader", "info", summary)
            advice = "Nothing to mend here: some slots are skipped in every epoch."
            self._write(replace(theirs, leader=key_text(leader), advice=advice))

    def _revise_own_skipped(self, slot: SlotReading) -> None:
        """The block that built across our slots may itself be left behind."""
        told = self._own_skipped
        if told and slot.parent in range(told.first_slot or 0, (told.last_slot or 0) + 1):
            summary = (
                f"The next leader built across this host's slots, but slot {slot.slot} builds on "
                "them after all."
            )
            advice = "Nothing to mend, unless it recurs: the next leader got those slots late."
            fork = replace(told, kind="skipped", at="leader", severity="info", leader=None)
            self._situation.logbook.write(replace(fork, summary=summary, advice=advice), told.id)
            self._own_skipped = None

    def _late_leader(self, previous: SlotReading, slot: SlotReading) -> None:
        slot_time = self._situation.clock.slot_time
        starts = all(each.has_start and not each.by_repair for each in (previous, slot))
        if slot_time is None or slot.slot % TURN_SLOTS or not starts:
            return
        due = previous.first + slot_time
        delay = slot.first - due
        # Later than this, the next leaders would have built across it.
        if not max(_LATE_AFTER, _LATE_SLOTS * slot_time) < delay < 5 * SECOND:
            return
        summary = (
            f"{sentence(the_leader(slot.leader, slot.slot))} began {lasting(delay)} late, and no "
            "slot is missing."
        )
        leader = key_text(slot.leader)
        late = self._incident(
            "late_leader", "leader", "info", due, slot.first, summary, leader_advice(leader)
        )
        figures = (Figure("since the last slot began", "ns", delay + slot_time, slot_time),)
        self._write(
            replace(
                late, first_slot=slot.slot, last_slot=slot.slot, leader=leader, evidence=figures
            )
        )

    def _during(
        self,
        previous: SlotReading,
        slot: SlotReading,
        slots: range,
        kind: Kind,
        at: Place,
        severity: Severity,
        summary: str,
    ) -> Incident:
        """Over the share of the gap that some of its slots had."""
        whole = self._between(previous, slot, slots, kind, at, severity, summary)
        each = max(0, slot.first - previous.last) // (slot.slot - previous.slot - 1)
        start = whole.start + (slots.start - previous.slot - 1) * each
        return replace(whole, start=start, end=start + len(slots) * each)

    def _between(
        self,
        previous: SlotReading,
        slot: SlotReading,
        slots: range,
        kind: Kind,
        at: Place,
        severity: Severity,
        summary: str,
    ) -> Incident:
        start, end = previous.last, max(previous.last, slot.first)
        figures = *self._figures(end - start), Figure("slots", "count", len(slots), 0)
        incident = self._incident(kind, at, severity, start, end, summary, "")
        return replace(incident, first_slot=slots[0], last_slot=slots[-1], evidence=figures)

    @staticmethod
    def _incident(
        kind: Kind,
        at: Place,
        severity: Severity,
        start: int,
        end: int | None,
        summary: str,
        advice: str,
    ) -> Incident:
        return Incident(
            kind=kind,
            at=at,
            severity=severity,
            start=start,
            end=end,
            summary=summary,
            advice=advice,
        )

    def _figures(self, length: int) -> tuple[Figure, ...]:
        """The usual time from one slot to the next bounds the usual silence."""
        return (
            Figure("silence", "ns", length, self._situation.clock.slot_time),
            Figure("shreds", "per_second", 0, self._situation.usual.rate.typical),
        )


def _restart(previous: SlotReading, slot: SlotReading) -> Incident:
    end = max(previous.last, slot.first)
    return Incident(
        kind="restart",
        at="cluster",
        severity="info",
        start=previous.last,
        end=end,
        first_slot=slot.slot,
        last_slot=slot.slot,
        summary=f"The cluster restarted: its shred version went from {previous.version} to "
        f"{slot.version}.",
        advice="Check that the validator's --expected-shred-version is the new one.",
        evidence=(
            Figure("shred version", "count", slot.version, previous.version),
            Figure("silence", "ns", end - previous.last),
        ),
    )
