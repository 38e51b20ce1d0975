"""What goes into a mail: new products, popular ones where those run short, then reminders."""

from collections import defaultdict

import numpy as np
import pandas as pd

from carl.core.records import Item, Section

PRODUCTS = 4
REMINDERS = 4
# Each later list must be long enough to lose what the earlier ones show.
REMINDERS_ASKED = PRODUCTS + REMINDERS
POPULAR_ASKED = PRODUCTS + REMINDERS

Contents = dict[str, list[Item]]


def contents(new: pd.DataFrame, reminders: pd.DataFrame, popular: pd.DataFrame, families: pd.Series) -> Contents:
    """Each customer's items. The lists are ranked, and a family of variants shows once in a mail."""
    sections = np.where(new["surely_new"], Section.NEW, Section.SUGGESTED)
    listed = pd.concat(
        [
            new.assign(section=sections, order=0),
            reminders.assign(section=Section.REMINDER, order=1),
            popular.assign(section=Section.POPULAR, order=2),
        ],
        ignore_index=True,
    ).sort_values(["order", "rank"])
    listed = listed[~listed.assign(family=listed["product_id"].map(families)).duplicated(["customer_id", "family"])]
    reminder = listed["order"] == 1
    place = listed.groupby(["customer_id", reminder]).cumcount()
    shown = listed[place < np.where(reminder, REMINDERS, PRODUCTS)]
    return _items(shown.sort_values("order", key=lambda order: order == 1, kind="stable"))


def newsletters(popular: pd.DataFrame) -> Contents:
    best = popular[popular["rank"] <= PRODUCTS].sort_values("rank")
    return _items(best.assign(section=Section.POPULAR, because_of=None))


def _items(shown: pd.DataFrame) -> Contents:
    found: Contents = defaultdict(list)
    columns = (shown[name].tolist() for name in ("customer_id", "section", "product_id", "because_of"))
    for customer_id, section, product_id, because_of in zip(*columns, strict=True):
        items = found[customer_id]
        items.append(
            Item(len(items), Section(section), product_id, because_of if isinstance(because_of, str) else None)
        )
    return dict(found)
