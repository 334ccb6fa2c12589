"""From a command's settings to its source. Every command that reads packets takes the same ones."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fecscope import samples
from fecscope.core.batch import Stream
from fecscope.core.errors import InputError, label_of
from fecscope.core.history.folder import Keeping, named_history
from fecscope.core.source import Source, history_source
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import Limited, is_pipe, read_files
from fecscope.core.sources.rows.columns import parse_columns
from fecscope.core.times import TimeChoice
from fecscope.core.track.settings import Settings
from fecscope.core.units import printable
from fecscope.tui.cli.options.shared import (
    Files,
    HistoryOptions,
    NamedFeeds,
    ReaderOptions,
    RecordingOptions,
    Rooted,
    Timed,
    Tracking,
)


def source_from(
    options: Tracking,
    *,
    keep_data: bool = False,
    decode: bool = True,
    on_screen: bool = False,
    live: bool = False,
    look: int | None = None,
) -> Source:
    """With `live`, no input means this host. `look` stands in for a missing `--duration`."""
    files = options if isinstance(options, Files) and options.names_files else None
    capture = options if isinstance(options, RecordingOptions) else None
    flags, duration = (capture.live_flags, capture.duration) if capture else ([], None)
    if files and flags:
        raise InputError(
            f"{flags[0]} is for a live capture, so it does not go with a file or sample"
        )
    if not (files or live or flags or duration):
        host = "-i INTERFACE" if capture else "run 'fecscope live'"
        raise InputError(
            f"name a capture, a history, - for standard input, --sample NAME, or {host}"
        )
    settings = _settings(options, files, keep_data=keep_data or on_screen, decode=decode)
    local_ips = tuple(address.packed for address in options.local_ips)
    times = (
        TimeChoice(options.since, options.before) if isinstance(options, Timed) else TimeChoice()
    )
    feeds = options.feed_rules if isinstance(options, NamedFeeds) else ()
    source_of = partial(
        Source,
        settings=settings,
        local_ips=local_ips,
        feeds=feeds,
        times=times,
        keep=_keeping(options, times, on_screen=on_screen)
        if isinstance(options, HistoryOptions)
        else None,
    )
    if files and (folder := named_history(files.inputs)):
        if files.sample or files.display_filter:
            raise InputError(f"{printable(folder)}: a history goes with neither --sample nor -Y")
        if duration and not files.follow:
            raise InputError("--duration needs --follow; for a history's last minutes, give --from")
        if isinstance(options, HistoryOptions) and options.history:
            raise InputError(f"{printable(folder)}: is a history already: copy the folder")
        settings = replace(settings, keep_data=keep_data)  # the screen asks for none of a history
        source = history_source(folder, settings, follow=files.follow, duration=duration or look)
        return replace(source, times=times, feeds=feeds)

    if not files:
        from fecscope.tui.cli.live_source import live_source  # psutil and urllib3 are slow to load

        assert capture
        # A service may well start before its validator does.
        waits = live and not (on_screen or look)
        return live_source(source_of, capture, settings, look, waits=waits, on_screen=on_screen)
    reading = file_options(options, tail=on_screen)
    label, open_stream, endless = _file_input(files, reading)
    if not endless:
        if duration:
            raise InputError(
                "--duration is for a live capture, a pipe or --follow, not a whole file"
            )
        return source_of(label, open_stream)
    limited = Limited(open_stream, duration or (look if files.follow else None))
    return source_of(label, limited.open, endless=True, stop=limited.stop)


def _keeping(options: HistoryOptions, times: TimeChoice, *, on_screen: bool) -> Keeping | None:
    """The screen opens on a history that a service keeps, and leaves the writing to it."""
    if options.history is None:
        if "--history-size" in options.typed:
            raise InputError("--history-size needs --history FOLDER")
        return None
    if not options.history:
        raise InputError("--history needs the name of a folder")
    if times:
        raise InputError("--history keeps the whole input: give --from and --to when you read it")
    return Keeping(options.history, options.history_size, may_only_read=on_screen)


def _settings(options: Tracking, files: Files | None, *, keep_data: bool, decode: bool) -> Settings:
    if options.leader and options.no_verify:
        raise InputError("--leader needs the hashes that --no-verify skips: drop one of them")
    leader_of = None
    named = options.rpc or options.leader or options.schedule or options.schedule_start is not None
    if named or (files and files.sample):
        from fecscope.tui.cli.cluster import leaders_from  # urllib3 and ijson are slow to load

        leader_of = leaders_from(options, live=not files or any(map(is_pipe, files.inputs)))
    return Settings(
        leader_of=leader_of,
        verify=not options.no_verify,
        decode=decode and not options.no_decode,
        keep_data=keep_data,
        linger=options.linger,
        slow=options.slow,
        shape=options.shape,
        decode_time=options.decode_time,
        identity=options.identity,
        root=options.root if isinstance(options, Rooted) else None,
    )


def _file_input(files: Files, options: FileOptions) -> tuple[str, Callable[[], Stream], bool]:
    """The input's label, what opens it, and whether it is still being written."""
    names = files.inputs
    if files.sample:
        if names:
            raise InputError("give files or --sample, not both")
        if files.follow or files.display_filter:
            raise InputError("--follow and -Y are for files, not for --sample")
        name = samples.checked(files.sample)
        return f"synthetic sample {name}", partial(samples.read_sample, name), False
    if names[0] in samples.names() and not os.path.lexists(names[0]):
        raise InputError(f"{names[0]}: no such file; for the sample, give --sample {names[0]}")
    label = printable(label_of(names[0]))
    label += f" and {len(names) - 1} more" if len(names) > 1 else ""
    return label, partial(read_files, names, options), files.follow or any(map(is_pipe, names))


def file_options(options: ReaderOptions, *, tail: bool = False) -> FileOptions:
    files = options if isinstance(options, Files) else Files()
    return FileOptions(
        reader=options.reader,
        tail=tail,
        follow=files.follow,
        display_filter=files.display_filter,
        columns=parse_columns(files.columns),
        time_unit=files.time_unit,
    )
