"""The requests as they stood at one moment. Most looks find them unchanged, so what follows from them is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from peis.configurator.model.options import Need
from peis.configurator.model.tasks import Request


@dataclass(frozen=True, eq=False)
class Roster:
    requests: Mapping[str, Request]
    version: int = 0

    @cached_property
    def running(self) -> dict[str, Request]:
        """The most urgent first."""
        running = [(name, request) for name, request in self.requests.items() if request.is_running]
        return dict(sorted(running, key=lambda item: (-item[1].task.priority, item[1].turn, item[0])))

    @cached_property
    def timed(self) -> dict[str, Request]:
        return {name: each for name, each in self.requests.items() if each.task.is_timed and not each.task.each}

    @cached_property
    def families(self) -> dict[str, Request]:
        return {name: each for name, each in self.requests.items() if each.task.each}

    @cached_property
    def instances(self) -> dict[str, Request]:
        return {name: each for name, each in self.requests.items() if each.family}

    @cached_property
    def called(self) -> dict[str, Request]:
        """The active ones that stop when their caller goes."""
        return {name: each for name, each in self.requests.items() if each.task.caller and each.wish == "active"}

    @cached_property
    def with_same(self) -> dict[str, Request]:
        return {name: each for name, each in self.requests.items() if each.task.same and each.is_running}

    @cached_property
    def conditions(self) -> list[Mapping[str, Any]]:
        tests = [each.task.steps[each.step].until for each in self.running.values()]
        tests += [each.task.during for each in self.timed.values() if each.wish != "stopped"]
        return list(filter(None, tests))

    @cached_property
    def wants(self) -> set[Need]:
        """Only a want's properties bear on the catalogue, so most tasks come and go without a new one."""
        needs = [need for each in self.running.values() for need in each.needs]
        needs += [Need.of(port) for each in self.with_same.values() for step in each.task.steps for port in step.want]
        return {need for need in needs if need.properties}
