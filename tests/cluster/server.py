"""A JSON-RPC server on loopback that gives the documented replies, and any fault on demand."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "s3cr3t-t0ken"


class RefusalError(Exception):
    """Raised by a method to give a JSON-RPC error: its code and message."""


@dataclass
class Raw:
    """A whole HTTP reply. `drip` sends the body a byte at a time, this many seconds apart."""

    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    drip: float = 0


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((request["method"], *request["params"]))
        self.server.requests.append((self.path, self.headers))
        reply = self.reply_to(request["method"], request["params"])
        with suppress(OSError):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            for piece in [bytes([byte]) for byte in reply.body] if reply.drip else [reply.body]:
                self.wfile.write(piece)
                if self.server.closing.wait(reply.drip):
                    break

    def reply_to(self, name, params):
        try:
            if name not in self.server.methods:
                raise RefusalError(-32601, "Method not found")
            method = self.server.methods[name]
            answer = {"result": method(*params) if callable(method) else method}
        except RefusalError as refusal:
            answer = {"error": dict(zip(("code", "message"), refusal.args, strict=True))}
        if isinstance(answer.get("result"), Raw):
            return answer["result"]
        return Raw(body=json.dumps({"jsonrpc": "2.0", "id": 1} | answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(**methods):
    """Each method is its result, a `Raw` reply, or a function of the parameters that gives one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.methods, server.calls, server.requests = methods, [], []
        server.closing = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/?api-key={TOKEN}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
