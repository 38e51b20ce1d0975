"""Bulk operations: Shopify runs a query in the background, and offers the result as a file of JSON lines."""

import json
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from tempfile import TemporaryFile
from urllib.parse import urlsplit

from carl.connectors import http
from carl.connectors.shopify import queries
from carl.connectors.shopify.api import DENIED, NAME, Api, Node
from carl.core import progress
from carl.core.errors import CarlError
from carl.settings.group import is_loopback

PARENT = "__parentId"
_RESULT_BYTES = 32 << 30
_PATIENCE_HOURS = 6
_LONGEST_POLL_SECONDS = 15


def read(api: Api, what: str, query: str) -> Iterator[Node]:
    """Every object, in no particular order. One from a nested connection names its parent under PARENT."""
    operation = _finished(api, what, http.retried(partial(_start, api, query)))
    count, size = 0, 0
    for line in _lines(api, operation["url"]) if operation["url"] else ():  # An empty result has no file.
        size += len(line)
        if line.strip():
            count += 1
            yield json.loads(line)
    if count < int(operation["objectCount"]) and size < int(operation["fileSize"] or size + 1):
        raise CarlError(f"{NAME}'s list of {what} arrived cut off; the next sync tries again.")


def _start(api: Api, query: str) -> str:
    result = api.ask_once(queries.START_BULK, query=query)["bulkOperationRunQuery"]
    for error in result["userErrors"]:
        if error.get("code") in ("OPERATION_IN_PROGRESS", "LIMIT_REACHED"):
            raise http.ThrottledError(NAME)
        raise CarlError(f"{NAME} refused a bulk operation: {api.host.quote(error['message'])}.")
    return str(result["bulkOperation"]["id"])


def _finished(api: Api, what: str, operation_id: str) -> Node:
    waited = 0.0
    while waited < _PATIENCE_HOURS * 3600:
        operation: Node = api.ask(queries.POLL_BULK, id=operation_id)["bulkOperation"]
        if operation["status"] == "COMPLETED":
            return operation
        if operation["status"] not in ("CREATED", "RUNNING"):
            cause = operation["errorCode"] or operation["status"]
            remedy = DENIED if cause == "ACCESS_DENIED" else "the next sync tries again"
            raise CarlError(f"{NAME} did not finish the list of {what} ({cause}); {remedy}.")
        progress.step(f"{NAME} is listing {what}: {int(operation['objectCount']):,} records")
        http.pause(wait := min(0.25 + waited / 4, _LONGEST_POLL_SECONDS))
        waited += wait
    api.ask(queries.CANCEL_BULK, id=operation_id)
    raise CarlError(f"{NAME} did not finish the list of {what} in {_PATIENCE_HOURS} hours; the next sync tries again.")


def _lines(api: Api, url: str) -> Iterator[bytes]:
    """The file is on another host, which gets no token."""
    parts = urlsplit(url)
    on_loopback = api.settings.url.startswith("http:") and is_loopback(parts.hostname)
    if parts.scheme != "https" and not on_loopback:
        raise CarlError(f"{NAME} offers its bulk result without TLS, so Carl does not download it.")
    with closing(http.Host(f"{NAME}'s bulk result", url)) as host, TemporaryFile(prefix="carl-") as file:
        http.retried(partial(host.download, file, _RESULT_BYTES))
        file.seek(0)
        yield from file
