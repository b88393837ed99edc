"""`peis demo`: a shipped ecology file, and a plug-in that judges its run."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from peis.cli.client import JsonOption, show_json
from peis.cli.files import CONFIGS
from peis.cli.terminal import Terminal
from peis.ecology.signals import run_until_signal
from peis.errors import Error, Invalid, suggest
from peis.runtime.groups import task_group
from peis.runtime.member.join import join
from peis.runtime.member.member import Member

if TYPE_CHECKING:
    from peis.ecology.file.declaration import Ecology

# Takes a member and a way to speak. Returns what it measured, with what went wrong under "faults".
Judge = Callable[[Member, Callable[[str], None]], Awaitable[dict[str, Any]]]

_CHECK_SPEED = 20  # times real time, at most


def _leave_out(ecology: "Ecology", names: list[str]) -> None:
    known = {
        *ecology.rules,
        *ecology.tasks,
        *ecology.components,
        *(each.device for each in ecology.components.values()),
    }
    if unknown := sorted(set(names) - known):
        raise Invalid(f'the demo has no component, device, rule or task "{unknown[0]}".{suggest(unknown[0], known)}')
    ecology.rules = {name: rule for name, rule in ecology.rules.items() if name not in names}
    ecology.tasks = {name: task for name, task in ecology.tasks.items() if name not in names}
    ecology.components = {name: each for name, each in ecology.components.items() if not {name, each.device} & {*names}}


def demo(
    name: Annotated[str, typer.Argument(help="Which demo.")] = "flat",
    check: Annotated[
        bool, typer.Option("--check", help="Run it fast and headless, apart from any other ecology.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the furniture and the noise.")] = 0,
    without: Annotated[
        list[str] | None,
        typer.Option(help="Leave a component, device, rule or task out, to see what changes.", metavar="NAME"),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Run a simulated ecology with the console, until interrupted. With --check, exit 0 only on success."""
    from peis.ecology.file.classes import import_module, plug_ins
    from peis.ecology.file.load import load
    from peis.ecology.supervisor.children import Children
    from peis.ecology.supervisor.supervisor import supervise

    demos = plug_ins("peis.demos")
    if name not in demos:
        raise Invalid(f'there is no demo "{name}".{suggest(name, demos)}')
    module, _, function = demos[name].partition(":")
    judge: Judge = getattr(import_module(module, CONFIGS), function)

    verdict: dict[str, Any] | None = None
    with ExitStack() as stack:
        os.environ["PEIS_DEMO_SEED"] = str(seed)
        if check:
            os.environ["PEIS_HOME"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="peis-"))
            os.environ["PEIS_DEMO_SPEED"] = str(_CHECK_SPEED)
        ecology = load(CONFIGS / f"{name}.yaml")
        _leave_out(ecology, without or [])
        terminal = stack.enter_context(Terminal(each.device for each in ecology.components.values()))

        def echo(device: str, line: str) -> None:
            if not json:
                terminal.echo(device, line)

        async def judged() -> dict[str, Any]:
            async with join(f"judge-{os.getpid()}", ecology=ecology.name, listed=False) as me:
                return await judge(me, lambda line: echo("judge", line))

        async def show_console() -> None:
            command = [sys.executable, "-P", "-m", "peis", "console", "--demo"]
            if sys.stdout.isatty():
                command.append("--open")
            async with Children(Path.cwd()) as children:
                await children.run(command, lambda line: echo("console", line), lambda pid: None)

        async def main() -> None:
            nonlocal verdict
            started = asyncio.Event()
            async with task_group() as group:
                supervisor = group.create_task(supervise(ecology, echo, started.set))
                await started.wait()
                if check or json:
                    verdict = await judged()
                    supervisor.cancel()
                else:
                    group.create_task(show_console())
                    verdict = await judged()
                    echo("peis", "the ecology and its console stay up. Ctrl-C stops them.")

        run_until_signal(main())
    if verdict is None:
        raise typer.Exit(130)
    if json:
        show_json(verdict)
    if verdict["faults"]:
        raise Error("the demo failed: " + "; ".join(verdict["faults"]))
