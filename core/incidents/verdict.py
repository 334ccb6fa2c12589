"""The verdict: the worst incident in one sentence, or that all is well, with the figures."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.units import counted

Level = Literal["ok", "unknown", "info", "warning", "critical"]


class Vitals(NamedTuple):
    """The running figures, each beside its usual value.

    `rate` is shreds received a second; `loss` the share of symbols that only repair or nothing
    brought; `wait` and `margin` (without repair) are those of the median set.
    """

    rate: Figure = Figure("shreds", "per_second", None)
    loss: Figure = Figure("loss", "share", None)
    wait: Figure = Figure("wait", "ns", None)
    margin: Figure = Figure("margin", "count", None)


class Verdict(NamedTuple):
    """`unknown` is for too little seen to tell. `others` counts the incidents beside the worst."""

    level: Level
    summary: str
    incident: Incident | None = None
    others: int = 0

    def __str__(self) -> str:
        return f"{self.level.upper()}  {self.summary}"

    def despite(self, never_recovered: int, sets: int) -> "Verdict":
        """Sets can fail without an incident, here and there. Then not all is well."""
        if not never_recovered or self.level in ("warning", "critical"):
            return self
        failed = f"{never_recovered:,} of {counted(sets, 'set')} never recovered"
        if self.level == "ok":
            return self._replace(summary=f"No incident stands out, though {failed}.")
        return self._replace(summary=f"{self.summary} Besides, {failed}.")


def worst_first(incidents: Iterable[Incident]) -> list[Incident]:
    """Among equals, what lies with this host or its path comes first, and then the earliest."""
    return sorted(
        incidents, key=lambda each: (-each.rank, each.at not in ("host", "path"), each.start)
    )


def verdict_of(incidents: Iterable[Incident], vitals: Vitals) -> Verdict:
    """Pass the incidents that last or, of a file or a time range, those that occurred."""
    ranked = worst_first(incidents)
    judged = vitals.loss.value is not None or vitals.wait.value is not None
    if ranked and (judged or ranked[0].rank):
        return Verdict(ranked[0].severity, ranked[0].summary, ranked[0], len(ranked) - 1)
    if not judged:
        return Verdict("unknown", "Too little was seen to tell whether all is well.")
    known = (figure for figure in vitals if figure.value is not None)
    figures = ", ".join(f"{figure.name} {figure.value_text}" for figure in known)
    return Verdict("ok", f"All is well: {figures}.")
