"""Read some customers' purchases once, though several of a mail's lists ask for them."""

from collections.abc import Callable
from datetime import date
from functools import lru_cache

from carl.core.frames import Purchases
from carl.jobs.workspace import Workspace
from carl.store import history

PurchaseReader = Callable[[tuple[str, ...]], Purchases]


def purchase_reader(workspace: Workspace, day: date) -> PurchaseReader:
    @lru_cache(1)
    def read(customer_ids: tuple[str, ...]) -> Purchases:
        with workspace.reading() as db:
            return history.purchases(db, customer_ids, day)

    return read
