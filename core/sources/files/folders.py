"""A folder as an input: one shred a file, or a rotated set of captures."""

import os
import re
from dataclasses import dataclass, field

from fecscope.core.batch import Batch, Stream
from fecscope.core.errors import InputError, os_cause
from fecscope.core.packets import Notice, Path, Progress
from fecscope.core.sources.files.bare import MAX_SHRED_FILE_BYTES, is_shred
from fecscope.core.sources.files.captures import parser_for
from fecscope.core.sources.files.chunks import compression_of
from fecscope.core.units import counted, printable

MAX_FOLDER_FILES = 1_000_000
_BATCH_FILES = 256


@dataclass(slots=True)
class Folder:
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


def survey(name: str) -> Folder:
    def refuse(error: OSError) -> None:
        raise InputError(f"{printable(error.filename)}: {os_cause(error)}") from error

    folder, paths, seen = Folder(printable(name)), [], 0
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


def read_folder(folder: Folder) -> Stream:
    """The bare shreds of a folder. Its containers are inputs of their own."""
    if folder.others:
        files, first = counted(len(folder.others), "file"), printable(folder.others[0])
        text = f"{folder.label}: passed over {files} with no shred or capture, such as {first}"
        yield Notice(f"others {folder.label}", text)
    way = Path(file=folder.label)
    for start in range(0, len(folder.shreds), _BATCH_FILES):
        shreds = map(_head, folder.shreds[start : start + _BATCH_FILES])
        yield Batch.of((None, way, shred, len(shred)) for shred in shreds)
        yield Progress(start / len(folder.shreds))
    yield Progress(1)
