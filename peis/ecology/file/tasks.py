"""Tasks as an ecology file writes them."""

from typing import Any

from peis.configurator.model.tasks import Step, Task
from peis.ecology.file.entries import Entries, with_numbers
from peis.ecology.file.schema import StepEntry, TaskEntry
from peis.ecology.file.source import Place
from peis.errors import closest
from peis.ontology import conditions
from peis.ontology.functionality import VARIABLE, variable
from peis.space.address import check_address, check_name


def read_task(entries: Entries, name: str, data: Any) -> Task | None:
    place, subject = ("tasks", name), f'task "{name}": '
    with entries.at(place, subject):
        check_name(name)
    written = data.get("steps") if isinstance(data, dict) else None
    if isinstance(written, list) and written:  # each is read by itself, for its own lines
        entry = entries.read(place, subject, data | {"steps": None}, TaskEntry)
        if entry and (entry.want or entry.until):
            entries.source.complain(place, f"{subject}it has `steps`, so `want` and `until` belong in them")
        steps = [
            _read_step(entries, (*place, "steps", index), f'task "{name}", step {index + 1}: ', each)
            for index, each in enumerate(written)
        ]
    elif entry := entries.read(place, subject, data, TaskEntry):
        if data.get("want") is None and written is None and not closest("want", data):
            entries.source.complain(place, f'{subject}"want" is missing')
        steps = [_check_step(entries, place, subject, StepEntry(entry.want or [], entry.until))]
    return Task([step for step in steps if step], entry.priority, entry.start) if entry else None


def _read_step(entries: Entries, place: Place, subject: str, data: Any) -> Step | None:
    entry = entries.read(place, subject, data, StepEntry)
    return _check_step(entries, place, subject, entry) if entry else None


def _check_step(entries: Entries, place: Place, subject: str, entry: StepEntry) -> Step:
    wants = entries.ports((*place, "want"), subject, entry.want, keyed=False)
    if any(variable(value) for want in wants for value in want.properties.values()):
        problem = "a want has no variables. To take any, leave the property out."
        entries.source.complain((*place, "want"), subject + problem)
    until = with_numbers(entry.until) or {}
    for address, test in until.items():
        with entries.at((*place, "until", address), subject):
            check_address(address)
            conditions.check(test)
        if VARIABLE.search(address):
            entries.source.complain((*place, "until", address), f"{subject}an end condition has no variables")
    return Step(list(wants), until)
