"""What the stand-ins for Shopify and WooCommerce share: an HTTP server on loopback that can be made to fail."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: str


@dataclass
class Response:
    status: int = 200
    body: object = None  # Bytes, or what becomes JSON.
    headers: dict = field(default_factory=dict)
    cut: bool = False  # The connection breaks in the middle of the body.


class StandIn:
    """`interfere(request)` runs before each answer. It may change the shop, or return a Response of its own."""

    def __init__(self):
        self.url, self.requests, self.interfere = None, [], lambda request: None

    def answer(self, request):
        raise NotImplementedError

    @contextmanager
    def running(self, tls=None):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.stand_in = self
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        stand_in, target = self.server.stand_in, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        stand_in.requests.append(
            request := Request(self.command, target.path, dict(parse_qsl(target.query)), headers, body)
        )
        response = stand_in.interfere(request) or stand_in.answer(request)
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(content), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if response.cut else content)
        self.close_connection = response.cut

    do_GET = do_POST = do_PUT = serve  # noqa: N815

    def log_message(self, *_):
        pass
