"""One set: its grid, its arithmetic and its timeline; its arrivals; its transactions."""

from collections.abc import Callable

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.analysis.transactions import Transaction
from fecscope.core.session.selection import Selection
from fecscope.core.session.session import Session
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tally import outcomes
from fecscope.core.units import MILLISECOND, counted, format_duration
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import CODING, symbol_name
from fecscope.tui.render import words
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.line import Line, Role, clipped, paragraph, plain, width_of, wrapped
from fecscope.tui.render.timeline import ArrivalTimeline, timeline_lines
from fecscope.tui.widgets.panel import CursorList, Panel, Terms

GRID_TERMS: Terms = (
    ("■ □ ✗", "a shred that came; that did not; that came and contradicts its set."),
    ("◆ ▲", "rebuilt; late, as it came after the k-th symbol. Both are healthy."),
    ("●", "it came only as a repair reply."),
)
_HIGHEST_CLIMB = 8
_LEAST_SENDER = 9
_OUTCOME_ROLES: dict[str, Role] = {"symbol": "plain", "duplicate": "dim", "rejected": "rejected"}


def _title(detail: Detail, width: int) -> Line:
    note = detail.note()
    titles = [[*title, ("  ", "plain"), *note] if note else title for title in detail.titles()]
    return next((title for title in titles if width_of(title) <= width - 4), titles[-1])


class SetDetail(Panel, can_focus=False):
    """With `whole`, nothing gives way, and the set's identity follows."""

    ABOUT = (
        "A set is recoverable when its coding shreds cover its missing data, which is when it has "
        "k different symbols. Decoding earlier is wasted, and waiting longer gains nothing."
    )
    TERMS = (
        *GRID_TERMS,
        ("dup", "how many more copies of that shred came."),
        ("entry-ready", "when the first entry batch that it has a part in was in hand."),
    )

    def __init__(self, selection: Selection, classes: str = "", *, whole: bool = False) -> None:
        super().__init__(classes=classes)
        self._selection, self._whole = selection, whole
        self._drawn: object = None
        self.can_focus = whole

    def draw(self, width: int, height: int) -> None:
        selection, session = self._selection, self._selection.session
        row, fec_set = selection.row, selection.fec_set()
        if row is None or fec_set is None:
            self._drawn = None
            self.label("Set")
            return self.show([])
        detail = Detail(
            fec_set, session.source.settings.slow, row.is_arriving(session.now), selection.step
        )
        self.label(
            _title(detail, width), legend(duplicates=False) if fec_set.gap_shreds is None else []
        )
        if self._drawn != (stamp := (row, detail.arriving, detail.step, width, height)):
            self._drawn = stamp
            self.show(self._facts(detail, width) if self._whole else _fitted(detail, width, height))
        return None

    def _facts(self, detail: Detail, width: int) -> list[Line]:
        lines = detail.grid(width) + detail.verdict(width) + detail.remarks(width)
        lines += [*detail.absent(width), [], *detail.identity(width), []]
        return lines + paragraph(words.LIMITS, width, "dim")


def _fitted(detail: Detail, width: int, height: int) -> list[Line]:
    """What gives way, in order: the identity, the count's height, the absent, the ruler."""
    fec_set = detail.fec_set
    grid, verdict, remarks = detail.grid(width), detail.verdict(width), detail.remarks(width)
    absent = detail.absent(width, 2)
    timeline = None if fec_set.tally.first is None else ArrivalTimeline(fec_set, width, detail.step)
    below = timeline_lines(fec_set, width) if timeline is None else []
    symbols, instants = (timeline.symbols(), timeline.instants()) if timeline else ([], [])
    below += timeline.axis() if timeline else []

    def spare() -> int:
        parts = (grid, verdict, remarks, absent, symbols, below, instants)
        return height - sum(map(len, parts)) - bool(timeline)

    if spare() < 2:
        absent = detail.absent(width, 1) if spare() > 0 or not timeline else []
    if spare() < 0 and len(remarks) > 1:
        remarks = detail.remarks(width, one_line=True)
    if spare() < 1:
        instants = timeline.instants(brief=True) if timeline else []
    if spare() < 0 and grid and grid[0][0][0].split()[:1] == ["0"]:
        grid = grid[1:]
    if spare() < 0:
        symbols = []
    identity = detail.identity(width)
    identity = [[], *identity] if spare() > _HIGHEST_CLIMB // 2 + len(identity) else []
    rows = min(_HIGHEST_CLIMB, spare() + 1 - len(identity))
    gap: list[Line] = [[]] * (rows > 3)
    climb = timeline.climb(rows - len(gap)) if timeline and rows > 0 else []
    lines = grid + verdict + remarks + absent + gap + climb + symbols + below + instants + identity
    if len(grid + verdict) > height:  # a long set: the verdict matters more than its last rows
        more: Line = [(" … Enter, then v, shows all of this set", "dim")]
        return [*grid[: max(0, height - len(verdict) - 1)], more, *verdict]
    return lines[:height]


