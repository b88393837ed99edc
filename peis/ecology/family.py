"""A component with `each`: one instance for each value for which its required ports have providers."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from peis.configurator.model.tasks import instance_name
from peis.ontology.functionality import Functionality, Port, variable
from peis.runtime import system
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.member import Member
from peis.runtime.member.outputs import Outputs

_PACE = 0.05  # between looks, as a bridge's devices join in their hundreds


async def keep_instances(
    me: Member, name: str, functionality: Functionality, host: Host, run: Callable[[str], Awaitable[None]]
) -> None:
    """Keep `run` going for each value of the variable `name`. An instance ends when its providers are forgotten."""
    outputs, changed = me.node.shared(Outputs), asyncio.Event()
    instances: dict[str, asyncio.Task[None]] = {}
    ended: set[str] = set()

    async def instance(value: str) -> None:
        await run(value)

    def of_type(type: str) -> list[Port]:
        return [port for _, port in outputs.of_type(type, host.ontology)]

    outputs.listeners[changed.set] = None
    host.retyped.add(changed.set)
    try:
        async with task_group() as group:
            while True:
                changed.clear()
                found = values(name, functionality, of_type)
                if (retired := (ended | instances.keys()) - found) != ended:
                    ended = retired
                    me.put(system.RETIRED, [instance_name(me.name, value) for value in sorted(ended)])
                instances |= {value: group.create_task(instance(value)) for value in sorted(found - instances.keys())}
                if gone := [instances.pop(value) for value in instances.keys() - found]:
                    for task in gone:
                        task.cancel()
                    await asyncio.wait(gone)
                await asyncio.sleep(_PACE)
                await changed.wait()
    finally:
        del outputs.listeners[changed.set]
        host.retyped.discard(changed.set)


def values(name: str, functionality: Functionality, of_type: Callable[[str], Iterable[Port]]) -> set[str]:
    """A provider that has a variable of its own for the property could serve any value, but names none."""
    named: set[str] = set()
    limits: list[set[str]] = []
    for need in functionality.required:
        fixed = {key: value for key, value in need.properties.items() if not variable(value)}
        fitting = [
            port
            for port in of_type(need.type)
            if port.writable or not need.command
            if all(
                port.properties.get(key) == value or variable(port.properties.get(key, ""))
                for key, value in fixed.items()
            )
        ]
        if not fitting:
            return set()
        for key in (key for key, value in need.properties.items() if variable(value) == name):
            counts = Counter(port.properties[key] for port in fitting if key in port.properties)
            concrete = {value for value, count in counts.items() if not variable(value) and count >= need.at_least}
            named |= concrete
            if not any(map(variable, counts)):
                limits.append(concrete)
    return named.intersection(*limits)
