"""The products that mails show, at their present price and stock."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from carl.core.delivery import QueuedMail
from carl.core.records import Mail, Product
from carl.plan.products import still_on_sale
from carl.store import catalogue


class Stock:
    """Reads each product once, and again whenever the catalogue's version has moved."""

    def __init__(self) -> None:
        self.products: dict[str, Product] = {}
        self._version: int | None = None

    def check(self, db: Connection, waiting: Sequence[QueuedMail], version: int | None = None) -> list[QueuedMail]:
        if version != self._version:
            self.products, self._version = {}, version  # A new dict: mails in flight still read the old one.
        shown = self.show(db, [one.mail for one in waiting])
        return [one if mail is one.mail else replace(one, mail=mail) for one, mail in zip(waiting, shown, strict=True)]

    def show(self, db: Connection, planned: Sequence[Mail]) -> list[Mail]:
        named = {name for mail in planned for item in mail.items for name in (item.product_id, item.because_of) if name}
        if unread := [name for name in named if name not in self.products]:
            self.products.update(catalogue.shown_products(db, unread))
        return [still_on_sale(mail, self.products) for mail in planned]
