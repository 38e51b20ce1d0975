"""What customers' latest mails showed."""

from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from carl.core.records import Item
from carl.store.queries import rows


def in_last_mails(
    db: Connection, customer_ids: Sequence[str], day: date, mails: int, assumed: Mapping[str, Sequence[Sequence[Item]]]
) -> pd.DataFrame:
    """customer_id and product_id. `assumed` has the items of mails that follow the stored ones, oldest first."""
    found = rows(db, "shown.list-last-items", customer_ids=customer_ids, day=day, mails=mails)
    stored = ((one, items) for one, items, place in found if place + len(assumed.get(one, ())) <= mails)
    shown = [(one, item["product_id"]) for one, items in stored for item in items]
    shown += [
        (one, item.product_id) for one in customer_ids for items in assumed.get(one, ())[-mails:] for item in items
    ]
    return pd.DataFrame(shown, columns=["customer_id", "product_id"], dtype="str")
