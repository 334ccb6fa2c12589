"""Opens the terminal UI on a source.

Imports are most of the time to the first screen, so each is made only where it is needed.
"""

import gc
import os
import sys
from dataclasses import replace

from fecscope import samples
from fecscope.core.analysis.feeds.rules import OTHER
from fecscope.core.errors import InputError
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.tuning import tune_screen
from fecscope.tui.cli.options.shared import SETS_LISTED, Sampled
from fecscope.tui.cli.options.watching import Screen
from fecscope.tui.cli.sources import file_options
from fecscope.tui.render.line import wants_ascii
from fecscope.tui.screens.opener import Opener
from fecscope.tui.screens.setup import Setup

_GREETING = "Synthetic traffic. For this host's own shreds, quit and run: fecscope live"


def _setup_for(source: Source, options: Screen) -> Setup:
    if source.feeds and options.baseline is not None:
        from fecscope.core.analysis.feeds.findings import check_baseline

        check_baseline(options.baseline, [*(rule.name for rule in source.feeds), OTHER])
    is_sample = isinstance(options, Sampled) and options.sample
    # A sample's leaders sign nothing else, and a history has no payloads to keep.
    settings = replace(source.settings, keep_data=True)
    settings = replace(settings, leader_of=None) if is_sample else settings
    setup = Setup(
        opener=Opener(settings, source.local_ips, file_options(options), source.feeds),
        greeting=_GREETING if is_sample else "",
        baseline=options.baseline,
        theme=options.theme,
        ascii_only=options.ascii_only or wants_ascii(),
        # A live source that fails stays on screen, with the way to mend it.
        strict=not source.save_recent,
    )
    if not (options.nodes or options.rpc is not None or (is_sample and samples.cluster(is_sample))):
        return setup
    from fecscope.tui.cli.screen_nodes import ScreenNodes

    nodes = ScreenNodes(options)
    return replace(setup, name_of=nodes.name_of, trees=nodes if nodes.has_trees else None)


def has_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def show(source: Source, options: Screen, speed: float | None = 1) -> None:
    """With no terminal, prints the text report."""
    if not has_terminal():
        return _print_report(source, options.ascii_only)

    gc.disable()  # imports make no garbage; `tune_screen` enables it again
    setup = _setup_for(source, options)  # before the keyboard replaces standard input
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

        tune_screen()
        session = Session(source, speed)
        app = FecscopeApp(session, ingest, setup)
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
    from fecscope.tui.cli.output import Output
    from fecscope.tui.cli.running import CommandRun
    from fecscope.tui.cli.text_report import print_report

    with CommandRun(source, warns=False, watch=True) as run:
        print_report(run, Output(ascii_only=ascii_only), SETS_LISTED)
