"""Samples as JSON's objects and as CSV."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from peis.history.values.queries import Sample
from peis.history.values.rows import GAPS
from peis.operate.text import as_json, printable

# A spreadsheet may split at a semicolon or a tab whatever the file's separator, and may trim what comes first.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def fields(sample: Sample) -> dict[str, Any]:
    plain = {"time": sample.time, "address": sample.address, "value": sample.value}
    if sample.summary:
        return plain | dict(zip(("min", "max", "count"), sample.summary, strict=True))
    if sample.kind == "skipped":
        return plain | {"value": None, "skipped": sample.value}
    return plain if sample.kind == "state" else plain | {sample.kind: True}


def as_csv(samples: Iterable[Sample]) -> Iterator[str]:
    """Yield the lines. Times are ISO 8601 with their offset, and a value that is no number or text is JSON."""
    yield "time,address,value,kind,min,max,count\n"
    for each in samples:
        time = datetime.fromtimestamp(each.time).astimezone().isoformat(timespec="milliseconds")
        value = "" if each.kind in GAPS else _cell(each.value)
        rest = each.summary or ("", "", each.value if each.kind == "skipped" else "")
        csv.writer(line := io.StringIO(), lineterminator="\n").writerow(
            [time, _cell(each.address), value, each.kind, *rest]
        )
        yield line.getvalue()


def _cell(value: Any) -> object:
    if type(value) in (int, float):
        return value if math.isfinite(value) else ""
    text = value if isinstance(value, str) else as_json(value).decode()
    return _FORMULA.sub(r"\1'", printable(text))
