"""The keys that jump, alike in every view of sets or slots: to a problem, a slot, or the newest."""

import re
from collections.abc import Callable
from functools import partial

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.errors import InputError
from fecscope.core.session.listing import Place
from fecscope.tui.app.view import Key, Need, twin
from fecscope.tui.app.workspace import Workspace

Arrive = Callable[[SetSummary], None]


def problem_keys(
    workspace: Workspace, start: Callable[[bool], Place | None], arrive: Arrive
) -> list[Key]:
    """`start` gives the place to search past, backwards or not; None while the view follows."""

    def jump(backwards: bool) -> None:
        listing, session, place = workspace.listing, workspace.session, start(backwards)
        listing.refresh()
        if place is None and listing.problems and (backwards or session.now is not None):
            row: SetSummary | None = listing.problems[-1]
        else:
            row = listing.next_problem(place, backwards=backwards)
        if row:
            session.reveal(row)
            arrive(row)
        elif backwards:
            workspace.say("no earlier problem")
        else:
            back = "; N goes back" if listing.problems else ""
            workspace.say(f"no further problem{'' if session.ended else ' yet'}{back}")

    return [
        Key(("n",), "n N", "the next or previous problem", partial(jump, False), "problem"),
        twin(("N",), partial(jump, True)),
    ]


def slot_key(workspace: Workspace, arrive: Arrive, hint: str = "slot") -> Key:
    def answer(text: str) -> None:
        session, digits = workspace.session, re.sub(r"[\s,_]", "", text)
        if not digits:
            return
        if not re.fullmatch(r"[0-9]{1,20}", digits):
            raise InputError("a slot is a whole number")
        row = workspace.listing.find_slot(digits)
        if row is None:
            raise InputError(f"no slot {digits} is here{'' if session.ended else ' yet'}")
        slot = session.history.slot(row.slot_key)
        for sibling in slot.rows.values() if slot else ():
            session.reveal(sibling)
        arrive(row)

    def ask() -> None:
        workspace.ask("go to slot", answer, example="its number, or its last digits")

    return Key(("g",), "g", "go to a slot, by its number or last digits", ask, hint)


def follow_key(workspace: Workspace, follow: Callable[[], None], *, following: bool) -> Key:
    hint = "" if following or workspace.session.now is None else "follow"
    return Key(("f",), "f", "follow the newest slot", follow, hint, Need.PRESSING)
