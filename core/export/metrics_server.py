"""The HTTP endpoint for scrapes. A scraper that hangs costs one thread, for a bounded time."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import ThreadingTCPServer
from threading import Lock, Thread
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector
from prometheus_client.registry import Collector

from fecscope.core.addresses import Endpoint
from fecscope.core.errors import InputError, os_cause

# One more hangs up on the oldest, so scrapers that hang cannot lock out one that works.
MAX_CONNECTIONS = 16
IDLE_SECONDS = 10
_POLL_SECONDS = 0.2


class _Server(ThreadingTCPServer):
    """Not the client's own server, which has no timeout and no bound on its threads."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 4 * MAX_CONNECTIONS

    def __init__(self, endpoint: Endpoint, registry: CollectorRegistry) -> None:
        self.address_family = socket.AF_INET if endpoint.address.version == 4 else socket.AF_INET6
        self._open: dict[socket.socket, None] = {}
        self._lock = Lock()
        super().__init__((str(endpoint.address), endpoint.port), MetricsHandler.factory(registry))

    def process_request(self, request: Any, client_address: Any) -> None:
        request.settimeout(IDLE_SECONDS)
        with self._lock:
            if len(self._open) >= MAX_CONNECTIONS:
                oldest = next(iter(self._open))
                del self._open[oldest]
                with suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
            self._open[request] = None
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError, ValueError):  # the scraper left, or sent nonsense
            super().finish_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._open.pop(request, None)
        super().shutdown_request(request)


@contextmanager
def serving(collector: Collector, endpoint: Endpoint) -> Iterator[None]:
    """Answers scrapes for as long as the block runs, with the process's own figures too."""
    registry = CollectorRegistry()
    registry.register(collector)
    ProcessCollector(registry=registry)
    try:
        server = _Server(endpoint, registry)
    except OSError as error:
        cause = f"{os_cause(error)}; choose another address with --metrics"
        raise InputError(f"cannot serve metrics on {endpoint}: {cause}") from error
    with server:
        Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
