"""A server beside other work, as the demo runs it."""

import socket
import threading
from contextlib import asynccontextmanager, suppress

import httpx
import pytest
from starlette.applications import Starlette

from carl.core.errors import CarlError
from carl.web.server import serving


def test_an_interrupted_block_shuts_the_app_down_and_leaves_no_thread_to_crash_the_exit():
    ended = []

    @asynccontextmanager
    async def lifespan(_app):
        yield
        ended.append(threading.current_thread())

    with suppress(KeyboardInterrupt), serving(Starlette(lifespan=lifespan), "127.0.0.1", 0) as port:
        assert httpx.get(f"http://127.0.0.1:{port}", trust_env=False).status_code == 404
        raise KeyboardInterrupt
    assert [thread.is_alive() for thread in ended] == [False]


def test_a_port_that_is_taken_is_the_callers_error():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(CarlError, match="cannot listen"),
        serving(Starlette(), *taken.getsockname()),
    ):
        pass
