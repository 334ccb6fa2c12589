"""The feeds report, kept up to date as sets close."""

from collections.abc import Sequence

from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.analysis.feed_rules import FeedRule
from fecscope.core.analysis.feeds import Feeds
from fecscope.tui.app.group_reader import GroupReader
from fecscope.tui.app.view import Pager
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw import feeds as draw
from fecscope.tui.draw.analysis_frame import notes
from fecscope.tui.draw.line import Line, inset, wrapped

_SENDERS = 100


class FeedsView(Pager):
    def __init__(self, workspace: Workspace, rules: Sequence[FeedRule] = ()) -> None:
        super().__init__("feeds", lambda width: inset(self._report(width - 2)))
        self.feeds = Feeds(rules, exact_limit(endless=workspace.session.job.endless))
        self._name_of = workspace.extensions.name_of
        self._reader = GroupReader(workspace.session, self.feeds.add)
        self._drawn: tuple[tuple[int, int], list[Line]] | None = None

    def tick(self) -> None:
        self._reader.keep_up()

    def _report(self, width: int) -> list[Line]:
        reader = self._reader
        reader.catch_up()
        if not self.feeds.symbols and reader.why_empty:
            return wrapped(reader.why_empty, width)
        stamp = (reader.taken, width)
        if self._drawn is None or self._drawn[0] != stamp:
            self._drawn = stamp, draw.feeds_lines(self.feeds, _SENDERS, self._name_of, width)[1:]
        return (
            notes([*filter(None, [reader.state]), *draw.doubts(self.feeds)], width) + self._drawn[1]
        )
