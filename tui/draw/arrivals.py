"""A group's packets as a table, with the deciding one marked."""

from collections.abc import Callable

from fecscope.core.track.group import Group
from fecscope.core.track.tally import outcomes
from fecscope.core.units import MILLISECOND, counted
from fecscope.core.wire.shred import CODING, symbol_name
from fecscope.tui.draw.line import Line, Role

# A validator's name for a packed address, if it is known.
Namer = Callable[[bytes], str | None]

_LONGEST_SENDER = 46


def arrival_lines(group: Group, name_of: Namer | None = None, *, short: bool = False) -> list[Line]:
    """A heading, then one line for each logged arrival. `short` leaves out the index and port."""
    senders = [
        " ".join(filter(None, (path.sender or "?", name_of and name_of(path.source))))
        for _, _, path, _, _ in group.arrivals
    ]
    room = min(_LONGEST_SENDER, max(map(len, ["sender", *senders])))

    def cells(after: str, symbol: str, index: str, have: str, sender: str, port: str) -> str:
        index, port = ("", "") if short else (f"{index:>6}", f"{port:>6}")
        return f"{after:>10} {symbol:>6}{index} {have:>4}  {sender[:room]:<{room}}{port}  "

    lines: list[Line] = [
        [(cells("ms", "symbol", "index", "have", "sender", "port") + "outcome", "dim")]
    ]
    deciding, have = group.deciding_arrival, 0
    listed = zip(group.arrivals, outcomes(group.arrivals), senders, strict=True)
    for place, ((time, symbol, path, repair, _), outcome, sender) in enumerate(listed):
        role: Role = "rejected" if outcome == "rejected" else "dim"
        said = [outcome, *["repair"] * repair]
        if outcome == "symbol":
            have += 1
            role = "late" if symbol in group.tally.late else "plain"
            said += ["late"] * (role == "late")
        if place == deciding:
            role = "key"
            said.append("← the k-th")
        first = group.fec_set_index if symbol < CODING else group.first_coding_index
        after = group.since_first(time)
        text = cells(
            "?" if after is None else f"{after / MILLISECOND:.3f}",
            symbol_name(symbol),
            "?" if first is None or group.described else str(first + symbol % CODING),
            str(have) if outcome == "symbol" else "",
            sender,
            "?" if path.port is None else str(path.port),
        )
        lines.append([(text + " ".join(said), role)])
    if unlogged := sum(count for *_, count in group.unlogged):
        lines.append([(f" and {counted(unlogged, 'more packet')}, counted but not logged", "dim")])
    return lines
