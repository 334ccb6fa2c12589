"""`--feed`, which the `feeds` command and the UI share."""

import click

from fecscope.tui.cli.options import Parsed

feed_option = click.option(
    "--feed",
    "feed_rules",
    type=Parsed("name=match", "analysis.feed_rules", "parse_feed"),
    multiple=True,
    help="Name a feed by src:ADDRESS[/BITS], dst:ADDRESS[/BITS], port:N, iface:NAME or file:PATH, "
    "joined by commas. May repeat. Without it, each destination and port is a feed.",
)
