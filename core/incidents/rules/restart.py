"""`restart`: the cluster's shred version changes."""

from dataclasses import replace

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.rules.gap import Gap


def restart(gap: Gap) -> Incident:
    old, new, slot = gap.before.version, gap.after.version, gap.after.slot
    summary = f"The cluster restarted: its shred version went from {old} to {new}."
    advice = "Check that the validator's --expected-shred-version is the new one."
    told = gap.incident(("restart", "cluster", "info"), range(slot, slot + 1), summary, advice)
    return replace(told, evidence=(Figure("shred version", "count", new, old), told.evidence[0]))
