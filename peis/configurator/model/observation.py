"""What one look at the ecology found, and what the last decision relies on."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Offer
from peis.configurator.model.situation import Situation
from peis.ontology import conditions
from peis.ontology.rules import Rule
from peis.reasons import Reason
from peis.runtime.reports import Risk
from peis.runtime.system import Advert, Assignment, Status


@dataclass(frozen=True)
class Census:
    """Who is there, by name."""

    adverts: Mapping[str, Advert] = field(default_factory=dict)  # of the lost too, so that we can say what is missing
    offers: Mapping[str, Offer] = field(default_factory=dict)
    owners: Mapping[str, str] = field(default_factory=dict)  # whom to ask, for each component that is present
    statuses: Mapping[str, Status] = field(default_factory=dict)  # of those, and of the sleeping
    stirring: Mapping[str, Status] = field(default_factory=dict)  # those of them that have anything to tell
    asleep: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # the supervisor and device of each
    waking: Set[str] = frozenset()  # those of the sleeping whose process is on its way
    lost_at: Mapping[str, float] = field(default_factory=dict)
    losses: Mapping[str, Reason] = field(default_factory=dict)
    devices: Mapping[str, str] = field(default_factory=dict)  # of every member that has joined
    renewed: Set[str] = frozenset()  # those that a reload is replacing, and that are not to be judged by their past

    def is_delivering(self, address: str) -> bool:
        return is_delivering(address, self.statuses)


def is_stirring(advert: Advert, offer: Offer, status: Status) -> bool:
    """Most of a large ecology lies idle, or gives its values with no task and no link. A look passes those by."""
    is_plain = status.state in ("idle", "running") and status.assignment == Assignment()
    is_troubled = status.stale or status.outage or gone_outputs(offer, status)
    return bool(advert.external or status.pinned or is_troubled or not is_plain)


def gone_outputs(offer: Offer, status: Status) -> list[str]:
    """Return the keys of the outputs that should have a value and have none."""
    outputs = offer.functionality.outputs if status.state != "done" else ()
    return [port.key for port in outputs if not status.outputs.get(port.key, not offer.runs_anyway)]


def is_delivering(address: str, statuses: Mapping[str, Status]) -> bool:
    name, _, key = address.partition("/")
    return name in statuses and statuses[name].outputs.get(key, False)


@dataclass(frozen=True)
class Readings:
    """The tuples that conditions and ages are about, by address."""

    values: Mapping[str, Any] = field(default_factory=dict)
    written: Mapping[str, float] = field(default_factory=dict)  # when
    verdicts: conditions.Verdicts = field(default_factory=dict)

    def failure(self, tests: Mapping[str, Any]) -> Reason | None:
        return conditions.first_failure(tests, self.values, self.verdicts)


@dataclass(frozen=True)
class Reliance:
    """What the plan counts on, and so what it is a fault to lack. Each look hands this to the next."""

    labels: Set[str] = frozenset()  # of its options
    expected: Set[str] = frozenset()  # the outputs that it feeds to inputs
    wanted: Set[str] = frozenset()  # and those that it gives to tasks
    fresh: Mapping[str, float] = field(default_factory=dict)  # the max_age of those, where a want has one
    unready: Mapping[str, Reason] = field(default_factory=dict)  # why each component that it waits for cannot start

    def is_timed_like(self, other: "Reliance") -> bool:
        """Tell whether the same things are awaited, so that the same clocks are running."""
        return (self.expected, self.fresh, self.unready.keys()) == (other.expected, other.fresh, other.unready.keys())


@dataclass(frozen=True)
class Observation:
    now: float
    census: Census
    readings: Readings
    catalogue: Catalogue
    situation: Situation
    in_force: Mapping[str, Rule]
    stuck: Set[str] = frozenset()  # components that have been unready for too long
    suspected: Set[str] = frozenset()  # outputs that have let a consumer down
    next_look: float = math.inf  # when time alone will have changed any of this
    risks: Sequence[Risk] = ()  # the records behind those of the situation

    def risking(self, risks: Sequence[Risk]) -> "Observation":
        situation = replace(self.situation, risks={each.name: each.cost for each in risks})
        return replace(self, situation=situation, risks=risks)
