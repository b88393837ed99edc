"""Finds the outputs that let their consumers down: stale, slow to come, gone, or of a component that cannot start."""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple

from peis.configurator.model.observation import Census, Readings, Reliance, gone_outputs
from peis.configurator.model.situation import Silence
from peis.configurator.observe.damping import Probation
from peis.ontology.frames import PATIENCE, read_via
from peis.reasons import Kind, because
from peis.runtime.backoff import Backoff
from peis.runtime.system import Status

_PATIENCE = 5.0  # for a component to get ready, and for its first value; the latter doubles each time that it runs out

_CATCH_UP = 0.25  # for a consumer to notice that the last run's value is gone
_RETRIAL = 600.0  # the longest wait of one that runs only when chosen, since trying it disturbs a task


class Suspicion(NamedTuple):
    silent: Mapping[str, Silence]  # by address
    suspected: Set[str]  # those of them that a consumer has waited for in vain
    stale: Set[str]  # those of these that must be watched for a fresh value
    stuck: Set[str]  # the components that have been unready for too long
    next_look: float


class _Evidence(NamedTuple):
    census: Census
    readings: Readings
    reliance: Reliance
    now: float

    def outputs(self, name: str) -> list[str]:
        return [f"{name}/{port.key}" for port in self.census.offers[name].functionality.outputs]

    def named(self, state: str) -> list[str]:
        """Name the components in a state that run only when they are chosen."""
        offers = self.census.offers
        return [
            name for name, each in self.census.stirring.items() if each.state == state and not offers[name].runs_anyway
        ]


@dataclass
class _Suspect:
    backoff: Backoff
    silence: Silence | None = None
    until: float = 0.0
    misses: int = 0


