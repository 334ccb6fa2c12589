"""The feeds report, kept up to date as sets close."""

from collections.abc import Sequence

from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.analysis.feeds.contribution import Feeds
from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.tui.app import glossary
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.scrolling import Pager
from fecscope.tui.app.set_reader import SetReader
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render import feeds as draw
from fecscope.tui.render.analysis_frame import notes
from fecscope.tui.render.line import Line, inset, paragraph, rule, side_by_side

_SENDERS = 100
_SIDE_BY_SIDE = 180


class FeedsView(Pager):
    def __init__(self, workspace: Workspace, rules: Sequence[FeedRule] = ()) -> None:
        super().__init__("feeds", self._report, glossary.FEEDS)
        self.feeds = Feeds(rules, exact_limit(endless=workspace.session.source.endless))
        self._name_of = workspace.extensions.name_of
        self._reader = SetReader(workspace.session, self.feeds.add)
        self._drawn: Memo[list[Line]] = Memo()

    def tick(self) -> None:
        self._reader.keep_up()

    def _report(self, width: int) -> list[Line]:
        reader = self._reader
        reader.catch_up()
        if not self.feeds.symbols and reader.why_empty:
            return [rule([("Feeds", "title")], width), *paragraph(reader.why_empty, width)]
        tables = self._drawn.get((width, reader.behind), lambda: self._tables(width), reader.taken)
        doubts = [*filter(None, [reader.state]), *draw.doubts(self.feeds)]
        return inset(notes(doubts, width - 1)) + tables

    def _tables(self, width: int) -> list[Line]:
        """Without the blank line that each section starts with."""
        feeds, name_of = self.feeds, self._name_of
        if width < _SIDE_BY_SIDE:
            return inset(draw.feeds_lines(feeds, _SENDERS, name_of, width - 1)[1:])
        column = width // 2 + 4
        left = draw.comparison_lines(feeds, column - 2) + draw.remark_lines(feeds, column - 2)
        right = draw.sender_section(feeds, _SENDERS, name_of, width - column - 1)
        return side_by_side(inset(left), inset(right), column)[1:]
