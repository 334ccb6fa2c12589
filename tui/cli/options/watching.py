"""The commands that watch a host, on the screen or unattended."""

from collections.abc import Callable
from math import inf

from fecscope.core.errors import InputError
from fecscope.core.units import parse_duration, parse_share
from fecscope.tui.cli.options import shared
from fecscope.tui.cli.options.fields import Command, Declaration, Variable, flag, one, optional
from fecscope.tui.cli.options.kinds import ENDPOINT, FILE, TEXT, Parsed, choice, or_off


class Screen(shared.Drawn, shared.NamedFeeds, shared.Rooted, shared.TreeOptions, shared.Tracking):
    """What the terminal UI takes, whatever its input."""

    topic = "Display"
    theme = optional(
        choice("dark", "light", "terminal"),
        "--theme",
        metavar="THEME",
        variable=Variable(),
        help="dark, light, or terminal for the terminal's own 16 colours. [default: dark]",
    )
    baseline = optional(
        TEXT,
        "--baseline",
        metavar="NAME",
        help="The feed that the Feeds view tries the others against. [default: the first]",
    )
    no_mouse = flag("--no-mouse", variable=Variable(), help="Leave the mouse to the terminal.")


class LiveCommand(Command, shared.HistoryOptions, shared.RecordingOptions, Screen):
    """Watch this host's shreds in the terminal UI, where ? lists the keys. It finds the
    interfaces and ports that carry them; if nothing shows, run 'fecscope doctor'.

    It reads copies of packets, and never takes one from the validator or sends one. When
    standard output is not a terminal, it looks for 10 s and prints the text report.
    """

    summary = "Watch this host's shreds as they arrive."
    examples = (
        "fecscope live",
        "fecscope live -i bond0 --port 8002 --rpc http://127.0.0.1:8899",
        "fecscope live --write shreds.pcapng --rotate-size 500MB",
        "fecscope live --history /var/lib/fecscope",
        "fecscope live --listen 127.0.0.1:20000",
    )


def _speed(text: str) -> float | None:
    if text.lower() == "max":
        return None
    try:
        speed = float(text.lower().removesuffix("x"))
    except ValueError:
        speed = 0
    if not 0.001 <= speed <= 1000:
        raise InputError(f"{text!r} is neither a factor from 0.001 to 1000 nor 'max'")
    return speed


class ReplayCommand(Command, shared.Timed, shared.Files, Screen):
    """Play INPUT in the terminal UI, where ? lists the keys.

    INPUT is a capture, bare shreds or header rows, known by its content; - is standard input.
    When standard output is not a terminal, it prints the text report.
    """

    summary = "Play a capture back, and step through its sets."
    examples = (
        "fecscope replay shreds.pcap",
        "fecscope replay --sample incident --speed max",
        "fecscope replay --follow shreds.pcap",
        "ssh HOST tcpdump -U -w - udp | fecscope replay -",
    )
    speed = one(
        Parsed("factor", _speed),
        "--speed",
        default="1",
        help="How fast to play; max shows it all at once.",
    )


class DoctorCommand(Command, shared.CaptureOptions, shared.Drawn):
    """Check the permissions, interfaces and buffers, capture for 3 s, and say what is lost."""

    summary = "Are shreds arriving, and if not, why?"
    examples = ("fecscope doctor", "fecscope doctor -i eth0 --port 8002")


class ServeCommand(Command, shared.Timed, shared.HistoryOptions, shared.NamedFeeds, shared.Inputs):
    """Watch this host's shreds with no UI, until SIGTERM or the end of INPUT.

    It logs each incident to standard error as it begins and ends. Only feeds that --feed names
    have metrics, so that no packet can add a series.
    """

    summary = "Run unattended, with Prometheus metrics and set records."
    examples = (
        "fecscope serve -i bond0 --rpc http://127.0.0.1:8899",
        "fecscope serve --history /var/lib/fecscope",
        "fecscope serve --metrics 10.0.0.5:9732 --feed paid=port:20000",
        "fecscope serve --listen 127.0.0.1:20000 --records sets.jsonl --host fra-1",
    )
    metrics = one(
        or_off(ENDPOINT),
        "--metrics",
        default="127.0.0.1:9732",
        variable=Variable(),
        help="Where Prometheus scrapes, or off. It asks no password.",
    )
    records = optional(
        FILE,
        "--records",
        metavar="FILE",
        variable=Variable(shared.RECORDED),
        help="Append each set's record as JSON Lines, tagged with the host; - is standard output.",
    )
    incident_records = optional(
        FILE,
        "--incident-records",
        metavar="FILE",
        variable=Variable(shared.RECORDED),
        help="Append each incident likewise, with a line at each change.",
    )
    host = optional(
        TEXT,
        "--host",
        metavar="NAME",
        variable=Variable(),
        help="The tag of the records. [default: the host's name]",
    )


def _percentage(text: str) -> float:
    """Plugins take `1` for 1% and our other options for 100%, so here the sign is required."""
    if not text.endswith("%") and text != "0":
        raise InputError(f"{text!r} is not a percentage such as 0.5%")
    return parse_share(text)


def _limit(
    name: str, parse: Callable[[str], float], default: str, meaning: str
) -> Declaration[tuple[float, float]]:
    """The warning and the critical level. `inf` is off."""

    def levels(text: str) -> tuple[float, float]:
        parts = [part.strip() for part in text.split(",")]
        if len(parts) > 2 or (len(parts) == 1 and parts[0].lower() != "off"):
            raise InputError(f"{text!r} is not WARNING,CRITICAL, as in {default}, or off")
        found = [inf if part.lower() == "off" else parse(part) for part in parts]
        if inf > found[0] > found[-1]:
            raise InputError(f"{text!r}: the warning level comes first, and is the lower")
        return found[0], found[-1]

    kind = Parsed("warn,crit", levels)
    return one(kind, f"--max-{name}", default=default, variable=Variable(), help=meaning)


class CheckCommand(Command, shared.Timed, shared.NamedFeeds, shared.Inputs):
    """Look at this host for up to 7 s, or at INPUT, and exit 0 (ok), 1 (warning) or 2 (critical).

    The worst decides: of the limits, and of the incidents that lie with this host or its network.
    A limit that you set, or turn 'off', judges its own kind of incident alone. Exit 3 (unknown) for
    bad usage, unreadable input, nothing to count, a look under 2 s, or a capture that dropped.
    """

    summary = "Give one line and an exit status, for Nagios or a script."
    examples = (
        "fecscope check -i bond0",
        "fecscope check --duration 30s --max-failed 0.5%,2% --max-repair off",
        "fecscope check shreds.pcap",
    )
    incidents = one(
        choice("on", "off"),
        "--incidents",
        default="on",
        metavar="on|off",
        variable=Variable(),
        help="With off, only the limits judge.",
    )
    max_failed = _limit(
        "failed",
        _percentage,
        "1%,5%",
        "The share of sets that were never recovered. Its kind is loss.",
    )
    max_wait = _limit(
        "wait",
        parse_duration,
        "250ms,1s",
        "The p99 wait, from a set's first symbol to its k-th. Its kind is slow.",
    )
    max_repair = _limit(
        "repair",
        _percentage,
        "5%,20%",
        "The share of symbols that only repair brought. Its kind is repair_only.",
    )
    max_silence = _limit("silence", parse_duration, "4s,8s", "The longest time without a shred.")
