"""What `doctor` finds: the open ways in, the interfaces, and a short look at the traffic."""

from dataclasses import dataclass, replace
from typing import Literal

from fecscope.core.cluster.interfaces import Link, interface_names, links
from fecscope.core.engine.engine import Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError
from fecscope.core.sources.live.access import dumpcap_path, open_taps
from fecscope.core.sources.live.capture import LiveCapture
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.tap import NoPermissionError
from fecscope.core.track.settings import Settings


@dataclass(frozen=True, slots=True)
class Checkup:
    """`obstacles` has what keeps each way in closed, or None. `failure` ended the look."""

    obstacles: dict[str, str | None]
    links: list[Link]
    traffic: Traffic
    failure: str | None


def _obstacle(reader: Literal["pyshark", "native"], options: LiveOptions) -> str | None:
    if reader == "pyshark" and dumpcap_path() is None:
        return "not installed"
    named = tuple(name for name in options.interfaces if name in interface_names())
    try:
        open_taps(
            replace(
                options,
                interfaces=named,
                reader=reader,
                capture_filter=None,
                listen=(),
                promiscuous=False,
            )
        ).close()
    except NoPermissionError:
        return "no permission"
    except InputError as error:
        return str(error)
    return None


def checkup(options: LiveOptions) -> Checkup:
    obstacles = {}
    if options.captures:
        obstacles["dumpcap"] = _obstacle("pyshark", options)
        obstacles["packet socket"] = _obstacle("native", options)
    engine, failure = Engine(Settings(verify=False), options.local_ips), None
    try:
        for _ in engine.batches(LiveCapture(options).open()):
            pass
    except InputError as error:
        failure = str(error)
    return Checkup(obstacles, list(links().values()), engine.traffic(), failure)
