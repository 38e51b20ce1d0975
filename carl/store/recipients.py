"""Who may be mailed."""

from collections.abc import Collection, Sequence
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from carl.core.records import Mail
from carl.store.frames import frame
from carl.store.queries import rows


def addresses(db: Connection, customer_ids: Collection[str] | None = None) -> pd.DataFrame:
    """customer_id, address, sorted: these customers, or the whole list."""
    if customer_ids is None:
        return frame(db, "recipients.list-addresses")
    return frame(db, "recipients.list-addresses-of", customer_ids=customer_ids)


def with_same_address(db: Connection, customer_ids: Sequence[str], day: date) -> pd.DataFrame:
    """These customers and any who share their addresses: customer_id, address, barred and address_mailed_on.

    `barred` is a suppression's cause, no_address or no_consent, and is missing if the address may be mailed.
    """
    return frame(db, "recipients.list-recipients", customer_ids=customer_ids, day=day)


def forgotten(db: Connection, digests: Sequence[str]) -> set[str]:
    return set(rows(db, "recipients.list-forgotten", digests=digests).scalars())


def blank_mail(db: Connection, customer_id: str) -> Mail | None:
    """A mail to this customer with nothing in it yet, and no key or tokens."""
    row = rows(db, "recipients.find-recipient", customer_id=customer_id).first()
    if row is None:
        return None
    return Mail("", row.customer_id, row.email or "", row.name, row.language, items=(), first_name=row.first_name)


def count_mailable(db: Connection) -> int:
    return int(rows(db, "recipients.count-mailable", day=date.max).scalar_one())


def objection(db: Connection, address: str) -> str | None:
    return rows(db, "recipients.find-objection", address=address).scalar()
