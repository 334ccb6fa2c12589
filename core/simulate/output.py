"""Synthetic traffic to a capture, or to a UDP address at its own pace."""

import gzip
import socket
import time
from collections.abc import Iterable
from contextlib import nullcontext
from typing import BinaryIO

from fecscope.core.addresses import Endpoint
from fecscope.core.errors import InputError, os_cause
from fecscope.core.simulate.network import Delivery
from fecscope.core.simulate.scenario import frame_batches
from fecscope.core.sources.files.writer import PcapngEncoder, pcap_frames, pcap_header
from fecscope.core.units import MILLISECOND, SECOND
from fecscope.core.wire.layout import CODING_HEADER_BYTES

# Ethernet, IPv4, UDP and a shred's own.
_HEADERS = 14 + 20 + 8 + CODING_HEADER_BYTES


def write_capture(
    deliveries: Iterable[Delivery], file: BinaryIO, name: str, *, headers_only: bool = False
) -> int:
    """Writes pcapng, or pcap if `name` says so, gzipped if it ends in .gz. Returns the count."""
    zipped = name.endswith(".gz")
    classic = name.removesuffix(".gz").endswith(".pcap")
    encoder = PcapngEncoder()
    count = 0
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else nullcontext(file) as output:
        output.write(pcap_header() if classic else encoder.header("synthetic", "fecscope"))
        for frames in frame_batches(deliveries, snap=_HEADERS if headers_only else None):
            output.write(pcap_frames(frames) if classic else encoder.frames(frames))
            count += len(frames)
    return count


def send(deliveries: Iterable[Delivery], target: Endpoint) -> int:
    """Sends each payload when it is due. Multicast stays on this link. Returns the count."""
    family = socket.AF_INET if target.address.version == 4 else socket.AF_INET6
    address = (str(target.address), target.port)
    count, offset = 0, None
    with socket.socket(family, socket.SOCK_DGRAM) as sender:
        for delivery in deliveries:
            now = time.monotonic_ns()
            offset = now - delivery.time if offset is None else offset
            if (early := delivery.time + offset - now) > MILLISECOND // 4:
                time.sleep(early / SECOND)
            try:
                sender.sendto(delivery.payload, address)
            except OSError as error:
                raise InputError(f"cannot send to {target}: {os_cause(error)}") from error
            count += 1
    return count
