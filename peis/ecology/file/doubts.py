"""What in a valid file is probably a slip. None is an error, as the file need not hold the whole ecology."""

from collections.abc import Iterator

from peis.ecology.file.declaration import Ecology
from peis.errors import closest, suggest
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import VARIABLE, Port
from peis.ontology.types import misfit


def doubts(ecology: Ecology) -> list[str]:
    return [*_of_conditions(ecology), *_of_owners(ecology), *_of_sets(ecology), *_of_roles(ecology)]


def _outputs(ecology: Ecology, owner: str) -> dict[str, Port]:
    ports = ecology.components[owner].functionality.outputs if owner in ecology.components else ()
    return {port.key: port for port in ports}


def _of_conditions(ecology: Ecology) -> Iterator[str]:
    tests = [(name, each.functionality.when) for name, each in ecology.components.items()]
    tests += [(name, each.when) for name, each in ecology.rules.items()]
    tests += [(name, step.until) for name, each in ecology.tasks.items() for step in each.steps]
    tests += [(name, each.during) for name, each in ecology.tasks.items()]
    tests += [(name, step.set) for name, each in ecology.tasks.items() for step in each.steps]
    for name, address, test in ((name, *condition) for name, each in tests for condition in each.items()):
        owner, _, key = address.partition("/")
        keys = list(_outputs(ecology, owner))
        # A component may put keys that are no ports, so only a near miss is worth a word.
        if key not in keys and closest(key, keys):
            yield f'{name} depends on {address}, and {owner} has no output "{key}".{suggest(key, keys)}'
        if not conditions.can_hold(test):
            yield f"{name} asks for an unknown value at {address}, and no condition holds for one"


def _of_owners(ecology: Ecology) -> Iterator[str]:
    known = [*{*ecology.components, *ecology.placements}]  # also those of other hosts
    for name, task in ecology.tasks.items():
        owners = {address.partition("/")[0] for step in task.steps for address in (*step.set, *step.call)}
        for owner in sorted(owners):
            if owner not in known and "<" not in owner and closest(owner, known):
                yield f'{name} needs "{owner}", which the file lacks.{suggest(owner, known)}'


def _of_sets(ecology: Ecology) -> Iterator[str]:
    """The value is not repeated, as it may be a door's code."""
    ontology = BUILTIN.extended(ecology.types)
    sets = [(name, *each) for name, task in ecology.tasks.items() for step in task.steps for each in step.set.items()]
    for name, address, value in sets:
        owner, _, key = address.partition("/")
        if not (port := _outputs(ecology, owner).get(key)) or VARIABLE.search(str(value)):
            continue
        if misfit(value, shape := ontology.shape(port.type)):
            advice = " Write true or false." if shape == "boolean" else " See `peis types`."
            yield f"{name} sets {address} to a value that is no {port.type}, so it will never be done.{advice}"


def _of_roles(ecology: Ecology) -> Iterator[str]:
    known = [*{*ecology.components, *ecology.placements}]
    for name, rights in (ecology.roles or {}).items():
        for pattern in dict.fromkeys((*rights.read.patterns, *rights.command.patterns)):
            owner = pattern.partition("/")[0]
            if owner not in known and "*" not in owner and closest(owner, known):
                yield f'the role "{name}" names "{owner}", which the file lacks.{suggest(owner, known)}'
