"""`peis learn`. It imports the learners late, so that `peis --help` stays quick."""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import peis

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def progress(steps: Iterable[Any], count: int, what: str = "evaluating") -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    return track(steps, what, count, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def check_ours(path: Path, mark: bytes) -> None:
    """Replace only what an earlier run made."""
    if path.exists() and not (path.is_file() and mark in path.read_bytes()):
        raise peis.Error(f"{path} exists, and peis did not make it. Give another name.")
    if not path.absolute().parent.is_dir():
        raise peis.Error(f"there is no folder {path.parent}")


def show_scores(summaries: Mapping[str, Mapping[str, Any]], measure: str, beside: Mapping[str, float] = {}) -> None:
    width = max(map(len, summaries))
    heading = f"{'METHOD':{width}}  {measure.upper():>13}  {'K':>4}"
    print(f"{heading}  PAPER" if beside else heading)
    for name, each in summaries.items():
        score = f"{100 * each['score']:.1f}%"
        if each["error"] is not None:
            score += f" ± {100 * each['error']:.1f}"
        line = f"{name:{width}}  {score:>13}  {each['k']:4.1f}"
        print(f"{line}  {beside[name]}%" if name in beside else line)


def learn(
    file: Annotated[
        Path, typer.Argument(help="A table with the columns object, in_* and out_*, and perhaps action and label.")
    ],
    classes: Annotated[int | None, typer.Option(min=2, max=100, help="Default: voted.")] = None,
    method: Annotated[Literal["default", "paper"], typer.Option(help="Which learner to save.")] = "default",
    model: Annotated[Path | None, typer.Option(help="Default: the table's name, with .npz.", metavar="FILE")] = None,
    plot: Annotated[Path | None, typer.Option(help="Default: the table's name, with .png.", metavar="FILE")] = None,
    trials: Annotated[int, typer.Option(min=1, help="How many orders to try.")] = 3,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    encoding: str = "utf-8-sig",
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="Needed only where the table is ambiguous.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score the learners on your table, leaving each object out in turn; then train one for each action."""
    from peis_components.learning import AffordanceModel, save
    from peis_components.learning.plots import MARK, draw_curves
    from peis_components.learning.scoring import Scores, encoded
    from peis_components.tables.episodes import read_episodes

    table, ins, outs = read_episodes(file, encoding, decimal, _note)
    model = model or Path(f"{file.stem}.npz")
    plot = plot or Path(f"{file.stem}.png")
    if plot.suffix.lower() != ".png" or plot.resolve() == model.resolve():
        raise peis.Invalid("--plot must be a .png, and another file than --model")
    check_ours(model, b"class_centres.npy")
    check_ours(plot, MARK)
    trained = AffordanceModel(method, classes, random_state=seed)
    has_labels = any(any(tries.labels) for tries in table.values())
    episodes = {}
    try:
        for action, tries in table.items():
            named = trained.fit(action, tries.inputs, tries.outputs)[action]
            episodes[action] = encoded(
                named, tries.objects, tries.inputs, tries.outputs, tries.labels if has_labels else None
            )
        scores = Scores(trained, episodes, trials, seed, progress)
    except ValueError as error:
        raise peis.Invalid(f"{file}: {error}") from None
    for action in sorted(table.keys() - scores.by_action.keys()):
        _note(f"{action} is learned but not scored, as it has only one object or no labels")

    measure = "accuracy" if has_labels else "agreement"
    try:
        save(trained, model)
        draw_curves(scores.overall, scores.steps, file.name, measure, plot)
    except OSError as error:
        raise peis.Error(f"cannot write {error.filename or 'the results'}: {error.strerror}") from None
    actions = {
        action: {
            "rows": len(tries.objects),
            "classes": trained[action].learner.n_classes_,
            "methods": {name: each.summary for name, each in scores.by_action.get(action, {}).items()},
        }
        for action, tries in table.items()
    }
    facts = {
        "rows": sum(len(tries.objects) for tries in table.values()),
        "objects": len({name for tries in table.values() for name in tries.objects}),
        "inputs": ins,
        "outputs": outs,
        "measure": measure,
        "methods": {name: each.summary for name, each in scores.overall.items()},
        "commonest": scores.commonest,
        "classes": sum(each.learner.n_classes_ for each in trained.values()),
        "actions": {action: each for action, each in actions.items() if action},
        "model": str(model),
        "plot": str(plot),
    }
    if as_json:
        print(json.dumps(facts))
    else:
        _report(facts, "CrossModalLVQ" if method == "paper" else "AffordanceLearner")


def _note(line: str) -> None:
    print(f"note: {line}", file=sys.stderr)


def _report(facts: dict[str, Any], kind: str) -> None:
    features = f"{len(facts['inputs'])} object and {len(facts['outputs'])} effect features"
    print(f"{facts['rows']:,} episodes of {facts['objects']} objects, with {features}")
    show_scores(facts["methods"], facts["measure"])
    if facts["measure"] == "agreement":
        print("With no labels, a prediction counts if the effect that came is of the predicted class.")
        print(f"Always giving the commonest class scores {facts['commonest']:.1%}.")
    else:
        print(f"Always giving the commonest label scores {facts['commonest']:.1%}. More classes, K, score higher.")
    for action, each in facts["actions"].items():
        score = f", {facts['measure']} {each['methods'][kind]['score']:.1%}" if each["methods"] else ""
        print(f"  {action}: {each['rows']:,} episodes, {each['classes']} classes{score}")
    what = f"one {kind} for each action" if facts["actions"] else f"{kind}, with {facts['classes']} classes,"
    print(f"saved {what} in {facts['model']}; the curves are in {facts['plot']}")
