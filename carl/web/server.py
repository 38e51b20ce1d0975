"""Run the app."""

import logging
import socket

import uvicorn
from starlette.types import ASGIApp

from carl.core.errors import CarlError

log = logging.getLogger(__name__)

_LARGEST_HEAD = 64 * 1024


def serve(app: ASGIApp, host: str, port: int, what: str = "the mails' links") -> None:
    """Serve until a signal says stop. There is no access log, because every URL holds a token."""
    # Of uvicorn's HTTP parsers, only h11 limits the size of the request line and the headers.
    config = uvicorn.Config(
        app, http="h11", h11_max_incomplete_event_size=_LARGEST_HEAD, ws="none", access_log=False, log_level="warning"
    )
    with _listen(host, port) as listener:
        log.info("Serving %s on %s, port %d. Stop with Ctrl-C.", what, host, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CarlError(f"Carl cannot listen on {host}, port {port}: {reason}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own.
    return listener
