"""What a task cannot do without."""

from collections.abc import Iterable
from dataclasses import dataclass

from peis.configurator.model.options import Need, Option
from peis.ecology.file.fallbacks import Fallbacks
from peis.ecology.file.preview import Preview, StepPlan
from peis.ontology import conditions
from peis.ontology.functionality import Port
from peis.runtime.component.leases import keeper_name


@dataclass
class WeakPoints:
    """Each with the reason. A device is listed only if none of its components is."""

    components: dict[str, str]
    devices: dict[str, str]
    optional: dict[str, str]  # what it goes on without, but does less

    def lines(self, task: str) -> list[str]:
        rows = self.components | {f"the device {name}": reason for name, reason in self.devices.items()}
        lines = _table(f"{task} stops without any one of:", rows)
        lines = lines or [f"{task} has no weak point: it can do without any one component or device"]
        return lines + _table(f"{task} loses an optional input without any one of:", self.optional)


def _table(title: str, rows: dict[str, str]) -> list[str]:
    width = max(map(len, rows), default=0)
    return [title, *(f"  {name:<{width}}   {why}" for name, why in rows.items())] if rows else []


def weak_points(preview: Preview, steps: list[StepPlan]) -> WeakPoints:
    """Only what the planned configuration relies on can be one, so each of those is taken away in turn."""
    ecology = preview.ecology
    relied_on = {option: _relied_on(preview, option) for option in preview.catalogue.options}
    chosen = [option for step in steps if step.configuration for option in step.configuration.links]

    def keepers(option: Option) -> dict[str, str]:
        """A keeper on any other kind of device runs in the supervisor."""
        devices = {
            each: ecology.keepers.get(keeper_name(each, ecology.templates), "") for each in option.functionality.uses
        }
        return {resource: device for resource, device in devices.items() if device in daemons}

    def is_fatal(lost: Iterable[str], device: str = "") -> bool:
        barred = {option for name in lost for option in relying.get(name, ())} | kept_by.get(device, set())
        return not all(each.survives(barred) for each in {step for option in barred for step in using.get(option, ())})

    daemons = {each.device for each in ecology.components.values() if each.use} - ecology.on_demand
    using: dict[Option, list[Fallbacks]] = {}  # the steps that are planned with each
    for configuration in filter(None, (step.configuration for step in steps)):
        fallbacks = Fallbacks(preview, configuration)
        for option in configuration.essential:
            using.setdefault(option, []).append(fallbacks)
    relying: dict[str, set[Option]] = {}  # on each component
    kept_by: dict[str, set[Option]] = {}  # each device
    for option, names in relied_on.items():
        for name in names:
            relying.setdefault(name, set()).add(option)
        for device in keepers(option).values():
            kept_by.setdefault(device, set()).add(option)

    suspects = {option.name: "nothing can take its place" for option in chosen}
    for option in chosen:
        for name in sorted(relied_on[option]):
            suspects.setdefault(name, f"{option.name} depends on it")
    components = {name: reason for name, reason in suspects.items() if is_fatal([name])}
    for plan in steps:
        for verb, work in (("sets", plan.step.set), ("calls", plan.step.call)):
            for address in work:
                components.setdefault(address.partition("/")[0], f"the task {verb} {address}")

    device_of = {name: each.device for name, each in ecology.components.items()}
    device_of |= {guest: each.device for each in ecology.components.values() for guest in each.guests}
    places = {device_of[name]: "every configuration has a component on it" for name in suspects if name in device_of}
    places |= {device: f"it keeps {resource}" for option in chosen for resource, device in keepers(option).items()}
    known = {device_of.get(name) for name in components}
    hosted: dict[str, list[str]] = {}
    for name, device in device_of.items():
        hosted.setdefault(device, []).append(name)
    devices = {
        device: reason
        for device, reason in places.items()
        if device not in known and is_fatal(hosted.get(device, ()), device)
    }
    optional = {name: why for name, why in _optional_sources(preview, chosen).items() if name not in components}
    return WeakPoints(components, devices, optional)


def _optional_sources(preview: Preview, chosen: list[Option]) -> dict[str, str]:
    """Follow optional inputs to what runs anyway. One that takes a single source depends on it if it has no spare."""
    catalogue = preview.catalogue
    found: dict[str, str] = {}
    queue = list(dict.fromkeys(chosen))
    planned, seen = set(chosen), set(chosen)
    for option in queue:  # grows as it goes
        offer = catalogue.offers[option.name]
        for port in option.functionality.inputs:
            if not port.optional or port.command:
                continue
            pinned = port.linked(offer.pinned)
            sources = [
                source
                for source in catalogue.sources(Need.of(port))
                if not source.option.route or source.option.route.is_whole
                if source.option in planned or catalogue.offers[source.option.name].runs_anyway
                if source.option is not option and (source.address in pinned or not pinned)
            ]
            for source in sources if port.many or len(sources) == 1 else ():
                found.setdefault(source.option.name, f"{option.name} takes its {port.type}")
                if source.option not in seen:
                    seen.add(source.option)
                    queue.append(source.option)
    return found


def _behind_all(preview: Preview, option: Option) -> list[str]:
    """A condition with `all` fails with any one of its sensors. `any` and `no` go by the rest."""
    ports = [port for port in map(conditions.quantified, option.functionality.when) if port and port.word == "all"]
    described = [Port("", port.type, port.properties) for port in ports]
    return [source.option.name for port in described for source in preview.catalogue.described_by(port)]


def _relied_on(preview: Preview, option: Option) -> set[str]:
    """Return the option's component, the owners of its conditions, and whatever those are wired to by hand."""
    queue = [option.name, *(address.partition("/")[0] for address in conditions.addresses(option.functionality.when))]
    queue += _behind_all(preview, option)
    queue += [preview.hosts[option.name]] if option.name in preview.hosts else []
    names = set(queue)
    for each in filter(None, map(preview.ecology.components.get, queue)):  # grows as it goes
        links = [source for port in each.functionality.required for source in port.linked(each.links)]
        sources = {source.partition("/")[0] for source in links} - names
        names |= sources
        queue += sources
    return names
