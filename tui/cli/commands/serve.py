from typing import Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.options import ENDPOINT, OrOff, feed
from fecscope.tui.cli.output_options import is_read


@subcommand(
    "serve",
    "Run unattended, with Prometheus metrics and set records.",
    "fecscope serve -i bond0 --rpc http://127.0.0.1:8899",
    "fecscope serve --metrics 10.0.0.5:9732 --feed paid=port:20000",
    "fecscope serve --listen 127.0.0.1:20000 --records sets.jsonl --host fra-1",
)
@click.option(
    "--metrics",
    type=OrOff(ENDPOINT),
    default="127.0.0.1:9732",
    show_default=True,
    help="Where Prometheus scrapes, or off. It asks no password.",
)
@click.option(
    "--records",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Append each set's record as JSON Lines, tagged with the host; - is standard output.",
)
@click.option("--host", metavar="NAME", help="The tag of the records. [default: the host's name]")
@feed
@input_options
def command(metrics: Any, records: str | None, host: str | None, **given: Any) -> None:
    """Watch this host's shreds with no UI, until SIGTERM or the end of INPUT.

    Only feeds that --feed names have metrics, so that no packet can add a series.
    """
    import signal
    import socket
    import sys

    # For the moments before and after the capture, which ends itself cleanly on a signal.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from fecscope.tui.cli.serving import serve

    if metrics is None and records is None:
        raise InputError("with --metrics off there is nothing to serve: give --records FILE")
    if host is not None and not (host.strip() and host.isprintable()):
        raise InputError(f"--host {host!r} is not a printable name")
    if records and is_read(records, given):
        raise InputError(f"--records {records} would append to the input")
    source = source_from(given, live=True, prefer_native=True)
    serve(source, metrics, given["feed_rules"], records, host or socket.gethostname())
