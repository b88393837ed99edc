"""`peis key` and `peis doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from peis.cli.client import EcologyOption, JsonOption, choose_ecology, show, show_json, show_table
from peis.ecology.signals import run_until_signal
from peis.net import keys, settings

key_app = typer.Typer(no_args_is_help=True, help="The key that lets an ecology span hosts.")

File = Annotated[Path | None, typer.Argument(help="An ecology file, for its name and its network section.")]


def _ecology_of(file: Path | None, ecology: str | None) -> tuple[str, settings.Network | None]:
    """Only these two keys are read, so that a host need not be able to load every component."""
    if file is None and not ecology and Path("ecology.yaml").exists():
        file = Path("ecology.yaml")
    if file is None:
        return choose_ecology(ecology, fallback="default"), None
    from peis.ecology.file.load import load_heading

    heading = load_heading(file)
    return ecology or heading.name, heading.network


@key_app.command()
def new(
    file: File = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the key, which locks out all who have it.")] = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Make the ecology's key, in a file that only you can read."""
    name = _ecology_of(file, ecology)[0]
    keys.create(name, replace=force)
    _show_key(name, json)
    if not json:
        show("Copy it to the same place on each host" + (", and restart peis on all of them." if force else "."))


@key_app.command("show")
def show_(file: File = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Print where the key is and its fingerprint, never the key itself."""
    _show_key(_ecology_of(file, ecology)[0], json)


def _show_key(ecology: str, json: bool) -> None:
    path, fingerprint = keys.key_path(ecology), keys.Key(ecology).fingerprint
    if json:
        show_json({"ecology": ecology, "path": str(path), "fingerprint": fingerprint})
    else:
        show(f'the key of "{ecology}" has the fingerprint {fingerprint} and is in {path}')


def doctor(file: File = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Say who was discovered, who is connected, and the likely cause where those differ. Exits 1 on a problem."""
    from peis.runtime.doctor import examine

    name, network = _ecology_of(file, ecology)
    if (report := run_until_signal(examine(name, network))) is None:
        raise typer.Exit(130)
    if json:
        show_json(report)
    else:
        show(f'ecology "{name}": {report.summary}')
        rows = [
            [each.host, each.route, f"{each.round_trip * 1000:.2f} ms", ", ".join(each.members)[:60]]
            for each in report.connected
        ]
        if rows:
            show_table(["HOST", "ROUTE", "ROUND TRIP", "MEMBERS"], rows)
        if report.discovered:
            rows = [[each.address, each.found_by, each.state] for each in report.discovered]
            show_table(["ADDRESS", "FOUND BY", "STATE"], rows)
        for kind, lines in (("note", report.notes), ("problem", report.problems)):
            for line in lines:
                show(f"{kind}: {line}")
    if report.problems:
        raise typer.Exit(1)
