"""`peis task` and `peis affords`: the commands that ask the configurator."""

from typing import Annotated, Any

import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, parse_pairs, show, show_json, show_table
from peis.configurator.explain import narrate
from peis.configurator.model.reports import Affordance
from peis.ecology.file.ports import parse_want
from peis.errors import Invalid
from peis.operate import commands
from peis.operate.text import parse_value
from peis.runtime.member.member import Member

task_app = typer.Typer(no_args_is_help=True, help="Start, stop and explain tasks.")

Name = Annotated[str, typer.Argument(help="The task's name.")]


def _change(action: str, arguments: dict[str, Any], ecology: str | None, json: bool) -> None:
    async def work(me: Member) -> None:
        report = await commands.change_task(me, action, arguments)
        if json:
            show_json(report)
        else:
            show("\n".join(narrate.standing(report)))

    as_client(ecology, work)


@task_app.command()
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
    steps = [{"want": [parse_want(each) for each in want], "until": tests}] if want else None
    _change("start", {"name": name, "steps": steps, "priority": priority}, ecology, json)


@task_app.command()
def stop(name: Name, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Stop a task. It stays stopped across restarts."""
    _change("stop", {"name": name}, ecology, json)


@task_app.command()
def rm(name: Name, ecology: EcologyOption = None) -> None:
    """Stop and forget a task that was made with --want."""

    async def work(me: Member) -> None:
        await me.call(f"{await commands.acting_configurator(me)}/remove", {"name": name})

    as_client(ecology, work)


@task_app.command()
def ls(ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List the tasks."""

    async def work(me: Member) -> None:
        reports = [report for report, _ in (await commands.reports(me)).values()]
        if json:
            show_json([report.summary for report in reports])
        else:
            rows = ([r.name, r.state, r.cost and f"{r.cost:g}", r.reason or ", ".join(r.components)] for r in reports)
            show_table(["NAME", "STATE", "COST", "COMPONENTS"], rows)

    as_client(ecology, work)


@task_app.command()
def why(name: Name, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Say what a task uses and why not the alternatives, or what it lacks, and what each repair changed."""

    async def work(me: Member) -> None:
        report, age = await commands.report(me, name)
        if json:
            show_json(report)
        else:
            show("\n".join(narrate.why(report, age)))

    as_client(ecology, work)


def affords(
    component: Annotated[str | None, typer.Argument(help="List only what can feed it, or is about it.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """List what the ecology as a whole can provide now, at what cost and by which components."""

    async def work(me: Member) -> None:
        rows = await commands.affordances(me, component)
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
