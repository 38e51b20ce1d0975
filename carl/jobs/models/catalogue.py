"""Load the catalogue with its features."""

from datetime import date

from carl.core.frames import Catalogue
from carl.jobs.workspace import Workspace
from carl.shop.features import catalogue
from carl.store import history


def load_catalogue(workspace: Workspace, day: date) -> Catalogue:
    with workspace.reading() as db:
        return catalogue(*history.products(db, day), workspace.settings.features)
