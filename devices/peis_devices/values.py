"""What a device writes, as a value of a type."""

import math
import re
from typing import Any, Literal

import peis

ValueKind = Literal["number", "boolean", "text", "any"]

BOOLEANS = {
    **dict.fromkeys(("true", "1", "on", "yes"), True),
    **dict.fromkeys(("false", "0", "off", "no"), False),
}

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")  # so that the id 007 stays text


def kind_of(shape: object) -> ValueKind:
    return shape if shape in ("number", "boolean", "text") else "any"


def as_number(raw: Any) -> int | float:
    try:
        number = math.nan if isinstance(raw, bool) else float(raw)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise peis.Invalid("it is not a number")
    return int(number) if number.is_integer() and abs(number) < 2**53 and "." not in str(raw) else number


def number_or_text(text: str) -> int | float | str:
    return as_number(text) if _NUMBER.fullmatch(text) else text
