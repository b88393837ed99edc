"""The API's answers about the past. Each reads this host's files, and blocks."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from peis.console.access.sight import CONFIGURATOR, SUPERVISOR
from peis.console.access.visitor import Visitor
from peis.errors import NotFound, TooLarge
from peis.history import moments
from peis.history.journal.queries import Journal
from peis.history.journal.store import Topic
from peis.history.journal.story import Story, story
from peis.history.values import export
from peis.history.values.plots import Point
from peis.history.values.queries import History
from peis.runtime import system
from peis.runtime.system import Act
from peis.runtime.typed import convert

T = TypeVar("T")

MOST = 100_000  # rows in one answer

_SOURCES = {
    Topic.TASK: f"{CONFIGURATOR}/{system.TASK}/{{}}",
    Topic.COMPONENT: f"{{}}/{system.STATUS}",
    Topic.PORTS: f"{{}}/{system.FUNCTIONALITY}",
    Topic.MEMBER: f"{{}}/{system.MEMBER}",
    Topic.DEVICE: f"{SUPERVISOR}/{system.DEVICE}/{{}}",
}

Query = Mapping[str, str]


class _Span(Struct, forbid_unknown_fields=True):
    since: str | None = None
    until: str | None = None


class _Audit(_Span):
    last: Annotated[int, Meta(ge=0, le=MOST)] = MOST


class _Values(_Span):
    pattern: str = "**"
    last: Annotated[int, Meta(ge=0, le=MOST)] | None = None
    gaps: bool = False


class _Plots(_Span):
    pattern: str = "**"
    points: Annotated[int, Meta(ge=1, le=2000)] = 300


class _Moment(Struct, forbid_unknown_fields=True):
    at: str
    pattern: str = "**"


def _read(query: Query, type: type[T]) -> T:
    asked: T = convert(dict(query), type, "the query", strict=False)
    return asked


def history_of(me: Visitor) -> History:
    sight = me.sight
    return History(me.ecology, sight.role.may_read) if sight else History(me.ecology)


def journal_of(me: Visitor) -> Journal:
    """An entry is shown if the tuple that it came from would be. A token also sees what it was allowed to do."""
    if not (sight := me.sight):
        return Journal(me.ecology)

    def shows(topic: Topic, subject: str, data: Any) -> bool:
        if isinstance(data, Act):
            is_own = data.who == me.who and sight.may_do(data)
            owner = subject.partition("/")[0] if data.verb in ("set", "call") else CONFIGURATOR
            return is_own or sight.may_read(f"{owner}/{system.AUDIT}/0")
        return topic in _SOURCES and sight.may_read(_SOURCES[topic].format(subject))

    return Journal(me.ecology, shows)


def history(me: Visitor, query: Query) -> list[dict[str, Any]]:
    asked = _read(query, _Values)
    span, last = moments.span(asked.since, asked.until), MOST + 1 if asked.last is None else asked.last
    with history_of(me) as kept:
        rows = list(map(export.fields, kept.listing(asked.pattern, *span, last, asked.gaps)))
    if len(rows) > MOST:
        raise TooLarge(f"that is more than {MOST:,} values. Ask for a shorter span, for the `last`, or for /api/plots.")
    return rows


def plots(me: Visitor, query: Query) -> dict[str, list[Point]]:
    asked = _read(query, _Plots)
    with history_of(me) as kept:
        if len(kept.series(asked.pattern)) * asked.points > 10 * MOST:
            raise TooLarge(f"that is more than {10 * MOST:,} points. Ask for fewer `points` or addresses.")
        return kept.plots(asked.pattern, *moments.span(asked.since, asked.until), asked.points)


def audit(me: Visitor, query: Query) -> list[dict[str, Any]]:
    asked = _read(query, _Audit)
    with journal_of(me) as journal:
        return list(journal.audit(*moments.span(asked.since, asked.until), asked.last))


def task(me: Visitor, name: str, at: str) -> Story:
    with journal_of(me) as journal:
        return story(journal, name, moments.instant(at))


def moment(me: Visitor, query: Query) -> dict[str, Any]:
    """Return the whole ecology as it stood."""
    asked = _read(query, _Moment)
    at, values = moments.moment(asked.at).first, {}
    with suppress(NotFound), history_of(me) as kept:
        values = {each.address: each.value for each in kept.state(asked.pattern, at)}
    topics = {"tasks": Topic.TASK, "components": Topic.COMPONENT, "ports": Topic.PORTS, "devices": Topic.DEVICE}
    with journal_of(me) as journal:
        return {"time": at, **{key: journal.state(topic, at) for key, topic in topics.items()}, "values": values}
