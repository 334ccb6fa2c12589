"""The commands that hold one thing against another."""

from fecscope.tui.cli.options import shared
from fecscope.tui.cli.options.fields import flag
from fecscope.tui.cli.options.questions import Question


class Feeds(Question, shared.NamedFeeds, shared.Listed, shared.Nodes):
    """Show the time that each feed of INPUT saves, the sets that it rescues, and who sends it.

    A packet belongs to the first --feed that fits it, else to the feed 'other'. With no --feed,
    each destination and port is one.
    """

    summary = "What does each feed add to the others?"
    examples = (
        "fecscope feeds --sample two-feeds",
        "fecscope feeds shreds.pcap --feed turbine=port:8002 --feed paid=port:20000",
        "fecscope feeds a.pcap b.pcap --feed a=file:a.pcap --feed b=file:b.pcap",
        "fecscope feeds -i any --duration 1min -o feeds.json",
    )
    limit = shared.listing("senders", 10)
    every = flag("--all", help="List every sender.")
