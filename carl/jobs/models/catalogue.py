"""Load the catalogue with its features."""

from datetime import date

from carl.core.frames import Catalogue
from carl.jobs.workspace import Workspace
from carl.shop import features
from carl.store import catalogue


def load_catalogue(workspace: Workspace, day: date) -> Catalogue:
    with workspace.reading() as db:
        return features.catalogue(*catalogue.products(db, day), workspace.settings.features)
