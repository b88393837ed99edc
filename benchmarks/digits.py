"""The real tables, and the methods that are compared on them."""

import gzip

import numpy as np
from peis_components.learning import AffordanceLearner, CrossModalLVQ
from peis_components.learning.evaluation import Episodes, KMeansBaseline

SUBSETS = [(0, 1), (2, 3), (4, 5), (6, 7), (8, 9), (0, 1, 2, 3), (3, 4, 5, 6), (6, 7, 8, 9)]
SUBSETS += [(1, 7), (3, 8), (0, 2, 5, 8), (1, 4, 7, 9)]  # which no threshold was set on


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        header, *rows = (line.strip().split(",") for line in file)
    rows = np.array(rows)
    X, Y = (rows[:, [name.startswith(side) for name in header]].astype(float) for side in ("in_", "out_"))
    return Episodes(rows[:, 0], X, Y, rows[:, 1])


def only(episodes, digits):
    kept = np.isin(episodes.labels, list(map(str, digits)))
    return Episodes(episodes.objects[kept], episodes.X[kept], episodes.Y[kept], episodes.labels[kept])


def methods(k, told=False):
    """Batch k-means is always told k. The online learners vote unless `told`."""
    return {
        "ours": AffordanceLearner(k if told else None),
        "paper": CrossModalLVQ(k if told else None),
        "batch": KMeansBaseline(k),
    }
