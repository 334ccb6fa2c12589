"""Where on their way shreds are lost."""

from fecscope.core.host_drops import PlaceLoss
from fecscope.core.session.overview import Overview
from fecscope.core.session.session import RECENT_SECONDS
from fecscope.core.session.trend import is_unusual
from fecscope.core.session.usage import Usage
from fecscope.core.units import SECOND, format_share, printable
from fecscope.tui.render.line import Line, Role
from fecscope.tui.widgets.header import seconds_text
from fecscope.tui.widgets.panel import Panel

_NAMES = {
    "path": "never reached us",
    "card": "dropped by the card",
    "kernel": "dropped by the kernel",
    "socket": "dropped at the socket",
    "capture": "missed by fecscope",
}
_NAME, _COUNT = 21, 8


class Losses(Panel, can_focus=False):
    ABOUT = "A shred passes the network, the card, the kernel and the validator's socket."
    TERMS = (
        ("never reached", "lost on the way here, as far as no counter of this host explains it."),
        ("?", "not known: only a live capture can read the host's counters."),
        ("lag", "how far behind the capture fecscope is."),
    )

    def __init__(self, overview: Overview, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._overview, self._usage = overview, Usage()

    def draw(self, width: int, height: int) -> None:
        session = self._overview.session
        lines = list(map(self._line, session.losses(self._overview.at)))
        if height < len(lines):  # what is known to be nothing, or not known, gives way
            kept = sorted(lines, key=lambda line: line[1][1] in ("calm", "dim"))[:height]
            lines = [line for line in lines if line in kept]
        self.label(
            "Where shreds are lost", [(f"drops in {RECENT_SECONDS} s", "dim")] * session.is_live
        )
        self.show(lines)

    def _line(self, loss: PlaceLoss) -> Line:
        overview, session = self._overview, self._overview.session
        role: Role = "dim" if loss.packets is None else "problem" if loss.packets else "calm"
        count = "?" if loss.packets is None else f"{loss.packets:,}"
        remark = self._remark(loss)
        if loss.place == "path":
            figure = session.vitals(overview.at).loss
            is_trouble = overview.rank_at(overview.at or session.now) and is_unusual(figure)
            count = "?" if loss.share is None else format_share(loss.share)
            role = "warning" if is_trouble else "plain"
            remark = "" if figure.usual is None else f"usually {figure.usual_text}"
        elif loss.packets and loss.share is not None:
            remark = f"{format_share(loss.share)} {remark}"
        name = _NAMES[loss.place].ljust(_NAME)
        return [(name, "dim"), (count.rjust(_COUNT), role), (f"  {remark}", "dim")]

    def _remark(self, loss: PlaceLoss) -> str:
        session, host = self._overview.session, self._overview.session.traffic.host
        if loss.place == "capture" and session.is_live:
            usage, lag = self._usage, session.traffic.lag
            usage.measure()
            parts = [f"lag {seconds_text(lag or 0)}"] if lag is not None else []
            if usage.cpu is not None and (lag or 0) < SECOND:
                parts.append(f"cpu {usage.cpu:.0%}, {(usage.memory or 0) // 10**6} MB")
            return ", ".join(parts)
        if host is None:
            return "" if session.source.endless or loss.packets is not None else "not in a file"
        if loss.place == "card":
            return printable(" ".join(card.interface for card in host.cards))
        return " ".join(f":{each.port}" for each in host.ports) * (loss.place == "socket")
