"""The commands that hold one thing against another."""

from fecscope.core.times import parse_time
from fecscope.tui.cli.options import shared
from fecscope.tui.cli.options.fields import Command, flag, optional
from fecscope.tui.cli.options.kinds import TEXT, Parsed, choice
from fecscope.tui.cli.options.questions import Analysis


class FeedsCommand(Analysis, shared.NamedFeeds, shared.Listed, shared.Nodes):
    """Race the feeds of INPUT, and say which to keep. With --baseline, say what each one adds to
    that feed alone: how much sooner a set can be decoded, and how many more can.

    A packet belongs to the first --feed that fits it, else to the feed 'other'. With no --feed,
    each destination and port is one.
    """

    summary = "Is this feed worth its price?"
    examples = (
        "fecscope feeds --sample two-feeds --baseline 8002",
        "fecscope feeds shreds.pcap --feed turbine=port:8002 --feed paid=port:20000",
        "fecscope feeds a.pcap b.pcap --feed a=file:a.pcap --feed b=file:b.pcap",
        "fecscope feeds -i any --duration 10min --baseline 8002 -o trial.html",
    )
    baseline = optional(
        TEXT,
        "--baseline",
        metavar="NAME",
        help="The feed that you would keep anyway: its name or, with no --feed, its port.",
    )
    by = optional(
        choice("leader", "time"),
        "--by",
        help="Split the gains too. With no --baseline, the first feed is that.",
    )
    format = shared.formats("text", "json", "jsonl", "csv", "parquet", "html")
    limit = shared.listing("senders and leaders", 10)
    every = flag("--all", help="List every sender and leader.")


class CompareCommand(
    Command,
    shared.Listed,
    shared.Chosen,
    shared.Printed,
    shared.NamedFeeds,
    shared.Files,
    shared.Tracking,
):
    """Hold two inputs against each other, or one before and after a time: loss, margin, waits,
    repair and incidents, and whether they differ by more than traffic varies anyway.

    Inputs that hold the same sets are two hosts, whose clocks must agree.
    """

    summary = "Did the change help? Which host does better?"
    examples = (
        "fecscope compare a.pcap b.pcap",
        "fecscope compare shreds.pcap --split 1s   # the last second against the rest",
        "fecscope compare a.pcap b.pcap -o compare.html",
    )
    split = optional(
        Parsed("time", parse_time),
        "--split",
        help="Compare before and after this time, given as for --from.",
    )
    format = shared.formats("text", "json", "jsonl", "html")
    limit = shared.listing("leaders", 5)
    every = flag("--all", help="List every leader that differs.")
