"""Other inputs from within the screen: pasted text, a typed description, a file or a sample."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from fecscope import samples
from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.core.batch import Stream
from fecscope.core.errors import InputError
from fecscope.core.history.folder import is_history
from fecscope.core.session.session import Session
from fecscope.core.source import Source, history_source
from fecscope.core.sources.description import looks_like_description, parse_description
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files, read_pasted
from fecscope.core.sources.rows.columns import parse_columns
from fecscope.core.track.settings import MAX_AGE, Server, Settings
from fecscope.core.units import TIME_UNITS, printable

MAX_PASTE = 32 * 2**20
# Up to this, text is read between two keys. Longer text goes to an ingest process.
MAX_PASTE_AT_ONCE = 2**19

_PASTED = "pasted text"


@dataclass(frozen=True, slots=True)
class Opener:
    """Judges new inputs with the command line's settings. Samples have leaders of their own."""

    settings: Settings
    local_ips: tuple[bytes, ...] = ()
    options: FileOptions = FileOptions()  # noqa: RUF009
    feeds: tuple[FeedRule, ...] = ()

    def file(self, path: str) -> Source:
        """A file, a folder of files or a history; or, if nothing has that name, a sample."""
        if path in samples.names() and not os.path.exists(path):
            return self.sample(path)
        if not (os.path.isfile(path) or os.path.isdir(path)):
            cause = "is not a regular file" if os.path.exists(path) else "no such file or directory"
            raise InputError(f"{printable(path)}: {cause}")
        if is_history(path):
            settings = replace(self.settings, keep_data=False)
            return replace(history_source(path, settings), feeds=self.feeds)
        name = os.path.abspath(path) if path == "-" else path
        return self._source(printable(path), partial(read_files, [name], self._plain_options))

    def sample(self, name: str) -> Source:
        from fecscope.samples.leaders import sample_leaders  # the simulator would slow the start

        settings = replace(self.settings, leader_of=sample_leaders(name))
        return Source(f"synthetic sample {name}", partial(samples.read_sample, name), settings)

    def described(self, text: str) -> Session:
        if not parse_description(text).arrivals:
            raise InputError("add what has arrived, as in 32:32 data=29 coding=7")
        settings = Settings(
            linger=MAX_AGE, slow=self.settings.slow, decode_time=self.settings.decode_time
        )
        label = printable(" ".join(text.split())[:60])
        return _read_at_once(
            Source(label, partial(read_pasted, text, label, FileOptions()), settings)
        )

    def pasted(self, text: str) -> Session | Source:
        """A source, if it is for an ingest process to read."""
        if len(text) > MAX_PASTE:
            raise InputError("too much to paste here: save it to a file, and open that with o")
        if looks_like_description(text):
            return self.described(text)
        source = self._source(_PASTED, partial(read_pasted, text, _PASTED, self._plain_options))
        # The screen's process must never wait for a server.
        if len(text) > MAX_PASTE_AT_ONCE or isinstance(self.settings.leader_of, Server):
            return source
        return _read_at_once(source)

    def told(self, answer: str) -> "Opener":
        """With the time unit or the column that a paste lacked."""
        choice = answer.strip().removeprefix("--time-unit").removeprefix("--column").strip()
        if choice.lower() in TIME_UNITS:
            return replace(self, options=replace(self.options, time_unit=choice.lower()))
        if "=" not in choice:
            raise InputError("give s, ms, us or ns, or a column as in slot=NAME; Esc gives up")
        columns = {**self.options.columns, **parse_columns([choice])}
        return replace(self, options=replace(self.options, columns=columns))

    def _source(self, label: str, open_stream: Callable[[], Stream]) -> Source:
        return Source(label, open_stream, self.settings, self.local_ips, feeds=self.feeds)

    @property
    def _plain_options(self) -> FileOptions:
        return FileOptions(
            self.options.reader, columns=self.options.columns, time_unit=self.options.time_unit
        )


def _read_at_once(source: Source) -> Session:
    from fecscope.core.session.publisher import updates_of  # the engine would slow the start

    session = Session(source, speed=None)
    for update in updates_of(source):
        session.apply(update)
    if not len(session.store):
        warnings = (notice.text for notice in session.traffic.notices if notice.warning)
        raise InputError(session.failure or next(warnings, f"{source.label}: holds no shreds"))
    return session
