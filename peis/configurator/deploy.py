"""The next safe steps from what components are doing towards what they should do."""

from collections.abc import Mapping

from msgspec.structs import replace

from peis.ontology.functionality import Functionality
from peis.runtime.system import Assignment, Status

_RELEASE = Assignment()


def next_steps(
    desired: Mapping[str, Assignment], statuses: Mapping[str, Status], functionalities: Mapping[str, Functionality]
) -> dict[str, Assignment]:
    """Make before break, except that a resource is given up before it is given again."""
    targets = {name: _without_gaps(desired.get(name, _RELEASE), status, statuses) for name, status in statuses.items()}

    def uses(name: str, assignment: Assignment) -> set[str]:
        functionality = functionalities[name]
        return set(functionality.bind(assignment.bound).uses) if functionality.uses else set()

    promised = {resource for name, target in targets.items() if target.tasks for resource in uses(name, target)}
    holders = {
        resource: name
        for name, status in statuses.items()
        if status.assignment.tasks or status.state == "stopping"
        for resource in uses(name, status.assignment)
    }
    feeding = _feeding([name for name, target in targets.items() if target.tasks], statuses)
    # An event is never replayed, so a source of events starts after its consumers are listening.
    unheard = {
        source
        for name, target in targets.items()
        for source in (target.links | statuses[name].pinned).values()
        if target.tasks and (statuses[name].assignment != target or not statuses[name].listening)
    }

    steps = {}
    for name, target in targets.items():
        present = statuses[name].assignment
        if target == present:
            continue
        if not target.tasks:
            held_up = bool(present.tasks) and name in feeding and not uses(name, present) & promised
        elif any(holders.get(resource, name) != name for resource in uses(name, target)):
            held_up = True
            if present.tasks:  # two components that swap resources would wait for each other
                steps[name] = _RELEASE
        else:
            functionality = functionalities[name]
            events = {f"{name}/{port.key}" for port in functionality.outputs if port.event}
            held_up = not present.tasks and not functionality.required and bool(events & unheard)
        if not held_up:
            steps[name] = target
    return steps


def is_delivering(address: str, statuses: Mapping[str, Status]) -> bool:
    name, _, key = address.partition("/")
    return name in statuses and statuses[name].outputs.get(key, False)


def _without_gaps(wanted: Assignment, status: Status, statuses: Mapping[str, Status]) -> Assignment:
    """Keep a running consumer on a source that works until the new one has a value."""
    if not wanted.tasks or status.state != "running" or wanted.bound != status.assignment.bound:
        return wanted
    links = dict(wanted.links)
    for key, new in wanted.links.items():
        old = status.assignment.links.get(key)
        if old and key not in status.stale and is_delivering(old, statuses) and not is_delivering(new, statuses):
            links[key] = old
    return replace(wanted, links=links)


def _feeding(consumers: list[str], statuses: Mapping[str, Status]) -> set[str]:
    """Return the components that these consumers draw on now, directly or not."""
    found: set[str] = set()
    queue = list(consumers)
    for name in queue:  # grows as it goes
        for source in [*statuses[name].assignment.links.values(), *statuses[name].pinned.values()]:
            owner = source.partition("/")[0]
            if owner in statuses and owner not in found:
                found.add(owner)
                queue.append(owner)
    return found
