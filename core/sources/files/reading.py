"""Named inputs to one ordered stream. Each is recognised by its content, never by its name."""

import os
import re
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic_ns

from fecscope.core.batch import FULL_BATCH, NOTHING, Batch, Stream, time_list
from fecscope.core.errors import InputError, os_cause
from fecscope.core.packets import Described, Notice, Path, Progress, Tick
from fecscope.core.sources.files.captures import (
    UNKNOWN_FORM,
    WHOLE,
    has_tshark,
    parser_for,
    read_capture,
    read_with_tshark,
)
from fecscope.core.sources.files.chunks import (
    CHUNK_BYTES,
    STANDARD_INPUT,
    ByteSource,
    Chunks,
    StoppedError,
    compression_of,
    peek,
)
from fecscope.core.sources.files.forms import (
    MAX_SHRED_FILE_BYTES,
    FileForm,
    FileOptions,
    idling,
    is_shred,
)
from fecscope.core.sources.files.look_ahead import look_ahead
from fecscope.core.sources.order import MergeInput, in_time_order, merged, zero_is_unknown
from fecscope.core.units import SECOND, counted, printable

# A writer such as tcpdump holds packets back for up to a second.
_WRITER_DELAY = 3 * SECOND // 2
# Of several files, those written this recently before the newest are the ones to follow.
_STILL_WRITTEN_SECONDS = 5
MAX_FOLDER_FILES = 1_000_000
# A chunk of bare headers holds more packets than sorting and merging may hold at once.
_LARGEST_BATCH = 2 * FULL_BATCH
_MAGIC_BYTES = 12


@dataclass(slots=True)
class _Folder:
    """Its files by name, with numbers in their order. Hidden ones are left out."""

    label: str
    containers: list[str] = field(default_factory=list)
    shreds: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", name)]


