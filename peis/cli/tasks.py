"""`peis task` and `peis affords`: the commands that ask the configurator."""

import asyncio
import re
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, parse_pairs, parse_value, show, show_json, show_table
from peis.configurator import narrate
from peis.configurator.reports import Affordance, Report
from peis.errors import Error, Invalid, suggest
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.member import Member

app = typer.Typer(no_args_is_help=True, help="Start, stop and explain tasks.")

Name = Annotated[str, typer.Argument(help="The task's name.")]

_SETTLE = 5.0  # how long a command waits to be able to report the outcome
_STARTUP = 20.0


async def _configurator(me: Member) -> str:
    """Name the one that acts, waiting for it if a supervisor is starting one."""
    async with me.subscribe(f"*/{system.TYPES}") as updates:
        if not updates.reader.state() and await me.find(f"*/{system.DEVICE}/*"):
            with suppress(TimeoutError):
                await asyncio.wait_for(anext(updates), _STARTUP)
    if found := await me.find(f"*/{system.TYPES}"):
        return min(each.owner for each in found)
    raise Error(f'no configurator is running in the ecology "{me.ecology}". `peis up FILE` starts one.')


async def _reports(me: Member) -> dict[str, tuple[Report, float]]:
    configurator = await _configurator(me)
    await me.call(f"{configurator}/ready")
    found = await me.find(f"{configurator}/{system.TASK}/*")
    return {report.name: (report, each.age) for each in found if (report := msgspec.convert(each.value, Report))}


def _change(action: str, arguments: dict[str, Any], ecology: str | None, json: bool) -> None:
    async def work(me: Member) -> None:
        configurator = await _configurator(me)
        version = await me.call(f"{configurator}/{action}", arguments)
        report = None
        async with me.subscribe(f"{configurator}/{system.TASK}/{arguments['name']}") as updates:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SETTLE):
                    async for update in updates:
                        if update.is_state and update.value["version"] >= version:
                            report = msgspec.convert(update.value, Report)
                            if not report.settling:
                                break
        if report is None:
            raise Error("the request is saved, and the configurator has yet to act on it. See `peis task ls`.")
        if json:
            show_json(report)
        else:
            show("\n".join(narrate.standing(report)))

    as_client(ecology, work)


def _want(text: str) -> Port:
    if not (found := re.fullmatch(r"\s*([^\s()]+)\s*(?:\((.*)\))?\s*", text)):
        raise Invalid(f'write a want as Type or Type(property=value), not "{text}"')
    pairs = parse_pairs([pair for pair in (found[2] or "").split(",") if pair.strip()])
    return Port(found[1], found[1], {name.strip(): value.strip() for name, value in pairs.items()})


@app.command()
def start(
    name: Name,
    want: Annotated[list[str] | None, typer.Option(help="For a new task, such as 'Heating(room=hall)'.")] = None,
    until: Annotated[
        list[str] | None, typer.Option(help="With --want: end when this holds.", metavar="ADDRESS=VALUE")
    ] = None,
    priority: Annotated[int | None, typer.Option(help="A higher one gets resources first.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Start a task. If it cannot run yet, it waits and starts by itself."""
    if until and not want:
        raise Invalid("--until needs --want. A declared task has its end condition in its file.")
    tests = {address: parse_value(test) for address, test in parse_pairs(until or []).items()}
    steps = [{"want": [_want(each) for each in want], "until": tests}] if want else None
    _change("start", {"name": name, "steps": steps, "priority": priority}, ecology, json)


@app.command()
def stop(name: Name, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Stop a task. It stays stopped across restarts."""
    _change("stop", {"name": name}, ecology, json)


@app.command()
def rm(name: Name, ecology: EcologyOption = None) -> None:
    """Stop and forget a task that was made with --want."""

    async def work(me: Member) -> None:
        await me.call(f"{await _configurator(me)}/remove", {"name": name})

    as_client(ecology, work)


@app.command()
def ls(ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List the tasks."""

    async def work(me: Member) -> None:
        reports = [report for report, _ in (await _reports(me)).values()]
        if json:
            show_json([{"name": r.name, "state": r.state, "cost": r.cost, "components": r.components} for r in reports])
        else:
            rows = ([r.name, r.state, r.cost and f"{r.cost:g}", r.reason or ", ".join(r.components)] for r in reports)
            show_table(["NAME", "STATE", "COST", "COMPONENTS"], rows)

    as_client(ecology, work)


@app.command()
def why(name: Name, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Say what a task uses and why not the alternatives, or what it lacks, and what each repair changed."""

    async def work(me: Member) -> None:
        reports = await _reports(me)
        if name not in reports:
            raise Error(f'there is no task "{name}".{suggest(name, reports)}')
        if json:
            show_json(reports[name][0])
        else:
            show("\n".join(narrate.why(*reports[name])))

    as_client(ecology, work)


def affords(
    component: Annotated[str | None, typer.Argument(help="List only what can feed it, or is about it.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """List what the ecology as a whole can provide now, at what cost and by which components."""

    async def work(me: Member) -> None:
        reply = await me.call(f"{await _configurator(me)}/affords", {"component": component}, timeout=120)
        rows = msgspec.convert(reply, list[Affordance])
        if json:
            show_json(rows)
        elif not rows:
            show(
                f"{component} has no inputs, and no output is about it" if component else "nothing can be provided now"
            )
        else:
            table = [[r.input, r.output, None if r.cost is None else f"{r.cost:g}", _how(r)] for r in rows]
            start = 0 if component else 1
            show_table(["INPUT", "OUTPUT", "COST", "BY"][start:], (row[start:] for row in table))

    as_client(ecology, work)


def _how(row: Affordance) -> str:
    busy = f" (if {' and '.join(row.busy)} gave way)" if row.busy else ""
    return f"not now: {row.reason}" if row.reason else ", ".join(row.components) + busy
