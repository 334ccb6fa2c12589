"""The settings that several commands share: what to read, how to judge it, and where to write."""

from typing import Literal

from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.errors import InputError
from fecscope.core.history.folder import database_of, parse_history_size
from fecscope.core.times import parse_time
from fecscope.core.units import parse_shape
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.tui.cli.options import kinds
from fecscope.tui.cli.options.fields import (
    Declaration,
    OptionGroup,
    Variable,
    flag,
    many,
    one,
    optional,
)
from fecscope.tui.cli.options.kinds import FILE, TEXT, Parsed, Whole, choice

SETS_LISTED = 20
FILES_KEPT = 10
_MOST_LISTED = 100_000

# With either of these the packets are not this host's own, now.
RECORDED = ("inputs", "--sample")
_OF_THE_CAPTURE = Variable((*RECORDED, "--listen"))
_OF_THE_CLUSTER = Variable(("--sample",), ":")
_TIME = Parsed("time", parse_time)
_READERS: tuple[Literal["auto", "pyshark", "native"], ...] = ("auto", "pyshark", "native")


class Sampled(OptionGroup):
    sample = optional(
        kinds.SAMPLE, "--sample", help="A synthetic sample; 'fecscope samples' lists them."
    )


class Files(Sampled):
    topic = "Files"
    inputs = many(FILE, metavar="[INPUT]...")
    follow = flag("--follow", help="Go on reading a file as it grows, until Ctrl-C.")
    display_filter = optional(
        TEXT,
        "-Y",
        "--display-filter",
        metavar="FILTER",
        help="Read only the packets that this Wireshark display filter keeps.",
    )
    columns = many(
        TEXT,
        "--column",
        metavar="FIELD=NAME",
        help="The column of header rows that holds a field, as in slot=block.",
    )
    time_unit = optional(
        choice("s", "ms", "us", "ns"),
        "--time-unit",
        metavar="UNIT",
        help="s, ms, us or ns, for header rows whose times are not since the epoch.",
    )

    @property
    def names_files(self) -> bool:
        return bool(self.inputs or self.sample)

    def files_read(self) -> list[str]:
        return [*self.inputs, *map(database_of, self.inputs), *super().files_read()]


class ReaderOptions(OptionGroup):
    topic = "Counting"
    reader = one(
        choice(*_READERS),
        "--reader",
        default="auto",
        metavar="READER",
        variable=_OF_THE_CAPTURE,
        help="Who reads the packets: pyshark (Wireshark), native, or auto. No result changes.",
    )
    local_ips = many(
        kinds.ADDRESS,
        "--local-ip",
        variable=Variable(RECORDED),
        help="An address of the watched host: what it sends is not counted.",
    )


class CaptureOptions(ReaderOptions):
    topic = "Live capture"
    interfaces = many(
        kinds.INTERFACE,
        "-i",
        "--interface",
        variable=_OF_THE_CAPTURE,
        help="Capture on this interface, or on 'any'.",
    )
    ports = many(
        Whole(1, 65_535),
        "--port",
        metavar="N",
        variable=_OF_THE_CAPTURE,
        help="Capture only shreds that come to this port.",
    )
    capture_filter = optional(
        TEXT,
        "-f",
        "--capture-filter",
        metavar="FILTER",
        variable=_OF_THE_CAPTURE,
        help="Capture only what this tcpdump filter keeps.",
    )
    promiscuous = flag(
        "--promiscuous",
        variable=_OF_THE_CAPTURE,
        help="Also take frames for other hosts, as a mirror port brings. It needs -i NAME.",
    )
    listen = many(
        kinds.ENDPOINT,
        "--listen",
        variable=Variable((*RECORDED, "--interface", "--port", "--capture-filter", "--reader")),
        help="Receive forwarded shreds here; multicast too. -i captures beside it, but a lone -i "
        "with only multicast groups just says where to join them.",
    )
    duration = optional(kinds.SOME_TIME, "--duration", help="Stop after this long, as in 30s.")
    no_discover = flag(
        "--no-discover",
        variable=Variable(RECORDED),
        help="Do not look for this host's validator, nor ask it for its identity and the leaders.",
    )


