"""What learned reminders know about an interest. Each signal is on a scale where equal steps matter about equally."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.remind.browsing import CART, MEMORY_DAYS, WISHLIST, Browsing, places
from carl.remind.strategies import item_similarity

INPUTS = [
    "views", "sessions", "minutes", "looks, fading by session", "looks, halving in 1 days",
    "looks, halving in 4 days", "looks, halving in 16 days", "days of interest", "products seen since",
    "looks in that session", "purchases in that session", "looks in the category", "purchases in the category",
    "days since", "cart", "wish list", "similarity",
]  # fmt: skip
_HALF_LIVES = (1, 4, 16)
_LONGEST_LOOK, _LAST_LOOK = 5, 1  # Minutes; nothing tells how long the last page of a session stayed open.


@dataclass(frozen=True)
class Crowd:
    """How much each family and category is looked at and bought by all customers. An unknown one counts as 0."""

    families: pd.DataFrame
    categories: pd.DataFrame

    @classmethod
    def of(cls, browsing: Browsing) -> "Crowd":
        recent = browsing.total(browsing.age <= MEMORY_DAYS) > 0
        counts = pd.DataFrame({"seen": 1.0, "bought": browsing.youngest(browsing.bought)[recent] <= MEMORY_DAYS})
        usual = (counts["bought"].sum() + 1) / (len(counts) + 1)
        products = browsing.index.catalogue.products.iloc[browsing.interest_product[recent]]
        family, category = (counts.groupby(products[name].array).sum() for name in ("family", "category"))
        families = {
            "lookers": np.log1p(family["seen"] / 2),
            "buyers": np.log1p(family["bought"] / 2),
            "conversion": _lift(family, usual, 10),
        }
        return cls(pd.DataFrame(families), _lift(category, usual, 30).to_frame("category conversion"))

    def by_product(self, products: pd.DataFrame) -> pd.DataFrame:
        parts = self.families.reindex(products["family"]), self.categories.reindex(products["category"])
        return pd.concat([part.reset_index(drop=True) for part in parts], axis="columns").fillna(0.0)


def signals(browsing: Browsing, interests: Array) -> pd.DataFrame:
    """A row for each of these interests, from the customer's own events."""
    seen, owner = ~browsing.bought, browsing.interest_owner[interests]
    age = browsing.youngest(seen)[interests]
    first_age = browsing.oldest(seen)[interests]
    amounts = {name: browsing.total(weights)[interests] for name, weights in _event_weights(browsing).items()}
    amounts |= {"days of interest": first_age - age, "products seen since": places(owner, age)}
    amounts |= _surroundings(browsing, interests)
    return pd.DataFrame(
        {name: np.log1p(amount) for name, amount in amounts.items()}
        | {
            "days since": np.log(age + 0.5),
            "cart": browsing.total(browsing.action == CART)[interests] > 0,
            "wish list": browsing.total(browsing.action == WISHLIST)[interests] > 0,
            "similarity": item_similarity(browsing, owner, browsing.interest_product[interests]),
        },
        dtype=float,
    )


def weigh(rows: pd.DataFrame, weights: Mapping[str, float]) -> Array:
    """Each row's score. A signal with no weight does not count."""
    return np.asarray(rows.to_numpy(float) @ [weights.get(name, 0.0) for name in rows.columns])


def _event_weights(browsing: Browsing) -> dict[str, Array]:
    """The ways in which an interest's events add up."""
    seen = ~browsing.bought
    opens_session = np.zeros(len(seen))
    opens_session[browsing.once_each(seen, browsing.session)] = 1
    minutes = np.minimum(-np.diff(browsing.age, append=0) * 24 * 60, _LONGEST_LOOK)
    return {
        "views": browsing.viewed,
        "sessions": opens_session,
        "minutes": seen * np.where(np.diff(browsing.session, append=-1) == 0, minutes, _LAST_LOOK),
        "looks, fading by session": seen * 0.7 ** browsing.sessions_since(seen),
        **{f"looks, halving in {days} days": seen * 0.5 ** (browsing.age / days) for days in _HALF_LIVES},
    }


def _surroundings(browsing: Browsing, interests: Array) -> dict[str, Array]:
    """What else happened in an interest's latest session and in its category."""
    seen = ~browsing.bought
    latest = np.zeros(len(browsing.interest_owner), int)
    np.maximum.at(latest, browsing.interest[seen], np.flatnonzero(seen))
    session, group = browsing.session[latest[interests]], browsing.category_group[latest[interests]]
    known = browsing.index.category[browsing.product] >= 0
    recent_purchase = browsing.bought & (browsing.age <= MEMORY_DAYS)
    return {
        "looks in that session": np.bincount(browsing.session, seen)[session],
        "purchases in that session": np.bincount(browsing.session, browsing.bought)[session] > 0,
        "looks in the category": np.bincount(browsing.category_group, seen & known)[group],
        "purchases in the category": np.bincount(browsing.category_group, recent_purchase & known)[group],
    }


def _lift(counts: pd.DataFrame, usual: float, prior: int) -> "pd.Series[float]":
    """The log of the share who bought over the usual share, smoothed with `prior` average customers."""
    return pd.Series(np.log((counts["bought"] + prior * usual) / (counts["seen"] + prior) / usual))
