import numpy as np
import pandas as pd
import pytest

from carl.recommend.twins import twin_groups
from carl.recommend.words import words
from tests.support.market import DAY, ago, market

OTHERS = {f"other {number}": {"title": f"Acme Thing{number}", "category": f"kind {number}"} for number in range(20)}


def product(given):
    return {"title": given} if isinstance(given, str) else given


def alike(left, right):
    shop = market(OTHERS | {"a": product(left), "b": product(right)})
    group = np.zeros(1, int)
    return len(shop.likeness.pairs(group, np.array([0]), group, np.array([1]))[0]) == 1


def twins(*products):
    named = {f"a{number}": product(given) for number, given in enumerate(products)}
    return pd.factorize(twin_groups(market(OTHERS | named).names)[list(named)])[0].tolist()


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("SET/6 Red T-LIGHTS, 250g", ["set", "red", "light"]),
        ("Glass glass cups", ["glass", "cup"]),
        ("Große Tasse", ["grosse", "tasse"]),
        ("Cafe\u0301 V60", ["café", "v60"]),
        ("Зелёный чай", ["зелёный", "чай"]),
        ("हरी चाय", ["हरी", "चाय"]),
        ("緑茶セット500ml", ["緑茶", "茶セ", "セッ", "ット"]),
        ("12 × 4", []),
    ],
)
def test_words_of_a_title(title, expected):
    assert words(pd.Series([title]))["term"].tolist() == expected


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Red Gingham Hot Water Bottle", "Chocolate hot water bottle"),
        ("Leather Gloves", "Wool glove"),
        ("Rote Tasse aus Emaille", "Große Tasse"),
        ("有機緑茶", "緑茶"),
        ({"title": "Cartel", "category": "Bindings"}, {"title": "Mission", "category": "bindings"}),
    ],
)
def test_a_telling_word_or_a_kind_makes_products_alike(left, right):
    assert alike(left, right)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Red Candlestick", "Red Bottle"),
        ("Large Candlestick 30 cm", "Large Bottle 30 cm"),
        ("Set of 3 Candlesticks with the", "Set of 3 Bottles with the"),
        ("Acme Candlestick", "Acme Bottle"),
        ("Schwarze Kerze für Damen", "Schwarze Flasche für Damen"),
        ("Petite bougie bleue", "Petite bouteille bleue"),
        ("Christmas craft fairy ornament", "Happy stencil craft workbook"),
        ({"title": "Свеча синяя", "color": "синяя"}, {"title": "Бутылка синяя", "color": "синяя"}),
        ({"title": "Candle", "category": "Uncategorized"}, {"title": "Bottle", "category": "Uncategorized"}),
        ({"title": "Corn chips dip", "category": "Snacks"}, {"title": "Corn cob", "category": "Vegetables"}),
        ({"title": "Candlestick", "price": 5.0}, {"title": "Bottle", "price": 5.0}),
    ],
)
def test_colours_sizes_fillers_common_words_and_prices_do_not(left, right):
    assert not alike(left, right)


def test_a_product_is_no_reason_for_one_with_its_own_title():
    assert not alike({"title": "Yogurt 6 Oz", "category": "Dairy"}, {"title": "YOGURT 6 OZ", "category": "Dairy"})


def test_a_variants_option_is_no_telling_word():
    titles = {"a": "Rime - Camo", "b": "Moto - Camo", "c": "Rime - Tiki", "d": "Moto - Polka"}
    shop = market({name: {"title": title, "family": title[:4]} for name, title in titles.items()})
    found = shop.likeness.pairs(np.zeros(1, int), np.array([0]), np.zeros(2, int), np.array([1, 2]))
    assert found[1].tolist() == [1]


def test_a_category_that_holds_the_whole_shop_is_no_kind():
    shop = market({name: row | {"category": "Gifts"} for name, row in OTHERS.items()})
    assert not len(shop.likeness.pairs(np.zeros(1, int), np.array([0]), np.zeros(1, int), np.array([1]))[0])


def test_patterns_of_one_thing_are_twins():
    titles = "Pink Stripe Hot Water Bottle", "Scottie Dog Hot Water Bottle", "Scottie Mug", "Mug", "Blue Mug", "Tray"
    assert twins(*titles) == [0, 0, 1, 2, 2, 3]


def test_word_order_a_missing_category_and_a_common_word_do_not_split_twins():
    assert twins("Large White Heart of Wicker", "Decorative Wicker Heart") == [0, 0]
    assert twins({"title": "Kneeling Pad Cup of Tea", "category": "Cups"}, "Kneeling Pad Keep Calm") == [0, 0]
    vintage = [f"{thing} Bag Vintage" for thing in ("Lunch", "Jumbo", "Peg")]
    others = [f"{word} Thing{number}" for word in ("Vintage", "Bag") for number in range(4)]
    assert twins("Lunch Bag Doily", *vintage, *others)[:3] == [0, 0, 1]


def test_one_kind_in_one_colour_is_twins_with_or_without_a_category():
    gloves = ("Podium - Medium / True Black", "Jaxon - Large / Black", "Spectre - Green")
    assert twins(*({"title": title, "category": "Gloves"} for title in gloves)) == [0, 0, 1]
    assert twins("Black Leather Gloves", "Black Wool Gloves", "Black Wool Hat") == [0, 0, 1]


def test_equal_titles_are_twins_and_a_series_across_kinds_is_not():
    assert twins({"title": "No. 5", "category": "Scent"}, {"title": "no. 5", "category": "Soap"}, "No. 6") == [0, 0, 1]
    assert twins(*({"title": f"Dolly Girl {kind}", "category": kind} for kind in ("Beaker", "Apron"))) == [0, 1]


def test_what_the_shop_calls_most_products_makes_no_twins():
    assert twins(*(f"Origin{number} Coffee Beans" for number in range(15))) == list(range(15))


def test_a_shop_without_categories_or_words_has_groups():
    assert twin_groups(market({"a": {"title": "Tin mug"}, "b": {"title": "Tin mugs"}}).names).tolist() == [0, 0]
    assert twin_groups(market({"a": {"title": "1"}, "b": {"title": "2"}}).names).tolist() == [0, 1]


def test_an_empty_catalogue_has_no_groups():
    assert twin_groups(market({"coming": {"launched_on": DAY}}).on(ago(1)).names).empty
