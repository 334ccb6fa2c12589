"""What views and keys act on: the open input, the selection, and the ways to talk to the user."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.listing import Listing
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.tui.app.view import Key, View
from fecscope.tui.render.line import Role

_MESSAGE_SECONDS = 6


class Question(NamedTuple):
    """If `answer` raises `InputError`, the prompt stays open and shows it."""

    prompt: str
    answer: Callable[[str], object]
    initial: str = ""
    example: str = ""


@dataclass(frozen=True, slots=True)
class Extensions:
    """What the command line adds to the screen. Views are made anew for each input."""

    views: tuple[Callable[["Workspace"], View], ...] = ()
    keys: tuple[Callable[["Workspace"], list[Key]], ...] = ()
    paste: Callable[["Workspace", str], None] | None = None
    name_of: NameOf | None = None
    # Shown in place of a notice while there is none, for the first input only.
    greeting: str = ""


class Workspace:
    def __init__(
        self, session: Session, ingest: Ingest | None = None, extensions: Extensions | None = None
    ) -> None:
        self.extensions = extensions or Extensions()
        self.session = session
        self.ingest = ingest
        self.listing = Listing(session)
        # The set in the lower pane, and one that another view has asked the list to go to.
        self.selected: SetSummary | None = None
        self.wanted: SetSummary | None = None
        # The slot under the cursor, in whichever view. None while the views follow the newest.
        self.picked: SlotKey | None = None
        self.overlays: list[View] = []
        self.question: Question | None = None
        # An input that was opened from the screen, until it proves readable.
        self.opening: tuple[Session, Ingest] | None = None
        self._message: tuple[str, Role, float] | None = None

    @property
    def is_live(self) -> bool:
        return self.session.source.endless and not self.session.ended

    def selected_set(self) -> FecSet | None:
        """The selected set with all that is known of it, whatever the instant shown."""
        row = self.selected
        return self.session.history.fec_set(row.id) if row else None

    def go_to(self, row: SetSummary) -> None:
        """Shows the list, with the cursor on a set."""
        self.wanted = row
        self.overlays.clear()

    def push(self, view: View) -> None:
        """Shows a view over the current one, until Esc."""
        self.overlays.append(view)

    def ask(
        self, prompt: str, answer: Callable[[str], object], initial: str = "", example: str = ""
    ) -> None:
        self.question = Question(prompt, answer, initial, example)

    def say(self, text: str, role: Role = "plain") -> None:
        """Shows a message in the footer, until the next key or for some seconds."""
        self._message = (text, role, monotonic() + _MESSAGE_SECONDS) if text else None

    @property
    def message(self) -> tuple[str, Role] | None:
        message = self._message
        return message[:2] if message and monotonic() < message[2] else None

    def open(self, source: Source) -> None:
        """Starts another input. The present one stays until the new one has given a packet."""
        self._abandon_opening()
        self.opening = Session(source), Ingest(source)
        self.say(f"opening {source.label}…")

    def show(self, session: Session, ingest: Ingest | None = None) -> None:
        """Replaces the input at once."""
        self.close()
        self.session, self.ingest, self.listing = session, ingest, Listing(session)
        self.selected = self.wanted = self.picked = None
        self.overlays.clear()
        self.say("")

    def ingests(self) -> list[Ingest]:
        """The processes that have more to say."""
        running = (self.ingest, self.opening[1] if self.opening else None)
        return [ingest for ingest in running if ingest and not ingest.finished]

    def receive(self, ingest: Ingest) -> None:
        opening = self.opening if self.opening and self.opening[1] is ingest else None
        session = opening[0] if opening else self.session
        for update in ingest.read():
            session.apply(update)
        if opening and session.failure and not session.traffic.packets:
            self._abandon_opening()
            self.say(session.failure, "problem")
        elif opening and (session.traffic.packets or session.ended):
            self.opening = None
            self.show(*opening)

    def close(self) -> None:
        self._abandon_opening()
        if self.ingest:
            self.ingest.close()
        self.session.history.close()

    def _abandon_opening(self) -> None:
        if self.opening:
            self.opening[1].close()
            self.opening = None
