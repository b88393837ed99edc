"""The next safe steps from what components are doing towards what they should do."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from peis.configurator.model.observation import Observation, is_delivering
from peis.configurator.solve.decision import Decision
from peis.ontology.frames import by_link
from peis.ontology.functionality import Functionality, fill
from peis.reasons import Kind, Reason, because
from peis.runtime.system import Assignment, Status

_RELEASE = Assignment()


class Rollout(NamedTuple):
    steps: Mapping[str, Assignment]  # what to ask of each component now
    unready: Mapping[str, Reason]  # what each chosen one still lacks before its task may start


def roll_out(observation: Observation, decision: Decision) -> Rollout:
    census, find = observation.census, observation.catalogue.find
    barred = set(census.lost_at)
    barred |= {
        name
        for name in {option.name for option in observation.situation.barred} & census.statuses.keys()
        if find(name, census.statuses[name].assignment.bound) in observation.situation.barred
    }
    links = [each.links for each in decision.assignments.values()]
    links += [each for status in census.stirring.values() for each in (status.assignment.links, status.pinned)]
    sources = [source.partition("/")[0] for each in links for source in each.values()]
    names = (*census.stirring, *decision.assignments, *sources)
    statuses = {name: census.statuses[name] for name in names if name in census.statuses}
    functionalities = {name: census.adverts[name].functionality for name in (*statuses, *decision.assignments)}
    deployment = Deployment(decision.assignments, statuses, functionalities, barred, census.asleep, observation.stuck)
    return Rollout(deployment.next_steps(), deployment.unready)


@dataclass(frozen=True)
class Deployment:
    """All or nothing: a task changes nothing until its resources are booked and its processes are up.

    Then make before break, except that a resource is given up before it is given again.
    """

    desired: Mapping[str, Assignment]
    statuses: Mapping[str, Status]
    functionalities: Mapping[str, Functionality]
    barred: Collection[str]  # components that may not go on as they are
    asleep: Collection[str]  # whose process is not up
    stuck: Collection[str]  # that have been unready for too long

    @cached_property
    def unready(self) -> dict[str, Reason]:
        """Say what each chosen component still lacks before its task may start."""
        reasons = {}
        for name, target in self.desired.items():
            if target.tasks and name in self.asleep:
                reasons[name] = because(Kind.PROCESS_STARTING)
            elif target.tasks and self._uses(name, target):
                status = self.statuses[name]
                if not _continues(status.assignment, target):
                    reasons[name] = because(Kind.HANDOVER)
                elif status.unleased:
                    reasons[name] = status.unleased
        return reasons

    def next_steps(self) -> dict[str, Assignment]:
        targets = {name: self._target(name, status) for name, status in self.statuses.items()}
        promised = {
            resource for name, each in self.desired.items() if each.tasks for resource in self._uses(name, each)
        }
        feeding = self._feeding([name for name, target in targets.items() if target.tasks])
        unheard = self._unheard(targets)
        steps = {}
        for name, target in targets.items():
            present = self.statuses[name].assignment
            if target == present:
                continue
            if not target.tasks:
                is_needed = name in feeding or not self._starting.isdisjoint(present.tasks)
                held_up = is_needed and self._may_linger(name) and not self._uses(name, present) & promised
            else:
                is_source = not (present.tasks and not present.prepare) and not self.functionalities[name].required
                held_up = is_source and not target.prepare and bool(self._events(name) & unheard)
            if not held_up:
                steps[name] = target
        return steps

    def _unheard(self, targets: Mapping[str, Assignment]) -> set[str]:
        """An event is never replayed, so its source starts after all that it feeds, directly or not, is listening."""
        statuses = self.statuses

        def sources_of(name: str) -> Iterable[str]:
            return (targets[name].links | statuses[name].pinned).values()

        def begins_a_loop(name: str) -> bool:
            """Such a source would wait for itself."""
            if self.functionalities[name].required or not (events := self._events(name)):
                return False
            return bool(events & self._upstream([name], sources_of))

        deaf = [
            name
            for name, target in targets.items()
            if target.tasks and (statuses[name].assignment != target or not statuses[name].listening)
        ]
        return self._upstream([name for name in deaf if not begins_a_loop(name)], sources_of)

    def _events(self, name: str) -> set[str]:
        return {f"{name}/{port.key}" for port in self.functionalities[name].outputs if port.event}

    def _target(self, name: str, status: Status) -> Assignment:
        """Return as much of what is desired of a component as it may be given now."""
        wanted, present = self.desired.get(name, _RELEASE), status.assignment
        if not wanted.tasks or name in self.asleep:
            return wanted
        if self._failing.issuperset(wanted.tasks) and name not in self.stuck:
            return _RELEASE
        if (resources := self._uses(name, wanted)) and not _continues(present, wanted):
            is_free = not any(resource in self._held for resource in resources) and not present.tasks
            return replace(wanted, prepare=True) if is_free else _RELEASE
        if self._preparing.issuperset(wanted.tasks):
            if present.prepare:
                return replace(wanted, prepare=True)
            is_relabelled = present.tasks and (present.links, present.bound) == (wanted.links, wanted.bound)
            on_barred = any(source.partition("/")[0] in self.barred for source in present.links.values())
            if not (is_relabelled or (on_barred and self._may_linger(name))):
                return present if self._may_linger(name) else _RELEASE
        return self._without_gaps(wanted, status)

    def _without_gaps(self, wanted: Assignment, status: Status) -> Assignment:
        """Keep a running consumer on a source that works until the new one has a value."""
        if status.state != "running" or not _continues(status.assignment, wanted):
            return wanted
        present, links = by_link(status.assignment.links), dict[str, str]()

        def is_sound(key: str, source: str) -> bool:
            is_usable = key not in status.stale and source.partition("/")[0] not in self.barred
            return is_usable and is_delivering(source, self.statuses)

        for link, new in by_link(wanted.links).items():  # a source and its transforms change together
            old = present.get(link, {})
            is_ready = all(is_delivering(source, self.statuses) for source in new.values())
            links |= old if old and not is_ready and all(itertools.starmap(is_sound, old.items())) else new
        return wanted if links == wanted.links else replace(wanted, links=links)

    def _may_linger(self, name: str) -> bool:
        """Tell whether a component may go on as it is, for a step that is still being served."""
        return name not in self.barred and not self._live.isdisjoint(self.statuses[name].assignment.rounds.items())

    @cached_property
    def _preparing(self) -> set[str]:
        return {task for name in self.unready for task in self.desired[name].tasks}

    @cached_property
    def _starting(self) -> set[str]:
        """The tasks of whose new configuration something does not run yet."""
        return self._preparing | {
            task
            for name, target in self.desired.items()
            for task in target.tasks
            if self.statuses[name].state not in ("running", "done")
            or not _continues(self.statuses[name].assignment, target)
        }

    @cached_property
    def _failing(self) -> set[str]:
        return {task for name in self.stuck for task in self.desired.get(name, _RELEASE).tasks}

    @cached_property
    def _live(self) -> set[tuple[str, str]]:
        return {
            each for target in self.desired.values() for each in target.rounds.items() if each[0] not in self._failing
        }

    @cached_property
    def _held(self) -> set[str]:
        return {
            resource
            for name, status in self.statuses.items()
            if status.assignment.tasks or status.state == "stopping"
            for resource in self._uses(name, status.assignment)
        }

    def _uses(self, name: str, assignment: Assignment) -> set[str]:
        functionality = self.functionalities[name]
        return {fill(resource, assignment.bound) for resource in functionality.uses}

    def _feeding(self, consumers: list[str]) -> set[str]:
        """Return the components that these consumers draw on now, directly or not."""

        def sources_of(name: str) -> Iterable[str]:
            return [*self.statuses[name].assignment.links.values(), *self.statuses[name].pinned.values()]

        return {source.partition("/")[0] for source in self._upstream(consumers, sources_of)} & self.statuses.keys()

    def _upstream(self, consumers: list[str], sources_of: Callable[[str], Iterable[str]]) -> set[str]:
        """Return the addresses that lead to these consumers, directly or not."""
        sources, queue = set[str](), list(consumers)
        for name in queue:  # grows as it goes
            found = {*sources_of(name)} - sources
            sources |= found
            queue += [owner for source in found if (owner := source.partition("/")[0]) in self.statuses]
        return sources


def _continues(present: Assignment, wanted: Assignment) -> bool:
    return present.bound == wanted.bound and present.shares_a_round(wanted)
