"""The keys that export the selected set, or every set that the filter lets through."""

import os
import threading
from functools import partial

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.errors import InputError
from fecscope.core.export.writing import format_of, write_sets
from fecscope.core.units import counted, printable
from fecscope.tui.app.view import Key, twin
from fecscope.tui.app.workspace import Workspace

# More are written by a thread, so that keys go on working.
MAX_SETS_AT_ONCE = 500


def export_keys(workspace: Workspace) -> list[Key]:
    if not len(workspace.session.history):
        return []
    return [
        Key(
            ("x",),
            "x X",
            "export the selected set, or all that the filter lets through",
            partial(_ask_selected, workspace),
        ),
        twin(("X",), lambda: _ask(workspace, list(workspace.listing.all_rows()), "sets")),
    ]


def _ask_selected(workspace: Workspace) -> None:
    row = workspace.selected
    _ask(
        workspace,
        [row] if row else [],
        "set" if not row or row.described else f"set-{row.slot}-{row.fec_set_index}",
    )


def _ask(workspace: Workspace, rows: list[SetSummary], stem: str) -> None:
    if not rows:
        raise InputError("there is no set to export")
    history = workspace.session.history
    warned_of: list[str] = []

    def write(path: str, output_format: str) -> None:
        fec_sets = ([fec_set] for row in rows if (fec_set := history.fec_set(row.id)))
        count = write_sets(fec_sets, path, output_format)
        lost = f"; {len(rows) - count:,} had left the history" if count < len(rows) else ""
        workspace.say(f"wrote {counted(count, 'set')} to {printable(path)}{lost}")

    def write_reporting(path: str, output_format: str) -> None:
        try:
            write(path, output_format)
        except InputError as error:
            workspace.say(printable(str(error)), "problem")
        except ValueError:  # the history's file was closed
            workspace.say(f"{printable(path)} was not written: its input was closed", "problem")

    def answer(text: str) -> None:
        path = os.path.expanduser(text.strip())
        output_format = format_of(path)
        if output_format is None:
            raise InputError("end the name in .jsonl, .csv or .parquet")
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(f"{printable(path)} is not a regular file")
        if os.path.exists(path) and warned_of != [path]:
            warned_of[:] = [path]
            raise InputError(f"{printable(path)} exists: Enter again replaces it")
        if len(rows) <= MAX_SETS_AT_ONCE:
            write(path, output_format)
        else:
            workspace.say(f"writing {counted(len(rows), 'set')}…")
            threading.Thread(target=write_reporting, args=(path, output_format)).start()

    workspace.ask(f"export {counted(len(rows), 'set')} to", answer, f"{stem}.jsonl")
    workspace.say("the ending picks the format: .jsonl, .csv or .parquet", "dim")
