"""Small frames of products and events for the reminder tests."""

import numpy as np
import pandas as pd

from carl.core.frames import Catalogue
from carl.remind.products import ProductIndex

NOW = pd.Timestamp("2026-06-01")


def index(*rows):
    """Rows are ids, or dicts with a product_id. The id is also the title, unless the row gives one."""

    def product(row):
        row = {"product_id": row} if isinstance(row, str) else row
        name = row["product_id"]
        return {"title": name, "family": name, "available": True, "description": None, "category": None} | row

    products = pd.DataFrame(map(product, rows)).astype({"description": "str", "category": "str"})
    products = products.assign(launched_on=pd.NaT).set_index("product_id").sort_index()
    return ProductIndex(Catalogue(products, products[[]]))


def events(*rows):
    """Rows are (customer_id, product_id, action, time), with a session id as an optional fifth."""
    columns = ["customer_id", "product_id", "action", "occurred_at", "session_id"]
    frame = pd.DataFrame([(*row, None)[:5] for row in rows], columns=columns)
    return frame.astype(dict.fromkeys(columns, "str") | {"occurred_at": "datetime64[us]"})


def visit(days_ago, *steps, customer="ann"):
    """One session from noon on, a minute a step. A step is a product to view, or "action product"."""
    noon = NOW - pd.Timedelta(days=days_ago, hours=-12)
    split = [step.split() if " " in step else ("view", step) for step in steps]
    return [(customer, product, action, noon + pd.Timedelta(minutes=n)) for n, (action, product) in enumerate(split)]


def shoppers(count, seed=0):
    """Twenty weeks of visits, after which people buy what they had put on the wish list, and never from the cart."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        days, (wished, carted, seen) = int(rng.integers(6, 140)), (f"p{n}" for n in rng.permutation(30)[:3])
        rows += visit(days + 9, wished, f"wishlist {wished}", seen, carted, f"cart {carted}", customer=f"c{number}")
        rows += visit(days - 4, wished, f"purchase {wished}", customer=f"c{number}")
    return rows
