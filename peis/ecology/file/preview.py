"""Plans from a file alone, as if every component were up and every condition held."""

import functools
import time
from collections import ChainMap
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from peis.configurator.agenda import same
from peis.configurator.explain import narrate
from peis.configurator.explain.alternatives import described, explain, unserved
from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.objections import objections
from peis.configurator.model.options import Need, Offer, Option
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.model.tasks import Step
from peis.configurator.solve import reactive, strategies
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.planner import Planner
from peis.ecology.file.declaration import Ecology
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port, variable
from peis.reasons import Kind, Reason, because
from peis.runtime.reports import Report


@dataclass
class StepPlan:
    report: Report
    configuration: Configuration | None
    seconds: float
    step: Step

    @property
    def reason(self) -> str:
        """Say why it cannot run, if it can't."""
        if self.configuration:
            return ""
        return "\n".join(narrate.under("cannot run on this file alone", self.report))

    @property
    def lines(self) -> list[str]:
        report, options = self.report, self.configuration.links if self.configuration else {}
        proof = "the least possible" if report.optimal else "not proved to be the least"
        return [
            f"{narrate.subject(report)} costs {report.cost:g}, {proof}: {', '.join(report.chosen)}".removesuffix(": "),
            *narrate.links(report.links),
            *(
                f"  {option.name} also depends on {address}"
                for option in options
                for address in option.functionality.when
            ),
            *(f"  it sets {address}" for address in self.step.set),
            *(f"  it calls {address}" for address in self.step.call),
        ]


class Preview:
    def __init__(self, ecology: Ecology, settings: Settings) -> None:
        self.ecology = ecology
        self._settings = settings
        self._objections: dict[Catalogue, dict[Option, Reason]] = {}
        self._same: dict[str, list[list[Port]] | None] = {}
        started = time.perf_counter()
        self._wants = [need for task in ecology.tasks for needs in self._needs(task) for need in needs]
        self.has_bridge = any(each.finds_devices for each in ecology.components.values())
        self.hosts = {guest: each.name for each in ecology.components.values() for guest in each.guests}
        guests = {name: Offer(guest) for each in ecology.components.values() for name, guest in each.guests.items()}
        self.catalogue = Catalogue(
            guests | ecology.offers(), self._wants, BUILTIN.extended(ecology.types), only_viable=True
        )
        for name, task in ecology.tasks.items():
            if task.same and not task.each:
                idle = Allocation(self.catalogue, self._situation(self.catalogue))
                self._same[name] = same.choose(name, task, idle, settings)
        self._grounding = time.perf_counter() - started

    @functools.cached_property
    def _whole(self) -> Catalogue:
        return Catalogue(self.catalogue.offers, self._wants, self.catalogue.ontology)

    def _situation(self, catalogue: Catalogue, lost: Collection[Option] = ()) -> Situation:
        """A rule with conditions is taken not to be in force."""
        if catalogue not in self._objections:
            rules = {name: rule for name, rule in self.ecology.rules.items() if not rule.when}
            self._objections[catalogue] = objections(catalogue, rules)
        losses = {option: because(Kind.LOST, because(Kind.SILENT), name=option.name) for option in lost}
        return Situation(ChainMap(losses, self._objections[catalogue]) if losses else self._objections[catalogue])

    def _steps(self, task: str) -> list[Step]:
        """A task with `each` is planned for the first value that it lists, or else for any."""
        declared = self.ecology.tasks[task]
        return (declared.bind(declared.values[0]) if declared.values else declared).steps

    def demands(self, task: str) -> list[Demand]:
        return [Demand(task, self.catalogue.with_implied(needs)) for needs in self._needs(task)]

    def _needs(self, task: str) -> list[list[Need]]:
        steps = self._steps(task)

        def need(want: Port) -> Need:
            return Need.of(replace(want, properties={k: v for k, v in want.properties.items() if not variable(v)}))

        return [list(map(need, wants)) for wants in self._same.get(task) or [s.want for s in steps]]

    def plan(self, task: str) -> list[StepPlan]:
        """The first step's time includes grounding."""
        plans, demands, steps = [], self.demands(task), self._steps(task)
        for index, demand in enumerate(demands):
            started = time.perf_counter() - (0 if index else self._grounding)
            planner, strategy = (
                Planner(self.catalogue, self._situation(self.catalogue)),
                strategies.after_search(self._settings),
            )
            planner.add(demand, strategy)
            planner.gather(strategy)
            seconds = time.perf_counter() - started
            report = Report(task, "waiting", 0, step=index + 1, steps=len(demands))
            if task in self._same and not self._same[task] and task in planner.configurations:
                why = because(Kind.NO_SAME, properties=", ".join(self.ecology.tasks[task].same))
                configuration, report = None, replace(report, why=why)
            elif configuration := planner.configurations.get(task):
                report = replace(described(report, configuration, planner), optimal=configuration.found.proved)
            else:
                nothing = Allocation(self._whole, self._situation(self._whole), unproved=planner.unproved)
                report = unserved(report, explain(nothing, demand))
            plans.append(StepPlan(report, configuration, seconds, steps[index]))
        return plans

    def impossibility(self, task: str) -> str:
        if self._same.get(task, True) and all(self.any_way(demand) for demand in self.demands(task)):
            return ""
        return next((step.reason for step in self.plan(task) if step.reason), "")

    def caveat(self, task: str) -> str:
        """Return a line to add to why a task cannot run, if the file does not show all that there will be."""
        if not self.has_bridge:
            return ""
        return f"\nA bridge's devices are known only once it runs. Then ask `peis task why {task}`."

    def any_way(self, demand: Demand, barred: Collection[Option] = ()) -> Configuration | None:
        """Return a configuration that does without these, if there is one. The quick strategy spares most searches."""
        planner = Planner(self.catalogue, self._situation(self.catalogue, barred))
        exact = strategies.after_search(replace(self._settings, strategy="plan"))
        if not planner.add(demand, reactive.resolve):
            planner.add(demand, exact)
        return planner.configurations.get(demand.task)
