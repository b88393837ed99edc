"""Finds the outputs that let their consumers down: stale, slow to come, gone, or of a component that cannot start."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from peis.configurator.deploy.deployment import is_delivering
from peis.configurator.model.catalogue import Offer
from peis.configurator.model.situation import Silence
from peis.configurator.observe.damping import Probation
from peis.configurator.observe.watch import Watch
from peis.runtime.backoff import Backoff
from peis.runtime.system import Status

_PATIENCE = 5.0  # for a component to get ready, and for its first value; the latter doubles each time that it runs out

_CATCH_UP = 0.25  # for a consumer to notice that the last run's value is gone
_RETRIAL = 600.0  # the longest wait of one that runs only when chosen, since trying it disturbs a task


@dataclass
class _Suspect:
    backoff: Backoff
    silence: Silence | None = None
    until: float = 0.0
    misses: int = 0


class Suspects:
    def __init__(self, watch: Watch, changed: Callable[[], None]) -> None:
        # The configurator keeps these four.
        self.expected: set[str] = set()  # the outputs that the plan feeds to inputs
        self.wanted: set[str] = set()  # and those that it gives to tasks
        self.fresh: Mapping[str, float] = {}  # the max_age of those, where a want has one
        self.unready: Mapping[str, str] = {}  # why each component that the plan waits for cannot start

        self.stuck: set[str] = set()  # those that have been unready for too long
        self.next_look = math.inf
        self._watch = watch
        self._changed = changed
        self._suspects: dict[str, _Suspect] = {}
        self._awaited: dict[str, float] = {}
        self._unready_until: dict[str, float] = {}
        self._expiries: list[float] = []
        self._done: set[str] = set()
        self._restarted: dict[str, float] = {}
        self._probation: Probation[str] = Probation()
        self._offers: Mapping[str, Offer] = {}
        self._statuses: Mapping[str, Status] = {}

    @property
    def stale(self) -> set[str]:
        """The outputs that are stale, or that no consumer would report to be."""
        return {a for a, each in self._suspects.items() if each.silence and each.silence.max_age} | set(self.fresh)

    def __contains__(self, address: str) -> bool:
        return address in self._suspects and self._suspects[address].silence is not None

    def review(self, offers: Mapping[str, Offer], statuses: Mapping[str, Status], now: float) -> dict[str, Silence]:
        self._offers, self._statuses = offers, statuses
        self._suspects = {a: each for a, each in self._suspects.items() if a.partition("/")[0] in offers}
        ongoing = self._suspect_stale(now) | self._suspect_stuck(now) | self._suspect_failed(now)
        self._suspect_slow(now)
        silent = {}
        for address, suspect in self._suspects.items():
            if suspect.silence and address not in ongoing and self._recovered(address, now >= suspect.until):
                suspect.silence = None
                suspect.backoff.started(now)
            if suspect.silence:
                silent[address] = suspect.silence
        moments = [*self._awaited.values(), *self._unready_until.values(), *self._expiries]
        moments += [self._suspects[address].until for address in silent]

        gone = {
            f"{name}/{port.key}"
            for name, status in statuses.items()
            if status.state != "done"
            for port in offers[name].functionality.outputs
            if not status.outputs.get(port.key, not offers[name].runs_unasked)
        }
        for address, reason in self._probation.review(gone, self.expected | self.wanted, now).items():
            silent[address] = Silence(f"{address} is held back: {reason}")
        self.next_look = min([self._probation.next_look, *(moment for moment in moments if moment > now)])
        silent |= {address: Silence(f"{address} has no value") for address in gone}
        # A controller whose command does not get through is not doing its job, whatever else it puts.
        for address, silence in list(silent.items()):
            name = address.partition("/")[0]
            if (
                name in offers
                and any(port.feedback for port in offers[name].functionality.inputs)
                and self._commands(address)
            ):
                silent |= {each: Silence(silence.reason) for each in self._outputs(name) if each not in silent}
        return silent

    def _commands(self, address: str) -> bool:
        return address in self or address in self.expected

    def _outputs(self, name: str) -> list[str]:
        return [f"{name}/{port.key}" for port in self._offers[name].functionality.outputs]

    def _suspect_failed(self, now: float) -> set[str]:
        failed = [
            n for n, status in self._statuses.items() if status.state == "failed" and not self._offers[n].runs_unasked
        ]
        for name in failed:
            for address in self._outputs(name):
                self._suspect(address, Silence(f"{name} failed lately: {self._statuses[name].reason}"), now)
        return {address for name in failed for address in self._outputs(name)}

    def _suspect_stale(self, now: float) -> set[str]:
        done = {n for n, each in self._statuses.items() if each.state == "done" and not self._offers[n].runs_unasked}
        restarted = self._restarted | dict.fromkeys(self._done - done, now + _CATCH_UP)
        self._done, self._restarted = done, {name: until for name, until in restarted.items() if now < until}
        stale = set()
        for name, status in self._statuses.items():
            for port in self._offers[name].functionality.inputs if status.stale else ():
                if (
                    (source := status.stale.get(port.key))
                    and port.max_age
                    and not self._is_leftover(source, status, now)
                ):
                    stale.add(source)
                    self._suspect(source, Silence(f"{source} is older than {port.max_age:g} s", port.max_age), now)
        self._expiries = list(self._restarted.values())
        for address, max_age in self.fresh.items():
            if latest := self._watch.latest(address):
                self._expiries.append(now + max_age - latest.age)
                if self._expiries[-1] <= now:
                    stale.add(address)
                    self._suspect(address, Silence(f"{address} is older than {max_age:g} s", max_age), now)
        return stale

    def _is_leftover(self, source: str, consumer: Status, now: float) -> bool:
        """A value from a run that ended in an earlier task is old through nobody's fault, and is about to go."""
        if (name := source.partition("/")[0]) in self._done:
            return not self._statuses[name].assignment.shares_a_round(consumer.assignment)
        return now < self._restarted.get(name, 0)

    def _suspect_stuck(self, now: float) -> set[str]:
        unready = self.unready.keys() & self._offers.keys()
        self._unready_until = {name: self._unready_until.get(name, now + _PATIENCE) for name in unready}
        self.stuck = {name for name, until in self._unready_until.items() if now >= until}
        outputs = {address: name for name in self.stuck for address in self._outputs(name)}
        for address, name in outputs.items():
            self._suspect(address, Silence(f"{name} cannot start: {self.unready[name]}"), now)
        return set(outputs)

    def _suspect_slow(self, now: float) -> None:
        """Time the providers that run for a consumer and have given it nothing yet."""
        awaited = {}
        for address in self.expected:
            status = self._statuses.get(address.partition("/")[0])
            if status and status.state in ("running", "done") and not is_delivering(address, self._statuses):
                misses = self._suspects[address].misses if address in self._suspects else 0
                awaited[address] = self._awaited.get(address, now + _PATIENCE * 2 ** min(misses, 5))
                if now >= awaited[address] and self._suspect(address, Silence(f"{address} has no value"), now):
                    self._suspects[address].misses += 1
                    self._suspects[address].until = now + min(_RETRIAL, _PATIENCE * 4 ** min(misses, 5))
        self._awaited = awaited

    def _suspect(self, address: str, silence: Silence, now: float) -> bool:
        offer = self._offers.get(address.partition("/")[0])
        backoff = Backoff(_RETRIAL) if offer and not offer.runs_unasked else Backoff()
        suspect = self._suspects.setdefault(address, _Suspect(backoff))
        if suspect.silence:
            return False
        suspect.silence, suspect.until = silence, now + suspect.backoff.failed(now)
        self._changed()  # to start watching it
        return True

    def _recovered(self, address: str, has_waited: bool) -> bool:
        """A provider that is not running can prove itself only by being tried again."""
        status, suspect = self._statuses.get(address.partition("/")[0]), self._suspects[address]
        if status is None or status.state not in ("running", "done"):
            return has_waited
        if suspect.silence and suspect.silence.max_age:
            latest = self._watch.latest(address)
            return has_waited and latest is not None and latest.age < suspect.silence.max_age
        return is_delivering(address, self._statuses) or (
            has_waited and address not in self.expected and not suspect.misses
        )
