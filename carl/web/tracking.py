"""The routes through which the shop reports browsing: batches from its back end, and views from its pages."""

import hmac
import json
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from carl.core.bundled import bundled
from carl.core.errors import CarlError
from carl.jobs.ingest.browsing import record_events, record_view
from carl.jobs.workspace import Workspace
from carl.shop.cells import ID_CHARACTERS

BATCH_EVENTS = 1_000
BATCH_BYTES = 1 << 20
_VIEW_BYTES = 4 << 10
_ANY_PAGE = {"access-control-allow-origin": "*"}  # No cookie is involved: the signature is the only credential.

_Id = Annotated[str, Field(min_length=1, max_length=ID_CHARACTERS, pattern=r"^[^\x00]*$")]


class View(BaseModel):
    customer_id: _Id
    product_id: _Id
    signature: str


def routes(workspace: Workspace) -> list[Route]:
    tracking = Tracking(workspace)
    return [
        Route("/events", tracking.events, methods=["POST"], max_body_size=BATCH_BYTES),
        Route("/views", tracking.view, methods=["POST"], max_body_size=_VIEW_BYTES),
        Route("/carl.js", tracking.script),
    ]


class Tracking:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._links = workspace, workspace.settings.links
        self._script = (bundled("templates") / "carl.js").read_bytes()
        # Writers may wait behind a long import, and must leave threads and connections for clicks and unsubscribes.
        self._batches, self._views = CapacityLimiter(1), CapacityLimiter(2)

    async def events(self, request: Request) -> Response:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not _same(self._links.key("events"), given.strip()):
            return JSONResponse(
                {"error": "Wrong or no key; `carl keys` prints it."}, 401, {"www-authenticate": "Bearer"}
            )
        try:
            records = json.loads(await request.body())
        except (ValueError, RecursionError):
            records = None
        if not isinstance(records, list):
            return JSONResponse({"error": "The body must be a JSON array of events."}, 400)
        if len(records) > BATCH_EVENTS:
            return JSONResponse({"error": f"A batch holds at most {BATCH_EVENTS:,} events."}, 413)
        try:
            added = await to_thread.run_sync(record_events, self._workspace, records, limiter=self._batches)
        except CarlError as error:
            return JSONResponse({"error": str(error)}, 400)
        return JSONResponse({"received": len(records), "added": added})

    async def view(self, request: Request) -> Response:
        try:
            view = View.model_validate_json(await request.body())
        except ValidationError:
            return JSONResponse({"error": "A view needs customer_id, product_id and signature."}, 400, _ANY_PAGE)
        key = self._links.key("views")
        if not _same(key and hmac.new(key.encode(), view.customer_id.encode(), "sha256").hexdigest(), view.signature):
            return JSONResponse({"error": "The signature is not this customer's."}, 403, _ANY_PAGE)
        await to_thread.run_sync(record_view, self._workspace, view.customer_id, view.product_id, limiter=self._views)
        return Response(status_code=204, headers=_ANY_PAGE)

    async def script(self, _request: Request) -> Response:
        return Response(self._script, media_type="text/javascript", headers={"cache-control": "public, max-age=86400"})


def _same(expected: str | None, given: str) -> bool:
    return expected is not None and hmac.compare_digest(expected.encode(), given.encode())