class Suspects:
    def __init__(self) -> None:
        self._suspects: dict[str, _Suspect] = {}
        self._awaited: dict[str, float] = {}  # until when each output may take to come
        self._unready: dict[str, float] = {}  # and each component to get ready
        self._done: set[str] = set()
        self._restarted: dict[str, float] = {}
        self._probation: Probation[str] = Probation()

    def forget(self, names: Set[str]) -> None:
        self._suspects = {a: each for a, each in self._suspects.items() if a.partition("/")[0] not in names}
        self._probation.forget(lambda address: address.partition("/")[0] in names)

    @property
    def holds_back(self) -> bool:
        return self._probation.next_look < math.inf

    def review(
        self, census: Census, readings: Readings, reliance: Reliance, now: float, is_timed: bool = True
    ) -> Suspicion:
        """Unless `is_timed`, no provider is suspected for being slow to give its first value."""
        evidence = _Evidence(census, readings, reliance, now)
        self._suspects = {a: each for a, each in self._suspects.items() if a.partition("/")[0] in census.offers}
        self._unready = {
            name: self._unready.get(name, now + _PATIENCE) for name in reliance.unready if name in census.offers
        }
        stuck = {name for name, until in self._unready.items() if now >= until}

        faults = self._failed(evidence) | self._stuck(evidence, stuck) | self._stale(evidence) | self._lagging(evidence)
        for address, silence in faults.items():
            self._suspect(address, silence, evidence)
        if is_timed:
            self._suspect_slow(evidence)
        else:
            self._awaited = {}
        for address, suspect in self._suspects.items():
            if suspect.silence and address not in faults and self._has_recovered(address, suspect, evidence):
                suspect.silence = None
                suspect.backoff.started(now)

        suspected = {address: each.silence for address, each in self._suspects.items() if each.silence}
        silent = suspected | self._gone(evidence)
        silent = self._unheeded(evidence, silent, suspected.keys()) | silent
        moments = [
            *(*self._awaited.values(), *self._unready.values(), *self._restarted.values()),
            *(self._suspects[address].until for address in suspected),
            *(readings.written.get(address, math.inf) + max_age for address, max_age in reliance.fresh.items()),
        ]
        next_look = min([self._probation.next_look, *(moment for moment in moments if moment > now)])
        stale = {address for address, silence in suspected.items() if silence.max_age}
        return Suspicion(silent, set(suspected), stale, stuck, next_look)

    def _failed(self, evidence: _Evidence) -> dict[str, Silence]:
        return {
            address: Silence(because(Kind.FAILED_LATELY, name=name, detail=evidence.census.statuses[name].reason))
            for name in evidence.named("failed")
            for address in evidence.outputs(name)
        }

    def _stuck(self, evidence: _Evidence, stuck: Set[str]) -> dict[str, Silence]:
        return {
            address: Silence(because(Kind.CANNOT_START, evidence.reliance.unready[name], name=name))
            for name in stuck
            for address in evidence.outputs(name)
        }

    def _stale(self, evidence: _Evidence) -> dict[str, Silence]:
        census, readings, reliance, now = evidence
        done = set(evidence.named("done"))
        restarted = self._restarted | dict.fromkeys(self._done - done, now + _CATCH_UP)
        self._done = done
        self._restarted = {name: until for name, until in restarted.items() if now < until}
        ages: dict[str, float] = {}
        for name, status in census.stirring.items():
            for port in census.offers[name].functionality.inputs if status.stale else ():
                for source in port.linked(status.stale):
                    if port.max_age and not self._is_leftover(source, status, evidence):
                        ages.setdefault(source, port.max_age)
        for address, max_age in reliance.fresh.items():
            if readings.written.get(address, math.inf) + max_age <= now:
                ages.setdefault(address, max_age)
        return {
            address: Silence(because(Kind.STALE, address=address, seconds=max_age), max_age)
            for address, max_age in ages.items()
        }

    def _lagging(self, evidence: _Evidence) -> dict[str, Silence]:
        """Return the transforms for want of which a consumer has no usable value."""
        return {
            address: Silence(because(Kind.LAGGING, address=address), PATIENCE)
            for status in evidence.census.stirring.values()
            for link, address in status.stale.items()
            if read_via(link)
        }

    def _is_leftover(self, source: str, consumer: Status, evidence: _Evidence) -> bool:
        """A value from a run that ended in an earlier task is old through nobody's fault, and is about to go."""
        name = source.partition("/")[0]
        if name in self._done:
            return not evidence.census.statuses[name].assignment.shares_a_round(consumer.assignment)
        return name in self._restarted

    def _suspect_slow(self, evidence: _Evidence) -> None:
        """Time the providers that run for a consumer and have given it nothing yet."""
        census, _, reliance, now = evidence
        awaited = {}
        for address in reliance.expected:
            status = census.statuses.get(address.partition("/")[0])
            if status and status.state in ("running", "done") and not census.is_delivering(address):
                misses = self._suspects[address].misses if address in self._suspects else 0
                awaited[address] = self._awaited.get(address, now + _PATIENCE * 2 ** min(misses, 5))
                silence = Silence(because(Kind.NO_VALUE, address=address))
                if now >= awaited[address] and self._suspect(address, silence, evidence):
                    self._suspects[address].misses += 1
                    self._suspects[address].until = now + min(_RETRIAL, _PATIENCE * 4 ** min(misses, 5))
        self._awaited = awaited

    def _gone(self, evidence: _Evidence) -> dict[str, Silence]:
        """Return the outputs that should have a value and have none, and those that have lately had none too often."""
        census, _, reliance, now = evidence
        gone = {
            f"{name}/{key}"
            for name, status in census.stirring.items()
            for key in gone_outputs(census.offers[name], status)
        }
        held = self._probation.review(gone, reliance.expected | reliance.wanted, now)
        reasons = {address: because(Kind.HELD_BACK, cause, name=address) for address, cause in held.items()}
        reasons |= {address: because(Kind.NO_VALUE, address=address) for address in gone}
        return {address: Silence(reason) for address, reason in reasons.items()}

    def _unheeded(self, evidence: _Evidence, silent: Mapping[str, Silence], suspected: Set[str]) -> dict[str, Silence]:
        """A controller whose command does not get through is not doing its job, whatever else it puts."""
        found: dict[str, Silence] = {}
        for address, silence in silent.items():
            offer = evidence.census.offers.get(name := address.partition("/")[0])
            is_controller = offer and any(port.feedback for port in offer.functionality.inputs)
            if is_controller and (address in suspected or address in evidence.reliance.expected):
                found = dict.fromkeys(evidence.outputs(name), Silence(silence.reason)) | found
        return found

    def _suspect(self, address: str, silence: Silence, evidence: _Evidence) -> bool:
        """Return whether it is newly suspected."""
        offer = evidence.census.offers.get(address.partition("/")[0])
        backoff = Backoff(_RETRIAL) if offer and not offer.runs_anyway else Backoff()
        suspect = self._suspects.setdefault(address, _Suspect(backoff))
        if suspect.silence:
            return False
        suspect.silence = silence
        suspect.until = evidence.now + suspect.backoff.failed(evidence.now)
        return True

    def _has_recovered(self, address: str, suspect: _Suspect, evidence: _Evidence) -> bool:
        """A provider that is not running can prove itself only by being tried again."""
        census, readings, reliance, now = evidence
        status, has_waited = census.statuses.get(address.partition("/")[0]), now >= suspect.until
        if status is None or status.state not in ("running", "done"):
            return has_waited
        if suspect.silence and suspect.silence.max_age:
            return has_waited and now < readings.written.get(address, -math.inf) + suspect.silence.max_age
        return census.is_delivering(address) or (has_waited and address not in reliance.expected and not suspect.misses)