class RecordingOptions(CaptureOptions):
    topic = "Recording"
    write = optional(FILE, "--write", metavar="FILE", help="Record the captured packets as pcapng.")
    rotate_size = optional(
        kinds.SIZE, "--rotate-size", help="Record to numbered files of this size."
    )
    rotate_files = optional(
        Whole(1, 99_999),
        "--rotate-files",
        metavar="N",
        help=f"Keep only the last N of them. [default: {FILES_KEPT}]",
    )
    overwrite = flag("--overwrite", help="Let --write replace an earlier recording.")

    @property
    def live_flags(self) -> list[str]:
        """The options in use that only a live capture can obey."""
        values = {
            "-i": self.interfaces, "--listen": self.listen, "--port": self.ports,
            "-f": self.capture_filter, "--write": self.write, "--rotate-size": self.rotate_size,
            "--rotate-files": self.rotate_files, "--overwrite": self.overwrite,
            "--promiscuous": self.promiscuous,
        }  # fmt: skip
        return [name for name, value in values.items() if value]


class LeaderOptions(OptionGroup):
    topic = "Cluster"
    rpc = optional(
        TEXT,
        "--rpc",
        metavar="URL",
        variable=_OF_THE_CLUSTER,
        help="An RPC server to ask for leaders and stakes, usually the host's own node.",
    )
    leader = optional(kinds.KEY, "--leader", help="The leader of every slot.")
    schedule = many(
        FILE,
        "--schedule",
        metavar="FILE",
        variable=Variable(("--sample", "--leader"), ":"),
        help="Leaders from 'solana leader-schedule', an RPC reply or a map of slots.",
    )
    schedule_start = optional(
        kinds.SLOT,
        "--schedule-start",
        variable=Variable(("--sample", "--leader", "--schedule")),
        help="The slot that a saved RPC reply counts from.",
    )

    def files_read(self) -> list[str]:
        return [*self.schedule, *super().files_read()]


class Identity(OptionGroup):
    topic = "Cluster"
    identity = optional(
        kinds.KEY,
        "--identity",
        variable=_OF_THE_CLUSTER,
        help="The identity key of the watched validator.",
    )


class Rooted(OptionGroup):
    topic = "Cluster"
    root = optional(
        kinds.SLOT, "--root", help="A slot that the cluster rooted: forks that conflict are pruned."
    )


class Nodes(OptionGroup):
    topic = "Cluster"
    nodes = many(
        FILE,
        "--nodes",
        metavar="FILE",
        variable=_OF_THE_CLUSTER,
        help="Nodes, stakes and names: CSV with pubkey,stake,ip, or a saved reply.",
    )

    def files_read(self) -> list[str]:
        return [*self.nodes, *super().files_read()]


class TreeOptions(Nodes, Identity):
    topic = "Cluster"
    fanout = optional(
        Whole(2, 100_000),
        "--fanout",
        metavar="N",
        help="The children of a node in the Turbine tree. [default: 200]",
    )
    chacha = optional(
        choice(8, 20),
        "--chacha",
        help="The rounds of the tree's shuffle: older captures need 20. [default: 8]",
    )


class DecodeTime(OptionGroup):
    topic = "Counting"
    decode_time = optional(
        kinds.DURATION,
        "--decode-time",
        variable=Variable(),
        help="What your own decoder takes for a set, as in 40us.",
    )


def _given_shape(text: str) -> tuple[int, int]:
    k, m = parse_shape(text)
    if k + m > MAX_SHARDS:
        raise InputError(f"{text!r}: a real set has at most {MAX_SHARDS} shreds")
    return k, m


