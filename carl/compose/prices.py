"""The price that a mail may state."""

import math
from datetime import date
from typing import NamedTuple

from carl.core.records import Product

FRESH_DAYS = 30
STALE = f"their data is over {FRESH_DAYS} days old; import or sync the products"
NO_CURRENCY = "their currency is not known; set shop.currency (CARL_SHOP__CURRENCY)"


class Price(NamedTuple):
    amount: float
    currency: str
    regular: float | None  # Only during a sale.


def price_on(day: date, product: Product, shop_currency: str | None) -> Price | None:
    on_sale = (product.sale_from or day) <= day <= (product.sale_until or day)
    regular, sale = _stated(product.price), _stated(product.sale_price) if on_sale else None
    amount, currency = min(filter(None, (regular, sale)), default=None), product.currency or shop_currency
    if not (amount and currency) or doubt(day, product, shop_currency):
        return None
    return Price(amount, currency, regular if regular != amount else None)


def doubt(day: date, product: Product, shop_currency: str | None) -> str | None:
    """Why a price that the product has must be left out."""
    if not (_stated(product.price) or _stated(product.sale_price)):
        return None
    if not (product.currency or shop_currency):
        return NO_CURRENCY
    return STALE if product.as_of and (day - product.as_of).days > FRESH_DAYS else None


def _stated(amount: float | None) -> float | None:
    """Shops write 0 for "price on request", and a mail must not offer that for free."""
    return amount if amount and 0 < amount < math.inf else None
