"""`doctor`'s findings as text."""

from fecscope.core.checkup import Checkup
from fecscope.core.host_drops import WANTED_BUFFER_BYTES, PlaceLoss
from fecscope.core.sources.live.diagnosis import SILENCE_TOPIC
from fecscope.core.units import SECOND, counted, format_duration, format_share, printable
from fecscope.tui.render.incidents import LEVEL_ROLES
from fecscope.tui.render.line import Line, Role, flowed, labelled, labelled_text
from fecscope.tui.render.report import drops_text, endpoints_text

_INDENT = 15


def checkup_lines(result: Checkup, width: int) -> list[Line]:
    traffic = result.traffic

    def section(name: str, text: str, role: Role = "plain") -> list[Line]:
        return labelled_text(name, text, width, role, _INDENT)

    lines: list[Line] = []
    for name, obstacle in result.obstacles.items():
        lines += section(name, obstacle or "works", "warning" if obstacle else "calm")
    links: list[Line] = [
        [
            (printable(link.name), "plain" if link.is_up else "dim"),
            ("" if link.is_up else " (down)", "dim"),
            (" (XDP)" if link.has_xdp else "", "warning"),
        ]
        for link in result.links
    ]
    lines += labelled("interfaces", flowed(links, width - _INDENT, ", "), _INDENT)
    if result.validator:
        lines += section("validator", result.validator)
    limits = ", ".join(
        f"{name} {'unknown' if size is None else f'{size:,}'}"
        for name, size in result.buffer_limits.items()
    )
    lines += section("buffers", limits)
    if low := result.low_limits:
        lines += section("", "too low for a validator, whose sockets drop bursts. Run:", "warning")
        for name in low:
            lines += section("", f"sudo sysctl {name}={WANTED_BUFFER_BYTES}")
    if result.failure:
        return lines

    silence = next((n.text for n in traffic.notices if n.topic == SILENCE_TOPIC), None)
    for notice in traffic.notices:
        if notice.topic != SILENCE_TOPIC:
            lines += section("note", notice.text, "warning" if notice.warning else "plain")
    looked = f"{counted(traffic.shreds, 'shred')} in {format_duration(traffic.duration)}"
    lines += section("look", f"{looked}, drops {drops_text(traffic)}")
    if silence or not traffic.shreds:
        return lines + section("verdict", silence or "no shreds that this version reads", "problem")
    lines += labelled("lost", map(_loss_line, result.losses), _INDENT)
    for port in traffic.host.ports if traffic.host else ():
        if port.dropped is None:
            lines += section("", f"no socket of this host was seen on port {port.port}", "warning")
    if (incident := result.verdict.incident) and incident.rank:
        lines += section("verdict", str(result.verdict), LEVEL_ROLES[result.verdict.level])
        return lines + section("", incident.advice)
    rate = traffic.shreds * SECOND / max(1, traffic.duration or 0)
    found = f"shreds arrive on {endpoints_text(traffic.endpoints)}, {rate:,.0f} a second"
    return lines + section("verdict", f"{found}: fecscope live will show them", "calm")


def _loss_line(loss: PlaceLoss) -> Line:
    place: Line = [(f"{loss.label:<24}", "plain")]
    if loss.share is None:
        return [*place, ("unknown", "dim")]
    if loss.packets is None:
        return [*place, (format_share(loss.share), "plain")]
    if not loss.packets:
        return [*place, ("none", "calm")]
    return [*place, (f"{format_share(loss.share)} ({counted(loss.packets, 'packet')})", "warning")]
