"""The sections `history:` and `journal:` of an ecology file."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from peis.errors import Invalid
from peis.ontology.durations import Duration

DAY = 86400.0
SMALLEST = 10**6

Size = Annotated[int | str, Meta(description="The most that its file may take, such as 500MB.")]

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.I)


class Bounds(Struct, frozen=True, forbid_unknown_fields=True):
    keep: Duration = 365 * DAY
    size: Size = "200MB"


class Keeping(Struct, frozen=True, forbid_unknown_fields=True):
    keep: Duration = 90 * DAY
    thin_after: Duration = 14 * DAY
    size: Size = "2GB"
    include: Annotated[list[str], Meta(description="Patterns and types. Default: all.")] = []
    exclude: Annotated[list[str], Meta(description="Patterns and types to leave out.")] = []


def in_bytes(size: int | str) -> int:
    found = _SIZE.fullmatch(str(size).strip())
    if not found:
        raise Invalid(f"{size!r:.40} is no size. Write one such as 500MB or 2GB.")
    power = " kmgt".index((found[2] or " ").lower())
    count = int(float(found[1]) * (1024 if found[3] else 1000) ** power)
    if count < SMALLEST:
        raise Invalid(f"the size must be at least 1MB, and {size} is {count:,} bytes")
    return count


def is_pattern(entry: str) -> bool:
    """Any other entry of `include` or `exclude` names a type."""
    return "/" in entry or "*" in entry
