"""Where a tab is in the console. Its address holds all of it, so Back, a bookmark and a reload work."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qs, quote, urlencode, urlsplit


@dataclass(frozen=True)
class Place:
    path: str = "/"
    open: str = ""  # the component or the tuple in the inspector
    at: float | None = None  # a past moment, in seconds since the epoch
    search: str = ""
    group: str = ""  # what the graph groups by
    within: tuple[str, ...] = ()  # the groups of the graph that have been entered

    @classmethod
    def of(cls, url: str) -> "Place":
        parts = urlsplit(url[:4000])
        query = parse_qs(parts.query)
        open, at, search, group = (query.get(name, [""])[0] for name in ("open", "at", "search", "group"))
        return cls(parts.path, open, moment(at), search, group, tuple(query.get("within", ())))

    @property
    def url(self) -> str:
        query = {name: value for name, value in vars(self).items() if value and name != "path"}
        return f"{self.path}?{urlencode(query, doseq=True, safe='/:', quote_via=quote)}".removesuffix("?")


def moment(given: object) -> float | None:
    with suppress(ValueError):
        if 0 < (seconds := float(str(given))) < 1e11:
            return round(seconds, 3)
    return None
