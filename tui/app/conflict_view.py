"""Both sides of the selected set's conflicts, and the key that saves them as evidence."""

from fecscope.core.export.evidence import save_evidence
from fecscope.core.track.fec_set import FecSet
from fecscope.tui.app.scrolling import Pager
from fecscope.tui.app.view import Key, Need
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.conflict import conflict_lines
from fecscope.tui.render.line import Line


class ConflictView(Pager):
    def __init__(self, workspace: Workspace, fec_set: FecSet) -> None:
        super().__init__("conflict", self._both_sides)
        self._workspace, self._set = workspace, fec_set

    def keys(self) -> list[Key]:
        does = "save the two shreds of each conflict here, as a capture"
        return [Key(("s",), "s", does, self._save, "save evidence"), *super().keys()]

    def _both_sides(self, width: int) -> list[Line]:
        fec_set, name_of = self._set, self._workspace.extensions.name_of
        drawn = (conflict_lines(fec_set, kind, width, name_of) for kind in fec_set.evidence)
        return [line for lines in drawn for line in lines]

    def _save(self) -> None:
        paths = [save_evidence(self._set, kind) for kind in self._set.evidence]
        self._workspace.say(f"saved {', '.join(paths)}", "calm")


def conflict_keys(workspace: Workspace) -> list[Key]:
    """Offered while the selected set has a conflict."""

    def show() -> None:
        if fec_set := workspace.selected_set():
            workspace.push(ConflictView(workspace, fec_set))

    if workspace.selected is None or "conflict" not in workspace.selected.problems:
        return []
    return [Key(("c",), "c", "both sides of this set's conflict", show, "conflict", Need.PRESSING)]
