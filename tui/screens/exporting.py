"""The question that exports some sets to a file."""

import os
from threading import Thread

from textual.widget import Widget

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.errors import InputError
from fecscope.core.export.writing import format_of, write_sets
from fecscope.core.session.store import SetStore
from fecscope.core.units import counted, printable
from fecscope.tui.widgets.footer import Question

# More are written by a thread, so that keys go on working.
MAX_SETS_AT_ONCE = 500


def export_question(asker: Widget, store: SetStore, rows: list[SetSummary], stem: str) -> Question:
    if not rows:
        raise InputError("there is no set to export")
    app = asker.app
    warned_of: list[str] = []

    def write(path: str, output_format: str) -> None:
        fec_sets = ([fec_set] for row in rows if (fec_set := store.fec_set(row.id)))
        count = write_sets(fec_sets, path, output_format)
        lost = f"; {len(rows) - count:,} were no longer in memory" if count < len(rows) else ""
        app.notify(f"wrote {counted(count, 'set')} to {printable(path)}{lost}", markup=False)

    def write_reporting(path: str, output_format: str) -> None:
        try:
            return write(path, output_format)
        except InputError as error:
            text = printable(str(error))
        except ValueError:  # the store's file was closed
            text = f"{printable(path)} was not written: its input was closed"
        return app.notify(text, severity="error", markup=False)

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
            app.notify(f"writing {counted(len(rows), 'set')}…")
            Thread(target=write_reporting, args=(path, output_format)).start()

    remark = "the ending picks the format: .jsonl, .csv or .parquet"
    text = f"export {counted(len(rows), 'set')} to"
    return Question(text, answer, f"{stem}.jsonl", remark=remark)
