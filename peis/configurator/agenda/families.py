"""Tasks with `each`: which values they have an instance for."""

from collections.abc import Iterator

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need
from peis.configurator.model.tasks import Task
from peis.configurator.solve.problem import runnable
from peis.ontology.functionality import variable


class Families:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._known: dict[tuple[str, tuple[Need, ...]], list[str]] = {}

    def values(self, task: Task) -> list[str]:
        """Return those for which all its wants have a provider, whether or not that is usable just now."""
        if task.values or task.lacks_values:
            return task.values
        key = task.each, tuple(Need.of(port) for step in task.steps for port in step.want)
        if key not in self._known:
            self._known[key] = sorted(set.intersection(*self._provided(task)))
        return self._known[key]

    def _provided(self, task: Task) -> Iterator[set[str]]:
        catalogue = self.catalogue
        options = [*catalogue.options, *catalogue.routes(need for each in catalogue.options for need in each.inputs)]
        able = set(runnable(options, lambda need: [source.option for source in catalogue.sources(need)]))
        for want in (port for step in task.steps for port in step.want):
            for name in (name for name, value in want.properties.items() if variable(value) == task.each):
                yield {
                    value
                    for option, port in catalogue.outputs(want.type)
                    if option in able and (value := port.properties.get(name))
                    if port.fits(want.bind({task.each: value}), catalogue.ontology)
                }
