"""A canvas for shiny things. It is 100 units square, and x counts from its middle."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFilter
from scipy.interpolate import PchipInterpolator

Points = Sequence[tuple[float, float]]

_SIDE = 800  # Drawn at twice the final size, for smooth edges.
_UNIT = _SIDE / 100
# The light across a turned piece, from its left edge to its right: below 0 is shade, above it a highlight.
_ACROSS = [-1, -0.8, -0.45, -0.2, 0.2, 0.6, 0.82, 1], [-0.4, -0.05, 0.75, 0.25, -0.08, -0.42, 0.08, -0.35]


class Canvas:
    def __init__(self) -> None:
        self._image = _backdrop().copy()
        self._pen = ImageDraw.Draw(self._image)

    def revolve(self, profile: Points, color: str, gloss: float = 1) -> None:
        """A piece turned on a lathe, from (y, radius) pairs that run downwards."""
        ys, radii = np.array(profile).T * _UNIT
        rows, reach = np.arange(round(ys[0]), round(ys[-1]) + 1), int(radii.max()) + 1
        across = np.arange(-reach, reach) / PchipInterpolator(ys, radii)(rows).clip(1)[:, None]
        shaded = Image.fromarray(((across.clip(-1, 1) + 1) * 127.5).astype(np.uint8))
        shaded.putpalette(_lit(color, gloss * np.interp(np.linspace(-1, 1, 256), *_ACROSS)).tobytes())
        self._image.paste(shaded, (_SIDE // 2 - reach, int(rows[0])), Image.fromarray(abs(across) <= 1))

    def face(self, corners: Points, color: str, light: float = 0) -> None:
        self._pen.polygon(_pixels(corners), fill=_shade(color, light))

    def disc(self, x: float, y: float, radius: float, color: str, light: float = 0) -> None:
        self._pen.ellipse(_pixels([(x - radius, y - radius), (x + radius, y + radius)]), fill=_shade(color, light))

    def ball(self, y: float, radius: float, color: str) -> None:
        for step in np.linspace(0, 0.9, 14):
            self.disc(-0.35 * radius * step, y - 0.35 * radius * step, radius * (1 - step), color, 1.1 * step - 0.3)

    def wire(self, path: Points, color: str) -> None:
        """A smooth, round wire through these points."""
        curve = PchipInterpolator(np.linspace(0, 1, len(path)), path)(np.linspace(0, 1, 90))
        for radius, light in (1.1, -0.3), (0.7, 0.05), (0.25, 0.55):
            for x, y in curve:
                self.disc(x, y, radius, color, light)

    def finished(self) -> Image.Image:
        return self._image.reduce(2)


@cache
def _backdrop() -> Image.Image:
    image = Image.new("RGB", (_SIDE, _SIDE), "#f1f3f6")
    ImageDraw.Draw(image).ellipse(_pixels([(-22, 90), (22, 94.5)]), fill="#b9bfc9")
    return image.filter(ImageFilter.GaussianBlur(1.6 * _UNIT))


def _pixels(points: Points) -> list[tuple[float, float]]:
    return [((50 + x) * _UNIT, y * _UNIT) for x, y in points]


def _lit(color: str, lights: np.ndarray) -> np.ndarray:
    base, light = np.array(ImageColor.getrgb(color)), lights[:, None]
    return np.asarray(base + light * np.where(light > 0, 255 - base, base), np.uint8)


@cache
def _shade(color: str, light: float) -> tuple[int, ...]:
    return tuple(_lit(color, np.array([light]))[0].tolist())
