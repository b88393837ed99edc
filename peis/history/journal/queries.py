"""Reads journal.db."""

import bisect
import itertools
import json
import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import msgspec

from peis.history.archive import Reading
from peis.history.journal.store import Topic, file_of
from peis.ontology.functionality import Functionality
from peis.runtime.reports import Report
from peis.runtime.system import Act, Device, Presence, Status

END = 2**62  # of all ticks

_TYPES: dict[Topic, Any] = {
    Topic.TASK: Report,
    Topic.COMPONENT: Status,
    Topic.PORTS: Functionality,
    Topic.MEMBER: Presence,
    Topic.DEVICE: Device,
    Topic.AUDIT: Act,
    Topic.LOG: str,
    Topic.SKIPPED: int,
}
_NOTABLE = {  # failures, changes of a task's configuration, and requests
    Topic.TASK: "json_extract(data, '$.state') = 'failed' OR json_extract(data, '$.changes[#-1].ago') < 5",
    Topic.COMPONENT: "json_extract(data, '$.state') = 'failed' OR json_extract(data, '$.outage') != ''",
    Topic.DEVICE: "json_extract(data, '$.state') IN ('restarting', 'crash-loop')",
    Topic.AUDIT: "data IS NOT NULL",
}
_DISORDER = 3600  # seconds by which an entry may be written after a later one
_SORT = "json_extract(data, '$.state', '$.changes[#-1].is_repair')"  # so that a plain change hides no repair


class Entry(NamedTuple):
    tick: int
    time: float
    subject: str
    data: Any  # of its topic's type, or None for a subject that is gone


class Journal(Reading):
    """Enter it with `with`. Times are seconds since the epoch, and entries come in their true order."""

    def __init__(self, ecology: str, shows: Callable[[Topic, str, Any], bool] = lambda *_: True) -> None:
        """It holds only the entries that `shows` accepts, by topic, subject and data. The data may be None."""
        self._shows = shows
        super().__init__(file_of(ecology), f'this host has no journal of "{ecology}". `peis up` keeps one.')

    def entries(
        self, topic: Topic, since: float = -math.inf, until: float = math.inf, subjects: Collection[str] = ()
    ) -> Iterator[Entry]:
        return self._in_span(topic, since, until, subjects, "tick, id")

    def _in_span(
        self, topic: Topic, since: float, until: float, subjects: Collection[str], order: str
    ) -> Iterator[Entry]:
        among = f"AND subject IN ({', '.join('?' * len(subjects))})" if subjects else ""
        recent = self.timeline.recent(since, until)
        where = f"{among} AND (time BETWEEN ? AND ? OR tick >= ?) ORDER BY {order}"
        return self._select(topic, where, *subjects, float(since), float(until), recent)

    def newest(self, topic: Topic, until: float = math.inf) -> Iterator[Entry]:
        """Yield the notable entries, from the last that was written. It reads only as far as it is asked to."""
        where = f"AND id <= ? AND time <= ? AND ({_NOTABLE[topic]}) ORDER BY id DESC"
        return self._select(topic, where, self._id_at(until + _DISORDER), float(until), index="NOT INDEXED")

    def spread(self, topic: Topic, since: float, until: float, step: float, by_subject: bool) -> Iterator[Entry]:
        """Yield the last notable entry of each sort in each step of a span, or each subject's."""
        groups = f"CAST((time - ?) / ? AS INTEGER), {_SORT}{', subject' if by_subject else ''}"
        span = "id BETWEEN ? AND ? AND time BETWEEN ? AND ?"
        last = f"SELECT max(id) FROM entries NOT INDEXED WHERE topic = ? AND {span} AND ({_NOTABLE[topic]})"
        ids = self._id_at(since - _DISORDER), self._id_at(until + _DISORDER)
        where = f"AND id IN ({last} GROUP BY {groups})"
        return self._select(topic, where, topic, *ids, since, until, since, step, index="NOT INDEXED")

    def _id_at(self, time: float) -> int:
        """Entries are written in about the order of their times, which therefore need no index."""

        def time_of(id: int) -> float:
            return float(self._database.execute("SELECT time FROM entries WHERE id >= ? LIMIT 1", [id]).fetchone()[0])

        (last,) = self._database.execute("SELECT coalesce(max(id), -1) FROM entries").fetchone()
        return bisect.bisect(range(last + 1), time, key=time_of)

    def audit(
        self, since: float = -math.inf, until: float = math.inf, last: int | None = None
    ) -> Iterator[dict[str, Any]]:
        found = self._in_span(Topic.AUDIT, since, until, (), "tick, id" if last is None else "tick DESC, id DESC")
        for entry in found if last is None else reversed(list(itertools.islice(found, last))):
            fields = msgspec.structs.asdict(entry.data)
            if entry.data.times == 1:
                del fields["times"]
            yield {"time": entry.time} | fields

    def skipped(self, topic: Topic, since: float = -math.inf, until: float = math.inf) -> int:
        return sum(each.data for each in self.entries(Topic.SKIPPED, since, until, [topic]))

    def subjects(self, topic: Topic) -> list[str]:
        found = self._database.execute("SELECT DISTINCT subject FROM entries WHERE topic = ?", (topic,))
        return [each for (each,) in found if self._shows(topic, each, None)]

    def state(self, topic: Topic, at: float) -> dict[str, Any]:
        """Return what stood at a moment, by subject: for `Topic.COMPONENT`, each one's status with its links."""
        return {each.subject: each.data for each in self.standing(topic, at)}

    def standing(self, topic: Topic, at: float) -> list[Entry]:
        tick, gap = self.timeline.at(at), self.timeline.gap_at(at)
        if tick is None or (gap and not gap.is_step):
            return []
        run = self.timeline.era_of(tick).run
        latest = (next(self.backwards(topic, subject, tick), None) for subject in self.subjects(topic))
        return [each for each in latest if each and each.data and each.tick >= run]

    def backwards(self, topic: Topic, subject: str, last: int = END) -> Iterator[Entry]:
        return self._select(topic, "AND subject = ? AND tick <= ? ORDER BY tick DESC, id DESC", subject, last)

    def onwards(self, topic: Topic, subject: str, first: int = 0) -> Iterator[Entry]:
        return self._select(topic, "AND subject = ? AND tick >= ? ORDER BY tick, id", subject, first)

    def acts_by(self, askers: list[str], first: int, last: int) -> Iterator[Entry]:
        is_theirs = "json_extract(data, '$.who') IN (SELECT value FROM json_each(?))"
        where = f"AND tick BETWEEN ? AND ? AND {is_theirs} ORDER BY tick, id"
        return self._select(Topic.AUDIT, where, first, last, json.dumps(askers))

    def _select(self, topic: Topic, where: str, *parameters: object, index: str = "") -> Iterator[Entry]:
        query = f"SELECT tick, time, subject, data FROM entries {index} WHERE topic = ? {where}"
        decode = msgspec.json.Decoder(_TYPES[topic]).decode
        for tick, time, subject, data in self._database.execute(query, (topic, *parameters)):
            entry = Entry(tick, time, subject, data and decode(data))
            if self._shows(topic, subject, entry.data):
                yield entry
