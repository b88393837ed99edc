"""The commands that work from files. They import the loader and the solver late, so that the others start fast."""

import dataclasses
import os
import secrets
from collections.abc import Sized
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from peis.cli.client import (
    EcologyOption,
    JsonOption,
    choose_ecology,
    parse_pairs,
    show,
    show_json,
    show_table,
    warn,
)
from peis.cli.terminal import Terminal
from peis.cli.tuples import read_ontology
from peis.ecology.garbage import keep_pauses_short
from peis.ecology.signals import run_until_signal
from peis.errors import Error, Invalid
from peis.ontology.builtin import BUILTIN
from peis.operate.text import parse_value
from peis.runtime import system
from peis.runtime.component.component import build, functionality_of
from peis.runtime.member.join import join, shared_node
from peis.runtime.system import Advert

if TYPE_CHECKING:
    from peis.configurator.model.tasks import Task
    from peis.ecology.file.declaration import Ecology

File = Annotated[Path, typer.Argument(help="An ecology file, in YAML or JSON.")]

HostOption = Annotated[str | None, typer.Option(help="Which of the file's hosts this is.", metavar="NAME")]

CONFIGS = Path(str(resources.files("peis"))) / "configs"
_DEFAULT_FILE = Path("ecology.yaml")


def _load(file: Path, host: str | None = None) -> "Ecology":
    from peis.ecology.file.load import load

    return load(file, host)


def schema_text() -> str:
    from peis.ecology.file.schema import json_schema

    return msgspec.json.format(msgspec.json.encode(json_schema())).decode() + "\n"


def schema() -> None:
    """Print the JSON Schema of ecology files, for editors."""
    print(schema_text(), end="")


def types(
    file: Annotated[Path | None, typer.Argument(help="An ecology file whose types to add.")] = None,
    json: JsonOption = False,
) -> None:
    """List the types, with their shapes and units."""
    ontology = BUILTIN.extended(_load(file).types if file else {})
    rows = [
        {"name": name, "parent": t.parent, "shape": ontology.shape(name), "unit": ontology.unit(name), "about": t.about}
        for name, t in ontology.types.items()
    ]
    if json:
        show_json(rows)
        return
    for row in rows:
        row["shape"] = row["shape"] if isinstance(row["shape"], str) else " ".join(row["shape"] or ())
    show_table(
        ["TYPE", "PARENT", "UNIT", "VALUE"],
        ([r["name"], r["parent"], r["unit"], f"{r['shape']}: {r['about']}"] for r in rows),
    )


def _is_offered(task: "Task", ecology: "Ecology") -> bool:
    is_a = BUILTIN.extended(ecology.types).is_a
    offered = {port.type for each in ecology.components.values() for port in each.functionality.outputs}
    return all(any(is_a(type, want.type) for type in offered) for step in task.steps for want in step.want)


def check(file: File = _DEFAULT_FILE, host: HostOption = None, json: JsonOption = False) -> None:
    """Check an ecology file, and report every mistake in it."""
    from peis.ecology.file.doubts import doubts
    from peis.ecology.file.preview import Preview

    try:
        ecology = _load(file, host)
    except Error as error:
        if json:
            show_json({"ok": False, "errors": str(error).splitlines(), "warnings": []})
        raise
    # Not an error: what a task lacks may join from elsewhere.
    preview = Preview(ecology, ecology.configurator)
    # A bridge's devices are known only once it runs, and a task with `each` is there to wait for them.
    has_bridge = any(each.finds_devices for each in ecology.components.values())
    tasks = [
        name for name, task in ecology.tasks.items() if not (has_bridge and task.each and _is_offered(task, ecology))
    ]
    warnings = [reason + preview.caveat(task) for task in tasks if (reason := preview.impossibility(task))]
    warnings += doubts(ecology)
    if json:
        show_json({"ok": True, "errors": [], "warnings": warnings})
        return
    for warning in warnings:
        show(f"warning: {warning}")
    show(f"{file} is valid: {_counted(ecology.components, 'component')} and {_counted(ecology.tasks, 'task')}")


def _counted(things: Sized, noun: str) -> str:
    return f"1 {noun}" if len(things) == 1 else f"{len(things)} {noun}s"


def up(
    file: File = _DEFAULT_FILE,
    host: HostOption = None,
    ecology: Annotated[str | None, typer.Option("--ecology", "-e", help="Run it under another name.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Reload whenever the file or its code is saved.")] = False,
) -> None:
    """Start an ecology and supervise it until interrupted. SIGHUP reloads its file."""
    from peis.ecology.file.doubts import doubts
    from peis.ecology.supervisor.reload import Origin
    from peis.ecology.supervisor.supervisor import supervise

    keep_pauses_short()
    origin = Origin(file.absolute(), is_renamed=bool(ecology), is_watched=watch)
    declared = _load(file, host)
    if host and not declared.hosts:
        raise Invalid(f"{file} places no device on a host, so --host has no meaning")
    declared = dataclasses.replace(declared, name=ecology or declared.name)
    for doubt in doubts(declared):
        warn(doubt)
    with Terminal(each.device for each in declared.components.values()) as terminal:
        run_until_signal(supervise(declared, terminal.echo, origin=origin), reload=origin.hung_up.set)


def run(
    component: Annotated[str, typer.Argument(help="module:Class in this folder, or a plug-in's name.")],
    name: Annotated[str | None, typer.Option(help="Default: $PEIS_NAME, else the class's name in lower case.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--with", "-w", help="A setting.", metavar="NAME=VALUE")] = None,
    cost: Annotated[float | None, typer.Option(help="Default: the class's.")] = None,
    keeps: Annotated[bool, typer.Option("--keep", help="Keep its resources, which no file does.")] = False,
    ecology: EcologyOption = None,
) -> None:
    """Run one component as a device daemon."""
    from peis.cli.debugging import adapt_pdb
    from peis.ecology.device import log_to_terminal
    from peis.ecology.file.classes import find_class, located
    from peis.runtime.component.host import Host

    cls = find_class(component, Path.cwd())
    own_name = name or os.environ.get("PEIS_NAME") or cls.__name__.lower()
    given = {
        key: parse_value(text) if text.startswith(("[", "{", '"')) else text  # the setting's type converts the rest
        for key, text in parse_pairs(settings or []).items()
    }
    chosen = choose_ecology(ecology, fallback="default")

    async def main() -> None:
        async with shared_node(chosen) as node:
            async with join(f"cli-{secrets.token_hex(4)}", ecology=chosen, listed=False) as me:
                ontology = await read_ontology(me)
                adverts = await me.read(f"*/{system.FUNCTIONALITY}", Advert)
            try:
                instance = build(cls, given, Path.cwd(), ontology)
            except Exception as error:
                raise Invalid(f'component "{own_name}": {located(error)}') from None
            functionality = functionality_of(instance, **({} if cost is None else {"cost": cost}))
            templates = dict.fromkeys(each for advert in adverts.values() for each in advert.templates)
            async with Host(chosen, ontology=ontology, templates=templates) as host:
                for resource, keeper in host.keepers_of(functionality).items():
                    # Across a network, a keeper that is out of reach looks just like none.
                    if keeps or not node.space.mesh.card:
                        host.keep([keeper])
                    elif keeper not in node.space.directory.holders:
                        show(f"nobody in reach keeps {resource}. Name its keeper in the ecology file, or add --keep.")
                greeting = f'{own_name} has joined the ecology "{chosen}". Ctrl-C stops it.'
                await host.run(own_name, instance, functionality, joined=lambda: show(greeting))

    log_to_terminal(own_name)
    adapt_pdb()
    run_until_signal(main())
