"""A bar on standard error for long work, if that is a terminal. It leaves no trace."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def progress_bar(*, by_itself: bool = False) -> Progress:
    """Unless `by_itself` it draws only on `refresh`, so that no thread writes among results."""
    console = Console(stderr=True)
    return Progress(
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
        TextColumn("{task.description}", markup=False),
        console=console,
        auto_refresh=by_itself,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_interactive,
    )
