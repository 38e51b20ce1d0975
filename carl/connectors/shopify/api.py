"""Shopify's Admin GraphQL API: tokens, throttling, errors and pages."""

import math
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import SecretStr

from carl.connectors.http import Host, PassingError, Reply, ThrottledError, retried
from carl.connectors.shopify.queries import API_VERSION
from carl.core.errors import CarlError
from carl.settings.connectors import ShopifySettings

Node = dict[str, Any]

NAME = "Shopify"
DENIED = "check the app's scopes, and its access to protected customer data with name and email"
_RENEW_EARLY_SECONDS = 60
_REFUSALS = {
    401: "it does not accept the token; check sync.shopify, and that the app is installed",
    402: "the shop is frozen until its bill is paid",
    403: DENIED,
    404: "there is no such shop; sync.shopify.url must look like https://example.myshopify.com",
    423: "the shop is locked",
}


class Api:
    def __init__(self, settings: ShopifySettings) -> None:
        self.settings, self.host = settings, Host(NAME, settings.url, settings.token, settings.client_secret)
        self.answered_version = API_VERSION
        self._token, self._expires = settings.token, math.inf

    def ask(self, document: str, **variables: object) -> Node:
        return retried(partial(self.ask_once, document, **variables))

    def ask_once(self, document: str, **variables: object) -> Node:
        reply = self._post(document, variables)
        if reply.status == 401 and self.settings.client_id:  # A token can be revoked before its time.
            self._token = None
            reply = self._post(document, variables)
        if reply.status != 200:
            why = _REFUSALS.get(reply.status, "check sync.shopify.url")
            raise CarlError(f"{NAME} refused the request (HTTP {reply.status}): {why}.")
        self.answered_version = reply.headers.get("X-Shopify-API-Version", API_VERSION)
        if reply.body.get("errors"):  # Any data beside them is incomplete.
            raise self._failure(reply.body)
        data: Node = reply.body["data"]
        return data

    def pages(self, document: str, *path: str, after: str | None = None, **variables: object) -> Iterator[Node]:
        """The nodes of the connection at `path`. They end early if what holds the connection has been deleted."""
        while True:
            found = self.ask(document, after=after, **variables)
            for name in path:
                if (found := found[name]) is None:
                    return
            yield from nodes(found)
            if not found["pageInfo"]["hasNextPage"]:
                return
            if after == (after := found["pageInfo"]["endCursor"]):
                raise CarlError(f"{NAME} sent the same page twice; the next sync tries again.")

    def _post(self, document: str, variables: dict[str, object]) -> Reply:
        if self._token is None or time.monotonic() >= self._expires:
            self._token = self._new_token()
        return self.host.request(
            "POST",
            f"/admin/api/{API_VERSION}/graphql.json",
            headers={"X-Shopify-Access-Token": self._token.get_secret_value()},
            json={"query": document, "variables": variables},
        )

    def _new_token(self) -> SecretStr:
        secret = self.settings.client_secret
        form = {"client_id": self.settings.client_id, "client_secret": secret and secret.get_secret_value()}
        reply = self.host.request("POST", "/admin/oauth/access_token", data={"grant_type": "client_credentials"} | form)
        if reply.status != 200:
            raise CarlError(
                f"{NAME} gave no token (HTTP {reply.status}); check url, client_id and client_secret under "
                "sync.shopify, and that the app is installed in a shop of its own organisation."
            )
        self._expires = time.monotonic() + float(reply.body.get("expires_in") or math.inf) - _RENEW_EARLY_SECONDS
        self.host.secrets.append(token := SecretStr(reply.body["access_token"]))
        return token

    def _failure(self, body: Node) -> CarlError:
        errors = body["errors"] if isinstance(body["errors"], list) else [{"message": body["errors"]}]
        codes = {(error.get("extensions") or {}).get("code") for error in errors}
        message = self.host.quote(errors[0].get("message"))
        if "THROTTLED" in codes or message == "Throttled":
            return ThrottledError(NAME, _refill_seconds((body.get("extensions") or {}).get("cost") or {}))
        if "ACCESS_DENIED" in codes:
            return CarlError(f"{NAME} denied access ({message}); {DENIED}.")
        if codes & {"INTERNAL_SERVER_ERROR", "TIMEOUT"} or message.startswith("Internal error"):
            return PassingError(f"{NAME} keeps failing ({message}); the next sync tries again.")
        return CarlError(f"{NAME} refused a query: {message}.")


def _refill_seconds(cost: Node) -> float | None:
    bucket = cost.get("throttleStatus") or {}
    if not (bucket.get("restoreRate") and cost.get("requestedQueryCost")):
        return None
    return float((cost["requestedQueryCost"] - bucket["currentlyAvailable"]) / bucket["restoreRate"])


def nodes(connection: Node) -> list[Node]:
    return [edge["node"] for edge in connection["edges"]]


def legacy_id(gid: str) -> str:
    """The number that exports and Liquid show: 7001 for gid://shopify/Customer/7001."""
    return gid.rpartition("/")[2]


def dig(node: Any, *path: str) -> Any:
    """A nested field, or None where an object on the way is null."""
    for name in path:
        node = node and node.get(name)
    return node
