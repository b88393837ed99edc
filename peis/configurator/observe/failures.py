"""Tells a provider's failures from all else that takes it away: a stop, a reload, or a fault of its sources or ours."""

import math
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple

from peis.configurator.model.observation import Census, Observation, Reliance
from peis.reasons import Kind, Reason, because

_HEARING = 2.0  # the wait for news of why a provider went, which may come after its loss
_CRASHES = (Kind.EXITED, Kind.KILLED, Kind.FENCED)
_ASKED_FOR = (Kind.RELOADED, Kind.RESTARTED)
_SILENCES = (Kind.STALE, Kind.LAGGING)


class Loss(NamedTuple):
    host: str
    at: float


def cut_off(dropped: Mapping[str, Loss], hosts: Set[str], now: float) -> set[str]:
    """If several hosts have just gone, and only our own is left, it is we who lost the network. Name their members."""
    recent = {name: loss.host for name, loss in dropped.items() if loss.host not in hosts and now < loss.at + _HEARING}
    return set(recent) if len(hosts) == 1 and len(set(recent.values())) > 1 else set()


@dataclass
class _Case:
    """A provider has stopped working, and we are yet to say whether that is its fault."""

    until: float
    how: Kind | None  # None while it seems to have left in good order
    is_excused: bool = False


class Failures:
    """A provider fails once, however long that lasts. It must work again before it can fail again."""

    def __init__(self) -> None:
        self._can_fail: set[str] = set()
        self._met: set[str] = set()
        self._working: set[str] = set()  # those that have had a value since they last started
        self._owners: dict[str, str] = {}  # as they were when each was last present
        self._cases: dict[str, _Case] = {}

    @property
    def next_look(self) -> float:
        return min((case.until for case in self._cases.values()), default=math.inf)

    def review(
        self, observation: Observation, reliance: Reliance, dropped: Set[str], unreached: Set[str]
    ) -> dict[str, Reason]:
        """Return how each provider has failed whose failure has just been established.

        The `dropped` members went without a word. Those that are `unreached` seem so because we lost the network.
        """
        census, now = observation.census, observation.now
        providers = {name for name, offer in census.offers.items() if offer.functionality.outputs}
        self._owners = {name: census.owners.get(name) or self._owners.get(name, name) for name in providers}
        troubles = dict(self._troubles(observation, reliance, providers, dropped))
        working = {name for name in providers - troubles.keys() if _is_delivering(name, observation)}
        running = {name for name in providers if name in census.statuses and census.statuses[name].state == "running"}

        for name in troubles.keys() & self._can_fail:
            self._cases[name] = _Case(now + _HEARING, troubles[name])
        verdicts = {}
        for name, case in list(self._cases.items()):
            if name in providers:
                if name in troubles and name not in census.statuses and case.how is not Kind.WENT_MISSING:
                    case.how = troubles[name]
                case.is_excused |= self._owners[name] in unreached or _has_excuse(name, case, census, troubles)
            if name not in providers or name in working or now >= case.until:
                del self._cases[name]
                if name in providers and case.how and not case.is_excused:
                    verdicts[name] = because(case.how)

        # What is amiss when we first see it may have been counted before we started, or be due to our absence.
        untried = (self._can_fail & providers) | (providers - self._met)
        self._can_fail = (untried - troubles.keys()) | working
        self._working = (self._working & running) | working
        self._met = providers
        return verdicts

    def _troubles(
        self, observation: Observation, reliance: Reliance, providers: Set[str], dropped: Set[str]
    ) -> Iterator[tuple[str, Kind | None]]:
        census = observation.census
        for name in providers:
            status = census.statuses.get(name)
            if status is None:
                parent = census.statuses.get(census.adverts[name].parent)
                has_crashed = _ending(name, census) in _CRASHES or (parent and parent.state == "failed")
                yield name, Kind.WENT_MISSING if has_crashed or self._owners[name] in dropped else None
            elif census.adverts[name].external and name not in census.devices:
                yield name, Kind.WENT_MISSING if name in dropped else None
            elif status.state == "failed":
                yield name, Kind.THREW
            elif status.outage and name in self._working:  # a driver begins with one, while it connects
                yield name, Kind.HAD_OUTAGE
            elif status.state == "running" and self._is_silent(name, observation, reliance):
                yield name, Kind.FELL_SILENT

    def _is_silent(self, name: str, observation: Observation, reliance: Reliance) -> bool:
        """Only a reader can tell that a value is overdue, and a value that nobody awaits may come and go."""
        census = observation.census
        for port in census.offers[name].functionality.outputs:
            address = f"{name}/{port.key}"
            if address in observation.suspected:
                kind = observation.situation.silent[address].reason.kind
                if kind is Kind.NO_VALUE or (kind in _SILENCES and name in self._working):
                    return True
            is_gone = census.statuses[name].outputs.get(port.key) is False
            if is_gone and (address in reliance.expected or address in reliance.wanted):
                return True
        return False


def _is_delivering(name: str, observation: Observation) -> bool:
    status = observation.census.statuses[name]
    return status.state in ("running", "done") and any(
        is_present and f"{name}/{key}" not in observation.suspected for key, is_present in status.outputs.items()
    )


def _ending(name: str, census: Census) -> Kind | None:
    """Return how a lost component's process ended, if its supervisor has said. A guest's is its parent's."""
    for each in (name, census.adverts[name].parent):
        if (loss := census.losses.get(each)) and loss.cause and loss.cause.cause:
            return loss.cause.cause.kind
    return None


def _has_excuse(name: str, case: _Case, census: Census, troubles: Mapping[str, Kind | None]) -> bool:
    if name in census.renewed or _ending(name, census) in _ASKED_FOR:
        return True
    if _is_stopped(census.adverts[name].parent, census):
        return True
    if case.how is not Kind.FELL_SILENT or name not in census.statuses:
        return False
    status = census.statuses[name]
    feedback = {port.key for port in census.offers[name].functionality.inputs if port.feedback or port.command}
    links = status.assignment.links | status.pinned
    sources = {source.partition("/")[0] for key, source in links.items() if key.partition("/")[0] not in feedback}
    return _is_stopped(name, census) or any(each in troubles or _is_stopped(each, census) for each in sources)


def _is_stopped(name: str, census: Census) -> bool:
    return name in census.statuses and census.statuses[name].state == "stopped"
