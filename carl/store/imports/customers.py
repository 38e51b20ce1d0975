"""Merge customers. Wherever consent is in doubt, it is not a yes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select, Table, case, exists, false, func, null, or_, select, true, update

from carl.store.database import insert
from carl.store.imports.staging import RowCounts, count, run, scratch, staged, update_statistics
from carl.store.queries import rows
from carl.store.tables.shop import customers, order_lines

_TEXTS = ("email", "address", "name", "language")


@dataclass(frozen=True)
class Merged:
    changes: RowCounts
    conflicting: int  # Customers whose rows disagree on address or consent.
    still_no: int  # Those whose no a replayed file would have lifted.
    linked: int  # Order lines that found their customer.


def merge(db: Connection, blocks: Iterable[pd.DataFrame], given: Collection[str], full: bool, replay: bool) -> Merged:
    """With `full`, customers who are missing lose their yes. A `replay` cannot turn a no into a yes."""
    with staged(db, customers.c, blocks) as lines, scratch(db, "listed", _one_each(lines), "customer_id") as new:
        same = customers.c.customer_id == new.c.customer_id
        still_no = count(db, new, new.c.consent, exists().where(same, ~customers.c.consent)) if replay else 0
        changed = run(db, _revise(new, given, replay))
        if full and count(db, new):
            changed += run(db, update(customers).where(customers.c.consent, ~exists().where(same)).values(consent=None))
        fresh = select(*(new.c[column.name] for column in customers.c)).where(true())  # SQLite needs a WHERE.
        added = run(db, insert(db, customers).from_select(list(customers.c), fresh).on_conflict_do_nothing())
        changes = RowCounts(added, changed)
        update_statistics(db, customers, changes)
        return Merged(changes, count(db, new, new.c.conflicting), still_no, _link_orders(db, new))


def _one_each(lines: Table) -> Select[Any]:
    """One row a customer. Rows that disagree on the address or on consent make a no."""
    customer, consent = lines.c.customer_id, case((lines.c.consent, 2), (~lines.c.consent, 0), else_=1)
    address = func.coalesce(lines.c.address, "")
    conflicting = (func.min(consent) != func.max(consent)) | (func.min(address) != func.max(address))
    agreed = case((conflicting | (func.min(consent) == 0), false()), (func.min(consent) == 2, true()))
    # Among different addresses, the one that said no is kept.
    texts = [
        func.coalesce(func.min(case((~lines.c.consent, lines.c[n]))), func.min(lines.c[n])).label(n) for n in _TEXTS
    ]
    return select(customer, *texts, agreed.label("consent"), conflicting.label("conflicting")).group_by(customer)


def _revise(new: Table, given: Collection[str], replay: bool) -> Any:
    values: dict[str, Any] = {name: new.c[name] for name in _TEXTS if name in given or name == "address"}
    values["consent"] = _consent(new, "consent" in given, replay)
    differs = or_(*(customers.c[name].is_distinct_from(value) for name, value in values.items()))
    return update(customers).where(customers.c.customer_id == new.c.customer_id, differs).values(values)


def _consent(new: Table, asked: bool, replay: bool) -> Any:
    """A no stays until a new yes. A source with no consent column leaves a yes alone, unless the address changes."""
    refused = ~customers.c.consent
    if replay:
        return case((refused, false()), else_=_consent(new, asked, replay=False))
    unsaid = null() if asked else case((customers.c.address == new.c.address, customers.c.consent))
    return func.coalesce(new.c.consent, case((refused, false()), else_=unsaid))


def _link_orders(db: Connection, new: Table) -> int:
    """Orders that came with only an address go to the customer who has it."""
    owners = select(new.c.address, func.min(new.c.customer_id).label("id")).group_by(new.c.address).subquery()
    unlisted = ~exists().where(customers.c.customer_id == owners.c.address)
    by_address = order_lines.c.customer_id == owners.c.address
    return run(db, update(order_lines).where(by_address, unlisted).values(customer_id=owners.c.id))


def forgotten_digests(db: Connection) -> set[str]:
    return set(rows(db, "imports.list-forgotten").scalars())
