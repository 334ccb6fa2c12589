"""From a command's settings to a live capture."""

from collections.abc import Callable

from fecscope.core.cluster.discovery import discovered
from fecscope.core.errors import InputError
from fecscope.core.source import Source
from fecscope.core.sources.live.capture import LiveCapture
from fecscope.core.sources.live.options import LiveOptions, Recording
from fecscope.core.track.settings import Settings
from fecscope.tui.cli.options.shared import (
    FILES_KEPT,
    CaptureOptions,
    RecordingOptions,
)

_SMALLEST_FILE = 100_000


def live_source(
    source_of: Callable[..., Source],
    options: RecordingOptions,
    settings: Settings,
    look: int | None,
    *,
    waits: bool,
    on_screen: bool,
) -> Source:
    """If it `waits`, a validator that starts later is still found."""
    if not options.no_discover:
        settings = discovered(settings, waits=waits)
    host_options = live_options(options, look, keep_recent=on_screen)
    opened = LiveCapture(host_options)
    return source_of(
        host_options.label,
        opened.open,
        settings=settings,
        endless=True,
        save_recent=opened.save_recent,
        stop=opened.stop,
    )


def live_options(
    options: CaptureOptions,
    look: int | None = None,
    *,
    keep_recent: bool = False,
) -> LiveOptions:
    interfaces, listen = (tuple(dict.fromkeys(options.interfaces)), options.listen)
    only = interfaces[0] if len(interfaces) == 1 and interfaces != ("any",) else None
    narrowed = options.ports or options.capture_filter or options.promiscuous
    if listen and only and not narrowed and all(end.address.is_multicast for end in listen):
        interfaces = ()
    if listen and not interfaces and (narrowed or options.reader == "pyshark"):
        raise InputError("--port, -f and pyshark do not apply to --listen: add -i to capture too")
    if options.promiscuous and (not interfaces or "any" in interfaces):
        raise InputError("--promiscuous needs -i with the mirror port's name, not 'any'")
    return LiveOptions(
        interfaces=interfaces,
        promiscuous=options.promiscuous,
        group_interface=only,
        ports=frozenset(options.ports),
        capture_filter=options.capture_filter,
        local_ips=tuple(address.packed for address in options.local_ips),
        listen=tuple(dict.fromkeys(listen)),
        reader=options.reader,
        duration=options.duration or look,
        recording=_recording(options) if isinstance(options, RecordingOptions) else None,
        keep_recent=keep_recent,
    )


def _recording(options: RecordingOptions) -> Recording | None:
    path, size, files = options.write, options.rotate_size, options.rotate_files
    if files and size is None:
        raise InputError("--rotate-files needs --rotate-size")
    if size is not None and (not path or size < _SMALLEST_FILE):
        raise InputError("--rotate-size needs --write FILE, and at least 100kB")
    if options.overwrite and not path:
        raise InputError("--overwrite needs --write FILE")
    if path == "-":
        raise InputError("--write needs a file: standard output is taken")
    return Recording(path, size, files or FILES_KEPT, options.overwrite) if path else None