def _head(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(MAX_SHRED_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{printable(path)}: {os_cause(error)}") from error


def _survey(name: str) -> _Folder:
    def refuse(error: OSError) -> None:
        raise InputError(f"{printable(error.filename)}: {os_cause(error)}") from error

    folder, paths, seen = _Folder(printable(name)), [], 0
    for parent, folders, files in os.walk(name, onerror=refuse):
        folders[:] = sorted((each for each in folders if each[0] != "."), key=_natural)
        seen += len(folders) + len(files)
        if seen > MAX_FOLDER_FILES:
            raise InputError(f"{folder.label}: holds over {MAX_FOLDER_FILES:,} files")
        paths += [
            os.path.join(parent, each) for each in sorted(files, key=_natural) if each[0] != "."
        ]
    for path in filter(os.path.isfile, paths):
        head = _head(path)
        if len(head) <= MAX_SHRED_FILE_BYTES and is_shred(head):
            folder.shreds.append(path)
        elif parser_for(head) or compression_of(head) or head.startswith(b"!<arch>\n"):
            folder.containers.append(path)
        else:
            folder.others.append(path)
    if not folder.shreds and not folder.containers:
        raise InputError(f"{folder.label}: is a folder with no shreds or captures: name its files")
    return folder


def _read_folder(folder: _Folder) -> Stream:
    """The bare shreds of a folder. Its containers are inputs of their own."""
    if folder.others:
        files, first = counted(len(folder.others), "file"), printable(folder.others[0])
        text = f"{folder.label}: passed over {files} with no shred or capture, such as {first}"
        yield Notice(f"others {folder.label}", text)
    way = Path(file=folder.label)
    for start in range(0, len(folder.shreds), FULL_BATCH):
        shreds = map(_head, folder.shreds[start : start + FULL_BATCH])
        yield Batch.of((None, way, shred, len(shred)) for shred in shreds)
        yield Progress(start / len(folder.shreds))
    yield Progress(1)


def is_pipe(name: str) -> bool:
    """Whether an input can be read only once, and may still be being written."""
    with suppress(OSError):
        status = os.fstat(0) if name == STANDARD_INPUT else os.stat(name)
        return status.st_mode >> 12 in (0o01, 0o14)  # a FIFO or a socket
    return False


def read_files(names: Sequence[str], options: FileOptions) -> Stream:
    """The packets of all inputs, merged by time.

    An exception thrown in ends the reading at its source, so that every stage gives what it holds.
    """
    thrown: list[Exception] = []
    with closing(_read_all(names, replace(options, is_ended=lambda: bool(thrown)))) as stream:
        for item in stream:
            try:
                yield item
            except Exception as error:  # noqa: BLE001
                thrown.append(error)
    if thrown:
        yield NOTHING
        raise thrown[0]


def _read_all(names: Sequence[str], options: FileOptions) -> Stream:
    if list(names).count(STANDARD_INPUT) > 1:
        raise InputError("standard input can be named only once")
    if options.display_filter and options.reader == "native":
        raise InputError("-Y needs Wireshark, which --reader native rules out")
    folders = {
        name: _survey(name) for name in names if name != STANDARD_INPUT and os.path.isdir(name)
    }
    files = [
        file for name in names for file in (folders[name].containers if name in folders else [name])
    ]
    followed = _still_written(files) if options.follow else set()
    parts: list[tuple[str, FileOptions]] = []
    for name in files:
        path = "/proc/self/fd/0" if name == STANDARD_INPUT else name
        may_part = not (name == STANDARD_INPUT or name in followed or options.display_filter)
        ranges = (yield from look_ahead(path, may_part)) if os.path.isfile(path) else [WHOLE]
        parts += [(name, replace(options, follow=name in followed, part=each)) for each in ranges]
    opens: list[Callable[[], Stream]] = [partial(_read_file, *each) for each in parts]
    opens += [
        partial(_read_folder, each) for each in folders.values() if each.shreds or each.others
    ]
    if len(opens) == 1:
        yield from opens[0]()
        return
    starts = [_first_time(name) if each.part == WHOLE else None for name, each in parts]
    starts += [None] * (len(opens) - len(parts))
    total = 0.0

    def with_progress(open_stream: Callable[[], Stream]) -> Stream:
        nonlocal total
        share = 0.0
        with closing(open_stream()) as stream:
            for item in stream:
                if isinstance(item, Described):
                    raise InputError("a description must be the only input")
                if isinstance(item, Progress):
                    total, share = total + item.share - share, item.share
                    yield Progress(min(1, total / len(opens)))
                else:
                    yield item

    yield from merged(
        [
            MergeInput(partial(with_progress, each), at)
            for each, at in zip(opens, starts, strict=True)
        ]
    )


def read_pasted(text: str, label: str, options: FileOptions) -> Stream:
    """The packets of a text in any form that a file may have."""
    data = text.encode(errors="replace")
    chunks = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
    form = yield from _recognise(chunks, label, options)
    if form.read is None:
        raise InputError(f"{label}: is not header rows, shreds in hex or base64, or a description")
    yield from form.read() if form.kind == "description" else _ordered(form.read())


def _recognise(
    chunks: Chunks, label: str, options: FileOptions, *, live: bool = False, path: str | None = None
) -> Generator[Batch, None, FileForm]:
    head, chunks = yield from idling(peek(chunks, _MAGIC_BYTES))
    if parser := parser_for(head):
        read = partial(read_capture, parser, chunks, label, options.part)
        return FileForm("capture", read)
    # The libraries for text take 0.1 s, which a capture must not pay.
    from fecscope.core.sources.files.other_forms import recognise_other

    return (yield from recognise_other(head, chunks, label, options, live=live, path=path))


def _is_file(name: str) -> bool:
    return name != STANDARD_INPUT and os.path.isfile(name)


def _still_written(names: Sequence[str]) -> set[str]:
    """Every pipe, and the newest files: the older ones of a rotated set are finished."""
    changed = {name: os.path.getmtime(name) for name in names if _is_file(name)}
    since = max(changed.values(), default=0) - _STILL_WRITTEN_SECONDS
    return {name for name in names if changed.get(name, since) >= since}


def _first_time(name: str) -> int | None:
    """Lets a long rotated set be merged with only a file or two open at a time."""
    if not _is_file(name):
        return None
    with closing(ByteSource(name)) as source, suppress(InputError):  # the real read reports it
        for item in _ordered(_capture_only(source)):
            if isinstance(item, Batch) and item:
                return next(iter(item))[0]
    return None


def _capture_only(source: ByteSource) -> Stream:
    form = yield from _recognise(source.chunks(), source.label, FileOptions())
    if form.kind == "capture" and form.read:
        yield from form.read()


def _in_parts(stream: Stream) -> Stream:
    with closing(stream):
        for item in stream:
            if isinstance(item, Batch) and len(item) > _LARGEST_BATCH:
                yield from (item[at : at + FULL_BATCH] for at in range(0, len(item), FULL_BATCH))
            else:
                yield item


def _ordered(stream: Stream, *, ticking: bool = False) -> Stream:
    stream = zero_is_unknown(_in_parts(stream))
    return in_time_order(_ticking(stream) if ticking else stream)


def _read_file(name: str, options: FileOptions) -> Stream:
    live = options.follow or (options.tail and is_pipe(name))
    with (
        closing(ByteSource(name, follow=options.follow, is_ended=options.is_ended)) as source,
        suppress(StoppedError),
    ):
        label = printable(source.label)
        path = name if _is_file(name) else None
        form = yield from _recognise(source.chunks(), label, options, live=live, path=path)
        if _goes_to_tshark(form, label, options, is_plain_file=path is not None and not live):
            yield from _ordered(read_with_tshark(name, label, options.display_filter, options.part))
        elif form.read and form.kind == "description":
            yield from form.read()
        elif form.read:
            yield from _ordered(_with_progress(form.read(), source, form), ticking=live)
        if source.was_replaced:
            yield Notice(f"replaced {label}", f"{label}: was emptied or replaced; following ended")


def _goes_to_tshark(
    form: FileForm, label: str, options: FileOptions, *, is_plain_file: bool
) -> bool:
    """Who reads a capture never changes a result. Wireshark has no part in the other forms."""
    if form.kind not in ("capture", "unknown"):
        if options.display_filter:
            raise InputError(f"{label}: -Y filters only captures, and this is none")
        return False
    asked = (
        "-Y"
        if options.display_filter
        else "--reader pyshark"
        if options.reader == "pyshark"
        else None
    )
    if asked and not is_plain_file:
        raise InputError(f"{label}: {asked} reads only finished, regular files")
    if asked or form.kind == "capture":
        return bool(asked)
    if options.reader == "native" or not is_plain_file or not has_tshark():
        raise InputError(f"{label}: {UNKNOWN_FORM}")
    return True


def _with_progress(stream: Stream, source: ByteSource, form: FileForm) -> Stream:
    """Rows are read first and counted afterwards, and each takes about half of the time."""
    share, is_counting = 0.5 if form.kind == "rows" else 1, False
    with closing(stream):
        for item in stream:
            if isinstance(item, Progress):
                is_counting = True
                yield Progress(0.5 + item.share / 2)
                continue
            yield item
            if source.size and not source.follows and not is_counting and isinstance(item, Batch):
                yield Progress(share * min(1, source.position / source.size))


def _ticking(stream: Stream) -> Stream:
    """Adds ticks while a pipe is idle, on the capture's clock: its host may not be this one."""
    newest: int | None = None
    read_at = 0
    with closing(stream):
        for item in stream:
            yield item
            if isinstance(item, Batch) and item:
                newest, read_at = time_list(item.times[-1:])[0], time.monotonic_ns()
            elif isinstance(item, Batch) and newest is not None:
                yield Tick(newest + time.monotonic_ns() - read_at - _WRITER_DELAY)


class _EnoughError(Exception):
    """Thrown into a stream, which ends at its source and gives what it still holds."""


class Limited:
    def __init__(self, open_stream: Callable[[], Stream], duration: int | None) -> None:
        self._open_stream = open_stream
        self._duration = duration
        self._stop_requested = False

    def stop(self) -> None:
        self._stop_requested = True

    def open(self) -> Stream:
        started = monotonic_ns()
        with closing(self._open_stream()) as stream, suppress(_EnoughError):
            for item in stream:
                yield item
                is_due = self._duration is not None and monotonic_ns() - started >= self._duration
                if is_due or self._stop_requested:
                    yield stream.throw(_EnoughError())
                    yield from stream
