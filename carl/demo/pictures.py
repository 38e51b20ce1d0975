"""Draw each award from its features, so that similar products look alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from carl.demo.canvas import Canvas

Award = Mapping[Any, str]

_PAINTS = {
    "gold": "#e0ad2f",
    "silver": "#b9c1cb",
    "bronze": "#c27c45",
    "blue": "#2a62c4",
    "red": "#c92f36",
    "green": "#22895a",
    "black": "#30343b",
    "white": "#e4e2da",
    "marble": "#d5d6d8",
    "wood": "#7d4c2b",
    "plastic": "#26292f",
    "glass": "#9fd0e6",
}
# Each design's outline from the rim down to the stem, as (y, radius).
_CUPS = {
    "bowl": [(25, 23), (33, 22), (43, 16), (50, 6), (53, 2.5)],
    "goblet": [(21, 17), (33, 16), (44, 12), (51, 5), (54, 2.5)],
    "chalice": [(20, 20), (27, 15.5), (40, 12), (49, 7), (54, 2.5)],
    "vase": [(19, 13), (25, 9.5), (37, 16), (47, 11), (54, 2.5)],
}


def draw_pictures(products: pd.DataFrame, folder: Path) -> None:
    """One picture for each award in stock, under the name that its image_url ends with."""
    folder.mkdir(parents=True, exist_ok=True)
    painters = {"star": _star_trophy, "obelisk": _obelisk, "shield": _plaque, "round": _medal}
    for award in products[products["in_stock"] == "yes"].drop_duplicates("parent_id").to_dict("records"):
        canvas = Canvas()
        painters.get(award["design"], _cup)(canvas, {name: _PAINTS.get(value, value) for name, value in award.items()})
        canvas.finished().save(folder / f"{award['parent_id']}.jpg", quality=90)


def _cup(canvas: Canvas, award: Award) -> None:
    outline, metal = _CUPS[award["design"]], award["color"]
    (top, rim), widest = outline[0], max(radius for _, radius in outline)
    for side in (-1, 1) if award["handle"] == "yes" else ():
        path = [(rim - 3, top + 5), (widest + 5, top + 1), (widest + 10, top + 8), (widest + 3, 41), (6, 48)]
        canvas.wire([(side * x, y) for x, y in path], metal)
    _stem(canvas, award)
    canvas.revolve(outline, metal)
    if award["cap"] == "yes":
        canvas.revolve([(top - 11, 1), (top - 7, 3), (top - 4, 0.65 * rim), (top, rim - 1)], metal)
        canvas.ball(top - 12, 2.4, award["accent_color_1"])
    canvas.revolve([(top + 1, rim + 0.1), (top + 3.2, rim - 0.5)], award["accent_color_1"], gloss=0.7)
    canvas.revolve([(top - 0.5, rim + 0.9), (top + 1, rim + 0.9)], metal)
    _emblem(canvas, award, 36.5, 5.5)


def _star_trophy(canvas: Canvas, award: Award) -> None:
    _stem(canvas, award)
    canvas.revolve([(38, 6), (48, 4), (55, 2.5)], award["accent_color_1"], gloss=0.7)
    _star(canvas, 31, 24, award["color"])
    _emblem(canvas, award, 31, 5.5)


def _obelisk(canvas: Canvas, award: Award) -> None:
    glass = award["material"]
    canvas.face([(0, 7), (-15, 21), (-9, 74), (0, 74)], glass, 0.4)
    canvas.face([(0, 7), (15, 21), (9, 74), (0, 74)], glass, -0.12)
    canvas.face([(0, 12), (-10, 23), (-6, 74), (6, 74), (10, 23)], glass, 0.15)
    canvas.face([(0, 40), (-3.5, 74), (3.5, 74)], award["accent_color_1"], 0.15)
    _star(canvas, 30, 7.5, award["color"])
    canvas.revolve([(71, 10.5), (77, 12.5)], award["color"])
    _stand(canvas, award)


def _plaque(canvas: Canvas, award: Award) -> None:
    half = [(0, -33), (12, -28), (27, -28), (27, 0), (25, 10), (20, 19), (12, 27), (0, 34)]
    canvas.revolve([(68, 4), (77, 10)], award["color"])
    for scale, paint in (1, award["color"]), (0.86, award["accent_color_1"]):
        for side in -1, 1:
            canvas.face([(side * x * scale, 41 + y * scale) for x, y in half], paint, 0.02 - 0.14 * side)
    _laurel(canvas, 39, 16, award["color"])
    _star(canvas, 39, 10.5, award["color"])
    _stand(canvas, award)


def _medal(canvas: Canvas, award: Award) -> None:
    for side in 1, -1:
        for width, paint in (7, award["accent_color_1"]), (2, award["accent_color_2"]):
            corners = [(side * 17 - width, 0), (side * 17 + width, 0), (width, 41), (-width, 41)]
            canvas.face(corners, paint, -0.08 * side)
    canvas.revolve([(38, 8.5), (42, 8.5)], award["color"])
    for shift, radius, light in (0.5, 24, -0.35), (0, 23.6, 0.3), (0, 21, -0.25), (0.4, 20.4, 0):
        canvas.disc(shift, 64 + shift, radius, award["color"], light)
    _laurel(canvas, 64, 16, award["color"])
    _star(canvas, 64, 11, award["accent_color_1"] if award["emblem"] == "yes" else award["color"])


def _stem(canvas: Canvas, award: Award) -> None:
    canvas.revolve([(52, 3.5), (58, 2.2), (66, 2.6), (72, 6), (77, 11.5)], award["color"])
    if award["decorative"] == "orb":
        canvas.ball(61, 5, award["accent_color_2"])
    elif award["decorative"] == "ring":
        canvas.revolve([(58.5, 3.5), (61, 6), (63.5, 3.5)], award["accent_color_2"], gloss=0.7)
    elif award["decorative"] == "laurel":
        _laurel(canvas, 60, 7.5, award["color"])
    _stand(canvas, award)


def _stand(canvas: Canvas, award: Award) -> None:
    canvas.revolve([(77, 13.5), (89, 14.5)], award["stand"], gloss=0.35)
    canvas.revolve([(89, 17), (92, 17)], award["stand"], gloss=0.45)
    canvas.revolve([(80.5, 8), (86, 8)], award["color"], gloss=0.5)


def _emblem(canvas: Canvas, award: Award, y: float, radius: float) -> None:
    if award["emblem_holder"] == "yes":
        canvas.disc(0, y, radius + 1.3, award["color"], -0.3)
        canvas.disc(0, y, radius + 0.7, award["color"], 0.45)
    if award["emblem"] == "yes":
        canvas.disc(0, y, radius, award["accent_color_1"])
        _star(canvas, y, 0.8 * radius, award["color"])


def _star(canvas: Canvas, y: float, radius: float, color: str) -> None:
    angles, reach = np.arange(11) * np.pi / 5, radius * np.resize([1, 0.45], 11)
    corners = list(zip(reach * np.sin(angles), y - reach * np.cos(angles), strict=True))
    for facet in range(10):
        canvas.face([(0, y), *corners[facet : facet + 2]], color, 0.4 if facet % 2 else -0.18)


def _laurel(canvas: Canvas, y: float, radius: float, color: str) -> None:
    leaf = np.array([0, 0.14 + 0.1j, 0.36, 0.14 - 0.1j]) * radius
    for angle in np.linspace(1.45, -0.7, 8):
        for tilt, light in (-1.1, 0.45), (-2.2, -0.22):
            corners = radius * np.exp(1j * angle) + leaf * np.exp(1j * (angle + tilt))
            for side in -1, 1:
                canvas.face([(side * corner.real, y + corner.imag) for corner in corners], color, light)
