"""Recognise whose export a table is, and give it Carl's columns."""

from datetime import date

from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.settings import Settings
from carl.shop import shopify, woocommerce
from carl.shop.columns import COLUMNS, match_columns
from carl.shop.table import Table


def expected_headers(kind: Kind, settings: Settings) -> list[str]:
    return [*COLUMNS[kind], *settings.files.columns.get(kind, {}).values(), *shopify.HEADERS, *woocommerce.HEADERS]


def platform(table: Table, kind: Kind, settings: Settings) -> str | None:
    """Whose export the table is, if Carl knows the format."""
    if kind == "products" and "product_id" not in table.columns:
        return "Shopify" if shopify.has_products(table) else "WooCommerce" if woocommerce.has_products(table) else None
    if kind == "customers" and "consent" not in {*table.columns, *settings.files.columns.get(kind, {})}:
        return "Shopify" if shopify.has_customers(table) else None
    return "Shopify" if kind == "orders" and shopify.has_orders(table) else None


def translate(table: Table, kind: Kind, settings: Settings, today: date) -> Table:
    match platform(table, kind, settings), kind:
        case "Shopify", "products":
            return shopify.products(table, _shop_url(table, settings))
        case "Shopify", "customers":
            return shopify.customers(table)
        case "Shopify", "orders":
            return shopify.orders(table)
        case "WooCommerce", "products":
            return woocommerce.products(table, _shop_url(table, settings), today)
    return match_columns(table, kind, settings.files.columns.get(kind, {}))


def _shop_url(table: Table, settings: Settings) -> str:
    if not settings.shop.url:
        raise CarlError(f"{table.name} holds no links to its products; set shop.url (CARL_SHOP__URL) to build them.")
    return settings.shop.url.rstrip("/")
