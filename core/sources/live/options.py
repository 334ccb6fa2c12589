"""What the user may say of a live capture."""

from dataclasses import dataclass
from typing import Literal

from fecscope.core.addresses import Endpoint


@dataclass(frozen=True, slots=True)
class Recording:
    """With `size`, numbered files beside `path`, of which the last `files` are kept."""

    path: str
    size: int | None = None
    files: int = 10
    overwrite: bool = False


@dataclass(frozen=True, slots=True)
class LiveOptions:
    """No `interfaces` means all, or with `listen` none.

    `group_interface` is where multicast groups are joined; by default the routing table chooses.
    """

    interfaces: tuple[str, ...] = ()
    ports: frozenset[int] = frozenset()
    capture_filter: str | None = None
    promiscuous: bool = False
    local_ips: tuple[bytes, ...] = ()
    listen: tuple[Endpoint, ...] = ()
    group_interface: str | None = None
    reader: Literal["auto", "pyshark", "native"] = "auto"
    duration: int | None = None
    recording: Recording | None = None
    keep_recent: bool = False

    @property
    def captures(self) -> bool:
        """Whether it takes copies from interfaces, which needs a privilege."""
        return bool(self.interfaces or not self.listen)

    @property
    def label(self) -> str:
        ports = "".join(f" :{port}" for port in sorted(self.ports))
        parts = [(", ".join(self.interfaces) or "all interfaces") + ports] * self.captures
        if self.listen:
            parts.append(f"listening on {', '.join(map(str, self.listen))}")
        return ", and ".join(parts)
