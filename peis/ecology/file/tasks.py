"""Tasks as an ecology file writes them."""

from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from peis.configurator.model import schedule
from peis.configurator.model.tasks import Step, Task, instance_name
from peis.ecology.file.entries import Entries, fields_of, read_each, with_numbers
from peis.ecology.file.schema import StepEntry, TaskEntry
from peis.ecology.file.source import Place
from peis.errors import Invalid, closest, suggest
from peis.ontology import conditions
from peis.ontology.functionality import VARIABLE, variable
from peis.runtime.typed import Parameters
from peis.space.address import check_address, check_name

_WORK = ("want", "set", "call")


def read_task(entries: Entries, name: str, data: Any) -> Task | None:
    place, subject = ("tasks", name), f'task "{name}": '
    with entries.at(place, subject):
        check_name(name)
    written = data.get("steps") if isinstance(data, dict) else None
    has_steps = isinstance(written, list) and bool(written)  # each is read by itself, for its own lines
    entry = entries.read(place, subject, data | {"steps": None} if has_steps else data, TaskEntry)
    if not entry:
        return None
    each, values = read_each(None)
    with entries.at((*place, "each"), subject):
        each, values = read_each(entry.each)
    if has_steps and written:
        if entry.want or entry.until or entry.set or entry.call:
            entries.source.complain(
                place, f"{subject}it has `steps`, so `want`, `until`, `set` and `call` belong in them"
            )
        steps = [
            _read_step(entries, (*place, "steps", index), f'task "{name}", step {index + 1}: ', step, each)
            for index, step in enumerate(written)
        ]
    else:
        if written is None:
            _check_work(entries, place, subject, data)
        steps = [_check_step(entries, place, subject, StepEntry(entry.want, entry.until, entry.set, entry.call), each)]
    task = Task(
        [step for step in steps if step],
        entry.priority,
        entry.start,
        each=each,
        values=values,
        during=_conditions(entries, (*place, "while"), subject, entry.during, each),
        at=entry.at or "",
        within=entry.within,
        otherwise=entry.otherwise or "",
        same=[entry.same] if isinstance(entry.same, str) else entry.same,
    )
    for key, mistake in _mistakes(task):
        entries.source.complain((*place, key), subject + mistake)
    return task


def _mistakes(task: Task) -> Iterator[tuple[str, str]]:
    try:
        if task.at:
            schedule.cron_line(task.at)
    except Invalid as error:
        yield "at", str(error)
    if task.start and task.starts_itself:
        yield "start", "it starts by itself, as it has `at` or `while`. Leave `start` out."
    if task.lacks_values:
        yield "each", f"no want has <{task.each}>, so list its values: `each: {{{task.each}: [a, b]}}`"
    wants = [port for step in task.steps for port in step.want]
    if task.same and not wants:
        yield "same", "`same` is about the properties of wants, and it has none"
    for name in task.same:
        if len({port.properties[name] for port in wants if name in port.properties}) > 1:
            yield "same", f'its wants give "{name}" different values, so that cannot stay the same'


def check_tasks(entries: Entries, tasks: Mapping[str, Task], declared: Mapping[str, Any], properties: set[str]) -> None:
    """Find the mistakes that take the whole file to see. `properties` are those that outputs may have."""
    for name, task in tasks.items():
        place, subject = ("tasks", name), f'task "{name}": '
        with entries.at((*place, "else"), subject):
            other = tasks.get(task.otherwise)
            if task.otherwise and task.otherwise not in declared:
                raise Invalid(f'there is no task "{task.otherwise}".{suggest(task.otherwise, declared)}')
            if other and other.each and other.each != task.each:
                raise Invalid(f'"{task.otherwise}" has `each: {other.each}`, so this task needs that too')
            if other and other.values and (unlisted := [each for each in task.values if each not in other.values]):
                raise Invalid(f'"{task.otherwise}" does not list "{unlisted[0]}", so nothing would start if that fails')
        with entries.at((*place, "same"), subject):
            for key in (key for key in task.same if key not in properties):
                raise Invalid(f'nothing has the property "{key}".{suggest(key, properties)}')
        with entries.at((*place, "each"), subject):
            for other_name in (each for each in declared if task.each and each.startswith(instance_name(name, ""))):
                raise Invalid(f'its instances are named "{name}.VALUE", which clashes with the task "{other_name}"')
    try:
        TopologicalSorter({name: [task.otherwise] for name, task in tasks.items()}).prepare()
    except CycleError as error:
        names = error.args[1][::-1]
        entries.source.complain(("tasks", names[0], "else"), f"`else` goes round in a circle: {', '.join(names)}")


def check_calls(
    entries: Entries, tasks: Mapping[str, Task], actions: Mapping[str, Mapping[str, Callable[..., Any]]]
) -> None:
    """A slip in an alarm's call would otherwise show only in the emergency."""
    calls = [(name, *call) for name, task in tasks.items() for step in task.steps for call in step.call.items()]
    for name, address, arguments in calls:
        owner, _, key = address.partition("/")
        offered = actions.get(owner, {})
        with entries.at(("tasks", name, "call", address), f'task "{name}": {address}: '):
            if key not in offered and closest(key, offered):  # any other may be served at run time
                raise Invalid(f'{owner} has no action "{key}".{suggest(key, offered)}')
            if key in offered and not VARIABLE.search(str(arguments)):
                Parameters(offered[key]).bind(arguments)


def _check_work(entries: Entries, place: Place, subject: str, data: dict[str, Any]) -> None:
    unknown = data.keys() - {each.encode_name for each in fields_of(TaskEntry)}
    if not any(data.get(key) or closest(key, unknown) for key in _WORK) and data.get("want") != []:
        entries.source.complain(place, f'{subject}"want" is missing. A task needs that, `set` or `call`.')


def _read_step(entries: Entries, place: Place, subject: str, data: Any, each: str) -> Step | None:
    if not (entry := entries.read(place, subject, data, StepEntry)):
        return None
    _check_work(entries, place, subject, data)
    return _check_step(entries, place, subject, entry, each)


def _check_step(entries: Entries, place: Place, subject: str, entry: StepEntry, each: str) -> Step:
    wants = entries.ports((*place, "want"), subject, entry.want or [], keyed=False)
    with entries.at((*place, "want"), subject):
        if any(variable(value) not in (None, each) for want in wants for value in want.properties.values()):
            raise Invalid("a want has no variables but that of `each`. To take any, leave the property out.")
        if any(want.many or want.command or want.writable or want.safe is not None for want in wants):
            raise Invalid("a want names one output. To set a device, use `set`, or want a component that commands it.")
    for key, work in (("set", entry.set), ("call", entry.call)):
        for address, value in work.items():
            with entries.at((*place, key, address), subject):
                check_address(address)
                _check_variables(address, each)
                if key == "set" and value is None:
                    raise Invalid(f"say what to set {address} to")
    until = _conditions(entries, (*place, "until"), subject, entry.until, each)
    return Step(list(wants), until, entry.set, entry.call, entry.within)


def _conditions(entries: Entries, place: Place, subject: str, written: dict[str, Any], each: str) -> dict[str, Any]:
    tests = with_numbers(written) or {}
    for about, test in tests.items():
        with entries.at((*place, about), subject):
            conditions.check_condition(about, test, entries.ontology)
            _check_variables(about, each)
    return tests


def _check_variables(text: str, each: str) -> None:
    for name in (name for name in VARIABLE.findall(text) if name != each):
        raise Invalid(f"a task has no variables but that of `each`, so nothing gives a value to <{name}>")
