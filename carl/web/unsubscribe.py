"""The unsubscribe link. A GET changes nothing, because scanners follow every link in a mail."""

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from carl.compose.links import PREVIEW_TOKEN
from carl.core.consent import Suppression
from carl.jobs.feedback import links
from carl.jobs.workspace import Workspace
from carl.web.pages import Pages


async def unsubscribe(workspace: Workspace, pages: Pages, writers: CapacityLimiter, request: Request) -> Response:
    """RFC 8058: any POST unsubscribes, whatever its encoding, with no cookie and no redirect."""
    token = request.path_params["token"]
    if token == PREVIEW_TOKEN:
        return pages.show("preview", request)
    await request.body()  # One past the size limit is refused before anything changes.
    undo = request.method == "POST" and request.query_params.get("do") == "undo"
    if request.method == "POST":
        change = links.undo_unsubscribe if undo else links.unsubscribe
        await to_thread.run_sync(change, workspace, token, limiter=writers)
    if not (found := await to_thread.run_sync(links.subscription, workspace, token)):
        raise HTTPException(404)
    return pages.show(_page(found.causes, undo), request, language=found.language, address=found.address)


def _page(causes: set[str], undone: bool) -> str:
    if undone:
        return "blocked" if causes else "resubscribed"
    return "unsubscribed" if Suppression.UNSUBSCRIBED in causes else "ask"
