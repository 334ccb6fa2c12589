"""The commands that write records, and those that describe the program."""

from fecscope.tui.cli.options import shared
from fecscope.tui.cli.options.fields import Command, Declaration, flag, many, one
from fecscope.tui.cli.options.kinds import TEXT, choice

_TABLES = (
    "sets",
    "arrivals",
    "headers",
    "slots",
    "incidents",
    "transactions",
    "batches",
    "feeds",
    "compare",
)


class ReportCommand(
    Command, shared.NamedFeeds, shared.Listed, shared.Chosen, shared.Printed, shared.Inputs
):
    """Print the verdict on INPUT, a summary and the problem sets, or export every set.

    INPUT is a capture, bare shreds or header rows, known by its content; - is standard input.
    """

    summary = "Print a summary and the problem sets, or export every set."
    examples = (
        "fecscope report shreds.pcap",
        "fecscope report -i eth0 --duration 30s --brief",
        "fecscope report --sample incident --slot 400000026",
        "fecscope report shreds.pcap -o sets.parquet",
    )
    format = shared.formats("text", "jsonl", "csv", "parquet")
    brief = flag("--brief", help="Print at most 20 plain lines, for a chat or a ticket.")
    arrivals = flag("--arrivals", help="Export a row for each packet, not each set.")
    payloads = flag("--payloads", help="Export the SHA-256 of each set's data too.")


class SetCommand(Command, shared.Printed, shared.DecodeTime):
    """Draw one set of K data and M coding shreds, with its arithmetic and verdict.

    Any K different shreds of a set, data or coding, rebuild all its data. Each is a symbol, and
    a second copy adds none. The margin is how many symbols there are to spare.

    Give counts (data=, coding=, duplicates=), or symbols: d for data or c for coding, then
    positions from 0, then xN for N copies and @TIME for when they arrived.
    """

    summary = "Work out one set from counts that you type."
    examples = (
        "fecscope set 32:32 data=29 coding=7",
        "fecscope set 32:32 data=29 coding=2 duplicates=1",
        "fecscope set 32:32 d0-28@0ms c0-1@2ms c1@3ms c2@4ms",
        "fecscope set 8:23 d0,2,5-7 c3x4",
    )
    words = many(TEXT, metavar="K:M [COUNT | SYMBOLS]...")
    format = shared.formats("text", "jsonl", "csv", "parquet")


class DecodeCommand(Command, shared.Written, shared.Inputs):
    """Write a header row for each received shred packet of INPUT.

    Every command reads the rows back to the same counts and arrival times.
    """

    summary = "Export the header of every received shred, a row each."
    examples = (
        "fecscope decode shreds.pcap -o headers.csv",
        "fecscope decode --sample worked-example --format jsonl",
        "fecscope decode shreds.pcap | fecscope report -",
    )
    format = shared.formats("csv", "jsonl", "parquet")


class ExtractCommand(Command, shared.Chosen, shared.Written, shared.Inputs):
    """Write each data shred of INPUT once, received or rebuilt, at the instant that it was in hand.

    Nothing goes out that was rebuilt and not checked, or whose signature fails.
    """

    summary = "Write the data shreds or entry batches, to test your own decoder."
    examples = (
        "fecscope extract shreds.pcap -o data.pcapng",
        "fecscope extract --sample worked-example --batches -o batches.jsonl",
    )
    format = shared.formats("pcapng", "jsonl", "csv", "parquet")
    batches = flag("--batches", help="Write whole entry batches instead, by default as jsonl.")


class SchemaCommand(Command):
    """Print the JSON Schema of one exported line.

    'report' writes sets, 'report --arrivals' arrivals, 'decode' headers and 'extract --batches'
    batches. The other tables have the names of their commands.
    """

    summary = "Print the JSON Schema of an export."
    examples = ("fecscope schema > sets.schema.json", "fecscope schema arrivals")
    table = one(choice(*_TABLES), default="sets")


class CompletionCommand(Command):
    """Print the script that completes commands, options, samples and interfaces."""

    summary = "Print the script that makes Tab complete in your shell."
    examples = (
        'eval "$(fecscope completion bash)"      # in ~/.bashrc',
        'eval "$(fecscope completion zsh)"       # in ~/.zshrc, after compinit',
        "fecscope completion fish > ~/.config/fish/completions/fecscope.fish",
    )
    shell = Declaration((), "", type=choice("bash", "zsh", "fish"))
