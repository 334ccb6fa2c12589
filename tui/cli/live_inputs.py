"""The options that name an interface or a socket, and the capture that they describe."""

from typing import TYPE_CHECKING, Any

from fecscope.core.errors import InputError
from fecscope.tui.cli.options import (
    DURATION,
    ENDPOINT,
    SIZE,
    Whole,
    above_zero,
    completing,
    live_option,
    recording_option,
    together,
)

if TYPE_CHECKING:
    from fecscope.core.sources.live.options import LiveOptions, Recording

_SMALLEST_FILE = 100_000
_FILES_KEPT = 10

source_options = together(
    live_option(
        "-i",
        "--interface",
        "interfaces",
        multiple=True,
        metavar="NAME",
        shell_complete=completing("core.sources.live.host", "interface_names", "any"),
        help="Capture on this interface, or on 'any'. May repeat.",
    ),
    live_option(
        "--port",
        "ports",
        type=Whole(1, 65_535),
        multiple=True,
        metavar="N",
        help="Capture only shreds that come to this port. May repeat.",
    ),
    live_option(
        "-f",
        "--capture-filter",
        metavar="FILTER",
        help="Capture only what this tcpdump filter keeps.",
    ),
    live_option("--listen", type=ENDPOINT, help="Receive forwarded shreds here; multicast too."),
    live_option(
        "--duration", type=DURATION, callback=above_zero, help="Stop after this long, as in 30s."
    ),
)
live_options = together(
    source_options,
    recording_option("--write", metavar="FILE", help="Record the captured packets as pcapng."),
    recording_option("--rotate-size", type=SIZE, help="Record to numbered files of this size."),
    recording_option(
        "--rotate-files",
        type=Whole(1, 99_999),
        metavar="N",
        help=f"Keep only the last N of them. [default: {_FILES_KEPT}]",
    ),
    recording_option("--overwrite", is_flag=True, help="Let --write replace an earlier recording."),
)

_FLAGS = {
    "interfaces": "-i", "listen": "--listen", "ports": "--port", "capture_filter": "-f",
    "write": "--write", "rotate_size": "--rotate-size", "rotate_files": "--rotate-files",
    "overwrite": "--overwrite",
}  # fmt: skip


def live_flags(given: dict[str, Any]) -> list[str]:
    """The options in use that only a live capture can obey."""
    return [flag for name, flag in _FLAGS.items() if given.get(name)]


def live_options_from(given: dict[str, Any], **more: bool) -> "LiveOptions":
    from fecscope.core.sources.live.options import LiveOptions

    if listen := given["listen"]:
        if given["ports"] or given["capture_filter"] or given["reader"] == "pyshark":
            raise InputError("--listen is a plain socket: --port, -f and pyshark do not apply")
        if len(given["interfaces"]) > listen.address.is_multicast or "any" in given["interfaces"]:
            raise InputError(
                "with --listen, -i may only name the one interface of a multicast group"
            )
    return LiveOptions(
        interfaces=given["interfaces"],
        ports=frozenset(given["ports"]),
        capture_filter=given["capture_filter"],
        local_ips=tuple(address.packed for address in given["local_ip"]),
        listen=listen,
        reader=given["reader"],
        duration=given["duration"],
        recording=_recording(given),
        **more,
    )


def _recording(given: dict[str, Any]) -> "Recording | None":
    from fecscope.core.sources.live.options import Recording

    path, size, files = map(given.get, ("write", "rotate_size", "rotate_files"))
    if files and size is None:
        raise InputError("--rotate-files needs --rotate-size")
    if size is not None and (not path or size < _SMALLEST_FILE):
        raise InputError("--rotate-size needs --write FILE, and at least 100kB")
    if given.get("overwrite") and not path:
        raise InputError("--overwrite needs --write FILE")
    if path == "-":
        raise InputError("--write needs a file: standard output is taken")
    return Recording(path, size, files or _FILES_KEPT, given["overwrite"]) if path else None
