"""The options that name files and samples, and the stream that they open."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.core.text import label_of
from fecscope.core.units import printable
from fecscope.tui.cli.options import file_option, sample, together

if TYPE_CHECKING:
    from fecscope.core.batch import Stream
    from fecscope.core.source import Source
    from fecscope.core.sources.files.forms import FileOptions
    from fecscope.tui.app.opening import Opener

file_options = together(
    click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=click.Path(readable=False)),
    sample,
    file_option("--follow", is_flag=True, help="Go on reading a file as it grows, until Ctrl-C."),
    file_option(
        "-Y",
        "--display-filter",
        metavar="FILTER",
        help="Read only the packets that this Wireshark display filter keeps.",
    ),
    file_option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        help="The column of header rows that holds a field, as in slot=block. May repeat.",
    ),
    file_option(
        "--time-unit",
        type=click.Choice(["s", "ms", "us", "ns"], case_sensitive=False),
        metavar="UNIT",
        help="s, ms, us or ns, for header rows whose times are not since the epoch.",
    ),
)


def names_files(given: dict[str, Any]) -> bool:
    return bool(given.get("inputs") or given.get("sample"))


def file_input(given: dict[str, Any], *, tail: bool) -> tuple[str, "Callable[[], Stream]", bool]:
    """The input's label, what opens it, and whether it is still being written."""
    from fecscope import samples
    from fecscope.core.sources.files.reading import is_pipe, read_files

    names = given["inputs"]
    if given["sample"]:
        if names:
            raise InputError("give files or --sample, not both")
        if given.get("follow") or given.get("display_filter"):
            raise InputError("--follow and -Y are for files, not for --sample")
        name = samples.checked(given["sample"])
        return f"synthetic sample {name}", partial(samples.read_sample, name), False
    if names[0] in samples.names() and not os.path.lexists(names[0]):
        raise InputError(f"{names[0]}: no such file; for the sample, give --sample {names[0]}")
    label = printable(label_of(names[0]))
    label += f" and {len(names) - 1} more" if len(names) > 1 else ""
    options = reading_options(given, tail=tail)
    return label, partial(read_files, names, options), options.follow or any(map(is_pipe, names))


def opener_for(source: "Source", given: dict[str, Any]) -> "Opener":
    """What opens further inputs on the screen. A sample's leaders sign nothing else."""
    from fecscope.tui.app.opening import Opener

    settings = replace(source.settings, leader_of=None) if given.get("sample") else source.settings
    return Opener(settings, source.local_ips, reading_options(given))


def reading_options(given: dict[str, Any], *, tail: bool = False) -> "FileOptions":
    from fecscope.core.sources.files.forms import FileOptions
    from fecscope.core.sources.rows.columns import parse_columns

    return FileOptions(
        reader=given.get("reader", "auto"),
        tail=tail,
        follow=given.get("follow", False),
        display_filter=given.get("display_filter"),
        columns=parse_columns(given.get("columns", ())),
        time_unit=given.get("time_unit"),
    )
