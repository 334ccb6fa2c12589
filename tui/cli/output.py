"""Where a command's results go and in what format, and its warnings."""

import os
import sys
from importlib.util import find_spec
from typing import NamedTuple

from fecscope.core.errors import InputError
from fecscope.core.export.writing import format_of
from fecscope.core.units import printable
from fecscope.tui.cli.options.fields import OptionGroup
from fecscope.tui.cli.options.shared import Drawn, Listed, Written, either

_COMPRESSED = ("gz", "zst", "bz2", "xz", "zip")
_PAGES = ("html", "htm")


def warn(text: str) -> None:
    print(f"fecscope: warning: {printable(text)}", file=sys.stderr)


class Output(NamedTuple):
    """A `path` of None is standard output."""

    path: str | None = None
    format: str = "text"
    ascii_only: bool = False

    @property
    def is_text(self) -> bool:
        return self.format == "text"

    @property
    def shows_notes(self) -> bool:
        """Whether the user reads the warnings in the results, and need not be told twice."""
        return self.is_text and self.path is None


def output_of(options: Written) -> Output:
    path = None if options.output == "-" else options.output
    if path is not None and is_read(path, options):
        raise InputError(f"-o {path} would replace the input")
    chosen = options.format or _format_of(path, type(options).format.attributes["type"].choices)
    if chosen == "html" and not find_spec("matplotlib"):
        raise InputError("a page needs matplotlib: install fecscope[html]")
    if chosen == "html" and path is None and sys.stdout.isatty():
        raise InputError("a page is for a browser: give -o FILE.html")
    return Output(path, chosen, isinstance(options, Drawn) and options.ascii_only)


def _format_of(path: str | None, formats: tuple[str, ...]) -> str:
    """A name that promises what we would not write is refused."""
    ending = os.path.splitext(path or "")[1][1:].lower()
    named = ending if ending in formats else "html" if ending in _PAGES else format_of(path)
    if ending in _COMPRESSED:
        raise InputError(f"-o {path}: nothing is compressed here, so pipe the output instead")
    if named and named not in formats:
        raise InputError(f"-o {path}: this command writes {either(formats)}, not {named}")
    return named or formats[0]


def is_read(path: str, options: OptionGroup) -> bool:
    """Whether a file is one of those that the command reads."""
    return os.path.isfile(path) and any(
        os.path.isfile(name) and os.path.samefile(name, path) for name in options.files_read()
    )


def text_limit(options: Listed, output: Output) -> int:
    """How many to list, for a command whose other formats have everything."""
    if "--limit" in options.typed and not output.is_text:
        raise InputError(f"--limit is for text: {output.format} has everything")
    return options.most_listed
