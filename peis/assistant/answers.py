"""Keeps what an assistant is told short, and free of secrets."""

import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from peis.operate.text import spell
from peis.runtime.redaction import redacted

T = TypeVar("T")

LONGEST = 20_000  # characters of one answer
_LONGEST_VALUE = 4_000
_START = 200  # characters that are shown of a longer one
_FRAME = 200  # room for what surrounds a page's rows


def value_of(address: str, value: Any) -> Any:
    """Return a value as JSON has it, with arrays and bytes described, and whatever is named like a secret hidden."""
    key = address.rpartition("/")[2]
    # Every item takes a character, so the rest of a long list would not be shown.
    plain = json.loads(spell(_shortened(value)), parse_constant=str)
    plain = redacted({key: plain}, ())[key]
    text = as_text(plain)
    return plain if len(text) <= _LONGEST_VALUE else f"<too long to show; it begins {text[:_START]}>"


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in itertools.islice(value.items(), _LONGEST_VALUE)}
    if isinstance(value, list):
        return [_shortened(item) for item in value[:_LONGEST_VALUE]]
    return value


def page(items: Sequence[T], skip: int, row: Callable[[T], Any] = lambda item: item) -> dict[str, Any]:
    """Return as many rows as fit one answer, and how to ask for the rest."""
    rows, room = [], LONGEST - _FRAME
    for item in items[skip:]:
        shown = row(item)
        if len(as_text(shown)) > LONGEST // 2:
            shown = f"<too long to show; it begins {as_text(shown)[:_START]}>"
        room -= len(as_text(shown)) + 1
        if room < 0:
            break
        rows.append(shown)
    answer = {"total": len(items), "rows": rows}
    end = skip + len(rows)
    return answer | {"more": f"ask again with skip={end}, or ask for less"} if end < len(items) else answer


def as_text(answer: Any) -> str:
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":"), default=str)
