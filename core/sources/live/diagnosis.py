"""Why no shreds are coming: the same answers for `doctor` and for the empty screen."""

from collections import Counter
from collections.abc import Collection
from itertools import islice

from fecscope.core.arrays import column
from fecscope.core.batch import Batch
from fecscope.core.cluster.interfaces import ANY, Link, links
from fecscope.core.packets import Notice, Path
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.units import SECOND, counted
from fecscope.core.wire.shred import Shred, parse_shred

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
    counts = Counter(packets.paths)
    ports = column([path.port or 0 for path in packets.paths])
    with_shreds = set()
    for port in islice({path.port for path in counts if path.port}, MAX_PORTS):
        places = (ports == port).nonzero()[0]
        for place in places[:: 1 + len(places) // _LOOKS].tolist():
            content, length = packets.contents[place], packets.lengths.item(place)
            if isinstance(content, bytes) and isinstance(parse_shred(content, length), Shred):
                with_shreds.add(port)
                break
    return Counter({path: count for path, count in counts.items() if path.port in with_shreds})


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
        if self._was_flowing and now - self._last_shred < PATIENCE:
            self._baseline = {**self._baseline, **present}
            self._elsewhere.clear()
            return [Notice(SILENCE_TOPIC, ""), link]
        if now - self._last_shred < patience:
            return [link]
        candidates = [link for link in present.values() if not named or link.name in named]
        since = "the shreds have stopped: " if self._was_flowing else ""
        return [Notice(SILENCE_TOPIC, since + self._reason(candidates)), link]

    def _reason(self, watched: list[Link]) -> str:
        options = self._options
        if not options.captures:
            ends = ", ".join(map(str, options.listen))
            return f"no shreds are being sent to {ends}: check the forwarder's destination"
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
