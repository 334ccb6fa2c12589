"""The keys that move the instant shown, or act on a live capture."""

from collections.abc import Callable

from fecscope.tui.app.view import Key, Need, twin
from fecscope.tui.app.workspace import Workspace


def playback_keys(workspace: Workspace, restart: Callable[[], None]) -> list[Key]:
    session, playback = workspace.session, workspace.session.playback

    def pause() -> None:
        playback.paused = not playback.paused

    def change_speed(faster: bool) -> None:
        playback.change_speed(faster=faster)
        workspace.say(f"speed {playback.speed:g}×")

    keys = []
    if session.now is not None and len(session.history):
        hint, need = ("resume", Need.PRESSING) if playback.paused else ("pause", Need.USUAL)
        keys.append(
            Key(("space",), "Space", "pause the view, never the capture", pause, hint, need)
        )
    if session.can_replay and len(session.history):
        at_end = session.now is None
        keys += [
            Key(("+", "="), "+ -", "replay faster or slower", lambda: change_speed(True)),
            twin(("-", "_"), lambda: change_speed(False)),
            Key(("r",), "r", "restart the replay", restart, "restart" * at_end),
            Key(
                ("e",),
                "e",
                "skip to the end",
                session.skip_to_end,
                "skip to end" * (not at_end),
                Need.LOW,
            ),
        ]
    if session.source.save_recent and workspace.ingest and not session.ended:
        does = "write the last seconds of packets to a file"
        keys.append(Key(("w",), "w", does, workspace.ingest.save_recent))
    return keys
