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


def translate(table: Table, kind: Kind, settings: Settings, today: date) -> Table:
    mapping = settings.files.columns.get(kind, {})
    if kind == "products" and "product_id" not in table.columns:
        if shopify.has_products(table):
            return shopify.products(table, _shop_url(table, settings))
        if woocommerce.has_products(table):
            return woocommerce.products(table, _shop_url(table, settings), today)
    if kind == "orders" and shopify.has_orders(table):
        return shopify.orders(table)
    if kind == "customers" and shopify.has_customers(table) and "consent" not in {*table.columns, *mapping}:
        return shopify.customers(table)
    return match_columns(table, kind, mapping)


def _shop_url(table: Table, settings: Settings) -> str:
    if not settings.shop.url:
        raise CarlError(f"{table.name} holds no links to its products; set shop.url (CARL_SHOP__URL) to build them.")
    return settings.shop.url.rstrip("/")
