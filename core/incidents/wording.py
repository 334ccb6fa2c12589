"""An incident's sentence: its tense, and its figures, which are rounder than in its evidence."""

from fecscope.core.units import SECOND, format_duration, format_share
from fecscope.core.wire.keys import to_base58

# How the rules tell of what goes on, and the same once it is over.
_PAST = {
    "Losing ": "Lost ",
    "Waiting ": "Waited ",
    " has stopped for ": " stopped for ",
    " repair brings ": " repair brought ",
    " others go on": " others went on",
    " data shreds come": " data shreds came",
    " is missing": " was missing",
    " is flooding ": " flooded ",
    " delivers its ": " delivered its ",
    " is catching up": " was catching up",
    " repair has brought ": " repair brought ",
    "Shreds reach ": "Shreds reached ",
    " it has repaired ": " it repaired ",
    " drops ": " dropped ",
    "They arrive, and the validator does not": "They arrived, and the validator did not",
}


def in_the_past(summary: str) -> str:
    for present, past in _PAST.items():
        summary = summary.replace(present, past)
    return summary


def percent(share: float) -> str:
    return f"{100 * share:.0f}%" if 0.02 <= share <= 0.99 else format_share(share)


def lasting(nanoseconds: int) -> str:
    seconds = nanoseconds / SECOND
    if seconds < 0.095:
        return format_duration(nanoseconds)
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 2.95 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def usually(text: str | None) -> str:
    return f" (usually {text})" if text else ""


def abridged(key: str) -> str:
    return f"{key[:4]}..{key[-4:]}"


def the_leader(key: bytes | None, slot: int) -> str:
    """In lower case."""
    return f"leader {abridged(to_base58(key))}" if key else f"the leader of slot {slot}"


def slots_text(first: int, last: int) -> str:
    return f"slot {first}" if first == last else f"slots {first}-{last}"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def leader_advice(leader: str | None) -> str:
    whom = f"tell the operator of {leader}" if leader else "--rpc or --schedule would name it"
    return f"Nothing to mend here. If it recurs with this leader, {whom}."
