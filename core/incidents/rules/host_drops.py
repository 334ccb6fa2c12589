"""`socket_drops` and `card_drops`: the host's own counters say that it threw packets away."""

from fecscope.core.host_drops import WANTED_BUFFER_BYTES, HostDrops
from fecscope.core.incidents.incident import Figure, Incident, Kind, Severity
from fecscope.core.incidents.logbook import Streak, Streaks
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting, percent
from fecscope.core.units import SECOND, printable

# A bad checksum counts as a drop too, and anyone can send a handful of those.
_HANDFUL = 16
# A card counts all traffic, and a busy one misses a few packets that harm nothing.
_LEAST_CARD_SHARE = 0.001
_CRITICAL = 0.05


class DropCounters:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._streaks: Streaks[Kind] = Streaks(situation.logbook, patience=5 * SECOND)
        self._sums: dict[Kind, HostDrops] = {}

    def take(self, sample: HostDrops) -> None:
        dropped = (sample.card or 0) + (sample.kernel or 0)
        if dropped:
            # Of all that the card dropped, about this many were shreds.
            rate = self._situation.usual.rate.typical
            lost = (
                rate * (sample.end - sample.start) / SECOND * _card_share(sample)
                if rate
                else dropped
            )
            self._situation.note_hole("host", sample.start, sample.end, min(dropped, round(lost)))
        if _card_share(sample) >= _LEAST_CARD_SHARE:
            self._add("card_drops", sample, dropped)
        if sample.socket:
            self._add("socket_drops", sample, sample.socket)

    def judge(self, beat: Beat) -> None:
        self._streaks.expire(beat.end)

    def finish(self, now: int) -> None:
        self._streaks.expire(now, final=True)

    def _add(self, kind: Kind, sample: HostDrops, dropped: int) -> None:
        goes_on = kind in self._streaks.open
        total = self._sums[kind] = self._sums[kind] + sample if goes_on else sample
        streak = self._streaks.add(kind, sample.start, sample.end, dropped=dropped)
        if streak and streak.sums["dropped"] > _HANDFUL:
            describe = _at_socket if kind == "socket_drops" else _at_card
            self._streaks.report(streak, describe(streak, total, sample))


def _card_share(drops: HostDrops) -> float:
    return 1 - (1 - (drops.card_share or 0)) * (1 - (drops.kernel_share or 0))


def _severity(overall: float, latest: float, dropped: int) -> Severity:
    return (
        "critical" if max(overall, latest if dropped > _HANDFUL else 0) > _CRITICAL else "warning"
    )


def _at_socket(streak: Streak, total: HostDrops, latest: HostDrops) -> Incident:
    port = max(total.ports, key=lambda each: each.dropped or 0)
    dropped = port.dropped or 0
    shreds = max(port.shreds, dropped)
    advice = f"The program on port {port.port} does not read fast enough: look at its CPU and log."
    if total.rmem_max is not None and total.rmem_max < WANTED_BUFFER_BYTES:
        advice += (
            f" Its buffer is capped at {total.rmem_max:,} bytes: set sysctl -w "
            f"net.core.rmem_max={WANTED_BUFFER_BYTES}, and restart it."
        )
    else:
        advice += f" `ss -ulmpn sport = :{port.port}` shows its buffer; net.core.rmem_max caps it."
    return Incident(
        kind="socket_drops",
        at="host",
        severity=_severity(dropped / shreds, latest.socket_share or 0, latest.socket or 0),
        start=streak.start,
        summary=(
            f"This host's socket on port {port.port} drops {percent(dropped / shreds)} of shreds: "
            f"{dropped:,} of {shreds:,} in {lasting(streak.duration)}. They arrive, and the "
            "validator does not read them in time."
        ),
        advice=advice,
        evidence=(
            Figure("dropped", "share", dropped / shreds, 0),
            Figure("dropped packets", "count", total.socket, 0),
            Figure("bytes unread", "count", port.queued, 0),
            Figure("buffer limit", "count", total.rmem_max, WANTED_BUFFER_BYTES),
        ),
    )


def _at_card(streak: Streak, total: HostDrops, latest: HostDrops) -> Incident:
    card = max(total.cards, key=lambda each: (each.missed or 0) + (each.backlog or 0))
    name, share = printable(card.interface), _card_share(total)
    if (total.card or 0) >= (total.kernel or 0):
        where = f"network card ({name})"
        advice = f"Enlarge its receive ring (ethtool -g {name}, then -G), and spread its "
        advice += "interrupts over idle cores."
    else:
        where = f"kernel, behind {name},"
        advice = "Raise net.core.netdev_max_backlog, and spread receive work over idle cores (RPS)."
    return Incident(
        kind="card_drops",
        at="host",
        severity=_severity(share, _card_share(latest), (latest.card or 0) + (latest.kernel or 0)),
        start=streak.start,
        summary=(
            f"This host's {where} drops {percent(share)} of packets: "
            f"{streak.sums['dropped']:,} in {lasting(streak.duration)}."
        ),
        advice=advice,
        evidence=(
            Figure("dropped", "share", share, 0),
            Figure("missed by the card", "count", total.card, 0),
            Figure("dropped by the kernel", "count", total.kernel, 0),
        ),
    )
