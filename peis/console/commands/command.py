"""A command as a page sends it, and what carrying it out comes to."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from peis.configurator.explain import narrate
from peis.configurator.model.tasks import Request
from peis.console.access.desk import Desk
from peis.console.access.visitor import Forbidden
from peis.console.commands import devices
from peis.console.commands.forms import Entry, read
from peis.console.text import plain
from peis.errors import Error, Failed, Invalid, OutcomeUnknown, Refused, Timeout
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.reports import Report
from peis.space.address import check_name

Verb = Literal[
    "set",
    "call",
    "stop",
    "start",
    "restart",
    "restart-process",
    "start-task",
    "stop-task",
    "add-task",
    "change-task",
    "remove-task",
    "reload",
    "forget",
]


class Command(Struct, forbid_unknown_fields=True):
    verb: Verb
    subject: str  # an address, or the name of a component, a task, a supervisor or a lost process
    value: str = "null"  # as JSON, since a browser would round a large integer
    entries: list[Entry] = []  # of a form, in place of the value or added to its fields
    force: bool = False


class Outcome(Struct):
    state: Literal["pending", "confirmed", "refused", "failed", "unknown", "unsent"]
    words: str = ""
    may_force: bool = False


async def carry_out(desk: Desk, command: Command) -> Outcome:
    try:
        return Outcome("confirmed", await _do(desk, command))
    except (OutcomeUnknown, Timeout) as error:
        return Outcome("unknown", plain(error.detail or str(error)))
    except Failed as error:
        return Outcome("failed", plain(error.detail or str(error)))
    except Error as error:
        is_request = command.verb in ("set", "call") and not command.force
        may_force = is_request and isinstance(error, Refused) and await _may_force(desk, command.subject)
        words = str(error) if isinstance(error, Forbidden) else error.detail or str(error)
        return Outcome("refused", plain(words), may_force)


async def _do(desk: Desk, command: Command) -> str:
    """Return what there is to say beyond that it was done."""
    subject, value = command.subject, _value_of(command)
    match command.verb:
        case "set":
            return await devices.set(desk, subject, value, command.force)
        case "call":
            return await devices.call(desk, subject, value, command.force)
        case "stop" | "start" | "restart":
            return _warning(await desk.control(subject, command.verb))
        case "restart-process":
            return _warning(await desk.restart_process(subject))
        case "start-task":
            return _standing(await desk.start_task(subject))
        case "stop-task":
            return _warning(await desk.stop_task(subject))
        case "add-task":
            task = _convert(value, _Task)
            name = task.name.strip()
            check_name(name, "the task's name")
            if await desk.me.find(f"*/{system.TASK}/{name}"):
                raise Invalid("there is a task of that name already")
            return await _define(desk, name, task.wants)
        case "change-task":
            return await _change(desk, subject, _convert(value, _Task).wants)
        case "remove-task":
            return _warning(await desk.remove_task(subject))
        case "reload":
            return await _reload(desk, subject, str(value))
        case "forget":
            await desk.forget(subject)
            return ""


class _Task(Struct):
    wants: str
    name: str = ""


def _convert(value: Any, type: type[_Task]) -> _Task:
    try:
        return msgspec.convert(value, type)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None


def _value_of(command: Command) -> Any:
    try:
        given = msgspec.json.decode(command.value)
        typed = read(command.entries) if command.entries else given
        return given | typed if isinstance(given, dict) and isinstance(typed, dict) else typed
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"the value is wrong: {error}") from None


async def _define(desk: Desk, name: str, wants: str, **options: Any) -> str:
    if not wants.strip():
        raise Invalid("say what the task wants, such as Heating(room=hall)")
    return _standing(await desk.start_task(name, wants, **options))


async def _change(desk: Desk, name: str, wants: str) -> str:
    """Only its wants change."""
    requests = await desk.me.find(f"*/{system.REQUEST}/{name}")
    if not requests:
        raise Invalid("there is no such task any longer")
    task = msgspec.convert(min(requests, key=lambda each: each.owner).value, Request).task
    return await _define(desk, name, wants, until=task.steps[0].until, priority=task.priority)


async def _reload(desk: Desk, supervisor: str, previewed: str) -> str:
    if (await desk.preview(supervisor)).mark != previewed:
        raise Invalid("the file or the ecology has changed since this preview. Look at the new one, and reload again.")
    done = await desk.reload(supervisor)
    if done.failed:
        raise Failed("\n".join([*done.failures(), "The new file is in force, and peis keeps trying."]))
    return plain("\n".join([*done.lines(), *done.warnings]))


async def _may_force(desk: Desk, address: str) -> bool:
    """Force gets past a task that has booked the owner, and past a commander."""
    overview, name = desk.overview, address.partition("/")[0]

    def is_taken() -> bool:
        status, advert = overview.statuses().get(name), overview.adverts().get(name)
        is_booked = status and status.assignment.tasks and advert and advert.functionality.uses
        commanded = overview.feed(f"{name}/{system.COMMANDED}/**", system.Commanded)
        return bool(is_booked) or any(each.holder for each in commanded.values())

    return desk.may_operate() and await overview.settled(is_taken, patience=1)


def _standing(report: Report) -> str:
    is_stuck = report.state in ("waiting", "failed")
    return plain(f"the task is {report.state}: {narrate.brief(report)}".removesuffix(": ")) if is_stuck else ""


def _warning(why: Reason | None) -> str:
    return plain(str(why)) if why else ""
