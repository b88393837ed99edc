"""What a task cannot do without."""

from collections.abc import Iterable
from dataclasses import dataclass

from peis.configurator.model.catalogue import Option
from peis.ecology.file.preview import Preview, StepPlan
from peis.ontology import conditions
from peis.runtime.component.leases import keeper_name


@dataclass
class WeakPoints:
    """Each with the reason. A device is listed only if none of its components is."""

    components: dict[str, str]
    devices: dict[str, str]

    def lines(self, task: str) -> list[str]:
        rows = self.components | {f"the device {name}": reason for name, reason in self.devices.items()}
        if not rows:
            return [f"{task} has no weak point: it can do without any one component or device"]
        width = max(map(len, rows))
        return [f"{task} stops without any one of:", *(f"  {name:<{width}}   {why}" for name, why in rows.items())]


def weak_points(preview: Preview, task: str, steps: list[StepPlan]) -> WeakPoints:
    """Only what the planned configuration relies on can be one, so each of those is taken away in turn."""
    ecology = preview.ecology
    relied_on = {option: _relied_on(preview, option) for option in preview.catalogue.options}
    chosen = [option for step in steps if step.configuration for option in step.configuration.links]

    def keepers(option: Option) -> dict[str, str]:
        """A keeper on any other kind of device runs in the supervisor."""
        devices = {
            each: ecology.keepers.get(keeper_name(each, ecology.templates), "") for each in option.functionality.uses
        }
        return {resource: device for resource, device in devices.items() if device in daemons - ecology.on_demand}

    def is_fatal(lost: Iterable[str], device: str | None = None) -> bool:
        barred = [o for o, names in relied_on.items() if not names.isdisjoint(lost) or device in keepers(o).values()]
        return not all(preview.survives(demand, barred) for demand in preview.demands(task))

    daemons = {each.device for each in ecology.components.values() if each.use}
    suspects = {option.name: "nothing can take its place" for option in chosen}
    for option in chosen:
        for name in sorted(relied_on[option]):
            suspects.setdefault(name, f"{option.name} depends on it")
    components = {name: reason for name, reason in suspects.items() if is_fatal([name])}

    device_of = {name: each.device for name, each in ecology.components.items()}
    places = {device_of[name]: "every configuration has a component on it" for name in suspects if name in device_of}
    places |= {device: f"it keeps {resource}" for option in chosen for resource, device in keepers(option).items()}
    known = {device_of.get(name) for name in components}
    devices = {
        device: reason
        for device, reason in places.items()
        if device not in known and is_fatal([name for name, each in device_of.items() if each == device], device)
    }
    return WeakPoints(components, devices)


def _relied_on(preview: Preview, option: Option) -> set[str]:
    """Return the option's component, the owners of its conditions, and whatever those are wired to by hand."""
    queue = [option.name, *(address.partition("/")[0] for address in conditions.addresses(option.functionality.when))]
    names = set(queue)
    for each in filter(None, map(preview.ecology.components.get, queue)):  # grows as it goes
        links = [source for port in each.functionality.required for source in port.linked(each.links)]
        sources = {source.partition("/")[0] for source in links} - names
        names |= sources
        queue += sources
    return names
