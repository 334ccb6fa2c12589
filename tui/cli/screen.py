"""Opens the terminal UI on a source, with every view and key that the options call for."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Lock, Thread

from fecscope.core.analysis.turbine.set_trace import SetTrace, trace_set
from fecscope.core.cluster.node_server import completed
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.errors import InputError
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.tuning import tune_screen
from fecscope.tui.app.app import FecscopeApp
from fecscope.tui.app.conflict_view import conflict_keys
from fecscope.tui.app.deadline_view import DeadlineView
from fecscope.tui.app.exporting import export_keys
from fecscope.tui.app.feeds_view import FeedsView
from fecscope.tui.app.forks_view import ForksView
from fecscope.tui.app.opening import Opener
from fecscope.tui.app.slots_view import SlotsView
from fecscope.tui.app.terminal import run_on_terminal
from fecscope.tui.app.tree_view import tree_keys
from fecscope.tui.app.view import Key
from fecscope.tui.app.workspace import Extensions, Workspace
from fecscope.tui.cli.cluster import (
    listed_nodes,
    sample_cluster,
    server_of,
    tree_leaders,
    turbine_from,
)
from fecscope.tui.cli.options.shared import SETS_LISTED, Sampled
from fecscope.tui.cli.options.watching import Screen
from fecscope.tui.cli.output import Output
from fecscope.tui.cli.running import Run
from fecscope.tui.cli.sources import file_options
from fecscope.tui.cli.text_report import print_report
from fecscope.tui.render.line import wants_ascii

_GREETING = "Synthetic traffic. For this host's own shreds, quit and run: fecscope live"
# Live, a server's answer about a leader comes in the background.
_LEADER_TRIES, _LEADER_PAUSE = 50, 0.1


class ScreenNodes:
    """Files are read at once, so make it before the screen opens. A server is asked meanwhile."""

    def __init__(self, options: Screen) -> None:
        self._options = options
        self._rpc = server_of(options)
        listed = listed_nodes(options)
        self._nodes = listed or NodeList()
        self._has_trees = bool(
            (listed or self._rpc) and (options.identity or sample_cluster(options))
        )
        self._to_ask = self._rpc is not None
        self._lock = Lock()
        if self._to_ask:
            Thread(target=self._ask_for_names, name="nodes", daemon=True).start()

    def name_of(self, address: bytes) -> str | None:
        return self._nodes.name_at(address)

    def keys(self, workspace: Workspace) -> list[Key]:
        if not self._has_trees:
            return []

        return tree_keys(self._trace, workspace)

    def _ask_for_names(self) -> None:
        with self._lock, suppress(InputError):  # the key asks again, and shows the fault
            self._ask()

    def _ask(self) -> None:
        if self._rpc and self._to_ask:
            self._nodes, self._to_ask = completed(self._nodes, self._rpc), False

    def _trace(self, source: Source, fec_set: FecSet, nearby: list[FecSet]) -> SetTrace:

        with self._lock:
            self._ask()
            turbine, identity = turbine_from(self._options, self._nodes, fec_set.slot)
            leader_of = tree_leaders(self._options, source.settings)
            for _ in range(_LEADER_TRIES if self._rpc and source.endless else 0):
                if leader_of(fec_set.slot):
                    break
                time.sleep(_LEADER_PAUSE)
            return trace_set(fec_set, nearby, turbine, identity, leader_of)


def extensions_for(source: Source, options: Screen, nodes: ScreenNodes) -> Extensions:

    is_sample = isinstance(options, Sampled) and options.sample
    # A sample's leaders sign nothing else.
    settings = replace(source.settings, leader_of=None) if is_sample else source.settings
    opener = Opener(settings, source.local_ips, file_options(options))
    return Extensions(
        views=(
            SlotsView,
            ForksView,
            DeadlineView,
            partial(FeedsView, rules=options.feed_rules),
        ),
        keys=(conflict_keys, nodes.keys, opener.keys, export_keys),
        paste=opener.paste,
        name_of=nodes.name_of,
        greeting=_GREETING if is_sample else "",
    )


def has_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def show(source: Source, options: Screen, speed: float | None = 1) -> None:
    """With no terminal, prints the text report."""
    if not has_terminal():
        return _print_report(source, options.ascii_only)

    tune_screen()
    nodes = ScreenNodes(options)  # before the keyboard replaces standard input
    keyboard = _open_keyboard()
    ingest = Ingest(source)
    try:
        os.dup2(keyboard, 0)
        if not sys.stderr.isatty():
            sys.stderr = os.fdopen(os.dup(2), "w")
            os.dup2(1, 2)  # Textual draws on standard error

        session = Session(source, speed)
        workspace = Workspace(session, ingest, extensions_for(source, options, nodes))
        # A live source that fails stays on screen, with the way to mend it.
        app = FecscopeApp(
            workspace,
            ascii_only=options.ascii_only or wants_ascii(),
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


def _print_report(source: Source, ascii_only: bool) -> None:

    with Run(source, warns=False, watch=True) as run:
        print_report(run, Output(ascii_only=ascii_only), SETS_LISTED)
