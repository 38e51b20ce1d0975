"""The pauses that protect a customer, and the last check before a mail goes."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta

from carl.compose.links import web_url
from carl.core.records import Mail, Product, QueuedMail

AFTER_ORDER = timedelta(days=7)
BETWEEN_MAILS = timedelta(days=28)

RECENTLY_MAILED = f"this address had a mail in the last {BETWEEN_MAILS.days} days"
NOTHING_TO_SHOW = "nothing to show"
TOO_LATE = "the expected day has passed"


def cancel_reason(waiting: QueuedMail, day: date, orders_before: date) -> str | None:
    """Why a queued mail must not go after all."""
    if waiting.barred:
        return waiting.barred
    if waiting.present_address != waiting.address:
        return "the customer's address has changed"
    if waiting.expected_on < day:
        return TOO_LATE
    if waiting.next_order_on and waiting.next_order_on < orders_before:
        return "the customer has ordered since the mail was planned"
    if waiting.address_mailed_on and day - waiting.address_mailed_on < BETWEEN_MAILS:
        return RECENTLY_MAILED
    return None if waiting.mail.items else NOTHING_TO_SHOW


def still_on_sale(mail: Mail, products: Mapping[str, Product]) -> Mail:
    """The mail without what has sold out, been withdrawn, or has no web page."""
    items = tuple(item for item in mail.items if _on_sale(products.get(item.product_id)))
    return mail if len(items) == len(mail.items) else replace(mail, items=items)


def _on_sale(product: Product | None) -> bool:
    return product is not None and product.available and web_url(product.url) is not None


def stale_data(refreshed: Mapping[str, datetime], now: datetime, most_days: float) -> str | None:
    """Why mails must wait: old data may lack a new order or a withdrawn consent."""
    oldest = now - timedelta(days=most_days)
    stale = [kind for kind in ("orders", "customers") if kind not in refreshed or refreshed[kind] < oldest]
    return f"{' and '.join(stale)} have not been refreshed in the last {most_days:g} days" if stale else None
