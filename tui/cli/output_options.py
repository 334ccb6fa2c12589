"""The options that say where results go, in what format, and how many are listed."""

import os
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.options import Whole, ascii_only, together

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output

RECORD_FORMATS = ("text", "jsonl", "csv", "parquet")
ANALYSIS_FORMATS = ("text", "json", "jsonl")
SETS_LISTED = 20

_COMPRESSED = ("gz", "zst", "bz2", "xz", "zip")
_MOST_LISTED = 100_000
_READ_FILES = ("inputs", "nodes", "schedule")


def output_options(*formats: str) -> Callable[[Any], Any]:
    """`--format`, `-o` and, for text, `--ascii`, passed as `output`. The first is the default."""
    options = together(
        click.option(
            "--format",
            "output_format",
            type=click.Choice(formats, case_sensitive=False),
            metavar="FORMAT",
            help=f"{_listed(formats)}. [default: by -o's ending, else {formats[0]}]",
        ),
        click.option("-o", "--output", metavar="FILE", help="Write there, not to standard output."),
        *([ascii_only] if "text" in formats else []),
    )

    def decorate(command: Callable[..., Any]) -> Any:
        @wraps(command)
        def with_output(output_format: str | None, output: str | None, **given: Any) -> Any:
            from fecscope.tui.cli.printing import Output

            path = None if output == "-" else output
            if path is not None and is_read(path, given):
                raise InputError(f"-o {path} would replace the input")
            chosen = output_format or _format_of(path, formats)
            in_ascii = given.pop("ascii_only", False)
            return command(output=Output(path, chosen, in_ascii), **given)

        return options(with_output)

    return decorate


def _listed(formats: Iterable[str]) -> str:
    return " or ".join(", ".join(formats).rsplit(", ", 1))


def _format_of(path: str | None, formats: tuple[str, ...]) -> str:
    """A name that promises what we would not write is refused."""
    from fecscope.core.export.writing import format_of

    ending = os.path.splitext(path or "")[1][1:].lower()
    named = ending if ending in formats else format_of(path)
    if ending in _COMPRESSED:
        raise InputError(f"-o {path}: nothing is compressed here, so pipe the output instead")
    if named and named not in formats:
        raise InputError(f"-o {path}: this command writes {_listed(formats)}, not {named}")
    return named or formats[0]


def is_read(path: str, given: dict[str, Any]) -> bool:
    """Whether a file is one of those that the command reads."""
    names = (name for option in _READ_FILES for name in given.get(option, ()))
    return os.path.isfile(path) and any(
        os.path.isfile(name) and os.path.samefile(name, path) for name in names
    )


def listing_options(things: str, default: int, every: str) -> Callable[[Any], Any]:
    """`--limit` and `--all`, for `list_limit`. `every` is the help of `--all`."""
    return together(
        click.option(
            "--limit",
            type=Whole(0, _MOST_LISTED),
            default=default,
            show_default=True,
            metavar="N",
            help=f"The most {things} to list.",
        ),
        click.option("--all", "every", is_flag=True, help=every),
    )


def list_limit(given: dict[str, Any], unlimited: "Output | None" = None) -> int:
    """`--all` lifts the default limit. An `unlimited` output has everything, unless it is text."""
    source = click.get_current_context().get_parameter_source("limit")
    is_typed = source is click.core.ParameterSource.COMMANDLINE
    if is_typed and unlimited and not unlimited.is_text:
        raise InputError(f"--limit is for text: {unlimited.format} has everything")
    return _MOST_LISTED if given["every"] and not is_typed else int(given["limit"])
