"""The options that name files and samples, and the stream that they open."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.core.units import printable
from fecscope.tui.cli.options import sample, together

if TYPE_CHECKING:
    from fecscope.core.observation import Stream

file_options = together(
    click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=click.Path(readable=False)),
    sample,
)


def names_files(given: dict[str, Any]) -> bool:
    return bool(given.get("inputs") or given.get("sample"))


def file_input(given: dict[str, Any], *, tail: bool) -> tuple[str, "Callable[[], Stream]", bool]:
    """The input's label, what opens it, and whether it is still being written."""
    from fecscope import samples
    from fecscope.core.capture.chunks import STANDARD_INPUT
    from fecscope.core.capture.files import FileOptions, is_pipe, read_files

    names = given["inputs"]
    if given["sample"]:
        if names:
            raise InputError("give files or --sample, not both")
        name = samples.checked(given["sample"])
        return f"synthetic sample {name}", partial(samples.read_sample, name), False
    label = "standard input" if names[0] == STANDARD_INPUT else printable(names[0])
    label += f" and {len(names) - 1} more" if len(names) > 1 else ""
    options = FileOptions(reader=given["reader"], tail=tail)
    return label, partial(read_files, names, options), any(map(is_pipe, names))
