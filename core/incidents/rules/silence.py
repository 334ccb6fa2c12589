"""`silence`: nothing comes. It is the path's once a block shows that others were made meanwhile."""

from dataclasses import replace

from fecscope.core.incidents.incident import Incident, Severity
from fecscope.core.incidents.rules.gap import Gap, silence_figures
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting, leader_advice, slots_text, the_leader
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.units import SECOND, counted
from fecscope.core.wire.keys import key_text

# A second. Fewer are a trickle, and not worth a word.
_MANY_STRAYS = 500
_OUTAGE_ADVICE = (
    "Check the link and its carrier (ip link, journalctl -k), the provider's status, and any "
    "firewall or DDoS filter in front of this host, for that time."
)


def going_on(
    situation: Situation, start: int, now: int, severity: Severity, strays: int
) -> Incident:
    """`strays` is the shreds that have come meanwhile, and do not count."""
    tip, length = situation.clock.tip, lasting(now - start)
    if strays * SECOND > _MANY_STRAYS * (now - start):
        summary = (
            f"No shreds that count for {length}: the {strays:,} that came are stray, old, or too "
            "few of any set."
        )
        advice = (
            "Check that --rpc, --schedule or --leader is of this cluster and epoch. "
            "`fecscope report` says why sets are stray."
        )
    elif tip is None:
        summary = f"No shreds in the {length} since the capture began."
        advice = "Run `fecscope doctor`, which looks for the interface and port they come to."
    else:
        summary = (
            f"No shreds for {length}. The next block would tell whether this host is cut off or "
            "no blocks are being made."
        )
        advice = (
            "Ask another node for its slot (solana slot). If that moves on, check this host's "
            "link and firewall, and that the validator is running and in gossip."
        )
    return Incident(
        kind="silence",
        at="unknown",
        severity=severity,
        start=start,
        first_slot=tip.slot + 1 if tip else None,
        summary=summary,
        advice=advice,
        evidence=silence_figures(situation, now - start),
    )


def unexplained(situation: Situation, told: Incident, after: int, end: int) -> Incident:
    """`after` is the slot that ended it."""
    length = max(0, end - told.start)
    summary = (
        f"No shreds for {lasting(length)}, and what followed does not show why. Another host's "
        "capture would."
    )
    last = None if told.first_slot is None else max(told.first_slot, after - 1)
    figures = silence_figures(situation, length)
    return replace(told, end=told.start + length, last_slot=last, summary=summary, evidence=figures)


def outage(gap: Gap, made: range) -> Incident:
    summary = (
        f"No shreds for {lasting(gap.length)}, while the cluster went on for "
        f"{counted(len(made), 'slot')}. That points at this host's link or its network."
    )
    return gap.incident(("silence", "path", "critical"), made, summary, _OUTAGE_ADVICE)


def within_one_turn(gap: Gap, made: range) -> Incident:
    leader = gap.situation.clock.leader(made[0])
    if len(made) == TURN_SLOTS:
        summary = (
            f"Nothing came from {the_leader(leader, made[0])}, though the cluster built on its "
            "slots. Other leaders are fine, so it is not this host."
        )
        key = key_text(leader)
        return gap.incident(
            ("leader_loss", "leader", "warning"), made, summary, leader_advice(key), key
        )
    summary = (
        f"Nothing came of {slots_text(made[0], made[-1])}, which the cluster built on: too brief "
        "to tell the leader from this host's network. Another host's capture would."
    )
    return gap.incident(("silence", "unknown", "warning"), made, summary, _OUTAGE_ADVICE)


def perhaps_own_turn(gap: Gap, made: range) -> Incident:
    summary = (
        f"Nothing came of {slots_text(made[0], made[-1])}, which the cluster built on: perhaps "
        "this host's own turn. --identity with --rpc or --schedule would tell."
    )
    advice = "A leader is not sent its own slots. If they were another's, they were lost."
    return gap.incident(("silence", "unknown", "info"), made, summary, advice)
