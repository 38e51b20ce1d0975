"""Load the catalogue with its features, and with what may be shown."""

from datetime import date

import pandas as pd

from carl.core.frames import Catalogue
from carl.jobs.workspace import Workspace
from carl.plan.products import ProductFilter, Visibility
from carl.shop import features
from carl.store import catalogue


def load_catalogue(workspace: Workspace, day: date) -> Catalogue:
    return features.catalogue(*load_products(workspace, day), workspace.settings.features)


def load_products(workspace: Workspace, day: date) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The products launched by that day, and their further columns as text."""
    with workspace.reading() as db:
        products = catalogue.launched(db, day)
    judged = map(ProductFilter(workspace.settings.rules), products.reset_index().to_dict("records"))
    visibility = pd.DataFrame(judged, products.index, list(Visibility._fields), dtype=bool)
    further = pd.DataFrame(products.pop("attributes").tolist(), products.index, dtype="str")
    return products.drop(columns="promotable").join(visibility), further.sort_index(axis="columns")
