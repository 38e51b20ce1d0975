"""What a mail says: the values that its templates are given."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from carl.compose.brand import brand
from carl.compose.language import Language, Languages
from carl.compose.links import PREVIEW_TOKEN, tagged, web_url
from carl.compose.text import one_line
from carl.core.errors import CarlError
from carl.core.records import Item, Mail, Product
from carl.core.sections import Section
from carl.settings import Settings

_NO_BASE_URL = "https://carl.invalid"  # RFC 2606: a name that leads nowhere.
_LONGEST_IMAGE_URL = 2000


@dataclass(frozen=True, slots=True)
class Card:
    """A product in one language. What it lacks is empty."""

    product_id: str
    title: str
    label: str  # A shorter title, for the subject and for a picture that is not shown.
    url: str
    image_url: str
    description: str
    price: str
    as_reason: str  # "Because you ordered …"


class Offer(NamedTuple):
    product: Card
    link: str
    because: str


class ShownSection(NamedTuple):
    name: Section
    heading: str
    offers: list[Offer]


class Content:
    def __init__(self, settings: Settings, home: Path) -> None:
        self._links = settings.links
        self._languages = Languages(home, settings.shop.language)
        self._brand = cache(partial(brand, settings.shop))
        self._card = lru_cache(maxsize=20_000)(partial(_card, currency=settings.shop.currency))

    def values(self, mail: Mail, products: Mapping[str, Product]) -> dict[str, Any]:
        language = self._languages.choose(mail.language)
        shop, name = self._brand(language), one_line(mail.name, 80)
        sections = self._sections(mail, products, language)
        lead, *others = (offer.product for section in sections for offer in section.offers)
        opening = language.say(f"opening.{sections[0].name}")
        return {
            "shop": shop,
            "language": language.code,
            "words": language.words,
            "name": name,
            "subject": language.say(f"subject.{sections[0].name}", title=lead.label, shop=shop.name),
            "preheader": " · ".join(card.label for card in others[:3]) or opening,
            "greeting": language.say("greeting", name=name) if name else language.say("greeting_without_name"),
            "opening": opening,
            "sections": sections,
            "why": language.say("why", shop=shop.name),
            "unsubscribe_url": f"{self._base_url(mail)}/u/{mail.unsubscribe_token or PREVIEW_TOKEN}",
        }

    def _sections(self, mail: Mail, products: Mapping[str, Product], language: Language) -> list[ShownSection]:
        """In the order of their first items, so that the best product leads under a heading that is true of it."""
        offers: dict[Section, list[Offer]] = {}
        for item in mail.items:
            card, bought = self._card(products[item.product_id], language), products.get(item.because_of or "")
            if card.url:
                because = self._card(bought, language).as_reason if bought else ""
                offers.setdefault(item.section, []).append(Offer(card, self._link(mail, item, card), because))
        if not offers:
            raise CarlError(f"The mail for customer {mail.customer_id} has no product with an http(s) URL.")
        return [ShownSection(section, language.say(f"heading.{section}"), found) for section, found in offers.items()]

    def _link(self, mail: Mail, item: Item, card: Card) -> str:
        if not mail.click_token:
            return card.url
        if not self._links.track_clicks:
            return tagged(card.url, item.section)
        return f"{self._links.base_url}/c/{mail.click_token}/{item.slot}"

    def _base_url(self, mail: Mail) -> str:
        if (mail.click_token or mail.unsubscribe_token) and not self._links.base_url:
            raise CarlError("A real mail needs an unsubscribe link; set CARL_LINKS__BASE_URL.")
        return self._links.base_url or _NO_BASE_URL


def _card(product: Product, language: Language, currency: str) -> Card:
    title, image_url = one_line(product.title, 120) or one_line(product.product_id, 120), web_url(product.image_url)
    label, price = one_line(title, 60), product.price
    return Card(
        product_id=product.product_id,
        title=title,
        label=label,
        url=web_url(product.url) or "",
        image_url=image_url if image_url and len(image_url) <= _LONGEST_IMAGE_URL else "",
        description=one_line(product.description, 220),
        # Shops write 0 for "price on request", and a mail must not offer that for free.
        price=language.price(price, currency) if price and 0 < price < math.inf else "",
        as_reason=language.say("because", title=label),
    )
