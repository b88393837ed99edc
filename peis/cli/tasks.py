"""`peis task` and `peis affords`: the commands that ask the configurator."""

from typing import Annotated

import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, parse_pairs, show, show_json, show_table, warn
from peis.configurator.explain import narrate
from peis.errors import Invalid
from peis.operate import commands
from peis.operate.text import parse_value
from peis.runtime.member.member import Member
from peis.runtime.reports import Prospect, Report

task_app = typer.Typer(no_args_is_help=True, help="Start, stop and explain tasks.")

Name = Annotated[str, typer.Argument(help="The task's name.")]


def _show_standing(report: Report, json: bool) -> None:
    if json:
        show_json(report)
    else:
        show("\n".join(narrate.standing(report)))


@task_app.command()
def start(
    name: Name,
    want: Annotated[list[str] | None, typer.Option(help="Such as 'Heating(room=hall), Light'.")] = None,
    until: Annotated[
        list[str] | None, typer.Option(help="With --want: end when this holds.", metavar="ADDRESS=VALUE")
    ] = None,
    priority: Annotated[int | None, typer.Option(help="A higher one gets resources first.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Start a task. If it cannot run yet, it waits and starts by itself. --want makes a task, or changes one."""
    if until and not want:
        raise Invalid("--until needs --want. A declared task has its end condition in its file.")
    tests = {address: parse_value(test) for address, test in parse_pairs(until or []).items()}

    async def work(me: Member) -> None:
        await me.tasks.start(name, *(want or ()), until=tests, priority=priority)
        _show_standing(await commands.outcome(me, name), json)

    as_client(ecology, work)


@task_app.command()
def stop(name: Name, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Stop a task. It stays stopped across restarts."""

    async def work(me: Member) -> None:
        warn(await me.tasks.stop(name))
        _show_standing(await commands.outcome(me, name), json)

    as_client(ecology, work)


@task_app.command()
def rm(name: Name, ecology: EcologyOption = None) -> None:
    """Stop and forget a task that was made with --want."""

    async def work(me: Member) -> None:
        warn(await me.tasks.remove(name))

    as_client(ecology, work)


@task_app.command()
def ls(ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """List the tasks."""

    async def work(me: Member) -> None:
        reports = (await me.tasks.reports()).values()
        if json:
            show_json([report.summary for report in reports])
        else:
            rows = (
                [r.name, r.state, r.cost and f"{r.cost:g}", narrate.brief(r) or ", ".join(r.components)]
                for r in reports
            )
            show_table(["NAME", "STATE", "COST", "COMPONENTS"], rows)

    as_client(ecology, work)


@task_app.command()
def why(
    name: Name,
    at: Annotated[
        str | None, typer.Option(help='Explain a past moment, such as 23:00 or "yesterday 23:00".', metavar="TIME")
    ] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Say what a task uses and why not the alternatives, or what it lacks, and what each repair changed."""
    if at is not None:
        from peis.cli.past import past_why

        past_why(name, at, ecology, json)
        return

    async def work(me: Member) -> None:
        report = await me.tasks.report(name)
        if json:
            show_json(report)
        else:
            show("\n".join(narrate.why(report)))

    as_client(ecology, work)


def affords(
    component: Annotated[str | None, typer.Argument(help="List only what can feed it, or is about it.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """List what the ecology as a whole can provide now, at what cost and by which components."""

    async def work(me: Member) -> None:
        rows = await commands.prospects(me, component)
        if json:
            show_json(rows)
        elif not rows:
            unrelated = f"{component} has no inputs, and no other output is about it. `peis affords` lists its own."
            show(unrelated if component else "nothing can be provided now")
        else:
            table = [[r.input, r.output, None if r.cost is None else f"{r.cost:g}", _how(r)] for r in rows]
            start = 0 if component else 1
            show_table(["INPUT", "OUTPUT", "COST", "BY"][start:], (row[start:] for row in table))

    as_client(ecology, work)


def _how(row: Prospect) -> str:
    busy = f" (if {' and '.join(row.busy)} gave way)" if row.busy else ""
    return f"not now: {row.reason}" if row.reason else ", ".join(row.components) + busy
