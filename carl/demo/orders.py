"""What the made-up clubs look at and buy. Their tastes are for features, so a recommender can find them."""

import numpy as np
import pandas as pd

from carl.demo.assortment import FACTORS

_SHORTLIST = 8
# How much clubs differ in their liking for each feature's values.
_FUSSINESS = dict.fromkeys(FACTORS, 0.5) | {"design": 1.4, "color": 1.4, "accent_color_1": 1.0}
_WINTER_LOOKS = ["color_silver", "material_glass", "accent_color_1_blue"]


def make_shortlists(
    occasions: pd.DataFrame, clubs: pd.DataFrame, families: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """The awards that a club considers on each occasion: occasion, club, day, kept, place (0 is best) and row."""
    looks = pd.get_dummies(families[FACTORS], dtype=float)
    spread = [_FUSSINESS[name.rpartition("_")[0]] for name in looks.columns]
    tastes = rng.normal(0, 0.15, len(spread)) + rng.normal(0, spread, (len(clubs), len(spread)))
    wintry, features = looks[_WINTER_LOOKS].sum(axis="columns").to_numpy(), looks.to_numpy().T
    charm = rng.normal(0, 0.2, len(families))
    best = np.zeros((len(occasions), _SHORTLIST), dtype=int)
    for _, same_day in occasions.groupby("day"):
        day = same_day["day"].iloc[0]
        on_sale = np.flatnonzero(
            (families["launched_on"].to_numpy() <= day) & (families["retired_on"].to_numpy() > day)
        )
        age = (day.to_datetime64() - families["launched_on"].to_numpy()) / np.timedelta64(365, "D")
        appeal = charm + 1.5 * (age < 1) + 0.8 * wintry * np.cos(2 * np.pi * (day.day_of_year - 15) / 365)
        liking = (tastes[same_day["club"]] @ features + appeal)[:, on_sale]
        best[same_day.index] = on_sale[np.argsort(-liking - rng.gumbel(size=liking.shape))[:, :_SHORTLIST]]
    lists = occasions.loc[occasions.index.repeat(_SHORTLIST)].reset_index(names="occasion")
    sizes = families["sizes"].to_numpy()
    size = (clubs["budget"].to_numpy()[lists["club"]] + rng.normal(0, 0.1, len(lists))).clip(0, 0.99)
    rows = (sizes.cumsum() - sizes)[best.ravel()] + (size * sizes[best.ravel()]).astype(int)
    return lists.assign(place=lists.groupby("occasion").cumcount(), row=rows)


def make_orders(
    shortlists: pd.DataFrame, clubs: pd.DataFrame, products: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Each season's order, then top-ups, guests' orders and returns."""
    count = len(shortlists) // _SHORTLIST
    lines = _with_names(shortlists, clubs, products)
    lines["order_id"] = (lines["occasion"] + 100_001).astype(str)
    lines["ordered_at"] = lines["day"] + _daytimes(count, rng)[lines["occasion"]]
    lines["quantity"] = rng.integers(1, 7, len(lines)) * np.where(lines["category"] == "Medal", 10, 1)
    bought = lines[lines["kept"] & (lines["place"] < rng.integers(1, 4, count)[lines["occasion"]])]
    favourites = bought[bought["place"] == 0]
    top_ups = _later(favourites[favourites["tops_up"]].sample(frac=0.7, random_state=rng), "T", 10).assign(quantity=1)
    guests = _later(lines[lines["place"] == 3].sample(frac=0.08, random_state=rng), "G", 0).assign(customer_id="")
    returns = _later(bought.sample(frac=0.03, random_state=rng), "R", 9).assign(quantity=-1)
    orders = pd.concat([bought, top_ups, guests, returns]).rename(columns={"price": "unit_price"})
    columns = ["order_id", "customer_id", "product_id", "ordered_at", "quantity", "unit_price"]
    return orders[columns].sort_values(["ordered_at", "order_id", "product_id"], ignore_index=True)


def make_events(
    shortlists: pd.DataFrame, clubs: pd.DataFrame, products: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Up to three visits in the two months before an order. A club looks most often at what it will buy."""
    count = len(shortlists) // _SHORTLIST
    lines = _with_names(shortlists, clubs, products)
    visits = []
    for visit, (earliest, latest) in enumerate([(60, 30), (30, 15), (15, 1)]):
        start = _daytimes(count, rng) - pd.to_timedelta(rng.integers(latest, earliest, count), unit="D")
        comes = (rng.random(count) < 0.6)[lines["occasion"]]
        seen = lines[comes & (rng.random(len(lines)) < 0.7 - 0.06 * lines["place"])].sample(frac=1, random_state=rng)
        since_start = pd.to_timedelta(70 * seen.groupby("occasion").cumcount(), unit="s")
        visits.append(
            seen.assign(
                occurred_at=seen["day"] + start[seen["occasion"]] + since_start,
                session_id=seen["occasion"].astype(str) + f"-{visit}",
            )
        )
    views = pd.concat(visits, ignore_index=True).assign(action="view")
    views = views[views["occurred_at"] >= views["launched_on"]]
    saved = views[rng.random(len(views)) < np.where(views["place"] < 2, 0.2, 0.03)]
    saved = saved.assign(
        action=rng.choice(["cart", "wishlist"], len(saved)), occurred_at=saved["occurred_at"] + pd.Timedelta(seconds=30)
    )
    events = pd.concat([views, saved])[["customer_id", "product_id", "action", "occurred_at", "session_id"]]
    return events.sort_values(["occurred_at", "customer_id", "product_id"], ignore_index=True)


def _with_names(shortlists: pd.DataFrame, clubs: pd.DataFrame, products: pd.DataFrame) -> pd.DataFrame:
    named = shortlists.join(clubs[["customer_id", "tops_up"]], on="club")
    return named.join(products[["product_id", "category", "price", "launched_on"]], on="row")


def _daytimes(count: int, rng: np.random.Generator) -> pd.TimedeltaIndex:
    return pd.to_timedelta(rng.integers(8 * 3600, 21 * 3600, count), unit="s")


def _later(lines: pd.DataFrame, mark: str, days: int) -> pd.DataFrame:
    return lines.assign(order_id=mark + lines["order_id"], ordered_at=lines["ordered_at"] + pd.Timedelta(days=days))
