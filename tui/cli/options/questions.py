"""The commands that put a question to the sets of an input."""

from typing import Any, Literal

from fecscope.tui.cli.options import shared
from fecscope.tui.cli.options.fields import (
    Command,
    Declaration,
    Variable,
    flag,
    many,
    one,
    optional,
)
from fecscope.tui.cli.options.kinds import (
    DURATION,
    FOLDER,
    KEY,
    SHAPE,
    SHARE,
    SIGNATURE,
    SLOT,
    Whole,
    choice,
)

BLOCK_SHREDS = 800
_UNTIL: tuple[Literal["recoverable", "entry-ready", "slot"], ...]
_UNTIL = ("recoverable", "entry-ready", "slot")


class Analysis(Command, shared.Chosen, shared.Printed, shared.Inputs):
    """Reads any input, and answers in text or JSON."""


class IncidentsCommand(Analysis, shared.NamedFeeds, shared.Listed):
    """Print the verdict on INPUT, and each incident with its evidence and what to check next.

    What is usual is learnt from INPUT itself. With --rpc or --schedule leaders are named, and with
    --identity the host's own slots are told from lost ones. Live, text comes as incidents begin
    and end; a record comes once, when nothing can change it, unless you ask for --updates.
    """

    summary = "What is wrong, since when, and whose fault is it?"
    examples = (
        "fecscope incidents --sample incident",
        "fecscope incidents -i bond0 --severity warning",
        "fecscope incidents shreds.pcap --rpc http://127.0.0.1:8899 --format jsonl",
    )
    format = shared.formats("text", "json", "jsonl", "csv", "parquet")
    severity = one(
        choice("info", "warning", "critical"),
        "--severity",
        default="info",
        metavar="LEVEL",
        help="Only incidents of this severity or worse: info, warning or critical.",
    )
    updates = flag(
        "--updates", help="Write a record whenever an incident begins, ends, or is judged anew."
    )
    limit = shared.listing("incidents", 20)
    every = flag("--all", help="List every incident.")


class SlotsCommand(Analysis, shared.NamedFeeds, shared.Rooted, shared.Nodes):
    """Print a line for each slot of INPUT, grouped by leader, and both sides of each conflict.

    The verdict is that of 'fecscope incidents'.
    """

    summary = "Is each block whole, and is it me or the leader?"
    examples = (
        "fecscope slots shreds.pcap --rpc http://127.0.0.1:8899",
        "fecscope slots -i eth0 --duration 30s",
        "fecscope slots --sample incident --slot 400000024-400000035",
        "fecscope slots --sample fork --graph --root 400000026",
        "fecscope slots --sample equivocation --evidence .",
    )
    format = shared.formats("text", "json", "jsonl", "csv", "parquet")
    limit = optional(
        Whole(0), "--limit", metavar="N", help="The most slots to list. [default: all]"
    )
    graph = flag("--graph", help="Draw the fork graph in place of the table.")
    entries = flag("--entries", help="Show each slot's entries, ticks and votes too.")
    evidence = optional(
        FOLDER,
        "--evidence",
        metavar="FOLDER",
        help="Save the two shreds of each conflict there, as a capture.",
    )


class TransactionsCommand(Analysis, shared.NamedFeeds, shared.Listed):
    """Show when each transaction of INPUT could first have been seen, and which packet decided it.

    Only whole entry batches are read. --account cannot match a key behind an address lookup table.
    """

    summary = "When could I first have seen this transaction?"
    examples = (
        "fecscope transactions --sample fork --limit 3",
        "fecscope transactions shreds.pcap --signature SIGNATURE",
        "fecscope transactions shreds.pcap --account KEY --feed paid=port:20000",
        "fecscope transactions shreds.pcap --no-votes -o transactions.parquet",
    )
    format = shared.formats("text", "jsonl", "csv", "parquet")
    signatures = many(SIGNATURE, "--signature", help="Only the one with this first signature.")
    accounts = many(KEY, "--account", help="Only those that name this account or program.")
    no_votes = flag("--no-votes", help="Leave votes out.")
    limit = shared.listing("transactions", 10)
    every = flag("--all", help="List every transaction.")


