"""Run the app."""

import logging
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from carl.core.errors import CarlError

log = logging.getLogger(__name__)

_LINKS = "the mails' links"
_LARGEST_HEAD = 64 * 1024
_LAST_REQUEST_SECONDS = 5


def serve(app: ASGIApp, host: str, port: int, what: str = _LINKS) -> None:
    """Serve until a signal says stop."""
    with _listen(host, port, what) as listener:
        _server(app).run([listener])


@contextmanager
def serving(app: ASGIApp, host: str, port: int, what: str = _LINKS) -> Iterator[int]:
    """Serve in a thread until the block ends. Gives the port.

    The thread is waited for, because uvloop crashes a process that ends while its loop still runs.
    """
    server = _server(app, timeout_graceful_shutdown=_LAST_REQUEST_SECONDS)
    with _listen(host, port, what) as listener, ThreadPoolExecutor(1, "server") as thread:
        port, running = listener.getsockname()[1], thread.submit(server.run, [listener])
        try:
            yield port
        finally:
            server.should_exit = True
            running.result()


def _server(app: ASGIApp, **options: Any) -> uvicorn.Server:
    """There is no access log, because every URL holds a token."""
    # Of uvicorn's HTTP parsers, only h11 limits the size of the request line and the headers.
    options |= {"http": "h11", "h11_max_incomplete_event_size": _LARGEST_HEAD}
    return uvicorn.Server(uvicorn.Config(app, ws="none", access_log=False, log_level="warning", **options))


def _listen(host: str, port: int, what: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CarlError(f"Carl cannot listen on {host}, port {port}: {reason}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own.
    log.info("Serving %s on %s, port %d. Stop with Ctrl-C.", what, host, listener.getsockname()[1])
    return listener
