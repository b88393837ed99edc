"""`peis plan`. It imports the loader and the solver late, so that the other commands start fast."""

import gc
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote

import typer
from msgspec import structs

from peis.cli.client import JsonOption, show, show_json
from peis.cli.files import File
from peis.configurator.model.settings import Settings
from peis.errors import Error, Invalid, suggest
from peis.runtime.typed import convert

if TYPE_CHECKING:
    from peis.ecology.file.preview import StepPlan


def plan(
    file: File,
    task: Annotated[str, typer.Argument(help="A task in the file.")],
    strategy: Annotated[str | None, typer.Option(help="hybrid, plan or reactive. Default: the file's.")] = None,
    deadline: Annotated[float | None, typer.Option(help="Seconds for the search. Default: the file's.")] = None,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Draw it as a Mermaid flowchart.")] = False,
    weak_points: Annotated[bool, typer.Option("--weak-points", help="Name what it cannot do without.")] = False,
    json: JsonOption = False,
) -> None:
    """Find a task's cheapest configuration without starting anything. Conditions are taken to hold."""
    from peis.configurator.explain.mermaid import flowchart
    from peis.ecology.file.load import load
    from peis.ecology.file.preview import Preview
    from peis.ecology.file.weak_points import weak_points as find_weak_points

    gc.set_threshold(100_000)  # on a large file, collecting at the usual pace takes half of the time
    ecology = load(file)
    family, _, instance = task.partition(".")
    if instance and family in ecology.tasks and ecology.tasks[family].each:
        ecology.tasks[task] = ecology.tasks[family].bind(unquote(instance))
    if task not in ecology.tasks:
        raise Invalid(f'{file} has no task "{task}".{suggest(task, ecology.tasks)}')
    settings = ecology.configurator
    for field, value in zip(structs.fields(Settings), (strategy, deadline), strict=False):
        if value is not None:
            settings = structs.replace(settings, **{field.name: convert(value, field.type, f"--{field.name}")})
    preview = Preview(ecology, settings)
    steps = preview.plan(task)
    answer = _summary(steps)
    if len(steps) > 1:
        answer["steps"] = [_summary([step]) for step in steps]
    if reason := next((step.reason for step in steps if step.reason), None):
        reason += preview.caveat(task)
        if json:
            show_json(answer | {"reason": reason})
        raise Error(reason)

    weak = find_weak_points(preview, steps) if weak_points else None
    if weak:
        answer |= {"weak_points": list(weak.components), "weak_devices": list(weak.devices)}
        answer["optional_sources"] = list(weak.optional)
    if mermaid:
        configurations = [step.configuration for step in steps if step.configuration]
        answer["mermaid"] = flowchart(configurations, weak.components if weak else ())
    if json:
        show_json(answer)
    elif mermaid:
        show(answer["mermaid"])
    else:
        show("\n".join([*(line for step in steps for line in step.lines), *(weak.lines(task) if weak else ())]))


def _summary(steps: "list[StepPlan]") -> dict[str, Any]:
    reports = [step.report for step in steps]
    works = not any(step.reason for step in steps)
    return {
        "cost": sum(report.cost or 0 for report in reports) if works else None,
        "optimal": all(report.optimal for report in reports),
        "components": list(dict.fromkeys(name for report in reports if works for name in report.components)),
        "links": {port: source for report in reports if works for port, source in report.links.items()},
        "seconds": sum(step.seconds for step in steps),
    }
