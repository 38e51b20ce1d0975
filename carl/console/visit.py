"""One request, as a page's function sees it, and the routes that lead there."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any
from urllib.parse import urlencode

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from carl.console.background import Background
from carl.console.rendering import render
from carl.core.errors import CarlError
from carl.jobs.workspace import Workspace

PAGE_ROWS = 20

_LARGEST_FORM = 256 * 1024
_LONGEST_NOTICE = 300  # It travels in the session's cookie.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; frame-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# A shop may have changed these templates, so their pages run no script, and send no form.
_FRAME_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'; "
_MAIL_POLICY = _FRAME_POLICY + "img-src https: http: data:; sandbox"
_REPORT_POLICY = _FRAME_POLICY + "img-src data:; sandbox allow-same-origin"  # So that the page can read its height.


@dataclass(frozen=True)
class Visit:
    request: Request
    workspace: Workspace
    form: FormData = field(default_factory=FormData)
    error: str | None = None  # Why the form was refused. The page then shows what had been typed.

    @property
    def account(self) -> str:
        return str(self.request.state.account or "")

    @property
    def background(self) -> Background:
        background: Background = self.request.state.background
        return background

    @property
    def csrf(self) -> str:
        if "csrf" not in self.request.session:
            self.request.session["csrf"] = secrets.token_urlsafe(24)
        return str(self.request.session["csrf"])

    def text(self, name: str) -> str:
        """A field of the form, or else of the query. Postgres cannot hold a NUL."""
        value = self.form.get(name, self.request.query_params.get(name, ""))
        return value.replace("\0", "") if isinstance(value, str) else ""

    def day(self, name: str) -> date | None:
        try:
            return date.fromisoformat(self.text(name))
        except ValueError:
            return None

    def number(self, name: str) -> int | None:
        text = self.text(name)
        return int(text) if text.isdecimal() and len(text) < 18 else None

    def own_path(self, name: str, otherwise: str = "/") -> str:
        """Where a field says to go next, if that is within the console."""
        return self.text(name) if re.fullmatch(r"/(?![/\\])[!-~]*", self.text(name)) else otherwise

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        nonce, session = secrets.token_urlsafe(16), self.request.session
        notice = session.pop("notice") if "notice" in session else None
        html = render(template, self.workspace, visit=self, nonce=nonce, notice=notice, url=url, **values)
        return HTMLResponse(
            html, 400 if self.error else status, {"content-security-policy": _PAGE_POLICY.format(nonce)}
        )

    def tell(self, notice: str, undo: int | None = None) -> None:
        """For the next page to show. `undo` is a change of settings to offer an undo for."""
        self.request.session["notice"] = {"text": notice[:_LONGEST_NOTICE], "undo": undo}

    def done(self, notice: str | None, path: str, undo: int | None = None) -> Response:
        if notice:
            self.tell(notice, undo)
        return RedirectResponse(path, 303)

    def mail(self, html: str, subject: str | None = None) -> Response:
        """For a frame. A subject is shown above the mail."""
        if subject:
            line = render("frame", self.workspace, subject=subject, problem=None)
            html = re.sub(r"<body[^>]*>", lambda tag: tag[0] + line, html, count=1)
        return HTMLResponse(html, headers={"content-security-policy": _MAIL_POLICY})

    def no_mail(self, problem: str) -> Response:
        return self.mail(render("frame", self.workspace, problem=problem))

    def report(self, html: str) -> Response:
        return HTMLResponse(html, headers={"content-security-policy": _REPORT_POLICY})


Handler = Callable[[Visit], Response]


def url(path: str, **query: Any) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def paged(rows: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], dict[str, Any] | None]:
    """Of PAGE_ROWS + 1 rows, those to show, and the last of them if a page follows."""
    return rows[:PAGE_ROWS], rows[PAGE_ROWS - 1] if len(rows) > PAGE_ROWS else None


def get(path: str, page: Handler) -> Route:
    def endpoint(request: Request) -> Response:
        return page(_visit(request))

    return Route(path, endpoint)


def post(
    path: str, action: Handler, page: Handler, largest: int = _LARGEST_FORM, limiter: CapacityLimiter | None = None
) -> Route:
    """If the action is refused, `page` is shown with the reason."""

    def act(request: Request, form: FormData) -> Response:
        visit = replace(_visit(request), form=form)
        if not secrets.compare_digest(visit.text("csrf").encode(), visit.csrf.encode()):
            raise HTTPException(403, "That form is too old, or did not come from the console. Nothing was changed.")
        try:
            return action(visit)
        except CarlError as error:
            return page(replace(visit, error=str(error)))

    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=1) as form:
            return await to_thread.run_sync(act, request, form, limiter=limiter)

    return Route(path, endpoint, methods=["POST"], max_body_size=largest)


def _visit(request: Request) -> Visit:
    return Visit(request, request.state.workspace.refreshed())
