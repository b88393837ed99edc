"""Roles as an ecology file writes them."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from peis.configurator.model.tasks import Task
from peis.ecology.file.entries import Entries
from peis.ecology.file.schema import RoleEntry
from peis.errors import Invalid, closest, suggest
from peis.ontology.functionality import Port
from peis.runtime.notation import parse_want, read_port
from peis.runtime.rights.role import Rights, Scope
from peis.space.address import check_name, check_pattern


def read_role(entries: Entries, name: str, data: Any, tasks: Mapping[str, Task]) -> Rights:
    place, subject = ("roles", name), f'role "{name}": '
    with entries.at(place, subject):
        check_name(name, "its name")
    entry = entries.read(place, subject, data or {}, RoleEntry) or RoleEntry()
    scopes = {}
    for verb in ("read", "command", "provide"):
        patterns, ports = [], []
        for index, each in enumerate(_listed(getattr(entry, verb))):
            with entries.at((*place, verb, index), subject):
                if isinstance(each, str) and (each in ("*", "**") or "/" in each.partition("(")[0]):
                    patterns.append(_pattern(each, verb))
                else:
                    ports += _with_subtypes(entries, each)
        scopes[verb] = Scope(tuple(patterns), tuple(ports))
    startable = []
    for index, each in enumerate(_listed(entry.tasks)):
        with entries.at((*place, "tasks", index), subject):
            startable += _meant(each, tasks, scopes)
    return Rights(**scopes, tasks=tuple(startable), uses=tuple(_listed(entry.uses)))


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _pattern(written: str, verb: str) -> str:
    pattern = "**" if written == "*" else written
    check_pattern(pattern)
    if verb != "read" and "/@" in pattern:
        raise Invalid(f"no role may {verb} a system tuple, such as {pattern}")
    return pattern


def _with_subtypes(entries: Entries, written: Any) -> list[Port]:
    port, ontology = parse_want(written) if isinstance(written, str) else read_port(written), entries.ontology
    try:
        ontology.check(port.type)
    except Invalid as error:
        raise Invalid(f'{error} For a component of that name, write "{port.type}/**".') from None
    return [Port("", each, port.properties) for each in ontology.types if ontology.is_a(each, port.type)]


def _meant(written: str, tasks: Mapping[str, Task], scopes: Mapping[str, Scope]) -> list[str]:
    """A name hands over all that its task does. A wildcard must not, so it fits only tasks that give nothing more."""
    if "*" not in written.partition(".")[0]:
        if not tasks.keys() & {written, written.partition(".")[0]} and closest(written, tasks):
            raise Invalid(f'there is no task "{written}".{suggest(written, tasks)}')
        return [written]
    return [name for name, task in tasks.items() if fnmatchcase(name, written) and _is_within(task, scopes)]


def _is_within(task: Task, scopes: Mapping[str, Scope]) -> bool:
    if task.during or task.otherwise or any(step.set or step.call or step.until for step in task.steps):
        return False
    # Whatever provides a want may act while it runs, as a thermostat does.
    wants = [want for step in task.steps for want in step.want]
    return all(scopes[verb].covers(None, want) for want in wants for verb in ("read", "command"))
