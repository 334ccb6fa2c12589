"""From a command's options to a source. Every command that reads packets takes the same ones."""

from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.file_inputs import file_input, file_options, names_files
from fecscope.tui.cli.live_inputs import live_flags, live_options, live_options_from
from fecscope.tui.cli.options import ADDRESS, counting_option, together
from fecscope.tui.cli.tracking_options import settings_from, tracking_options

if TYPE_CHECKING:
    from fecscope.core.source import Source

reader_options = together(
    counting_option(
        "--reader",
        type=click.Choice(["auto", "pyshark", "native"], case_sensitive=False),
        default="auto",
        metavar="READER",
        help="Who reads the packets: pyshark (Wireshark), native, or auto.",
    ),
    counting_option(
        "--local-ip",
        type=ADDRESS,
        multiple=True,
        help="An address of the watched host: what it sends is not counted. May repeat.",
    ),
)
common_options = together(reader_options, tracking_options)
input_options = together(file_options, live_options, common_options)


def source_from(
    given: dict[str, Any],
    *,
    keep_data: bool = False,
    on_screen: bool = False,
    live: bool = False,
    prefer_native: bool = False,
) -> "Source":
    """`given` holds the values of `input_options`. With `live`, no input means this host."""
    from fecscope.core.source import Source

    flags, duration = live_flags(given), given.get("duration")
    if names_files(given) and flags:
        raise InputError(
            f"{flags[0]} is for a live capture, so it does not go with a file or sample"
        )
    if not (names_files(given) or live or flags or duration):
        host = "-i INTERFACE" if "interfaces" in given else "run 'fecscope live'"
        raise InputError(f"name a capture, - for standard input, --sample NAME, or {host}")
    settings = settings_from(given, keep_data=keep_data or on_screen)
    local_ips = tuple(address.packed for address in given["local_ip"])

    if not names_files(given):
        from fecscope.core.sources.live.capture import LiveCapture

        capture = LiveCapture(
            live_options_from(given, keep_recent=on_screen, prefer_native=prefer_native)
        )
        label = capture.options.label
        return Source(
            label, capture.open, settings, local_ips, True, capture.save_recent, capture.stop
        )
    label, open_stream, endless = file_input(given, tail=on_screen)
    if not endless:
        if duration:
            raise InputError(
                "--duration is for a live capture, a pipe or --follow, not a whole file"
            )
        return Source(label, open_stream, settings, local_ips)
    from fecscope.core.sources.files.reading import Limited

    limited = Limited(open_stream, duration)
    return Source(label, limited.open, settings, local_ips, endless=True, stop=limited.stop)
