"""Which products a mail may show."""

from collections.abc import Mapping
from dataclasses import replace

from carl.compose.links import web_url
from carl.core.records import Mail, Product


def still_on_sale(mail: Mail, products: Mapping[str, Product]) -> Mail:
    """The mail without what has sold out, been withdrawn, or has no web page."""
    items = tuple(item for item in mail.items if _on_sale(products.get(item.product_id)))
    return mail if len(items) == len(mail.items) else replace(mail, items=items)


def _on_sale(product: Product | None) -> bool:
    return product is not None and product.available and web_url(product.url) is not None
