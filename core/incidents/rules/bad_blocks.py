"""`equivocation` and `refused`: a leader's sets conflict, or break the rules of validators."""

from dataclasses import dataclass, field

from fecscope.core.incidents.incident import Figure, Incident, Kind
from fecscope.core.incidents.logbook import MAX_STREAKS
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import sentence, slots_text, the_leader
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import MAX_AGE
from fecscope.core.turns import turn_of
from fecscope.core.units import SECOND, counted
from fecscope.core.wire.keys import key_text

# A set is told of when it is read and again when it closes, so a case is kept that long.
_KEPT = MAX_AGE + 5 * SECOND
_SAME_CASE_WITHIN, _SHOWN_FOR = 10 * SECOND, 5 * SECOND
MAX_SETS_REMEMBERED = 4096


@dataclass(slots=True)
class _Case:
    kind: Kind
    leader: bytes | None
    start: int
    end: int
    first_slot: int
    last_slot: int
    is_proven: bool = False
    names: dict[str, None] = field(default_factory=dict)
    sets: int = 0
    seen: dict[tuple[int, int], None] = field(default_factory=dict)
    number: int | None = None

    def takes(self, fec_set: FecSet) -> bool:
        """Sets of one leader are one case. With no leader known, so are those of adjacent turns."""
        if self.leader != fec_set.leader:
            return False
        if self.leader:
            return -_KEPT < (fec_set.opened or 0) - self.end < _SAME_CASE_WITHIN
        turn = turn_of(fec_set.slot)
        return turn_of(self.first_slot) <= turn <= turn_of(self.last_slot) + 1

    def add(self, fec_set: FecSet, names: tuple[str, ...], *, is_proven: bool) -> bool:
        """Whether it was news."""
        before = self.sets, self.is_proven, len(self.names)
        site, time = (fec_set.slot, fec_set.fec_set_index), fec_set.opened or 0
        if site not in self.seen:
            self.seen[site] = None
            self.sets += 1
            if len(self.seen) > MAX_SETS_REMEMBERED:
                del self.seen[next(iter(self.seen))]
        self.start, self.end = min(self.start, time), max(self.end, time)
        self.first_slot = min(self.first_slot, fec_set.slot)
        self.last_slot = max(self.last_slot, fec_set.slot)
        self.is_proven |= is_proven
        self.names.update(dict.fromkeys(names))
        return before != (self.sets, self.is_proven, len(self.names))


class BadBlocks:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._cases: list[_Case] = []

    def judge(self, beat: Beat) -> None:
        if not beat.faulty:
            return
        self._cases = [case for case in self._cases if beat.end - case.end < _KEPT]
        news: dict[int, _Case] = {}
        for fec_set in beat.faulty:
            if fec_set.stray:
                continue
            conflicts = self._own_conflicts(fec_set)
            proven = fec_set.conflict_proof == "proven"
            signed = fec_set.signature_status == "ok"
            refusals = fec_set.violations if fec_set.refused else ()
            findings: tuple[tuple[Kind, tuple[str, ...], bool], ...] = (
                ("equivocation", conflicts, proven),
                ("refused", refusals, signed),
            )
            for kind, names, is_proven in findings:
                case = self._case(kind, fec_set, is_proven) if names else None
                if case and case.add(fec_set, names, is_proven=is_proven):
                    news[id(case)] = case
        for case in news.values():
            until = beat.end + _SHOWN_FOR
            case.number = self._situation.logbook.write(_incident(case), case.number, until=until)

    def finish(self, now: int) -> None:
        pass

    def _own_conflicts(self, fec_set: FecSet) -> tuple[str, ...]:
        """A chain broken between slots may be either leader's doing. Alpenglow allows any."""
        sides = fec_set.evidence.get("chain")
        if sides and (self._situation.is_alpenglow or sides[0].slot != sides[1].slot):
            return tuple(kind for kind in fec_set.conflicts if kind != "chain")
        return fec_set.conflicts

    def _case(self, kind: Kind, fec_set: FecSet, is_proven: bool) -> _Case | None:
        """Anyone can forge what is not proven, so that cannot crowd out what is."""
        for case in self._cases:
            if case.kind == kind and case.takes(fec_set):
                return case
        if len(self._cases) >= MAX_STREAKS * (2 if is_proven else 1):
            return None
        time, slot = fec_set.opened or 0, fec_set.slot
        self._cases.append(_Case(kind, fec_set.leader, time, time, slot, slot))
        return self._cases[-1]


def _incident(case: _Case) -> Incident:
    who, slots = (
        the_leader(case.leader, case.first_slot),
        slots_text(case.first_slot, case.last_slot),
    )
    names, sets = (
        ", ".join(name.replace("_", " ") for name in case.names),
        counted(case.sets, "set"),
    )
    look = f"`fecscope report --slot {case.first_slot}` shows the sets."
    if case.leader:
        doubt = "The leader's signature was not verified, so anyone could have sent them."
    else:
        doubt = "Anyone could have sent them: the leader's key (--rpc, --schedule) would tell."
    if case.kind == "equivocation":
        proof = f"{sentence(who)} signed conflicting blocks for {slots} ({names})."
        suspicion = f"Conflicting shreds came for {slots} ({names}). {doubt}"
        advice = f"Keep the capture: it is the evidence. {look} Validators settle on one version."
    else:
        proof = f"{sentence(who)} signed {sets} that validators refuse ({names}), in {slots}."
        suspicion = f"{sentence(sets)} of {slots} would be refused by validators ({names}). {doubt}"
        advice = f"Nothing to mend here: the leader's client is at fault. {look}"
    return Incident(
        kind=case.kind,
        at="leader",
        severity=("critical" if case.kind == "equivocation" else "warning")
        if case.is_proven
        else "info",
        start=case.start,
        end=case.end,
        first_slot=case.first_slot,
        last_slot=case.last_slot,
        leader=key_text(case.leader),
        summary=proof if case.is_proven else suspicion,
        advice=advice if case.is_proven else look,
        evidence=(Figure("sets", "count", case.sets, 0),),
    )
