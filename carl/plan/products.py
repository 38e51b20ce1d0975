"""Which products may be shown. Every section passes this filter when it is planned, and again before sending."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from carl.compose.links import is_web_url
from carl.core.records import Mail, Product
from carl.plan.rules import Matcher
from carl.settings.rules import RuleSettings

_GIFT_CARD = re.compile(
    r"\b(e-?)?gift ?-?(card|voucher|certificate)s?\b(?! ?(holder|box|tin|envelope|wallet|sleeve|case|tag))"
    r"|gutscheine?\b|geschenkkarten?\b|(carte|bon|chèque)s?[ -]cadeau|cadeau(bon|kaart)|(tarjeta|cheque)s? (de )?regalo"
    r"|buon[oi] regalo|presentkort|gavekort",
    re.IGNORECASE,
)
# "Postage" alone is a fee, but a "postage stamp cushion" is not, so these must make up the whole title.
_FEE = re.compile(
    r"((express|standard|priority|extra|additional|next.day|international|return|free) )*"
    r"(shipping|postage|carriage|delivery|handling|freight|tips?|gratuity|donation|deposit|gift.?wrapping)"
    r"( (and|&) (packing|packaging|handling))?( (fee|charge|cost|upgrade|surcharge|service)s?)?"
    r"|(express)?versand(kosten|versicherung)?|porto|pfand|trinkgeld|spende|frais de (port|livraison)",
    re.IGNORECASE,
)
_INSURANCE = re.compile(r"\b(shipping|package|delivery|order) (protection|insurance)\b", re.IGNORECASE)


class Visibility(NamedTuple):
    hidden: bool  # Not to be named at all, not even as a reason.
    available: bool  # May be offered.
    pushed: bool


class ProductFilter:
    def __init__(self, rules: RuleSettings) -> None:
        self._never, self._push = Matcher(rules.never), Matcher(rules.push)

    def __call__(self, product: Mapping[Any, Any]) -> Visibility:
        """`product` is a row of the catalogue."""
        hidden = _is_no_merchandise(product) or self._never(product)
        available = bool(product["in_stock"] and not hidden and is_web_url(product["url"]))
        return Visibility(hidden, available, available and self._push(product))


def still_available(mail: Mail, products: Mapping[str, Product]) -> Mail:
    items = tuple(item for item in mail.items if (product := products.get(item.product_id)) and product.available)
    return mail if len(items) == len(mail.items) else replace(mail, items=items)


def _is_no_merchandise(product: Mapping[Any, Any]) -> bool:
    """Gift cards, fees and add-ons. Where the shop's data does not say, the title and category tell."""
    if product["promotable"] is not None:
        return not product["promotable"]
    title, category = product["title"], product["category"] if isinstance(product["category"], str) else ""
    without_variant = re.split(r" [-–(]", title)[0].strip()
    return bool(
        _GIFT_CARD.search(title)
        or _GIFT_CARD.fullmatch(category)
        or _INSURANCE.search(title)
        or _FEE.fullmatch(without_variant)
    )
