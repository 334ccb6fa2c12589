"""Other inputs from within the screen: pasted text, a typed description, a file or a sample."""

import os
from dataclasses import dataclass, replace
from functools import cache, partial

from fecscope import samples
from fecscope.core.cluster.leaders import RpcLeaders
from fecscope.core.errors import InputError
from fecscope.core.session.session import Session
from fecscope.core.session.updates import Publisher, Update
from fecscope.core.source import Source
from fecscope.core.sources.description import looks_like_description, parse_description
from fecscope.core.sources.files.reading import FileOptions, read_files, read_pasted
from fecscope.core.sources.rows.columns import parse_columns
from fecscope.core.sources.rows.times import TIME_UNITS
from fecscope.core.track.settings import MAX_AGE, Settings
from fecscope.core.units import printable
from fecscope.tui.app import glossary
from fecscope.tui.app.picker import Picker
from fecscope.tui.app.scrolling import Pager
from fecscope.tui.app.view import Key, Need
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.line import Line, paragraph

MAX_PASTE = 32 * 2**20
# Up to this, text is read between two keys. Longer text goes to an ingest process.
MAX_PASTE_AT_ONCE = 2**19
MAX_SETS_OVERLAID = 50

_PASTED = "pasted text"


@dataclass(frozen=True, slots=True)
class Opener:
    """Judges new inputs with the command line's settings. Samples have leaders of their own."""

    settings: Settings
    local_ips: tuple[bytes, ...] = ()
    options: FileOptions = FileOptions()  # noqa: RUF009

    def keys(self, workspace: Workspace) -> list[Key]:
        def pick() -> None:
            workspace.push(
                Picker(
                    workspace,
                    partial(self.open_file, workspace),
                    partial(self.open_sample, workspace),
                )
            )

        def ask() -> None:
            workspace.ask(
                "describe a set",
                partial(self.describe, workspace),
                example="32:32 data=29 coding=7",
            )

        hint = "" if len(workspace.session.history) else "describe a set"
        return [
            Key(
                ("o",),
                "o",
                "open a file or a sample; or paste rows or shreds at any time",
                pick,
                "open a file",
                Need.LOW,
            ),
            Key(("d",), "d", "describe a set, as in 32:32 d0-28@0ms c0-2@4ms", ask, hint),
        ]

    def open_file(self, workspace: Workspace, path: str) -> None:
        if not (os.path.isfile(path) or os.path.isdir(path)):
            cause = "is not a regular file" if os.path.exists(path) else "no such file or directory"
            raise InputError(f"{printable(path)}: {cause}")
        name = os.path.abspath(path) if path == "-" else path
        opened = partial(read_files, [name], self._plain_options)
        workspace.open(Source(printable(path), opened, self.settings, self.local_ips))

    def open_sample(self, workspace: Workspace, name: str) -> None:
        from fecscope.samples.leaders import sample_leaders  # it loads numpy

        settings = replace(self.settings, leader_of=sample_leaders(name))
        workspace.open(
            Source(f"synthetic sample {name}", partial(samples.read_sample, name), settings)
        )

    def describe(self, workspace: Workspace, text: str) -> None:
        if not parse_description(text).arrivals:
            raise InputError("add what has arrived, as in 32:32 data=29 coding=7")
        settings = Settings(
            linger=MAX_AGE, slow=self.settings.slow, decode_time=self.settings.decode_time
        )
        label = printable(" ".join(text.split())[:60])
        _show_at_once(
            workspace, Source(label, partial(read_pasted, text, label, FileOptions()), settings)
        )

    def paste(self, workspace: Workspace, text: str) -> None:
        if len(text) > MAX_PASTE or (len(text) > MAX_PASTE_AT_ONCE and workspace.is_live):
            raise InputError("too much to paste here: save it to a file, and open that with o")
        if looks_like_description(text):
            return self.describe(workspace, text)
        path = text.strip().strip("'\"")
        if len(path) < 4096 and os.path.exists(path):  # a file that was dropped on the terminal
            return workspace.ask("open", partial(self.open_file, workspace), path)
        source = Source(
            _PASTED,
            partial(read_pasted, text, _PASTED, self._plain_options),
            self.settings,
            self.local_ips,
        )
        # The screen's process must never wait for a server.
        asks_server = isinstance(self.settings.leader_of, RpcLeaders)
        if len(text) > MAX_PASTE_AT_ONCE or (asks_server and not workspace.is_live):
            return workspace.open(source)
        if asks_server:
            source = replace(source, settings=replace(self.settings, leader_of=None))
        try:
            return _show_at_once(workspace, source)
        except InputError as error:
            if "--time-unit" in str(error) or "--column" in str(error):
                example = "ms" if "--time-unit" in str(error) else "slot=NAME"
                workspace.ask(
                    "a time unit, or FIELD=NAME",
                    partial(self._paste_with, workspace, text),
                    example=example,
                )
            raise

    def _paste_with(self, workspace: Workspace, text: str, answer: str) -> None:
        choice = answer.strip().removeprefix("--time-unit").removeprefix("--column").strip()
        if choice.lower() in TIME_UNITS:
            options = replace(self.options, time_unit=choice.lower())
        elif "=" in choice:
            options = replace(
                self.options, columns={**self.options.columns, **parse_columns([choice])}
            )
        else:
            raise InputError("give s, ms, us or ns, or a column as in slot=NAME; Esc gives up")
        try:
            replace(self, options=options).paste(workspace, text)
        except InputError as error:
            if workspace.question is None:
                raise
            workspace.say(str(error), "problem")  # the next question keeps this answer

    @property
    def _plain_options(self) -> FileOptions:
        return FileOptions(
            self.options.reader, columns=self.options.columns, time_unit=self.options.time_unit
        )


def _show_at_once(workspace: Workspace, source: Source) -> None:
    """A live capture goes on underneath: a stray paste must not end it."""
    engine = source.engine()
    closed = [each for batch in engine.batches(source.open()) for each in batch]
    notes = [notice.text for notice in engine.traffic().notices if notice.warning]
    fec_sets = [fec_set for _, some in closed for fec_set in some]
    if not fec_sets:
        raise InputError(notes[0] if notes else f"{source.label}: holds no shreds")
    if not workspace.is_live:
        session, publisher = Session(source, speed=None), Publisher(engine)
        session.apply(Update([*map(publisher.closed, closed)], engine.traffic(), ended=True))
        return workspace.show(session)
    if len(fec_sets) > MAX_SETS_OVERLAID:
        notes.append(f"the first {MAX_SETS_OVERLAID} of {len(fec_sets):,} sets")

    @cache
    def lines(width: int) -> list[Line]:
        drawn = paragraph(f"{source.label}; the capture goes on", width, "dim")
        drawn += [line for note in notes for line in paragraph(note, width, "warning")]
        for fec_set in fec_sets[:MAX_SETS_OVERLAID]:
            drawn += [*Detail(fec_set, source.settings.slow).lines(width), []]
        return [*drawn, [(" ", "plain"), *legend()]]

    return workspace.push(Pager(source.label, lines, glossary.SET))