class ThinnestSet(Panel, can_focus=False):
    ABOUT = "The set that came nearest to being lost, of the slots above."
    TERMS = GRID_TERMS

    def __init__(
        self, session: Session, row: Callable[[], SetSummary | None], classes: str = ""
    ) -> None:
        super().__init__(classes=classes)
        self._session, self._row = session, row
        self._drawn: object = None

    def draw(self, width: int, height: int) -> None:
        row, session = self._row(), self._session
        if self._drawn == (stamp := (row, width, height)):
            return
        self._drawn, fec_set = stamp, row and session.fec_set(row)
        if row is None or fec_set is None:
            self.label("Thinnest set")
            self.show([])
            return
        detail = Detail(fec_set, session.source.settings.slow, row.is_arriving(session.now))
        grid, verdict = detail.grid(width), detail.verdict(width)
        role: Role = (
            "problem"
            if row.never_recovered
            else "warning"
            if row.is_thin or row.needed_repair
            else "title"
        )
        outcome = row.status if row.wait is None else f"recoverable in {format_duration(row.wait)}"
        name = "without repair " if row.margin != row.margin_without_repair else "margin "
        note: Line = [(name, "dim"), (words.signed(row.margin_without_repair), role)]
        note.append((f" · {outcome}{' by repair' * row.needed_repair}", "dim"))
        verdict = [line for line in verdict if not plain(line).lstrip().startswith(name)]
        if len(grid) + 1 > height:
            grid = detail.grid(width, badges=False)[1:]
        name = f"  {row.slot} / {row.fec_set_index}"
        self.label([("Thinnest set", "title"), (name, "plain")], note)
        self.show([*grid, *verdict, *detail.remarks(width), *detail.absent(width, 1)][:height])


