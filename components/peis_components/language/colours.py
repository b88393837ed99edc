"""How well a colour's name fits what a camera saw. Names overlap, so a reddish orange is both."""

import colorsys

from peis_components.language.scene import Point

Band = tuple[float, float, float, float]  # it begins to fit, fits from here to here, and has ceased to

_ANY: Band = (-2, -1, 400, 401)
_PALE: Band = (-2, -1, 0.14, 0.28)

# Hue in degrees, saturation and value. A name may have several regions.
_REGIONS: list[tuple[str, Band, Band, Band]] = [
    ("red", (-30, -15, 10, 22), (0.35, 0.55, 1, 2), (0.2, 0.35, 1, 2)),
    ("orange", (10, 20, 38, 48), (0.4, 0.6, 1, 2), (0.62, 0.8, 1, 2)),
    ("brown", (2, 16, 42, 55), (0.15, 0.3, 1, 2), (0.12, 0.25, 0.68, 0.85)),
    ("beige", (15, 25, 55, 70), (0.06, 0.14, 0.38, 0.55), (0.55, 0.7, 1, 2)),
    ("yellow", (36, 46, 64, 76), (0.25, 0.42, 1, 2), (0.5, 0.68, 1, 2)),
    ("green", (58, 76, 155, 180), (0.14, 0.3, 1, 2), (0.12, 0.25, 1, 2)),
    ("turquoise", (150, 166, 190, 204), (0.14, 0.3, 1, 2), (0.2, 0.35, 1, 2)),
    ("blue", (175, 195, 248, 268), (0.14, 0.3, 1, 2), (0.12, 0.25, 1, 2)),
    ("purple", (248, 266, 305, 328), (0.14, 0.3, 1, 2), (0.12, 0.25, 1, 2)),
    ("pink", (-62, -45, -25, -12), (0.1, 0.2, 1, 2), (0.58, 0.76, 1, 2)),
    ("pink", (-30, -25, 5, 18), (0.1, 0.2, 0.42, 0.6), (0.58, 0.76, 1, 2)),
    ("white", _ANY, (-2, -1, 0.12, 0.25), (0.7, 0.85, 1, 2)),
    ("grey", _ANY, _PALE, (0.16, 0.3, 0.74, 0.88)),
    ("black", _ANY, _ANY, (-2, -1, 0.16, 0.26)),
    ("black", _ANY, (-2, -1, 0.3, 0.5), (-2, -1, 0.2, 0.34)),
]

NAMES = {name: name for name, *_ in _REGIONS} | {
    **dict.fromkeys(("gray", "silver"), "grey"),
    **dict.fromkeys(("violet", "lilac"), "purple"),
    **dict.fromkeys(("cyan", "teal"), "turquoise"),
    **dict.fromkeys(("cream", "tan"), "beige"),
    "navy": "blue",
}


def fit(name: str, colour: Point | None) -> float:
    """Return a measure from 0 to 1. No name fits a colour that is unknown."""
    if colour is None:
        return 0
    turn, saturation, value = colorsys.rgb_to_hsv(*(level / 255 for level in colour))
    return max(
        min(
            max(_within(hues, 360 * turn), _within(hues, 360 * turn - 360)),
            _within(depths, saturation),
            _within(values, value),
        )
        for own, hues, depths, values in _REGIONS
        if own == NAMES[name]
    )


def name_of(colour: Point | None) -> str:
    """Return the name that fits best, or "" if none fits well."""
    best = max(NAMES, key=lambda name: fit(name, colour))
    return best if fit(best, colour) >= 0.5 else ""


def _within(band: Band, value: float) -> float:
    begins, low, high, ceases = band
    return max(0, min(1, (value - begins) / (low - begins), (ceases - value) / (ceases - high)))
