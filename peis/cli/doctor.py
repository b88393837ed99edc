"""`peis doctor`."""

import typer

from peis.cli.client import EcologyOption, JsonOption, show, show_json, show_table
from peis.cli.holders import ecology_of
from peis.cli.keys import File
from peis.ecology.signals import run_until_signal


def doctor(file: File = None, ecology: EcologyOption = None, json: JsonOption = False) -> None:
    """Say who was discovered, who is connected, and the likely cause where those differ. Exits 1 on a problem."""
    from peis.runtime.doctor import examine

    name, network = ecology_of(file, ecology)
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
