"""The shop on one morning: its products, what has sold, and what is new."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from carl.core.frames import Catalogue, Sales
from carl.learning.arrays import Array
from carl.recommend.likeness import Likeness
from carl.recommend.names import Names
from carl.recommend.words import Titles

YEAR = timedelta(days=365)
JUST_LAUNCHED = timedelta(days=28)
OPENING = timedelta(days=90)  # What sold this early in the history was on sale before it began.


@dataclass(frozen=True)
class Market:
    """Variants of one parent are one product here, a family. Products and families are numbered in the order of ids.

    `sales` is sorted by day. Before the days that are asked about, one row may stand for all of a product's sales,
    dated by the first.
    """

    day: date
    catalogue: Catalogue
    sales: Sales

    def on(self, day: date) -> "Market":
        """The market as it was on an earlier morning. Stock has no history, so it is today's."""
        products, features = self.catalogue.products, self.catalogue.features
        seen = ~(products["launched_on"] > pd.Timestamp(day))
        return Market(day, Catalogue(products[seen], features[seen]), self.sales.iloc[: self._row_of(day)])

    def with_launches(self, day: date, until: date) -> "Market":
        """The market on an earlier morning, as if what was launched before `until` had been launched that morning.

        On most mornings few products have never sold. This gives enough of them to learn from and to judge by.
        """
        products, morning = self.catalogue.products, pd.Timestamp(day)
        coming = products["launched_on"].between(morning, pd.Timestamp(until), "left")
        products = products.assign(launched_on=products["launched_on"].mask(coming, morning))
        return replace(self, catalogue=replace(self.catalogue, products=products)).on(day)

    @property
    def opened_on(self) -> date:
        """The first day of the history."""
        return self.sales["day"].iloc[0].date() if len(self.sales) else self.day

    @cached_property
    def families(self) -> pd.Index:
        return pd.factorize(self.catalogue.products["family"], sort=True)[1]

    @cached_property
    def family_of(self) -> Array:
        return self.families.get_indexer(pd.Index(self.catalogue.products["family"]))

    @cached_property
    def names(self) -> Names:
        return Names(self.catalogue)

    @cached_property
    def titles(self) -> Titles:
        return Titles(self.names.title_words, len(self.catalogue.products))

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.names)

    def sold(self, measure: str, since: date, until: date) -> Array:
        """Each family's total from one morning to another."""
        return self.by_family(self.sold_by_product(measure, since, until))

    def sold_by_product(self, measure: str, since: date, until: date) -> Array:
        rows = slice(self._row_of(since), self._row_of(until))
        codes, amounts = self._sold_codes[rows], self.sales[measure].to_numpy()[rows]
        totals: Array = np.bincount(codes, amounts, minlength=self._code_count)[self._code_of]
        return totals

    def by_family(self, amounts: Array) -> Array:
        return np.bincount(self.family_of, amounts, minlength=len(self.families))

    @cached_property
    def first_sold(self) -> pd.Series:
        """The day of each product's first sale."""
        days = np.full(self._code_count, np.iinfo(np.int64).max)
        np.minimum.at(days, self._sold_codes, self.sales["day"].to_numpy("datetime64[us]").view(np.int64))
        first = np.where(days == np.iinfo(np.int64).max, np.datetime64("NaT"), days.view("datetime64[us]"))
        return pd.Series(first[self._code_of], self.catalogue.products.index)

    @cached_property
    def has_sold(self) -> Array:
        """By family."""
        return self.by_family(self.first_sold.notna().to_numpy()) > 0

    @cached_property
    def launches(self) -> pd.DataFrame:
        """For each family: `age` in days where it is known, whether it is `new`, and whether that is `sure`."""
        products, today = self.catalogue.products, pd.Timestamp(self.day)
        stated = products["launched_on"].fillna(products["first_seen_on"].where(products["first_seen_on"] <= today))
        since = stated.fillna(self.first_sold)
        inferred = stated.isna() & since.notna()
        variants = {
            "since": since,
            "ancient": inferred & (since < pd.Timestamp(self.opened_on + OPENING)),
            "doubtful": inferred & (self.day - self.opened_on < YEAR),
            "listed": since.notna() | products["first_seen_on"].isna(),
        }
        grouped = pd.DataFrame(variants).groupby(self.family_of)
        family = grouped[["ancient", "doubtful", "listed"]].any()
        age = (today - grouped["since"].min()).dt.days.mask(family["ancient"])
        new = family["listed"] & ~family["ancient"] & ~(age > YEAR.days)
        return pd.DataFrame({"age": age, "new": new, "sure": new & age.notna() & ~family["doubtful"]})

    @cached_property
    def on_offer(self) -> Array:
        """The new products that can be ordered. A new size of an old product is not new."""
        return np.flatnonzero(self.launches["new"].to_numpy()[self.family_of] & self.catalogue.products["available"])

    @cached_property
    def just_launched(self) -> Array:
        """Those on offer that are known to have been launched in the last four weeks."""
        recent = self.launches["sure"] & (self.launches["age"] <= JUST_LAUNCHED.days)
        return self.on_offer[recent.to_numpy()[self.family_of[self.on_offer]]]

    @cached_property
    def new_families(self) -> Array:
        return np.unique(self.family_of[self.on_offer])

    def _row_of(self, day: date) -> int:
        return int(self.sales["day"].to_numpy().searchsorted(np.datetime64(day, "us")))

    @cached_property
    def _sold_codes(self) -> Array:
        return self.sales["product_id"].cat.codes.to_numpy()

    @cached_property
    def _code_of(self) -> Array:
        """Each product's code in `sales`. One that never sold gets -1, the spare code at the end."""
        return self.sales["product_id"].cat.categories.get_indexer(self.catalogue.products.index)

    @property
    def _code_count(self) -> int:
        return len(self.sales["product_id"].cat.categories) + 1
