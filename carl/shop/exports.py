"""Recognise whose export a table is, and give it Carl's columns."""

from dataclasses import replace

import pandas as pd

from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.settings import Settings
from carl.shop import merchant, shopify, woocommerce
from carl.shop.columns import COLUMNS, match_columns
from carl.shop.links import with_links
from carl.shop.table import Table
from carl.shop.woocommerce_headers import in_english, is_translated


def expected_headers(kind: Kind, settings: Settings) -> list[str]:
    own = [*COLUMNS[kind], *settings.files.columns.get(kind, {}).values()]
    return [*own, *shopify.HEADERS, *woocommerce.HEADERS, *merchant.HEADERS]


def platform(table: Table, kind: Kind, settings: Settings) -> str | None:
    """Whose export the table is, if Carl knows the format."""
    if kind == "products" and "product_id" not in table.columns:
        formats = {"Shopify": shopify, "WooCommerce": woocommerce, "Google Merchant": merchant}
        if known := next((name for name, reader in formats.items() if reader.has_products(table)), None):
            return known
        return (
            "WooCommerce" if "product_id" not in settings.files.columns.get(kind, {}) and is_translated(table) else None
        )
    if kind == "customers" and "consent" not in {*table.columns, *settings.files.columns.get(kind, {})}:
        return "Shopify" if shopify.has_customers(table) else None
    return "Shopify" if kind == "orders" and shopify.has_orders(table) else None


def translate(table: Table, kind: Kind, settings: Settings) -> Table:
    mapping = settings.files.columns.get(kind, {})
    match platform(table, kind, settings), kind:
        case "Shopify", "products":
            return shopify.products(table, _shop_url(table, settings))
        case "Shopify", "customers":
            return shopify.customers(table)
        case "Shopify", "orders":
            return shopify.orders(table)
        case "WooCommerce", "products":
            english = table if woocommerce.has_products(table) else in_english(table)
            return woocommerce.products(english, _shop_url(table, settings))
        case "Google Merchant", "products":
            return merchant.products(table, mapping)
        case None, "products" if settings.files.link_pattern:
            table = with_links(table, settings.files.link_pattern, mapping)
        case None, "customers":
            return _without_suppressed(match_columns(table, kind, mapping))
    return match_columns(table, kind, mapping)


def _without_suppressed(table: Table) -> Table:
    """In Klaviyo's export, somebody who bounced or complained is still SUBSCRIBED, and another column says so."""
    if not {"consent", "email_suppressions"} <= table.columns.keys():
        return table

    def corrected(block: pd.DataFrame) -> pd.DataFrame:
        return block.assign(
            consent=block["consent"].mask(block["email_suppressions"].str.contains("[A-Z]{2}_[A-Z]|UNSUB"), "no")
        )

    return replace(table, blocks=lambda: map(corrected, table.blocks()))


def _shop_url(table: Table, settings: Settings) -> str:
    if not settings.shop.url:
        raise CarlError(f"{table.name} holds no links to its products; set shop.url (CARL_SHOP__URL) to build them.")
    return settings.shop.url.rstrip("/")
