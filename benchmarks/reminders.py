"""Reminder lists by every strategy, against pandas working through a customer at a time."""

from collections.abc import Iterator
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row, timed
from carl.core.frames import Catalogue
from carl.remind import lists
from carl.remind.browsing import Browsing
from carl.remind.learned import STAND_IN, UNTRAINED
from carl.remind.products import ProductIndex
from carl.remind.strategies import STRATEGIES
from carl.settings.remind import RemindSettings
from carl.store.history import BLOCK

TOP, SAMPLE = 4, 300
SETTINGS = RemindSettings()


def measure(bench: Bench) -> Iterator[Row]:
    """Both sides start from frames in memory and the same TF-IDF vectors. The baseline runs on a sample."""
    index, events = _load(bench, max(int(100_000 * bench.scale), 1000))
    now = pd.Timestamp(date.today())
    events = events[(events["occurred_at"] >= now - pd.Timedelta(days=90)) | (events["action"] == "purchase")]
    numbers, customers = pd.factorize(events["customer_id"], sort=True)
    blocks, sample = [block for _, block in events.groupby(numbers // BLOCK)], events[numbers < SAMPLE]
    products = index.catalogue.products[["category"]].assign(row=np.arange(index.vectors.shape[0]))
    for name in (*STRATEGIES, "learned"):
        found, seconds = timed(partial(_carl, name, blocks, index, now))
        expected, slow = timed(partial(_baseline, name, sample, products, index.vectors, now))
        found = found[found["customer_id"].isin(customers[:SAMPLE])]
        assert found.groupby("customer_id")["product_id"].agg(list).to_dict() == expected, name
        work = f"Reminder lists by {name} for {len(customers):,} customers"
        yield Row(work, "pandas, a customer at a time", seconds, slow * len(customers) / SAMPLE, target=50)


def _load(bench: Bench, customers: int) -> tuple[ProductIndex, pd.DataFrame]:
    folder = bench.shop(customers)
    products = pd.read_csv(folder / "products.csv", index_col="product_id").sort_index()
    products = products.assign(family=products.index, available=True, description="")
    events = pd.read_csv(folder / "events.csv", parse_dates=["occurred_at"]).assign(session_id=pd.Series(dtype="str"))
    return ProductIndex(Catalogue(products, products[[]])), events


def _carl(name: str, blocks: list[pd.DataFrame], index: ProductIndex, now: pd.Timestamp) -> pd.DataFrame:
    """The learned strategy works out every signal, though the stand-in's weights spare the baseline most of them."""
    strategy = STRATEGIES.get(name) or UNTRAINED
    return pd.concat(lists.reminders(Browsing.of(block, index, now), strategy, SETTINGS, TOP) for block in blocks)


def _baseline(name, events, products, vectors, now) -> dict[str, list[str]]:
    events = events.join(products, on="product_id").sort_values(["occurred_at", "product_id"])
    events["age"] = (now - events["occurred_at"]) / pd.Timedelta(days=1)
    found = {customer: _one_list(name, own, vectors) for customer, own in events.groupby("customer_id")}
    return {customer: listed for customer, listed in found.items() if listed}


def _one_list(name, events, vectors) -> list[str]:
    events = events.assign(session=(events["occurred_at"].diff() >= pd.Timedelta(minutes=30)).cumsum())
    bought, seen = events[events["action"] == "purchase"], events[events["action"] != "purchase"]
    closed = bought.groupby("category")["age"].min()
    closed = closed.index[closed <= seen.groupby("category")["age"].min().reindex(closed.index)]
    open_ = seen[~seen["product_id"].isin(bought["product_id"]) & ~seen["category"].isin(closed)]
    ties = open_.groupby("product_id")["age"].agg(["min", "size"])
    scores = _learned(open_) if name == "learned" else _paper(name, seen, ties, vectors)
    ranked = (
        ties.assign(score=scores.round(9))
        .dropna()
        .sort_values(["score", "min", "size"], ascending=[False, True, False])
    )
    return ranked.index[:TOP].tolist()


def _paper(name, seen, ties, vectors) -> pd.Series:
    views = seen[seen["action"] == "view"]
    views = views[views["session"].isin(views["session"].unique()[-SETTINGS.sessions :])]
    if name == "irec":
        return -views.groupby("product_id")["age"].min()
    counts = views["product_id"].value_counts()
    if name == "iint" or views.empty:
        return counts
    views = views.drop_duplicates(["session", "product_id"])
    current = views["row"][views["session"] == views["session"].max()]
    cosines = (vectors[views["row"].to_numpy()] @ vectors[current.to_numpy()].T).toarray()
    views = views.assign(similarity=cosines.mean(axis=1).round(9))
    if name == "isim":
        similarity = views.groupby("product_id")["similarity"].first().reindex(ties.sort_values("min").index).dropna()
        return counts[similarity.nlargest(SETTINGS.similar_products).index]
    sessions = views.groupby("session")["similarity"].mean().round(9).nlargest(SETTINGS.similar_sessions, keep="last")
    return counts[views["product_id"][views["session"].isin(sessions.index)].unique()]


def _learned(seen) -> pd.Series:
    fading = {f"looks, halving in {days} days": 0.5 ** (seen["age"] / days) for days in (4, 16)}
    kept = {"cart": seen["action"] == "cart", "wish list": seen["action"] == "wishlist"}
    each = seen.assign(**fading, **kept).groupby("product_id")
    own = {"days since": np.log(each["age"].min() + 0.5), "sessions": np.log1p(each["session"].nunique())}
    signals = np.log1p(each[list(fading)].sum()).join(each[list(kept)].max()).assign(**own)
    return signals.astype(float) @ pd.Series(STAND_IN)
