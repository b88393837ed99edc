"""The hours of the day that a sentence names."""

import re
from dataclasses import dataclass

_NIGHT = 22 * 60, 7 * 60
_MORNING = range(4 * 60, 12 * 60)
_TIME = r"(noon|midday|midnight|\d{1,2}(?:[:.]\d\d)?(?: ?[ap]\.?m\b\.?| o'clock|h\b)?)(?![\d%°])"
_SPAN = re.compile(rf"(?:between |from )?\b{_TIME} ?(?:and|to|until|till|-|\u2013) ?{_TIME}")
_AFTER = re.compile(rf"\b(?:after|later than) {_TIME}")
_BEFORE = re.compile(rf"\b(?:before|until|earlier than) {_TIME}")
_AT_NIGHT = re.compile(r"\b(?:at night(?:.?time)?|during the night|in the night|overnight)\b")
_OUTSIDE = re.compile(rf"\b(?:except|outside(?: of)?) {_SPAN.pattern}")
_INVERTED = re.compile(r"\b(?:except|unless|outside|only)\b")
_FILLER = {"and", "or", "the", "to", "at", "in", "hours", "quiet", "during", "of", "p", "a", "m", "am", "pm", "h"}


@dataclass(frozen=True)
class Hours:
    period: str  # as `use: clock` takes it
    source: str
    assumed: str = ""

    def covers(self, phrase: str) -> bool:
        """Tell whether a part of the sentence says no more than these hours do."""
        return _words(phrase) - _FILLER <= _words(self.source)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", text))


def _minutes(text: str) -> int | None:
    """Return None if it may be no time, or either of two."""
    if text in ("noon", "midday", "midnight"):
        return 0 if text == "midnight" else 12 * 60
    hour, minute, *_ = [*map(int, re.findall(r"\d+", text)), 0]
    if half := re.search(r"([ap])\.?m", text):
        hour = hour % 12 + (12 if half[1] == "p" else 0)
    elif not re.search(r"[:.]\d\d|h$", text):
        return None
    return hour % 24 * 60 + minute if hour <= 24 and minute < 60 else None


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def hours_in(text: str) -> Hours | None:
    """Return None unless there is just one plain period."""
    spans, afters, befores = (list(each.finditer(text)) for each in (_SPAN, _AFTER, _BEFORE))
    night = _AT_NIGHT.search(text)
    outside = None if night or befores else _OUTSIDE.search(text)
    if len(_INVERTED.findall(text)) > bool(outside) or len(spans) + len(afters) > 1 or len(befores) > 1:
        return None
    assumed = ""
    if spans:
        start, end = _minutes(spans[0][1]), _minutes(spans[0][2])
        if start is None and spans[0][1].isdigit() and end is not None and "m" in spans[0][2]:  # "6 to 8 pm"
            start = (end - (end - 60 * int(spans[0][1])) % (12 * 60)) % (24 * 60)
        if outside:
            start, end = end, start
    elif afters or befores:
        start = _minutes(afters[0][1]) if afters else 0
        latest = 0 if start is not None and start in _MORNING else _NIGHT[1]
        end = _minutes(befores[0][1]) if befores else latest
        assumed = "" if befores else f"the ban ends at {_clock(latest)}"
    elif night:
        start, end = _NIGHT
        assumed = f"night is from {_clock(start)} to {_clock(end)}"
    else:
        return None
    if start is None or end is None or start == end:
        return None
    source = " ".join(each[0] for each in [*spans, *afters, *befores, night, outside] if each)
    return Hours(f"{_clock(start)}-{_clock(end)}", source, assumed)
