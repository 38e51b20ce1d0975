"""Small made-up markets in memory, and a shop with planted tastes for the jobs."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from carl.core.frames import Catalogue
from carl.recommend.baskets import Baskets
from carl.recommend.market import Market
from tests.support.shop import add_orders, add_products

DAY = date(2026, 3, 1)
COLORS = ("gold", "silver", "bronze", "glass")
_OWN = {"title": "", "family": None, "launched_on": None, "first_seen_on": None, "available": True}


def ago(days):
    return DAY - timedelta(days)


def market(products, sales=(), day=DAY):
    """Products are dicts by id, whose unknown keys are features. Sales are (product, day), with optional orders."""
    rows = pd.DataFrame([_OWN | {"family": name} | row for name, row in products.items()], list(products)).sort_index()
    days = {name: rows[name].astype("datetime64[us]") for name in ("launched_on", "first_seen_on")}
    features = rows.drop(columns=list(_OWN))
    features = features.astype(dict.fromkeys(features.select_dtypes("number"), float))
    catalogue = Catalogue(
        rows[list(_OWN)].assign(**days, price=rows.get("price", np.nan), category=rows.get("category")), features
    )
    sold = pd.DataFrame([(*sale, 1)[:3] for sale in sales], columns=["product_id", "day", "orders"])
    sold = sold.astype({"product_id": "category", "day": "datetime64[us]", "orders": float})
    sold = sold.assign(buyers=sold["orders"], first_buyers=sold["orders"], turnover=10 * sold["orders"]).sort_values(
        "day"
    )
    return Market(day, catalogue, sold)


def baskets(shop, returned=(), **bought):
    """Each customer's products, the latest purchase first."""
    rows = [(who, name, ago(1 + nth)) for who, names in bought.items() for nth, name in enumerate(names)]
    purchases = pd.DataFrame(rows, columns=["customer_id", "product_id", "day"])
    purchases = purchases.astype({"customer_id": "str", "product_id": "str", "day": "datetime64[us]"})
    return Baskets.of(
        purchases.assign(returned_on=purchases["day"].where(purchases["product_id"].isin(returned))), shop
    )


def loyal_shop(customers=120, days=500, seed=0):
    """Products and order lines. Each customer keeps to one colour; `shape` and `size` are noise."""
    rng = np.random.default_rng(seed)
    products = [
        {
            "product_id": f"p{number:03}",
            "color": COLORS[number % len(COLORS)],
            "shape": f"shape {rng.integers(2)}",
            "size": f"size {rng.integers(2)}",
            "price": float(rng.integers(10, 14)),
            "launched_on": ago(int(rng.integers(1, days + 200))),
        }
        for number in range(120)
    ]
    lines = []
    for customer in range(customers):
        for day in map(ago, np.unique(rng.integers(1, days, days // 50)).tolist()):
            liked = [row for row in products[customer % len(COLORS) :: len(COLORS)] if row["launched_on"] <= day]
            lines.append((f"c{customer:03}", liked[rng.integers(len(liked))]["product_id"], day))
    return products, lines


def stock(workspace, products, lines):
    add_products(workspace, *products)
    add_orders(workspace, *lines)
    return workspace
