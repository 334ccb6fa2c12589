"""A set's packets as a table, with the deciding one marked."""

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.packets import Path
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tally import outcomes
from fecscope.core.units import MILLISECOND, counted
from fecscope.core.wire.shred import CODING, symbol_name
from fecscope.tui.render.line import Line, Role, clipped

# The width of all columns but the sender's, and of the index and port among them.
_BESIDE_SENDER, _INDEX_AND_PORT = 55, 12
_LEAST_SENDER = len("255.255.255.255:65535")


def _sender(path: Path, name_of: NameOf | None, room: int) -> str:
    """A validator's name beside its address, or in its place."""
    address, name = path.sender or "?", name_of and name_of(path.source)
    both = f"{address} {name}" if name else address
    return both if len(both) <= room else clipped(name or address, room)


def arrival_lines(fec_set: FecSet, width: int, name_of: NameOf | None = None) -> list[Line]:
    """A heading, then one line for each logged arrival. The index and port give way first."""
    short = width < _BESIDE_SENDER + _LEAST_SENDER
    most = max(_LEAST_SENDER, width - _BESIDE_SENDER + _INDEX_AND_PORT * short)
    senders = [_sender(path, name_of, most) for _, _, path, _, _ in fec_set.arrivals]
    room = max(map(len, ["sender", *senders]))

    def cells(after: str, symbol: str, index: str, have: str, sender: str, port: str) -> str:
        index, port = ("", "") if short else (f"{index:>6}", f"{port:>6}")
        return f"{after:>10} {symbol:>6}{index} {have:>4}  {sender:<{room}}{port}  "

    lines: list[Line] = [
        [(cells("ms", "symbol", "index", "have", "sender", "port") + "outcome", "dim")]
    ]
    deciding, have = fec_set.deciding_arrival, 0
    listed = zip(fec_set.arrivals, outcomes(fec_set.arrivals), senders, strict=True)
    for place, ((time, symbol, path, repair, _), outcome, sender) in enumerate(listed):
        role: Role = "rejected" if outcome == "rejected" else "dim"
        said = ["repair"] if repair and outcome == "symbol" else [outcome, *["repair"] * repair]
        if outcome == "symbol":
            have += 1
            role = "plain"
            said += ["late"] * (symbol in fec_set.tally.late)
        if place == deciding:
            role = "key"
            said.append("← the k-th")
        first = fec_set.fec_set_index if symbol < CODING else fec_set.first_coding_index
        after = fec_set.since_first(time)
        text = cells(
            "?" if after is None else f"{after / MILLISECOND:.3f}",
            symbol_name(symbol),
            "?" if first is None or fec_set.described else str(first + symbol % CODING),
            str(have) if outcome == "symbol" else "",
            sender,
            "?" if path.port is None else str(path.port),
        )
        lines.append([(text, role), (" ".join(said), "late" if said[-1] == "late" else role)])
    if unlogged := sum(count for *_, count in fec_set.unlogged):
        lines.append([(f" and {counted(unlogged, 'more packet')}, counted but not logged", "dim")])
    return lines
