"""The options of the commands that export records."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.options import together

RECORD_FORMATS = ("jsonl", "csv", "parquet")


def export_options(*formats: str) -> Callable[[Any], Any]:
    """`--format` and `-o`, passed as `output_format` and `output`. The first is the default."""
    return together(
        click.option(
            "--format",
            "output_format",
            type=click.Choice(formats, case_sensitive=False),
            help=f"By default what the ending of -o's file names, else {formats[0]}.",
        ),
        click.option(
            "-o",
            "--output",
            metavar="FILE",
            help="Write to FILE, which appears only once it is whole.",
        ),
    )


def chosen_format(output_format: str | None, output: str | None, default: str) -> str:
    from fecscope.core.export.writing import format_of

    return output_format or format_of(output) or default


def check_not_input(output: str | None, given: dict[str, Any]) -> None:
    for name in given.get("inputs", ()) if output and os.path.isfile(output) else ():
        with suppress(OSError):
            if os.path.samefile(name, output or ""):
                raise InputError(f"-o {output} would replace the input")
