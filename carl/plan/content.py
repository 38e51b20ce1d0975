"""Fill a mail's sections from the ranked lists."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from carl.core.records import Item
from carl.core.sections import SECTIONS, Section

Contents = dict[str, list[Item]]


def contents(lists: Mapping[str, pd.DataFrame], families: pd.Series) -> Contents:
    """Each customer's items, from a ranked list for each source. A family of variants shows once in a mail."""
    specs = pd.DataFrame(SECTIONS.values(), list(SECTIONS)).assign(
        order=lambda specs: specs.groupby("source", sort=False).ngroup()
    )
    listed = pd.concat([_in_sections(source, rows) for source, rows in lists.items()], ignore_index=True)
    listed = listed.join(specs, on="section").assign(family=listed["product_id"].map(families))
    # A list that only fills another's places gives way to all the others.
    listed = listed.assign(fills=listed["source"] != listed["part"]).sort_values(["fills", "order", "rank"])
    listed = listed.drop_duplicates(["customer_id", "family"]).sort_values(["order", "rank"])
    shown = listed[listed.groupby(["customer_id", "part"]).cumcount() < listed["places"]]
    found: Contents = defaultdict(list)
    columns = shown.reindex(columns=["customer_id", "section", "product_id", "because_of"])
    for customer_id, section, product_id, because_of in columns.to_numpy().tolist():
        items = found[customer_id]
        items.append(Item(len(items), Section(section), product_id, because_of if pd.notna(because_of) else None))
    return dict(found)


def _in_sections(source: str, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        section=np.where(rows["surely_new"], Section.NEW, Section.SUGGESTED) if source == "new" else source
    )
