"""A check's result as the one line that Nagios, Icinga and their kin read."""

from math import inf

from fecscope.core.incidents.check import CheckResult, Datum
from fecscope.core.units import SECOND, printable

_SCALE_AND_UNIT = {"share": (100, "%"), "time": (1 / SECOND, "s")}


def plugin_line(result: CheckResult) -> str:
    """Performance data follows a bar, so the reason holds none. An unknown figure is left out."""
    reason = printable(" ".join(result.reason.splitlines())).replace("|", "\\x7c")
    data = " ".join(_datum(datum) for datum in result.data if datum.value is not None)
    return f"FECSCOPE {result.state.name} - {reason}" + (f" | {data}" if data else "")


def _datum(datum: Datum) -> str:
    scale, unit = _SCALE_AND_UNIT[datum.unit]
    value, warning, critical = (
        "" if number in (None, inf) else f"{(number or 0) * scale:.6f}".rstrip("0").rstrip(".")
        for number in (datum.value, *datum.limit)
    )
    return f"{datum.name}={value}{unit};{warning};{critical};0"
