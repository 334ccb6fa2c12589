"""From a command's options to a job. Every command that reads packets takes the same ones."""

from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.file_inputs import file_input, file_options, names_files
from fecscope.tui.cli.options import ADDRESS, together
from fecscope.tui.cli.tracking import settings_from, tracking_options

if TYPE_CHECKING:
    from fecscope.core.job import Job

common_options = together(
    click.option(
        "--reader",
        type=click.Choice(["auto", "pyshark", "native"]),
        default="auto",
        help="Who reads the packets: Wireshark through pyshark, or fecscope itself.",
    ),
    click.option(
        "--local-ip",
        type=ADDRESS,
        multiple=True,
        help="An address of the watched host: what it sends is not counted. May repeat.",
    ),
    tracking_options,
)
input_options = together(file_options, common_options)


def job_from(given: dict[str, Any], *, keep_data: bool = False, on_screen: bool = False) -> "Job":
    """`given` holds the values of `input_options`, by name."""
    from fecscope.core.job import Job

    settings = settings_from(given, keep_data=keep_data)
    local_ips = tuple(address.packed for address in given["local_ip"])
    if not names_files(given):
        raise InputError("name a capture, - for standard input, --sample NAME or -i INTERFACE")
    label, open_stream, endless = file_input(given, tail=on_screen)
    return Job(label, open_stream, settings, local_ips, endless)