class ArrivalList(CursorList):
    ABOUT = "The set's packets in order. The grid and the timeline show the instant selected."
    TERMS = (("have", "the different symbols in hand after that packet."),)

    def __init__(self, selection: Selection, name_of: NameOf | None, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._selection, self._name_of = selection, name_of

    def move_to(self, index: int) -> None:
        self._selection.step_by(1)
        self._selection.step = index + 1

    def draw(self, width: int, height: int) -> None:
        fec_set, step = self._selection.fec_set(), self._selection.step
        if fec_set is None or not fec_set.arrivals or fec_set.described == "counts":
            self.label("Arrivals")
            return self.show_rows(
                0, lambda _: [], None, [[("None were given.", "dim")]] * bool(fec_set)
            )
        unlogged = sum(count for *_, count in fec_set.unlogged)
        more = f"and {counted(unlogged, 'more packet')}, not logged"
        self.label("Arrivals", [(more, "dim")] * bool(unlogged))
        if step is None:
            self.cursor = None  # the k-th of another set is centred anew
        heading, line_at = self._table(fec_set, width - 1)
        cursor = step - 1 if step else fec_set.deciding_arrival or 0
        return self.show_rows(len(fec_set.arrivals), line_at, cursor, [heading])

    def _table(self, fec_set: FecSet, width: int) -> tuple[Line, Callable[[int], Line]]:
        """The index and the port give way first, then a sender's port, and then the sender."""
        results, deciding = outcomes(fec_set.arrivals), fec_set.deciding_arrival
        is_wide = width >= 72
        room = min(42, width - 32 - 12 * is_wide) if width >= 32 + _LEAST_SENDER else 0

        def cells(after: str, symbol: str, index: str, have: str, sender: str, port: str) -> str:
            index, port = (f"{index:>6}", f"{port:>6}") if is_wide else ("", "")
            return f"{after:>8} {symbol:>5}{index} {have:>4}  {sender[:room]:<{room}}{port} "

        def line_at(place: int) -> Line:
            time, symbol, path, repair, _ = fec_set.arrivals[place]
            result, name = results[place], self._name_of and self._name_of(path.source)
            address = path.sender or "?"
            senders = (f"{address} {name}", name) if name else (address, address.rpartition(":")[0])
            role: Role = _OUTCOME_ROLES[result]
            said: str = "" if result == "symbol" else result
            if result == "symbol" and (repair or symbol in fec_set.tally.late):
                said, role = ("repair", "repaired") if repair else ("late", "late")
            if place == deciding:
                said, role = "k-th", "key"
            first = fec_set.fec_set_index if symbol < CODING else fec_set.first_coding_index
            after = fec_set.since_first(time)
            text = cells(
                "?" if after is None else f"{after / MILLISECOND:.3f}",
                symbol_name(symbol),
                "?" if first is None or fec_set.described else str(first + symbol % CODING),
                str(results[: place + 1].count("symbol")) if result == "symbol" else "",
                next((each for each in senders if len(each) <= room), f"…{senders[1][1 - room :]}"),
                "?" if path.port is None else str(path.port),
            )
            return [(text, role), (said, role)]

        return [(cells("ms", "shred", "index", "have", "from", "port"), "dim")], line_at


class TransactionList(Panel):
    ABOUT = "The transactions with a byte in this set. Times count from the set's first symbol."
    TERMS = (
        ("shreds", "the data shreds that hold its first and its last byte, by index in the slot."),
        ("earliest", "when a decoder that streams could have read it."),
        ("ready", "when its whole entry batch was in hand."),
    )

    def __init__(self, selection: Selection, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._selection = selection
        self._found: tuple[object, list[Transaction] | None] = None, None

    def draw(self, width: int, height: int) -> None:
        selection, row = self._selection, self._selection.row
        entry = row and selection.session.store.slot(row.slot_key)
        if self._found[0] != (stamp := (row and row.id, entry and entry.revision)):
            self._found = stamp, selection.board.transactions(row) if row else None
        found = self._found[1]
        if not found or row is None:
            why = "Its payloads are not at hand: the input has headers only, or they are too old."
            if found is not None:
                why = "None that can be read. A transaction counts once its entry batch is whole."
            self.label("Transactions")
            return self.show(wrapped(why, width, "dim"))
        room, first = max(9, min(88, width - 40)), row.first_arrival

        def cells(signature: str, kind: str, shreds: str, earliest: str, ready: str) -> str:
            return (
                f"{clipped(signature, room):{room}} {kind:7}{shreds:>11}{earliest:>11}{ready:>10}"
            )

        def after(time: int | None) -> str:
            return format_duration(None if time is None or first is None else time - first)

        def line_at(index: int) -> Line:
            each = found[index]
            shreds = "-".join(map(str, dict.fromkeys((each.first_index, each.last_index))))
            kind, signature = "vote" if each.vote else each.version, to_base58(each.signature)
            text = cells(signature, kind, shreds, after(each.earliest), after(each.ready))
            return [(text, "dim" if each.vote else "plain")]

        votes = counted(sum(each.vote for each in found), "vote")
        self.label("Transactions", [(f"{len(found):,}, with {votes}", "dim")])
        heading: Line = [(cells("signature", "kind", "shreds", "earliest", "ready"), "dim")]
        return self.show_many(len(found), line_at, [heading])
