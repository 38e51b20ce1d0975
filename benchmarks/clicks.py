"""Click redirects against an empty route on the same server, under load from wrk."""

import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.harness import DATABASES, RUNS, Bench, Row
from carl.jobs.workspace import Workspace, open_workspace
from carl.store.tables.feedback import clicks
from carl.web.app import create_app
from carl.web.server import serve
from tests.support.feedback import BROWSER, add_sent, stored
from tests.support.services import free_port, running
from tests.support.shop import add_products, environment

CONNECTIONS = 64
PRODUCTS = 2000
_SCRIPT = """
local paths, at = {}, 0
function init(args) for path in io.lines(args[1]) do paths[#paths + 1] = wrk.format(nil, path) end end
function request() at = at % #paths + 1; return paths[at] end
"""


def measure(bench: Bench) -> Iterator[Row]:
    return (_compare(bench, database) for database in DATABASES)


def _compare(bench: Bench, database: str) -> Row:
    port, seconds = free_port(), max(1, round(5 * bench.scale))
    load = partial(_load, bench.folder, port)
    with bench.workspace(database) as workspace:
        links = _links(workspace, max(1000, round(50_000 * bench.scale)))
        with running([sys.executable, "-m", "benchmarks.clicks", str(port)], port, env=environment(workspace)):
            load(["/empty"], 1)
            turns = [(load(["/empty"], seconds), load(links, seconds)) for _ in range(RUNS)]
        empty, redirects = zip(*turns, strict=True)
        # The requests that were under way when wrk stopped are stored but not counted.
        assert 0 <= len(stored(workspace, clicks)) - sum(redirects) <= RUNS * CONNECTIONS, "clicks were lost"
    ours, theirs = (10_000 * seconds / statistics.median(answered) for answered in (redirects, empty))
    return Row(f"10,000 click redirects, {database}", "an empty route", ours, theirs, target=1 / 3)


def _links(workspace: Workspace, count: int) -> list[str]:
    add_products(workspace, *({"product_id": f"p{number}"} for number in range(PRODUCTS)))

    def items(number: int) -> list[dict[str, object]]:
        return [{"slot": slot, "section": "new", "product_id": f"p{(number + slot) % PRODUCTS}"} for slot in range(8)]

    mails = add_sent(workspace, *({"customer_id": f"c{number}", "items": items(number)} for number in range(count)))
    return [f"/c/{mail.click_token}/{mail.mail_id % 8}" for mail in mails]


def _load(folder: Path, port: int, paths: list[str], seconds: int) -> int:
    """How many requests were answered."""
    (script := folder / "load.lua").write_text(_SCRIPT)
    (listing := folder / "paths").write_text("\n".join(paths))
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "-H", f"User-Agent: {BROWSER}", "-s", str(script)]
    summary = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{port}", "--", str(listing)], text=True)
    assert not re.search("Non-2xx or 3xx|Socket errors", summary), summary
    return int(re.findall(r"(\d+) requests in", summary)[0])


async def _empty(_request: Request) -> Response:
    return Response()


if __name__ == "__main__":
    with open_workspace() as served:
        app = create_app(served)
        app.routes.insert(0, Route("/empty", _empty))
        serve(app, "127.0.0.1", int(sys.argv[1]))
