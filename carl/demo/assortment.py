"""The made-up shop's awards, with the 13 features of Pichl et al."""

from datetime import date, timedelta
from itertools import product

import numpy as np
import pandas as pd

FACTORS = [
    "color",
    "accent_color_1",
    "accent_color_2",
    "handle",
    "decorative",
    "emblem_holder",
    "emblem",
    "design",
    "stand",
    "cap",
    "material",
]
YEARS_OF_ORDERS = 4
_YEARS_ON_SALE = 3  # So a third of the assortment is replaced each year.
_STEMS = "Al Bel Cor Dal El Fal Gal Hel Is Jov Kal Lum Mer Nov Or Pal Quin Riv Sol Tal Ul Val Wil Xan Yar Zen Ast"
_ENDINGS = "ara ano esa ia ion ora ina ento ius ella aro ona ero eta anto iva ello ica osa ida"
_CATEGORIES = {
    "bowl": "Cup",
    "goblet": "Cup",
    "chalice": "Cup",
    "vase": "Cup",
    "star": "Trophy",
    "obelisk": "Trophy",
    "shield": "Plaque",
    "round": "Medal",
}
_ACCENTS = ["blue", "red", "green", "black", "white"]
_PRICES_A_CM = {"plastic": 0.45, "metal": 0.95, "glass": 1.3}


def make_families(today: date, rng: np.random.Generator) -> pd.DataFrame:
    """One row an award, whatever its size, in the order of their launch."""
    names = rng.permutation([stem + ending for stem, ending in product(_STEMS.split(), _ENDINGS.split())])
    count = len(names)
    ages = np.linspace(365 * (YEARS_OF_ORDERS + _YEARS_ON_SALE), 3, count).round()
    families = _features(count, rng)
    families["parent_id"] = [f"A{number}" for number in range(100, 100 + count)]
    families["name"] = names + " " + families["category"]
    families["launched_on"] = pd.Timestamp(today) - pd.to_timedelta(ages, unit="D")
    families["retired_on"] = families["launched_on"] + pd.Timedelta(days=365 * _YEARS_ON_SALE)
    families["sizes"] = rng.integers(2, 6, count)
    return families


def _features(count: int, rng: np.random.Generator) -> pd.DataFrame:
    def flag(share: float) -> np.ndarray:
        return np.where(rng.random(count) < share, "yes", "no")

    features = pd.DataFrame(
        {
            "design": rng.choice(list(_CATEGORIES), count, p=[0.16, 0.18, 0.14, 0.12, 0.1, 0.1, 0.08, 0.12]),
            "color": rng.choice(["gold", "silver", "bronze"], count, p=[0.45, 0.35, 0.2]),
            "accent_color_1": rng.choice(_ACCENTS, count, p=[0.3, 0.25, 0.2, 0.15, 0.1]),
            "accent_color_2": rng.choice(_ACCENTS, count),
            "handle": flag(0.55),
            "cap": flag(0.35),
            "decorative": rng.choice(["none", "orb", "ring", "laurel"], count),
            "emblem_holder": flag(0.5),
            "emblem": flag(0.55),
            "stand": rng.choice(["marble", "wood", "plastic"], count),
            "material": rng.choice(["metal", "plastic"], count, p=[0.65, 0.35]),
        }
    )
    features["category"] = features["design"].map(_CATEGORIES)
    features.loc[features["category"] != "Cup", ["handle", "cap"]] = "no"
    features.loc[features["design"] == "obelisk", "material"] = "glass"
    features.loc[features["category"] == "Medal", "stand"] = "none"
    return features


def make_products(
    families: pd.DataFrame, today: date, rng: np.random.Generator, shop_url: str, picture_url: str
) -> pd.DataFrame:
    """One row a size. A family's sizes follow each other, from the smallest, and differ in height and price alone."""
    rows = families.assign(smallest=rng.integers(14, 30, len(families)), markup=rng.uniform(0.8, 1.3, len(families)))
    rows = rows.loc[rows.index.repeat(rows["sizes"])].reset_index(drop=True)
    size = rows.groupby("parent_id").cumcount()
    rows["height"] = (rows["smallest"] + 4 * size).where(rows["category"] != "Medal", 4 + size)
    rows["price"] = (rows["height"] * rows["material"].map(_PRICES_A_CM) * rows["markup"]).round() + 0.9
    rows["product_id"] = rows["parent_id"] + "-" + rows["height"].astype(str)
    rows["title"] = rows["name"] + ", " + rows["height"].astype(str) + " cm"
    rows["url"] = f"{shop_url}/products/" + rows["product_id"]
    rows["image_url"] = f"{picture_url}/" + rows["parent_id"] + ".jpg"
    rows["description"] = _descriptions(rows)
    rows["in_stock"] = np.where((rows["retired_on"].dt.date > today) & (rng.random(len(rows)) > 0.03), "yes", "no")
    on_sale = rows["parent_id"].str.endswith("7")
    rows["sale_price"] = ((0.8 * rows["price"]).round() - 0.1).where(on_sale)
    rows["sale_from"] = pd.Series(today - timedelta(days=3), rows.index).where(on_sale)
    rows["sale_until"] = pd.Series(today + timedelta(days=21), rows.index).where(on_sale)
    facts = ["product_id", "title", "url", "image_url", "description", "parent_id", "launched_on", "in_stock"]
    return rows[[*facts, "category", "price", "sale_price", "sale_from", "sale_until", "height", *FACTORS]]


def _descriptions(rows: pd.DataFrame) -> pd.Series:
    shape = rows["design"].replace("round", "medal")
    mount = ("a " + rows["stand"] + " stand").where(rows["stand"] != "none", "a ribbon")
    look = rows["color"].str.capitalize() + " " + shape + " in " + rows["material"]
    return look + " with " + rows["accent_color_1"] + " accents, on " + mount + "."
