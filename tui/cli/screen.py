"""Opens the terminal UI on a source, with every view and key that the options call for."""

import os
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from fecscope.core.errors import InputError
from fecscope.tui.cli.file_inputs import opener_for
from fecscope.tui.cli.node_options import tree_options
from fecscope.tui.cli.options import ascii_only, feed, together
from fecscope.tui.cli.output_options import SETS_LISTED
from fecscope.tui.cli.tracking_options import root_option

if TYPE_CHECKING:
    from fecscope.core.source import Source
    from fecscope.tui.app.workspace import Extensions
    from fecscope.tui.cli.node_screen import ScreenNodes

screen_options = together(ascii_only, feed, root_option, tree_options)

_GREETING = "Synthetic traffic. For this host's own shreds, quit and run: fecscope live"


def extensions_for(source: "Source", given: dict[str, Any], nodes: "ScreenNodes") -> "Extensions":
    from fecscope.tui.app.conflict_view import conflict_keys
    from fecscope.tui.app.deadline_view import DeadlineView
    from fecscope.tui.app.exporting import export_keys
    from fecscope.tui.app.feeds_view import FeedsView
    from fecscope.tui.app.forks_view import ForksView
    from fecscope.tui.app.slots_view import SlotsView
    from fecscope.tui.app.workspace import Extensions

    opener = opener_for(source, given)
    return Extensions(
        views=(
            SlotsView,
            ForksView,
            DeadlineView,
            partial(FeedsView, rules=given.get("feed_rules") or ()),
        ),
        keys=(conflict_keys, nodes.keys, opener.keys, export_keys),
        paste=opener.paste,
        name_of=nodes.name_of,
        greeting=_GREETING if given.get("sample") else "",
    )


def has_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def show(source: "Source", given: dict[str, Any], speed: float | None = 1) -> None:
    """`given` holds the values of `screen_options`. With no terminal, prints the text report."""
    if not has_terminal():
        return _print_report(source, given["ascii_only"])
    from fecscope.core.session.ingest import Ingest
    from fecscope.core.tuning import tune_screen
    from fecscope.tui.cli.node_screen import ScreenNodes

    tune_screen()
    nodes = ScreenNodes(given)  # before the keyboard replaces standard input
    keyboard = _open_keyboard()
    ingest = Ingest(source)  # it starts up while Textual is being imported
    try:
        os.dup2(keyboard, 0)
        if not sys.stderr.isatty():
            sys.stderr = os.fdopen(os.dup(2), "w")
            os.dup2(1, 2)  # Textual draws on standard error

        from fecscope.core.session.session import Session
        from fecscope.tui.app.app import FecscopeApp
        from fecscope.tui.app.terminal import run_on_terminal
        from fecscope.tui.app.workspace import Workspace
        from fecscope.tui.render.line import wants_ascii

        session = Session(source, speed)
        workspace = Workspace(session, ingest, extensions_for(source, given, nodes))
        # A live source that fails stays on screen, with the way to mend it.
        app = FecscopeApp(
            workspace,
            ascii_only=given["ascii_only"] or wants_ascii(),
            strict=not source.save_recent,
        )
        ended_by = run_on_terminal(app)
        workspace.close()
    finally:
        ingest.close()
    if ended_by or app.return_code:
        sys.exit(128 + ended_by if ended_by else app.return_code)
    if session.failure:
        raise InputError(session.failure)
    return None


def _open_keyboard() -> int:
    """The terminal's own input, since standard input may be the capture."""
    if sys.stdin.isatty():
        return 0
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:
        return os.open(os.ttyname(1), os.O_RDWR | os.O_NOCTTY)


def _print_report(source: "Source", ascii_only: bool) -> None:
    from fecscope.tui.cli.printing import Output
    from fecscope.tui.cli.running import Run
    from fecscope.tui.cli.text_report import text_report

    with Run(source, warns=False) as run, Output(ascii_only=ascii_only).open() as printer:
        printer.lines(text_report(run, printer.width, SETS_LISTED))
