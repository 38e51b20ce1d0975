"""The steps to going live, and the shop's details."""

from starlette.responses import Response
from starlette.routing import Route

from carl.compose.language import Languages
from carl.console import fields, forms
from carl.console.checks import steps
from carl.console.forms import Field
from carl.console.uploads import LARGEST_MB
from carl.console.visit import Visit, get, post
from carl.jobs.operations import snapshots


def routes() -> list[Route]:
    return [get("/setup", page), post("/setup", lambda visit: forms.save(visit, _shop(visit), "/setup"), page)]


def page(visit: Visit) -> Response:
    view = visit.background.view(visit.workspace, snapshots.CHECKS)
    details = forms.controls(visit, _shop(visit))
    return visit.page("setup", view=view, steps=steps(view.content), details=details, largest_mb=LARGEST_MB)


def _shop(visit: Visit) -> list[Field]:
    settings = visit.workspace.settings
    return fields.shop(sorted(Languages(visit.workspace.home, settings.shop.language, settings.words).words))
