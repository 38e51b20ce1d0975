"""The pages that recipients see, in the shop's look and their own language."""

from starlette.requests import Request
from starlette.responses import HTMLResponse

from carl.compose.brand import brand
from carl.compose.language import Languages
from carl.compose.templates import Templates
from carl.jobs.workspace import Workspace

# A page's URL holds its token, so it is neither cached nor passed on, and no script runs beside it.
_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-robots-tag": "noindex",
    "x-content-type-options": "nosniff",
    "content-security-policy": "script-src 'none'; object-src 'none'; form-action 'self'; frame-ancestors 'none'",
}
_ACTIONS = {"ask": "unsubscribe", "unsubscribed": "undo", "resubscribed": "unsubscribe"}


class Pages:
    def __init__(self, workspace: Workspace) -> None:
        self._shop = workspace.settings.shop
        self._languages = Languages(workspace.home, self._shop.language, workspace.settings.words)
        self._templates = Templates(workspace.home)
        self._html("ask", None, "")  # A broken override stops the start, not somebody's unsubscribe.

    def show(
        self, page: str, request: Request, *, language: str | None = None, address: str = "", status: int = 200
    ) -> HTMLResponse:
        """Where the customer's language is not known, the browser's first choice stands in."""
        preferred = request.headers.get("accept-language", "").partition(",")[0].partition(";")[0]
        return HTMLResponse(self._html(page, language or preferred[:20], address), status, _HEADERS)

    def _html(self, page: str, wanted: str | None, address: str) -> str:
        language = self._languages.choose(wanted)
        shop, action = brand(self._shop, language), _ACTIONS.get(page)
        values = {
            "page": page,
            "shop": shop,
            "language": language.code,
            "words": language.words,
            "title": language.say(f"{page}.title"),
            "text": language.say(f"{page}.text", shop=shop.name, address=_masked(address)),
            "action": action,
            "button": action and language.say(f"{page}.button"),
        }
        return self._templates.render("pages/page.html", values)


def _masked(address: str) -> str:
    """Enough for its owner to know it, since mails get forwarded."""
    return f"{address[:1]}•••@{address.rpartition('@')[2]}"
