"""A `serve` process of our own on loopback."""

import signal
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

from fecscope.core.addresses import parse_endpoint
from tests.support import FECSCOPE, ROOT, wait_for

SHIPPED = ROOT / "docs" / "monitoring"


def free_endpoint(kind=socket.SOCK_STREAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return parse_endpoint(f"127.0.0.1:{probe.getsockname()[1]}")


def get(endpoint, path="/metrics"):
    """The body, or nothing while the server is not up."""
    connection = HTTPConnection(str(endpoint), timeout=20)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.read().decode() if reply.status == 200 else ""
    except ConnectionRefusedError:
        return ""
    finally:
        connection.close()


def series(text):
    """From a name and its label values, in the order of the labels' names, to the value."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


class Served:
    def __init__(self):
        self.listen, self.metrics = free_endpoint(socket.SOCK_DGRAM), free_endpoint()
        self.process = None

    def scrape(self):
        return series(get(self.metrics))

    def wait_until_closed(self, packets):
        def closed():
            found = self.scrape().items()
            return sum(value for key, value in found if key[0] == "fecscope_packets_total")

        wait_for(lambda: closed() >= packets)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)


@contextmanager
def served(*arguments, **options):
    """The block runs once the capture does."""
    serve = Served()
    command = [*FECSCOPE, "serve", "--listen", serve.listen, "--metrics", serve.metrics, *arguments]
    with subprocess.Popen(list(map(str, command)), **options) as serve.process:
        try:
            wait_for(lambda: serve.process.poll() is not None or "_lag_" in get(serve.metrics))
            assert serve.process.poll() is None
            yield serve
        finally:
            serve.process.kill()
