"""Is it me or the leader? Trouble that outlasts a change of leader is not the leader's.

A spell is a run of slots that are not as usual. Each slot shows one symptom, the first of
`SYMPTOMS` that fits, so that a fault with several effects is one incident. Slots teach what is
usual only if their spell came to nothing.
"""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from fecscope.core.incidents.incident import Incident, Kind, Place, Severity
from fecscope.core.incidents.readings import Beat, SlotReading
from fecscope.core.incidents.rules import loss
from fecscope.core.incidents.rules.loss import LOSS
from fecscope.core.incidents.rules.no_coding import NO_CODING
from fecscope.core.incidents.rules.repair_only import REPAIR_ONLY
from fecscope.core.incidents.rules.slow import SLOW
from fecscope.core.incidents.rules.symptom import Grade, Stretch, Symptom
from fecscope.core.incidents.situation import Situation, excused
from fecscope.core.incidents.wording import leader_advice, percent, sentence, the_leader
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.units import SECOND
from fecscope.core.wire.keys import key_text

SYMPTOMS = (REPAIR_ONLY, NO_CODING, LOSS, SLOW)

MAX_SPELL_SLOTS = 48
# What it takes for a leader's turn to count as bad.
_BAD_SLOTS, _BAD_SETS = 2, 4
# This many raised turns in one spell are as telling as two bad ones.
_RAISED_TURNS = 6
# Usual slots in a row that end a spell: before it is laid to the path, and after.
_CALM_BEFORE, _CALM_AFTER = 2, 10
_WORSE_AFTER = 4
# With no slot for this long, a spell is over: what goes on is a silence.
_UNSEEN = 10 * SECOND
_RAGGED = SECOND
_SHOWN_FOR = 3 * SECOND
_ONE_LEADER = "All slots have one leader: only another would tell it from this host's network."


class _Graded(NamedTuple):
    slot: SlotReading
    symptom: Symptom | None
    grade: Grade


@dataclass(slots=True)
class _Spell:
    slots: deque[_Graded] = field(default_factory=lambda: deque(maxlen=MAX_SPELL_SLOTS))
    calm: int = 0
    # Slots that were only raised, since it became calm.
    doubtful: int = 0
    number: int | None = None
    # Set once it has outlasted a leader.
    symptom: Symptom | None = None
    stretch: Stretch | None = None
    severity: Severity = "warning"

    def turns(self, symptom: Symptom, grade: Grade, least: int) -> list[list[SlotReading]]:
        """The turns with `least` slots that show a symptom, and those slots."""
        showing = (e.slot for e in self.slots if e.symptom is symptom and e.grade >= grade)
        turns = (list(slots) for _, slots in groupby(showing, lambda slot: slot.turn))
        return [
            slots
            for slots in turns
            if len(slots) >= least and sum(slot.receipt.sets for slot in slots) >= _BAD_SETS
        ]


def _leader(slot: SlotReading) -> bytes | int:
    return slot.leader or slot.turn


def _has_worsened(spell: _Spell, symptom: Symptom) -> bool:
    """Whether its latest slots all show a graver symptom, which must not wait for its end."""
    graver = SYMPTOMS[: SYMPTOMS.index(symptom)]
    return spell.calm >= _WORSE_AFTER and all(
        each.grade is Grade.BAD and each.symptom in graver
        for each in list(spell.slots)[-_WORSE_AFTER:]
    )


def _may_be_one_poor_leader(spell: _Spell, graded: _Graded) -> bool:
    """After a usual turn, a single turn that is only raised is no relapse."""
    return graded.grade is Grade.RAISED and spell.doubtful < TURN_SLOTS <= spell.calm


