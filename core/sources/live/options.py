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
    """No `interfaces` means all. Where both would work, `prefer_native` turns the default round."""

    interfaces: tuple[str, ...] = ()
    ports: frozenset[int] = frozenset()
    capture_filter: str | None = None
    local_ips: tuple[bytes, ...] = ()
    listen: Endpoint | None = None
    reader: Literal["auto", "pyshark", "native"] = "auto"
    prefer_native: bool = False
    duration: int | None = None
    recording: Recording | None = None
    keep_recent: bool = False

    @property
    def label(self) -> str:
        if self.listen:
            return f"listening on {self.listen}"
        ports = "".join(f" :{port}" for port in sorted(self.ports))
        return (", ".join(self.interfaces) or "all interfaces") + ports
