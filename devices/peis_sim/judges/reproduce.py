"""`peis reproduce`: the experiment of Ridge, Skočaj and Leonardis, on simulated pushes."""

import csv
import json
from pathlib import Path
from typing import Annotated

import typer
from peis_components.affordances.learn_command import JsonOption, check_ours, progress, show_scores

import peis

_THEIRS = {
    "OLVQ1, 5 nodes, supervised": 97.11,
    "OLVQ1, 100 nodes, supervised": 93.53,
    "fuzzy heuristic, 100 nodes": 91.64,
    "binary heuristic, 100 nodes": 90.16,
    "binary heuristic, 5 nodes": 86.67,
    "cross-modal SOM, 100 nodes": 81.91,
}


def reproduce(
    folder: Annotated[Path, typer.Argument(help="Where to write pushes.csv and pushes.png.")] = Path(),
    trials: Annotated[int, typer.Option(min=1)] = 40,
    pushes: Annotated[int, typer.Option(min=2, help="Of each object.")] = 20,
    toppling: Annotated[bool, typer.Option("--toppling", help="Add four objects that topple.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonOption = False,
) -> None:
    """Run the cross-modal learning paper's protocol on simulated pushes, and draw its figure 6."""
    import numpy as np
    from joblib import Parallel, delayed
    from peis_components.learning import OLVQ1, AffordanceLearner, CrossModalLVQ
    from peis_components.learning.evaluation import Episodes, Sorted, evaluate
    from peis_components.learning.plots import MARK, draw_curves
    from peis_components.perception import EFFECT_FEATURES, OBJECT_FEATURES

    from peis_sim.scenarios.push import FAMILIAR, STANDING
    from peis_sim.scenarios.pushes import push

    header = [
        "object",
        "label",
        *(f"in_{each}" for each in OBJECT_FEATURES),
        *(f"out_{each}" for each in EFFECT_FEATURES),
    ]
    table, figure = folder / "pushes.csv", folder / "pushes.png"
    check_ours(table, b"# Simulated pushes")
    check_ours(figure, MARK)
    names = np.repeat([*FAMILIAR, *(STANDING if toppling else ())], pushes)
    work = Parallel(-1, return_as="generator")(delayed(push)(name, seed, number) for number, name in enumerate(names))
    X, Y, labels = map(np.array, zip(*progress(work, len(names), "pushing"), strict=True))

    variants = [OLVQ1(5), OLVQ1(100), CrossModalLVQ(), CrossModalLVQ(heuristic="binary")]
    variants += [CrossModalLVQ(heuristic="binary", shape=5), CrossModalLVQ(heuristic=None)]
    methods = dict(zip(_THEIRS, variants, strict=True)) | {
        "fuzzy-root heuristic, 100 nodes": CrossModalLVQ(heuristic="fuzzy-root"),
        "AffordanceLearner": AffordanceLearner(),
        "AffordanceLearner, sorted by object": Sorted(AffordanceLearner()),
    }
    steps = 2 * (len(names) - pushes)
    results = evaluate(
        methods, Episodes(names, X, Y, labels), trials, max(1, steps // 20), seed, jobs=-1, track=progress
    )
    try:
        with table.open("w", newline="") as file:
            file.write(f"# Simulated pushes with seed {seed}. Each label is from the simulator's true state.\n")
            csv.writer(file).writerows(
                [header, *([*row[:2], *row[2], *row[3]] for row in zip(names, labels, X, Y, strict=True))]
            )
        draw_curves(results, steps, f"Simulated pushes, leaving one object out, {trials} trials", "accuracy", figure)
    except OSError as error:
        raise peis.Error(f"cannot write to {folder}: {error.strerror}") from None
    summaries = {name: each.summary for name, each in results.items()}
    if as_json:
        print(json.dumps(summaries))
        return
    show_scores(summaries, "accuracy", _THEIRS)
    print(f"The paper's pushes were real, and these are simulated. Wrote {table} and {figure}.")