class Spells:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._spell: _Spell | None = None
        self._now = 0

    def judge(self, beat: Beat) -> None:
        self._now = beat.end
        clock = self._situation.clock
        for slot in beat.slots:
            if slot.receipt.sets and not (slot.slot in clock.aftermath or clock.is_own(slot.slot)):
                self._take(self._graded(slot))
        if spell := self._spell:
            if beat.end - spell.slots[-1].slot.last > _UNSEEN:
                self._close(spell)
            elif beat.slots:
                self._report(spell, over=False)

    def finish(self, now: int) -> None:
        if spell := self._spell:
            unseen = now - spell.slots[-1].slot.last > _SHOWN_FOR
            if unseen or spell.calm >= _CALM_BEFORE:
                self._close(spell)
            else:
                self._report(spell, over=False)

    def _graded(self, slot: SlotReading) -> _Graded:
        """While a feed is down the others lose and take what they always did: that is no news."""
        if slot.last in self._situation.feed_missing and not loss.falls_short(slot.receipt):
            return _Graded(slot, None, Grade.USUAL)
        graded = (_Graded(slot, each, each.grade(slot, self._situation)) for each in SYMPTOMS)
        worst = max(graded, key=lambda each: each.grade)
        return worst if worst.grade else _Graded(slot, None, Grade.USUAL)

    def _take(self, graded: _Graded) -> None:
        spell = self._spell
        if spell is None:
            if not graded.grade:
                self._teach(graded.slot)
                return
            spell = self._spell = _Spell()
        spell.slots.append(graded)
        if spell.stretch is None:
            spell.calm = 0 if graded.grade else spell.calm + 1
            self._establish(spell)
        elif graded.symptom is spell.symptom and _may_be_one_poor_leader(spell, graded):
            spell.doubtful += 1
        elif graded.symptom is spell.symptom:
            spell.calm = spell.doubtful = 0
            spell.stretch.add(graded.slot)
        else:
            spell.calm += 1
        if spell.symptom and _has_worsened(spell, spell.symptom):
            self._close(spell)
            for each in list(spell.slots)[-_WORSE_AFTER:]:
                self._take(each)
        elif spell.calm >= (_CALM_AFTER if spell.stretch else _CALM_BEFORE):
            self._close(spell)
            if spell.stretch:
                # They may show another fault, but for the first, which are this one's ragged end.
                for each in list(spell.slots)[-spell.calm :]:
                    if each.slot.first - spell.stretch.end > _RAGGED:
                        self._take(each)

    def _teach(self, slot: SlotReading) -> None:
        if slot.last not in self._situation.feed_missing:
            self._situation.usual.learn(slot)

    def _establish(self, spell: _Spell) -> None:
        counts = Counter(each.symptom for each in spell.slots if each.symptom)
        for symptom, _ in counts.most_common():
            turns = spell.turns(symptom, Grade.BAD, _BAD_SLOTS)
            grade = Grade.BAD
            if not self._outlasts_a_leader(symptom, turns):
                turns, grade = spell.turns(symptom, Grade.RAISED, _BAD_SLOTS + 1), Grade.RAISED
                if len(turns) < _RAISED_TURNS or not self._outlasts_a_leader(symptom, turns):
                    continue
            showing = [each for each in spell.slots if each.symptom is symptom]
            first = next(at for at, each in enumerate(showing) if each.grade >= grade)
            spell.symptom = symptom
            spell.stretch = Stretch.of([each.slot for each in showing[first:]])
            return

    def _outlasts_a_leader(self, symptom: Symptom, turns: list[list[SlotReading]]) -> bool:
        if self._situation.clock.has_one_leader:
            return len(turns) >= 2
        if len({_leader(slots[0]) for slots in turns}) < 2:
            return False
        if symptom is not LOSS or len(turns) > 2:
            return True
        less, more = sorted(map(self._excess, turns))
        return 3 * less >= more  # else a broken leader stands beside one that is merely poor

    def _excess(self, slots: list[SlotReading]) -> float:
        return (Stretch.of(slots).receipt.loss or 0) - (self._situation.usual.loss.typical or 0)

    def _close(self, spell: _Spell) -> None:
        self._spell = None
        if not self._report(spell, over=True):
            for each in spell.slots:
                self._teach(each.slot)

    def _report(self, spell: _Spell, *, over: bool) -> bool:
        """Whether there was anything to tell."""
        situation = self._situation
        if spell.symptom and spell.stretch:
            stretch = spell.stretch
            incident = self._lasting_fault(spell, spell.symptom, stretch)
        elif heavy := self._heavy_slots(spell, over=over):
            stretch = Stretch.of(heavy)
            incident = self._one_leaders_loss(spell, heavy, stretch, over=over)
        else:
            if over and (told := situation.logbook.get(spell.number)):
                situation.logbook.end(spell.number, max(told.start, spell.slots[-1].slot.first))
            return spell.number is not None

        receipt = stretch.receipt
        missing = receipt.lost - (situation.usual.loss.typical or 0) * receipt.sent
        if spell.symptom is SLOW:
            missing = receipt.sent
        if culprit := situation.explains(stretch.start, stretch.end, max(1, missing)):
            if spell.number is None:
                return True
            incident = excused(incident, culprit)
        until = self._now + _SHOWN_FOR if over and not spell.stretch else 0
        incident = replace(incident, end=stretch.end if over else None)
        spell.number = situation.logbook.write(incident, spell.number, until=until)
        return True

    def _lasting_fault(self, spell: _Spell, symptom: Symptom, stretch: Stretch) -> Incident:
        account = symptom.describe(stretch, self._situation.usual)
        if account.severity == "critical":
            spell.severity = "critical"
        outcome = loss.outcome(stretch.receipt) if symptom is LOSS else ""
        at: Place = "path"
        summary = f"{account.what}, from every leader alike{outcome}."
        summary += " That points at this host or its network."
        if symptom is REPAIR_ONLY:
            summary = f"{account.what}. That points at a firewall in front of this host."
        elif symptom is NO_CODING:
            summary = f"{account.what}. That points at too small an MTU on the way here."
        elif self._situation.clock.has_one_leader:
            at = "unknown"
            summary = f"{account.what}{outcome}. {_ONE_LEADER}"
        return Incident(
            kind=symptom.kind,
            at=at,
            severity=spell.severity,
            start=stretch.start,
            first_slot=stretch.first_slot,
            last_slot=stretch.last_slot,
            summary=summary,
            advice=account.advice,
            evidence=account.evidence,
        )

    def _heavy_slots(self, spell: _Spell, *, over: bool) -> list[SlotReading]:
        """Those that lose enough to speak of under one leader alone, if there are enough."""
        level, aftermath = loss.levels(self._situation.usual).heavy, self._situation.clock.aftermath
        heavy = [
            slot
            for slot, _, grade in spell.slots
            if grade is Grade.BAD
            and (slot.receipt.loss or 0) >= level
            and slot.slot not in aftermath
        ]
        if len(heavy) >= _BAD_SLOTS and sum(slot.receipt.sets for slot in heavy) >= _BAD_SETS:
            return heavy
        # One slot alone may be the beginning of a silence, so it is judged only afterwards.
        return heavy if over and sum(slot.receipt.short for slot in heavy) >= _BAD_SETS else []

    def _one_leaders_loss(
        self, spell: _Spell, heavy: list[SlotReading], stretch: Stretch, *, over: bool
    ) -> Incident:
        usual, first = self._situation.usual, heavy[0]
        account = LOSS.describe(stretch, usual)
        outcome = loss.outcome(stretch.receipt)
        others = [e.slot for e in spell.slots if e.grade and _leader(e.slot) != _leader(first)]
        alone = len(heavy) > 1 and all(_leader(slot) == _leader(first) for slot in heavy)
        kind: Kind = "loss"
        at: Place = "unknown"
        leader, advice = None, account.advice
        if self._situation.clock.has_one_leader:
            summary = f"{account.what}{outcome}. {_ONE_LEADER}"
        elif not (over and spell.calm):
            summary = (
                f"{account.what}{outcome}. The next leader's slots would tell whose fault it is."
            )
        elif not alone or (others and 2 * self._excess(others) > self._excess(heavy)):
            summary = (
                f"{account.what}{outcome}: too briefly to tell a leader from this host's network. "
                "Another host's capture would."
            )
        else:
            kind, at, leader = "leader_loss", "leader", key_text(first.leader)
            summary = (
                f"{sentence(the_leader(first.leader, first.slot))} lost "
                f"{percent(stretch.receipt.loss or 0)} of its shreds{loss.beside_usual(usual)}"
                f"{outcome}. Other leaders are fine, so it is not this host."
            )
            advice = leader_advice(leader)
        return Incident(
            kind=kind,
            at=at,
            severity="warning",
            start=stretch.start,
            first_slot=stretch.first_slot,
            last_slot=stretch.last_slot,
            leader=leader,
            summary=summary,
            advice=advice,
            evidence=account.evidence,
        )
