"""Where an export goes: standard output, or a file that appears only once it is whole."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from fecscope.core.errors import InputError, os_cause


@contextmanager
def open_output(path: str | None) -> Iterator[BinaryIO]:
    """None and `-` are standard output. If the body fails, a file already at `path` is kept."""
    if path == "":
        raise InputError("cannot write to a file with an empty name")
    to_stdout = path is None or path == "-"
    try:
        if path is None or to_stdout:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                yield device
        else:
            with _replacing(os.path.realpath(path)) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        place = "standard output" if to_stdout else path
        raise InputError(f"cannot write {place}: {os_cause(error)}") from error


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    folder, name = os.path.split(path)
    partial = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(partial, stat.S_IMODE(os.stat(path).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
