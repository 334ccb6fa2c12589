"""Why no shreds are coming: the same answers for `doctor` and for the empty screen."""

from collections import Counter
from collections.abc import Iterable

from fecscope.core.packets import Notice, Packet
from fecscope.core.sources.live import host
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.units import SECOND, counted
from fecscope.core.wire.shred import Shred, parse_shred

MAX_PORTS = 64
# How long to go without a shred before looking for the reason.
PATIENCE = 2 * SECOND
SILENCE_TOPIC = "silence"

_XDP = (
    "an XDP program on {} may take the shreds before any capture sees them, as Firedancer's does. "
    'Set [net] provider = "socket", watch a mirror port, or forward a copy to --listen'
)


def _is_shred(packet: Packet) -> bool:
    _, _, content, length = packet
    return isinstance(content, bytes) and isinstance(parse_shred(content, length), Shred)


class Diagnosis:
    def __init__(self, options: LiveOptions, now: int) -> None:
        self._options = options
        self._last_shred = now
        self._carriers: set[str] = set()
        self._elsewhere: Counter[int | None] = Counter()
        self._baseline = host.links()
        self._was_flowing = False

    def saw(self, packets: Iterable[Packet], now: int) -> None:
        if shred := next(filter(_is_shred, packets), None):
            self._last_shred, self._was_flowing = now, True
            if len(self._carriers) < MAX_PORTS:
                self._carriers.add(shred[1].interface)

    def passed_over(self, packets: Iterable[Packet]) -> None:
        """Notes packets that `--port` left out."""
        for _, path, _, _ in filter(_is_shred, packets):
            if path.port in self._elsewhere or len(self._elsewhere) < MAX_PORTS:
                self._elsewhere[path.port] += 1

    def notices(self, now: int, *, patience: int = PATIENCE) -> list[Notice]:
        """A notice with no text withdraws the one before it."""
        links = host.links()
        named = [name for name in self._options.interfaces if name != host.ANY]
        watched = [name for name in named or sorted(self._carriers) if name in self._baseline]
        down = [name for name in watched if name not in links or not links[name].is_up]
        link = Notice("link", f"the link is down on {', '.join(down)}" if down else "")
        if self._was_flowing and now - self._last_shred < PATIENCE:
            self._baseline = {**self._baseline, **links}
            self._elsewhere.clear()
            return [Notice(SILENCE_TOPIC, ""), link]
        if now - self._last_shred < patience:
            return [link]
        candidates = [link for link in links.values() if not named or link.name in named]
        since = "the shreds have stopped: " if self._was_flowing else ""
        return [Notice(SILENCE_TOPIC, since + self._reason(candidates)), link]

    def _reason(self, links: list[host.Link]) -> str:
        options = self._options
        if options.listen:
            return (
                f"no shreds are being sent to {options.listen}: check the forwarder's destination"
            )
        if self._elsewhere:
            ports = [port for port, _ in self._elsewhere.most_common(3)]
            found = " and ".join(map(str, ports))
            return f"shreds arrive on another port, {found}: drop --port, or use --port {ports[0]}"
        if with_xdp := [link.name for link in links if link.has_xdp]:
            return "no shreds: " + _XDP.format(", ".join(with_xdp))
        where = ", ".join(options.interfaces) or "any interface"
        before = self._baseline
        received = sum(
            k.received - (before[k.name].received if k.name in before else 0) for k in links
        )
        if links and received <= 0:
            return f"no packets at all arrive on {where}"
        advice = "is a validator running here, and is this its interface?"
        if options.capture_filter:
            advice = "-f may be leaving them out"
        elif not options.interfaces:
            advice = "is a validator running on this host?"
        among = f" among {counted(received, 'packet')}" if links else ""
        return f"no shreds{among} on {where}: {advice}"
