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
        Path, typer.Argument(help="A table with the columns object, label if you have it, in_* and out_*.")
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
    """Score the learners on your table, leaving each object out in turn; then train one on all of it."""
    import numpy as np

    from peis_components.learning import AffordanceLearner, CrossModalLVQ, save
    from peis_components.learning.evaluation import KMeansBaseline, evaluate
    from peis_components.learning.plots import MARK, draw_curves
    from peis_components.tables.episodes import read_episodes

    episodes, ins, outs = read_episodes(file, encoding, decimal, lambda line: print(f"note: {line}", file=sys.stderr))
    model = model or Path(f"{file.stem}.npz")
    plot = plot or Path(f"{file.stem}.png")
    if plot.suffix.lower() != ".png" or plot.resolve() == model.resolve():
        raise peis.Invalid("--plot must be a .png, and another file than --model")
    check_ours(model, b"class_centres.npy")
    check_ours(plot, MARK)
    learners = {
        "default": AffordanceLearner(classes, random_state=seed),
        "paper": CrossModalLVQ(classes, random_state=seed),
    }
    try:
        trained = learners[method].fit(episodes.X, episodes.Y)
    except ValueError as error:
        raise peis.Invalid(f"{file}: {error}") from None
    kinds = set() if episodes.labels is None else set(episodes.labels) - {""}
    methods: dict[str, Any] = {type(each).__name__: each for each in learners.values()}
    methods["k-means, logistic regression"] = KMeansBaseline(classes or len(kinds) or trained.n_classes_)
    results = evaluate(methods, episodes, trials, checkpoints=8, seed=seed, track=progress)

    count, objects = len(episodes.X), len(set(episodes.objects))
    measure = "accuracy" if kinds else "agreement"
    try:
        save(trained, model)
        draw_curves(results, 2 * (count - count // min(objects, 20)), file.name, measure, plot)
    except OSError as error:
        raise peis.Error(f"cannot write {error.filename or 'the results'}: {error.strerror}") from None
    summaries = {name: each.summary for name, each in results.items()}
    if as_json:
        facts = {"rows": count, "objects": objects, "inputs": ins, "outputs": outs, "measure": measure}
        facts |= {"methods": summaries, "classes": trained.n_classes_, "model": str(model), "plot": str(plot)}
        print(json.dumps(facts))
        return
    print(f"{count:,} episodes of {objects} objects, with {len(ins)} object and {len(outs)} effect features")
    show_scores(summaries, measure)
    if episodes.labels is None:
        print("With no labels, a prediction counts if the effect that came is of the predicted class.")
        commonest = np.bincount(trained.classify_effect(episodes.Y)).max()
        print(f"Always giving the commonest class scores {commonest / count:.1%}.")
    else:
        shares = [(episodes.labels == each).sum() for each in kinds]
        print(
            f"Always giving the commonest label scores {max(shares) / sum(shares):.1%}. More classes, K, score higher."
        )
    print(f"saved {type(trained).__name__}, with {trained.n_classes_} classes, in {model}; the curves are in {plot}")