class Tracking(LeaderOptions, Identity, DecodeTime, ReaderOptions):
    """All that `source_from` needs, beside `Files`, `RecordingOptions` or both."""

    topic = "Counting"
    no_decode = flag(
        "--no-decode",
        variable=Variable((*RECORDED, "--payloads")),
        help="Do not rebuild missing shreds.",
    )
    no_verify = flag(
        "--no-verify",
        variable=Variable((*RECORDED, "--payloads", "--leader")),
        help="Neither hash nor rebuild: only count.",
    )
    shape = optional(
        Parsed("k:m", _given_shape),
        "--shape",
        help="The k and m of sets that declare none, as 32:32 for a feed without coding shreds.",
    )
    slow = one(
        kinds.DURATION,
        "--slow",
        default="250ms",
        variable=Variable(),
        help="A set that takes longer to become recoverable is a problem.",
    )
    linger = one(
        kinds.SOME_TIME,
        "--linger",
        default="10s",
        variable=Variable(),
        help="A set closes this long after its last new symbol.",
    )


class Inputs(Files, RecordingOptions, Tracking):
    """Files, a sample or a live capture."""


class Timed(OptionGroup):
    since = optional(
        _TIME,
        "--from",
        help="Only from this time on: 2026-12-25T03:12:00Z, 03:12 (UTC), or 10min before the end.",
    )
    before = optional(_TIME, "--to", help="Only up to this time.")


class HistoryOptions(OptionGroup):
    topic = "History"
    history = optional(
        FILE,
        "--history",
        metavar="FOLDER",
        variable=Variable(RECORDED),
        help="Keep every set, slot and incident there. The folder is then an INPUT.",
    )
    history_size = optional(
        Parsed("size", parse_history_size),
        "--history-size",
        variable=Variable(),
        help="The most that it may take; the oldest detail goes first. [default: 5GB]",
    )

    def files_read(self) -> list[str]:
        return [*([database_of(self.history)] if self.history else []), *super().files_read()]


class Chosen(Timed):
    """Which of an input's sets a `Run` gives."""

    slots = optional(kinds.SLOTS, "--slot", help="Only this slot, or this range of slots.")


class NamedFeeds(OptionGroup):
    topic = "Counting"
    feed_rules = many(
        Parsed("name=match", parse_feed),
        "--feed",
        variable=Variable(("--sample",), r"\s*;\s*|\s+(?=[^\s,=]+=)"),
        help="Name a feed by src:ADDRESS[/BITS], dst:ADDRESS[/BITS], port:N, iface:NAME or "
        "file:PATH, joined by commas.",
    )


class Drawn(OptionGroup):
    topic = "Display"
    ascii_only = flag(
        "--ascii", variable=Variable(), help="Draw in ASCII, as under a locale without UTF-8."
    )


def either(names: tuple[str, ...]) -> str:
    return " or ".join(", ".join(names).rsplit(", ", 1))


def formats(*names: str) -> Declaration[str | None]:
    """The first is the default."""
    text = f"{either(names)}. [default: by -o's ending, else {names[0]}]"
    return optional(choice(*names), "--format", metavar="FORMAT", help=text)


class Written(OptionGroup):
    """For `output_of`. A command with other formats declares its own `format`."""

    format = formats("text", "json", "jsonl")
    output = optional(
        FILE, "-o", "--output", metavar="FILE", help="Write there, not to standard output."
    )


class Printed(Written, Drawn):
    """Results that may be text."""


def listing(things: str, default: int) -> Declaration[int]:
    text = f"The most {things} to list."
    return one(Whole(0, _MOST_LISTED), "--limit", default=str(default), metavar="N", help=text)


class Listed(OptionGroup):
    """A command that lists other things declares both anew."""

    limit = listing("sets", SETS_LISTED)
    every = flag("--all", help="List every set, not only the problems.")

    @property
    def most_listed(self) -> int:
        """`--all` lifts the default limit, and not a typed one."""
        return _MOST_LISTED if self.every and "--limit" not in self.typed else self.limit
