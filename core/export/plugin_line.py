"""A verdict as the one line that Nagios, Icinga and their kin read."""

from math import inf

from fecscope.core.analysis.check import Figure, Verdict
from fecscope.core.units import SECOND, printable

_SCALE_AND_UNIT = {"share": (100, "%"), "time": (1 / SECOND, "s")}


def plugin_line(verdict: Verdict) -> str:
    """Performance data follows a bar, so the reason holds none. An unknown figure is left out."""
    reason = printable(" ".join(verdict.reason.splitlines())).replace("|", "\\x7c")
    data = " ".join(_datum(figure) for figure in verdict.figures if figure.value is not None)
    return f"FECSCOPE {verdict.state.name} - {reason}" + (f" | {data}" if data else "")


def _datum(figure: Figure) -> str:
    scale, unit = _SCALE_AND_UNIT[figure.unit]
    value, warning, critical = (
        "" if number in (None, inf) else f"{(number or 0) * scale:.6f}".rstrip("0").rstrip(".")
        for number in (figure.value, *figure.limit)
    )
    return f"{figure.name}={value}{unit};{warning};{critical};0"
