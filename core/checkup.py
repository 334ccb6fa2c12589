"""What `doctor` finds: the ways in, the host's set-up, and a short look at the traffic."""

from dataclasses import dataclass
from typing import Literal

from fecscope.core.cluster.counters import buffer_limit
from fecscope.core.cluster.discovery import find_validator
from fecscope.core.cluster.interfaces import Link, interface_names, links
from fecscope.core.engine.engine import Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError
from fecscope.core.host_drops import WANTED_BUFFER_BYTES, PlaceLoss, where_lost
from fecscope.core.incidents.monitor import Monitor
from fecscope.core.incidents.verdict import Verdict
from fecscope.core.sources.live.access import dumpcap_path, open_taps
from fecscope.core.sources.live.capture import LiveCapture
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.tap import NoPermissionError
from fecscope.core.track.settings import Settings

_NO_VALIDATOR = "none found, though one may be hidden from this user or in a container"


@dataclass(frozen=True, slots=True)
class Checkup:
    """`obstacles` has what keeps each way in closed, or None. `failure` ended the look.

    `validator` says what was found, if it was looked for.
    `buffer_limits` has the sysctls that cap a socket's buffers, in bytes if they can be read.
    """

    obstacles: dict[str, str | None]
    links: list[Link]
    validator: str | None
    buffer_limits: dict[str, int | None]
    traffic: Traffic
    losses: list[PlaceLoss]
    verdict: Verdict
    failure: str | None

    @property
    def low_limits(self) -> list[str]:
        limits = self.buffer_limits.items()
        return [name for name, size in limits if size is not None and size < WANTED_BUFFER_BYTES]


def _obstacle(reader: Literal["pyshark", "native"], options: LiveOptions) -> str | None:
    if reader == "pyshark" and dumpcap_path() is None:
        return "not installed"
    named = tuple(name for name in options.interfaces if name in interface_names())
    try:
        open_taps(LiveOptions(interfaces=named, reader=reader)).close()
    except NoPermissionError:
        return "no permission"
    except InputError as error:
        return str(error)
    return None


def checkup(options: LiveOptions, *, discover: bool) -> Checkup:
    obstacles = {}
    if options.captures:
        obstacles["dumpcap"] = _obstacle("pyshark", options)
        obstacles["packet socket"] = _obstacle("native", options)
    validator = str(find_validator() or _NO_VALIDATOR) if discover else None
    limits = {f"net.core.{name}": buffer_limit(name) for name in ("rmem_max", "wmem_max")}
    engine, failure = Engine(Settings(verify=False), options.local_ips), None
    monitor = Monitor(engine, live=True)
    try:
        for _ in engine.batches(LiveCapture(options).open()):
            pass
    except InputError as error:
        failure = str(error)
    traffic, missing = engine.traffic(), monitor.overall.loss.value
    losses = where_lost(
        traffic.host, missing=missing, shreds=traffic.shreds, own_drops=traffic.drops
    )
    present, verdict = list(links().values()), monitor.verdict()
    return Checkup(obstacles, present, validator, limits, traffic, losses, verdict, failure)
