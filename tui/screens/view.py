"""What the five views have in common."""

from typing import TYPE_CHECKING, ClassVar

from textual.widget import Widget

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.incidents.incident import Incident
from fecscope.core.session.selection import Selection
from fecscope.tui.screens.frame import Frame, Panels
from fecscope.tui.screens.setup import Setup

if TYPE_CHECKING:
    from fecscope.core.session.analyses import SetFeeder


class View(Panels):
    NAME: ClassVar[str]

    def __init__(self, selection: Selection, setup: Setup) -> None:
        super().__init__(id=self.NAME.lower())
        self.selection, self.session, self.setup = selection, selection.session, setup

    @property
    def row(self) -> SetSummary | None:
        """The set in view, for the keys that act on one."""
        return None

    def tick(self) -> None:
        """Called as time passes, also while the view is hidden."""

    @property
    def is_behind(self) -> bool:
        """Whether it has work that is too long for a frame."""
        return False

    def catch_up(self) -> None:
        """Does a slice of that work."""

    def follow(self) -> None:
        self.selection.follow()

    @property
    def is_following(self) -> bool:
        return self.selection.place is None


class CountingView(View):
    """Its figures come from closed sets. A live store forgets, so there it counts on if hidden."""

    reader: "SetFeeder"

    @property
    def is_behind(self) -> bool:
        return (self.display or self.session.source.endless) and self.reader.behind

    def catch_up(self) -> None:
        self.reader.catch_up()


# A set, those of an incident, those of an instant, or the cursor's.
Target = SetSummary | Incident | int | None


class ViewHolder(Frame):
    """The screen that has the views, as far as they need to know it."""

    async def show_sets(self, target: Target) -> None:
        raise NotImplementedError


async def show_sets(widget: Widget, target: Target) -> None:
    """Goes to the Sets view, from any view or page."""
    holder = next(s for s in reversed(widget.app.screen_stack) if isinstance(s, ViewHolder))
    await holder.show_sets(target)
