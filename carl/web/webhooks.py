"""Bounces and complaints that a relay posts."""

import hmac
from base64 import b64decode
from contextlib import suppress

from anyio import CapacityLimiter, to_thread
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from carl.feedback.relays import PROVIDERS
from carl.jobs.feedback.bounces import take_notices
from carl.jobs.workspace import Workspace


async def webhook(workspace: Workspace, writers: CapacityLimiter, request: Request) -> Response:
    provider = PROVIDERS.get(request.path_params["relay"])
    if not (provider and provider.read_event):
        raise HTTPException(404)
    key = workspace.settings.links.key("webhooks")
    if not (key and hmac.compare_digest(_password(request), key.encode())):
        # SNS sends its password only after this challenge, and Postmark would take a 403 as "never again".
        return PlainTextResponse("Wrong or no password.", 401, {"www-authenticate": 'Basic realm="carl"'})
    payload = (await request.body()).decode(errors="replace")
    try:
        notices = await to_thread.run_sync(provider.read_event, payload)
    except ValidationError:
        return PlainTextResponse("This is not an event of that relay.", 400)
    outcomes = await to_thread.run_sync(take_notices, workspace, notices, limiter=writers)
    return PlainTextResponse(", ".join(outcome.result for outcome in outcomes) or "ignored")


def _password(request: Request) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
    return b""
