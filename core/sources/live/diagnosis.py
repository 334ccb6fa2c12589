"""Why no shreds are coming: the same answers for `doctor` and for the empty screen."""

from collections import Counter
from collections.abc import Collection

from fecscope.core.arrays import column, distinct_objects, np
from fecscope.core.batch import Batch
from fecscope.core.cluster.interfaces import ANY, Link, links
from fecscope.core.packets import Notice, Path
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.units import SECOND, counted, printable
from fecscope.core.wire.shred import NO_FEC_INFORMATION, Shred, parse_shred

MAX_PORTS = 64
# The packets that are looked at to tell whether a port gets shreds.
_LOOKS = 8
# How long to go without a shred before looking for the reason.
PATIENCE = 2 * SECOND
SILENCE_TOPIC = "silence"

_XDP = (
    "an XDP program on {} may take the shreds before any capture sees them, as Firedancer's does. "
    'Set [net] provider = "socket", watch a mirror port, or forward a copy to --listen'
)


def shreds_by_path(packets: Batch) -> Counter[Path]:
    """How many packets came each way, to the ports at which a few of them are seen to be shreds."""
    if not packets:
        return Counter()
    samples, ways = distinct_objects(packets.paths)
    paths: list[Path] = packets.paths[samples].tolist()
    ports = column([path.port or 0 for path in paths])[ways]
    numbers, sizes = np.unique(ports, return_counts=True)
    with_shreds = set()
    for count, port in sorted(zip(sizes.tolist(), numbers.tolist(), strict=True))[-MAX_PORTS:]:
        looked = (ports == port).nonzero()[0][:: 1 + count // _LOOKS].tolist()
        if any(_is_shred(packets.contents.at(at), packets.lengths.item(at)) for at in looked):
            with_shreds.add(port)
    counts = zip(paths, np.bincount(ways).tolist(), strict=True)
    return Counter({path: count for path, count in counts if path.port in with_shreds})


def _is_shred(content: object, length: int) -> bool:
    parsed = isinstance(content, bytes) and parse_shred(content, length)
    return isinstance(parsed, Shred) or parsed == NO_FEC_INFORMATION


class Diagnosis:
    def __init__(self, options: LiveOptions, now: int) -> None:
        self._options = options
        self._last_shred = now
        self._carriers: set[str] = set()
        self._elsewhere: Counter[int | None] = Counter()
        self._baseline = links()
        self._was_flowing = False

    def saw(self, ways: Collection[Path], now: int) -> None:
        """Takes the ways by which shreds have just come."""
        if ways:
            self._last_shred, self._was_flowing = now, True
            if len(self._carriers) < MAX_PORTS:
                self._carriers.update(path.interface for path in ways)

    def passed_over(self, shreds: Counter[Path]) -> None:
        """Notes shreds that `--port` left out."""
        for path, count in shreds.items():
            if path.port in self._elsewhere or len(self._elsewhere) < MAX_PORTS:
                self._elsewhere[path.port] += count

    def notices(self, now: int, *, patience: int = PATIENCE) -> list[Notice]:
        """A notice with no text withdraws the one before it."""
        present = links()
        named = [name for name in self._options.interfaces if name != ANY]
        down = [n for n in named or sorted(self._carriers) if n in present and not present[n].is_up]
        # A named interface that is gone has a notice of its own.
        down += [] if named else sorted(self._carriers & self._baseline.keys() - present.keys())
        link = Notice("link", f"the link is down on {', '.join(down)}" if down else "")
        of_links = [link, *([] if named else self._renewals(present))]
        if self._was_flowing and now - self._last_shred < PATIENCE:
            carried = {name: was for name, was in self._baseline.items() if name in self._carriers}
            self._baseline = carried | present
            self._elsewhere.clear()
            return [Notice(SILENCE_TOPIC, ""), *of_links]
        if now - self._last_shred < patience:
            return of_links
        candidates = [link for link in present.values() if not named or link.name in named]
        since = "the shreds have stopped: " if self._was_flowing else ""
        return [Notice(SILENCE_TOPIC, since + self._reason(candidates)), *of_links]

    def _renewals(self, present: dict[str, Link]) -> list[Notice]:
        """A capture on every interface hears a new one at once, but its shreds had a gap."""
        return [
            Notice(f"away {name}", f"{printable(name)} was away, and made anew", warning=False)
            for name in sorted(self._carriers & present.keys() & self._baseline.keys())
            if present[name].index_number != self._baseline[name].index_number
        ]

    def _reason(self, watched: list[Link]) -> str:
        options = self._options
        if not options.captures:
            ends = ", ".join(map(str, options.listen))
            advice = "check the forwarder's destination"
            if any(endpoint.address.is_loopback for endpoint in options.listen):
                advice += ", or try -i lo, which sees Firedancer's copy where a socket may not"
            return f"no shreds are being sent to {ends}: {advice}"
        if self._elsewhere:
            ports = [port for port, _ in self._elsewhere.most_common(3)]
            found = " and ".join(map(str, ports))
            return f"shreds arrive on another port, {found}: drop --port, or use --port {ports[0]}"
        if with_xdp := [link.name for link in watched if link.has_xdp]:
            return "no shreds: " + _XDP.format(", ".join(with_xdp))
        where = ", ".join(options.interfaces) or "any interface"
        before = self._baseline
        received = sum(
            k.received - (before[k.name].received if k.name in before else 0) for k in watched
        )
        if watched and received <= 0:
            return f"no packets at all arrive on {where}"
        advice = "is a validator running here, and is this its interface?"
        if options.capture_filter:
            advice = "-f may be leaving them out"
        elif not options.interfaces:
            advice = "is a validator running on this host?"
        among = f" among {counted(received, 'packet')}" if watched else ""
        return f"no shreds{among} on {where}: {advice}"
