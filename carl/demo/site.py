"""What there is to see after the demo: its mails as files and, while it serves, the pages that they link to."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import pandas as pd
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.staticfiles import StaticFiles

from carl.core.templating import environment
from carl.demo.inbox import Letter
from carl.jobs.workspace import Workspace
from carl.web.app import create_app

REPORT, MAILS, PICTURES = "report.html", "mails", "pictures"


def write_mails(workspace: Workspace, letters: Sequence[Letter], picture_url: str) -> Path:
    """Each mail as it arrived, and as a page whose pictures need no server. Gives the list of them."""
    folder, by_day = workspace.home / MAILS, dict[date, list[Letter]]()
    folder.mkdir()
    for letter in letters:
        by_day.setdefault(letter.sent_at.date(), []).append(letter)
        (folder / f"{letter.key}.eml").write_bytes(letter.data)
        (folder / f"{letter.key}.html").write_bytes(letter.html.replace(picture_url, f"../{PICTURES}").encode())
    listing = environment(workspace.home).get_template("demo/mails.html")
    values = {"settings": workspace.settings, "days": sorted(by_day.items(), reverse=True), "today": workspace.today()}
    (folder / "index.html").write_text(listing.render(values), encoding="utf-8")
    return folder / "index.html"


def create_site(workspace: Workspace, products: pd.DataFrame) -> Starlette:
    """Carl's own app, with a stand-in for the shop's website beside it."""
    page = environment(workspace.home).get_template("demo/product.html")
    by_id = products.set_index("product_id").to_dict("index")

    def product(request: Request) -> Response:
        if not (found := by_id.get(request.path_params["product_id"])):
            raise HTTPException(404)
        return HTMLResponse(page.render(settings=workspace.settings, product=found))

    app = create_app(workspace)
    app.add_route("/", lambda _: RedirectResponse(f"/{MAILS}/"))
    app.add_route(f"/{REPORT}", lambda _: FileResponse(workspace.home / REPORT))
    app.add_route("/products/{product_id}", product)
    for folder in MAILS, PICTURES:
        app.mount(f"/{folder}", StaticFiles(directory=workspace.home / folder, html=True))
    return app
