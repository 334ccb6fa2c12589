"""Opens the terminal UI on a source."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Lock, Thread

from fecscope.core.analysis.turbine.relays import RelayReport, ShredSample, report_relays
from fecscope.core.analysis.turbine.set_trace import SetTrace, trace_set
from fecscope.core.analysis.turbine.tree import Turbine, stake_caveats
from fecscope.core.cluster.node_server import completed
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.errors import InputError
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.tuning import tune_screen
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
from fecscope.tui.screens.opener import Opener
from fecscope.tui.screens.setup import Setup

_GREETING = "Synthetic traffic. For this host's own shreds, quit and run: fecscope live"
# Live, a server's answer about a leader comes in the background.
_LEADER_TRIES, _LEADER_PAUSE = 50, 0.1
_TRACED_SHREDS = 4000


class ScreenNodes:
    """Files are read at once, so make it before the screen opens. A server is asked meanwhile."""

    def __init__(self, options: Screen) -> None:
        self._options = options
        self._rpc = server_of(options)
        listed = listed_nodes(options)
        self._nodes = listed or NodeList()
        self.has_trees = bool(
            (listed or self._rpc) and (options.identity or sample_cluster(options))
        )
        self._to_ask = self._rpc is not None
        self._lock = Lock()
        if self._to_ask:
            Thread(target=self._ask_for_names, name="nodes", daemon=True).start()

    def name_of(self, address: bytes) -> str | None:
        return self._nodes.name_at(address)

    def _ask_for_names(self) -> None:
        with self._lock, suppress(InputError):  # the key asks again, and shows the fault
            self._ask()

    def _ask(self) -> None:
        if self._rpc and self._to_ask:
            self._nodes, self._to_ask = completed(self._nodes, self._rpc), False

    def trace(self, source: Source, fec_set: FecSet, nearby: list[FecSet]) -> SetTrace:
        with self._lock:
            return trace_set(fec_set, nearby, *self._trees_for(source, fec_set.slot))

    def relays(self, source: Source, fec_sets: Sequence[FecSet]) -> tuple[RelayReport, list[str]]:
        if not fec_sets:
            raise InputError("no set holds still yet")
        with self._lock:
            turbine, identity, leader_of = self._trees_for(source, fec_sets[0].slot)
            sample = ShredSample(_TRACED_SHREDS, leader_of, identity, turbine)
            for fec_set in fec_sets:
                sample.add(fec_set)
            report = report_relays(turbine, identity, sample, lambda _: None)
            return report, stake_caveats(turbine, identity)

    def _trees_for(
        self, source: Source, slot: int
    ) -> tuple[Turbine, bytes, Callable[[int], bytes | None]]:
        self._ask()
        turbine, identity = turbine_from(self._options, self._nodes, slot)
        leader_of = tree_leaders(self._options, source.settings)
        for _ in range(_LEADER_TRIES if self._rpc and source.endless else 0):
            if leader_of(slot):
                break
            time.sleep(_LEADER_PAUSE)
        return turbine, identity, leader_of


def setup_for(source: Source, options: Screen, nodes: ScreenNodes) -> Setup:
    is_sample = isinstance(options, Sampled) and options.sample
    # A sample's leaders sign nothing else, and a history has no payloads to keep.
    settings = replace(source.settings, keep_data=True)
    settings = replace(settings, leader_of=None) if is_sample else settings
    return Setup(
        opener=Opener(settings, source.local_ips, file_options(options), source.feeds),
        name_of=nodes.name_of,
        trees=nodes if nodes.has_trees else None,
        greeting=_GREETING if is_sample else "",
        theme=options.theme,
        ascii_only=options.ascii_only or wants_ascii(),
        # A live source that fails stays on screen, with the way to mend it.
        strict=not source.save_recent,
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

        # Imported only now, so that the ingest process starts up meanwhile.
        from fecscope.tui.app import FecscopeApp
        from fecscope.tui.terminal import run_on_terminal

        session = Session(source, speed)
        app = FecscopeApp(session, ingest, setup_for(source, options, nodes))
        ended_by = run_on_terminal(app, mouse=not options.no_mouse)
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
