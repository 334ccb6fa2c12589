"""Runs the app on a real terminal, and sees to it that it always leaves."""

import asyncio
import os
import select
import signal
import threading
import time

from fecscope.tui.app import FecscopeApp

# What Textual gets to restore the terminal. Then the process ends whatever state it is in, and
# its children follow when their pipes close.
_GRACE_SECONDS = 1.0


def run_on_terminal(app: FecscopeApp, *, mouse: bool = True) -> int:
    """Returns 0, or the number of the signal that ended it."""
    ended_by = 0

    async def run() -> None:
        loop = asyncio.get_running_loop()

        def leave(number: int) -> None:
            nonlocal ended_by
            ended_by = number
            _exit_later(number)
            app.exit()

        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            loop.add_signal_handler(number, leave, number)
        threading.Thread(target=_watch_terminal, daemon=True).start()
        await app.run_async(mouse=mouse)

    asyncio.run(run())
    return ended_by


def _exit_later(number: int) -> None:
    timer = threading.Timer(_GRACE_SECONDS, os._exit, [128 + number])
    timer.daemon = True
    timer.start()


def _watch_terminal() -> None:
    """A terminal can close with no SIGHUP, and Textual then reads its end of file for ever."""
    hangups = select.poll()
    hangups.register(0, select.POLLHUP)
    while not any(events & (select.POLLHUP | select.POLLERR) for _, events in hangups.poll()):
        time.sleep(0.5)  # where a terminal cannot be polled
    os._exit(128 + signal.SIGHUP)
