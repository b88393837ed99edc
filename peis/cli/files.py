"""The commands that work from files. They import the loader and the solver late, so that the others start fast."""

import dataclasses
import os
import secrets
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
)
from peis.cli.terminal import Terminal
from peis.cli.tuples import read_ontology
from peis.ecology.signals import run_until_signal
from peis.errors import Error, Invalid, suggest
from peis.ontology.builtin import BUILTIN
from peis.operate.text import parse_value
from peis.runtime import system
from peis.runtime.component import host as hosting
from peis.runtime.component.component import build, functionality_of
from peis.runtime.component.leases import keep, keeper_name
from peis.runtime.groups import task_group
from peis.runtime.member.join import join, shared_node
from peis.runtime.member.table import read_table
from peis.runtime.system import Advert

if TYPE_CHECKING:
    from peis.ecology.file.declaration import Ecology

File = Annotated[Path, typer.Argument(help="An ecology file, in YAML or JSON.")]

HostOption = Annotated[str | None, typer.Option(help="Which of the file's hosts this is.", metavar="NAME")]

CONFIGS = Path(str(resources.files("peis"))) / "configs"
_DEFAULT_FILE = Path("ecology.yaml")


def _load(file: Path, host: str | None = None) -> "Ecology":
    from peis.ecology.file.load import load

    return load(file, host)


def _schema_text() -> str:
    from peis.ecology.file.schema import json_schema

    return msgspec.json.format(msgspec.json.encode(json_schema())).decode() + "\n"


def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Write a starter ecology."""
    files = {name: (CONFIGS / "starter" / name).read_text("utf-8") for name in ("ecology.yaml", "myhome.py")}
    files["ecology.schema.json"] = _schema_text()
    if existing := [str(folder / name) for name in files if (folder / name).exists()]:
        raise Error(f"{existing[0]} exists already. Give another folder: peis init FOLDER")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise Error(f"cannot write to {folder}: {error.strerror}") from None
    show(f"wrote {', '.join(files)}. Start it with: peis up {folder / 'ecology.yaml'}")


def schema() -> None:
    """Print the JSON Schema of ecology files, for editors."""
    print(_schema_text(), end="")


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


def _doubtful_conditions(ecology: "Ecology") -> list[str]:
    """A component may put keys that are no ports, so only a near miss is worth a word."""
    doubts = []
    for each in ecology.components.values():
        for address in each.functionality.when:
            owner, _, key = address.partition("/")
            ports = ecology.components[owner].functionality.outputs if owner in ecology.components else ()
            if key not in (keys := [port.key for port in ports]) and (hint := suggest(key, keys)).endswith("?"):
                doubts.append(f'{each.name} depends on {address}, and {owner} has no output "{key}".{hint}')
    return doubts


def check(file: File = _DEFAULT_FILE, host: HostOption = None, json: JsonOption = False) -> None:
    """Check an ecology file, and report every mistake in it."""
    from peis.ecology.file.preview import Preview

    try:
        ecology = _load(file, host)
    except Error as error:
        if json:
            show_json({"ok": False, "errors": str(error).splitlines(), "warnings": []})
        raise
    # Not an error: what a task lacks may join from elsewhere.
    preview = Preview(ecology, ecology.configurator)
    warnings = [reason for task in ecology.tasks if (reason := preview.impossibility(task))]
    warnings += _doubtful_conditions(ecology)
    if json:
        show_json({"ok": True, "errors": [], "warnings": warnings})
        return
    for warning in warnings:
        show(f"warning: {warning}")
    counts = [(len(ecology.components), "component"), (len(ecology.tasks), "task")]
    show(f"{file} is valid: " + " and ".join(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts))


def up(
    file: File = _DEFAULT_FILE,
    host: HostOption = None,
    ecology: Annotated[str | None, typer.Option("--ecology", "-e", help="Run it under another name.")] = None,
) -> None:
    """Start an ecology and supervise it until interrupted."""
    from peis.ecology.supervisor.supervisor import supervise

    declared = _load(file, host)
    if host and not declared.hosts:
        raise Invalid(f"{file} places no device on a host, so --host has no meaning")
    declared = dataclasses.replace(declared, name=ecology or declared.name)
    with Terminal(each.device for each in declared.components.values()) as terminal:
        run_until_signal(supervise(declared, terminal.echo))


def run(
    component: Annotated[str, typer.Argument(help="module:Class in this folder, or a plug-in's name.")],
    name: Annotated[str | None, typer.Option(help="Default: $PEIS_NAME, else the class's name in lower case.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--with", "-w", help="A setting.", metavar="NAME=VALUE")] = None,
    cost: Annotated[float | None, typer.Option(help="Default: the class's.")] = None,
    keeps: Annotated[bool, typer.Option("--keep", help="Keep its resources, which no file does.")] = False,
    ecology: EcologyOption = None,
) -> None:
    """Run one component as a device daemon."""
    from peis.ecology.device import log_to_terminal
    from peis.ecology.file.classes import find_class, located

    cls = find_class(component, Path.cwd())
    own_name = name or os.environ.get("PEIS_NAME") or cls.__name__.lower()
    given = {
        key: parse_value(text) if text.startswith(("[", "{", '"')) else text  # the setting's type converts the rest
        for key, text in parse_pairs(settings or []).items()
    }
    chosen = choose_ecology(ecology, fallback="default")

    async def main() -> None:
        async with shared_node(chosen) as node, task_group() as group:
            async with join(f"cli-{secrets.token_hex(4)}", ecology=chosen, listed=False) as me:
                ontology = await read_ontology(me)
                adverts = (await read_table(me, f"*/{system.FUNCTIONALITY}", Advert)).rows.values()
            try:
                instance = build(cls, given, Path.cwd(), ontology)
            except Exception as error:
                raise Invalid(f'component "{own_name}": {located(error)}') from None
            functionality = functionality_of(instance, **({} if cost is None else {"cost": cost}))
            templates = [each for advert in adverts for each in advert.templates]
            templates = list(dict.fromkeys(templates + [each for each in functionality.uses if "<" in each]))
            for resource in functionality.uses:
                keeper = keeper_name(resource, templates)
                # Across a network, a keeper that is out of reach looks just like none.
                if keeps or not node.space.mesh.card:
                    group.create_task(keep(keeper, chosen))
                elif keeper not in node.space.directory.holders:
                    show(f"nobody in reach keeps {resource}. Name its keeper in the ecology file, or add --keep.")
            greeting = f'{own_name} has joined the ecology "{chosen}". Ctrl-C stops it.'
            advert = Advert(own_name, functionality, templates=templates)
            await hosting.host(instance, advert, ontology, ecology=chosen, joined=lambda: show(greeting))

    log_to_terminal(own_name)
    run_until_signal(main())
