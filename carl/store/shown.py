"""What customers' latest mails showed."""

from collections.abc import Sequence
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from carl.store.queries import rows


def in_last_mails(db: Connection, customer_ids: Sequence[str], day: date, mails: int) -> pd.DataFrame:
    """customer_id and product_id."""
    found = rows(db, "shown.list-last-items", customer_ids=customer_ids, day=day, mails=mails)
    shown = [(customer_id, item["product_id"]) for customer_id, items in found for item in items]
    return pd.DataFrame(shown, columns=["customer_id", "product_id"], dtype="str")
