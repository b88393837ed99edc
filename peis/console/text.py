"""Names and values as a page spells them."""

import itertools
import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from peis.operate.text import spell

_WORDS = {  # for true and for false
    "Locked": ("locked", "unlocked"),
    "Open": ("open", "closed"),
    "Presence": ("someone", "nobody"),
    "Switch": ("on", "off"),
    "Detection": ("detected", "clear"),
}


def plain(text: str) -> str:
    """Write the names in a text as their devices do: `a/b`, and not `a%2Fb`."""
    return re.sub("%(2F|2A|25|40)", lambda found: chr(int(found[1], 16)), text)


def reading(value: Any, lineage: Collection[str], unit: str) -> str:
    """Return a device's state in a word or two, or nothing if it is unknown."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        true, false = next((words for type, words in _WORDS.items() if type in lineage), ("true", "false"))
        return true if value else false
    return f"{brief(value, 60)} {unit}".strip() if isinstance(value, int | float) else brief(value, 60) or '""'


def brief(value: Any, most: int) -> str:
    text = _spell(value, most, 3)
    return text if len(text) <= most else text[: most - 1] + "…"


def _spell(value: Any, most: int, depth: int) -> str:
    """Spell only as much as can show, however large the value is."""
    if isinstance(value, np.ndarray):
        return (
            f"{'×'.join(map(str, value.shape))} {value.dtype}"
            if value.size > 16
            else _spell(value.tolist(), most, 3 if depth == 3 else 2)
        )
    if isinstance(value, dict | list) and not depth:
        return "…"
    if isinstance(value, dict):
        text = ", ".join(
            f"{k}: {_spell(v, most // 2, depth - 1)}" for k, v in itertools.islice(value.items(), most // 4 + 1)
        )
        return text if depth == 3 and value else f"{{{text}}}"
    if isinstance(value, list):
        return f"[{', '.join(_spell(each, most // 2, depth - 1) for each in value[: most // 2 + 1])}]"
    if isinstance(value, float):
        digits = 6 if depth == 3 else 4  # fewer inside a structure
        return f"{value:.13g}" if abs(value) >= 1000 else f"{value:.{digits}g}"
    return value[: 2 * most + 1] if isinstance(value, str) else spell(value)