class DeadlineCommand(Analysis):
    """Plot the time from a set's first symbol until it can be decoded, and what each wait buys.

    Sets that never recover count against coverage.
    """

    summary = "How long should I wait for a set?"
    examples = (
        "fecscope deadline --sample incident",
        "fecscope deadline shreds.pcap --wait 20ms --wait 50ms --coverage 99%",
        "fecscope deadline -i eth0 --duration 30s --until entry-ready --no-repair",
    )
    waits = many(DURATION, "--wait", help="A wait to try.")
    targets = many(SHARE, "--coverage", help="Find the wait that covers this share, as in 99%.")
    until = one(
        choice(*_UNTIL),
        "--until",
        default="recoverable",
        metavar="EVENT",
        help="recoverable (k symbols), entry-ready (its first entry batch), or slot (a whole one).",
    )
    no_repair = flag("--no-repair", help="Count as if no repair reply had come.")


class LossCommand(Analysis, shared.NamedFeeds):
    """Tell the lost shreds of INPUT from the late, and hold them against the binomial model.

    With --hop-loss, the model answers without any INPUT.
    """

    summary = "How much is lost, and what if that changed?"
    examples = (
        "fecscope loss --sample incident",
        "fecscope loss shreds.pcap --shape 32:16 --target 1e-6",
        "fecscope loss --hop-loss 15% --depth 2 --shape 16:16 --shape 32:32",
        "fecscope loss --hop-loss 8.5% --variable-shapes",
    )
    hop_loss = optional(
        SHARE, "--hop-loss", help="What if each hop lost this share? [default: as measured]"
    )
    depth = optional(
        Whole(1, 64),
        "--depth",
        metavar="HOPS",
        help="Hops from the leader: 1 to Turbine's root, 2 to its first layer. [default: 1]",
    )
    shapes = many(SHAPE, "--shape", help="A k:m to try, in place of the commonest seen, or 32:32.")
    block_shreds = optional(
        Whole(1, 2**20),
        "--block-shreds",
        metavar="N",
        help=f"Data shreds in a block. [default: {BLOCK_SHREDS}]",
    )
    target = optional(
        SHARE, "--target", help="Find the m that fails at most this often, as in 1e-6."
    )
    variable_shapes = flag(
        "--variable-shapes", help="Hold the older shapes, from 1:17, against 32:32."
    )

    @classmethod
    def variable(cls, field: Declaration[Any]) -> Variable | None:
        """With no input this is a what-if, which no variable may turn into a capture."""
        if field.variable and "inputs" in field.variable.unless:
            capturing = ("--duration", "--listen", "--interface", "--port", "--capture-filter")
            return field.variable._replace(only_with=capturing)
        return field.variable


class RelaysCommand(Analysis, shared.Listed, shared.TreeOptions):
    """Rank the parents that owed us the shreds of INPUT, and give loss and delay by layer.

    The stakes are first tested against the senders. If they do not fit, nobody is named.
    """

    summary = "Which Turbine parents fail me?"
    examples = (
        "fecscope relays --sample relays",
        "fecscope relays shreds.pcap --identity KEY --rpc http://127.0.0.1:8899",
        "fecscope relays shreds.pcap --identity KEY --nodes nodes.csv --leader KEY",
    )
    trees = one(
        Whole(100, 1_000_000),
        "--trees",
        default="10000",
        metavar="N",
        help="The most shreds to trace. A longer input is sampled evenly.",
    )
    limit = shared.listing("parents", 15)
    every = flag("--all", help="List every parent.")


class TreeCommand(
    Command, shared.Listed, shared.Printed, shared.TreeOptions, shared.LeaderOptions, shared.Sampled
):
    """Show our place in one shred's Turbine tree: the root, our parent and our children.

    With no shred named, or with stakes known to be rough, give the odds instead: how often we are
    in each layer, and how often a set would fail at those depths.
    """

    summary = "Who should send me one shred, and whom do I send it to?"
    examples = (
        "fecscope tree --sample relays --slot 400000003 --index 17 --type data",
        "fecscope tree --nodes nodes.csv --leader KEY --identity KEY \\\n"
        "    --slot 1 --index 0 --type coding",
        "fecscope tree --rpc http://127.0.0.1:8899 --identity KEY --hop-loss 15%",
    )
    slot = optional(SLOT, "--slot", help="The shred's slot.")
    index = optional(Whole(0, 2**32 - 1), "--index", metavar="N", help="Its index there.")
    kind = optional(choice("data", "coding"), "--type", help="Its row.")
    losses = many(
        SHARE,
        "--hop-loss",
        default=("5%", "10%", "15%"),
        help="For the odds: the loss on each hop.",
    )
    shapes = many(SHAPE, "--shape", default=("32:32",), help="For the odds: a k:m to try.")
    limit = shared.listing("children", 10)
    every = flag("--all", help="List every child.")
