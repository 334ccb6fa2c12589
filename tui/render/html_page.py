"""One self-contained HTML page to send: the verdict, plots, tables and the method.

It loads nothing and runs nothing, and every text is escaped. It needs the `html` extra.
"""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from html import escape
from typing import NamedTuple

from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fecscope.core import VERSION
from fecscope.core.arrays import Column, np
from fecscope.core.times import format_time
from fecscope.core.units import MILLISECOND, SECOND, printable
from fecscope.tui.render.table import Sheet

# Okabe and Ito's colours, which colour-blind eyes tell apart. Dashes repeat them, and let a line
# show through its copy.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_CURVE_POINTS = 200
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff; margin: 0 auto;
       max-width: 62rem; padding: 1.5rem; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.7rem }
h2 { margin: 2rem 0 .5rem; font-size: 1.1rem }
small, .dim { color: #5b6773; font-weight: normal }
.verdict { font-size: 1.1rem; border-left: 4px solid #0072b2; background: #f0f6fb; padding: .6rem 1rem }
.note { border-left: 4px solid #e69f00; background: #fdf6e7; padding: .4rem 1rem }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 0 2rem }
svg { width: 100%; height: auto }
.sheet { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25rem .6rem; text-align: left; border-bottom: 1px solid #dde3e9 }
th { color: #5b6773; font-weight: normal; vertical-align: bottom; white-space: pre }
.right { text-align: right } .title, .key { font-weight: 600 } .calm { color: #0072b2 }
.problem, .warning { color: #b34700; font-weight: 600 }
"""  # noqa: E501


class Plot(NamedTuple):
    title: str
    draw: Callable[[Axes], None]


def _line(axes: Axes, place: int, x: Sequence[float], y: Sequence[float], dots: bool) -> None:
    colour, dashes = _COLOURS[place % len(_COLOURS)], _DASHES[place % len(_DASHES)]
    axes.plot(x, y, dashes, color=colour, marker="." if dots else "")


def _legend(axes: Axes, names: Sequence[str]) -> None:
    axes.legend(axes.lines, [printable(name) for name in names], frameon=False, fontsize=9)


def distribution_plot(
    title: str, unit: str, times: Mapping[str, Column], first_colour: int = 0
) -> list[Plot]:
    """For each name, the share of its times that are at most so long. None if there is no time."""
    drawn = {name: values for name, values in times.items() if len(values)}

    def draw(axes: Axes) -> None:
        shares = np.linspace(0, 1, _CURVE_POINTS + 1)
        for place, values in enumerate(drawn.values(), first_colour):
            steps = np.quantile(values, shares, method="inverted_cdf") / MILLISECOND
            _line(axes, place, steps.tolist(), shares.tolist(), dots=False)
        # A few very long times must not squeeze all the others into a corner.
        reach = max(np.quantile(values, 0.99) for values in drawn.values()) / MILLISECOND
        least = min(0, *(np.quantile(values, 0.01) / MILLISECOND for values in drawn.values()))
        room = 0.05 * (max(reach, 0) - least) or 1
        axes.set(xlabel=unit, xlim=(least - room, max(reach, 0) + room), ylabel="sets up to that")
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        _legend(axes, list(drawn))

    return [Plot(title, draw)] if drawn else []


def course_plot(
    title: str,
    unit: str,
    courses: Mapping[str, Sequence[tuple[int, float | None]]],
    first_colour: int = 0,
) -> list[Plot]:
    """For each name, a figure at some instants. None is a hole, and all zeros no plot."""
    drawn = {name: c for name, c in courses.items() if any(y is not None for _, y in c)}
    if not any(y for course in drawn.values() for _, y in course):
        return []

    def draw(axes: Axes) -> None:
        for place, course in enumerate(drawn.values(), first_colour):
            x = [dates.date2num(datetime.fromtimestamp(t / SECOND, UTC)) for t, _ in course]  # type: ignore[no-untyped-call]
            _line(axes, place, x, [np.nan if y is None else y for _, y in course], dots=True)
        instants = [time for course in drawn.values() for time, _ in course]
        days = (max(instants) - min(instants)) / SECOND / 86_400
        if not days:
            axes.set_xlim(x[0] - 5 / 86_400, x[0] + 5 / 86_400)
        form = "%m-%d %H:%M" if days > 1 else "%H:%M" if days > 0.01 else "%H:%M:%S"
        axes.xaxis.set_major_locator(dates.AutoDateLocator(UTC, minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates.DateFormatter(form, UTC))  # type: ignore[no-untyped-call]
        axes.set(xlabel=f"UTC, {format_time(min(instants))[:10]}", ylabel=unit)
        axes.set_ylim(0, axes.get_ylim()[1] * 1.25)
        _legend(axes, list(drawn))

    return [Plot(title, draw)]


def _svg(plot: Plot, number: int) -> str:
    """Text stays text, for the browser to set, and is never read as TeX."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": str(number), "text.parse_math": False}
    with rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((5.6, 3.3), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6eaee")
        plot.draw(axes)
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text := io.StringIO(), format="svg", metadata=metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]


def _tag(name: str, text: str, kind: str = "") -> str:
    lines = "\n".join(map(printable, text.split("\n")))
    return f"<{name}{f' class={kind!r}' if kind else ''}>{escape(lines)}</{name}>"


def _sheet(sheet: Sheet) -> Iterator[str]:
    columns = [
        (column, [(cell, "plain") if isinstance(cell, str) else cell for cell in column.cells])
        for column in sheet.columns
        if any(cell if isinstance(cell, str) else cell[0] for cell in column.cells)
    ]
    if not columns:
        return
    yield f"<h2>{escape(printable(sheet.title))} {_tag('small', sheet.note)}</h2>"
    yield "<div class='sheet'><table><tr>"
    yield from (_tag("th", column.heading, "right" * column.right) for column, _ in columns)
    for row in range(len(columns[0][1])):
        yield "</tr><tr>"
        for column, cells in columns:
            yield _tag("td", cells[row][0], cells[row][1] + " right" * column.right)
    yield f"</tr></table></div>{_tag('p', sheet.footer, 'dim') if sheet.footer else ''}"


def page(
    title: str,
    about: str,
    verdict: Sequence[str],
    notes: Sequence[str],
    plots: Sequence[Plot],
    sheets: Sequence[Sheet],
    method: Sequence[str],
) -> bytes:
    parts = [
        "<!DOCTYPE html><html lang='en'><meta charset='utf-8'>",
        "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
        "style-src 'unsafe-inline'\">",
        "<meta name='viewport' content='width=device-width, initial-scale=1'>",
        f"{_tag('title', title)}<style>{_STYLE}</style>{_tag('h1', title)}",
        _tag("p", about, "dim"),
        *(_tag("p", sentence, "verdict") for sentence in verdict),
        *(_tag("p", note, "note") for note in notes),
        "<div class='plots'>",
        *(f"<div>{_tag('h2', plot.title)}{_svg(plot, n)}</div>" for n, plot in enumerate(plots)),
        "</div>",
        *(part for sheet in sheets for part in _sheet(sheet)),
        _tag("h2", "Method"),
        *(_tag("p", paragraph) for paragraph in method),
        _tag("p", f"Made by fecscope {VERSION}.", "dim"),
        "</html>\n",
    ]
    return "\n".join(parts).encode()
