"""Real reaches for a small, a medium or a large cube: how soon is the goal known?"""

import csv
import gzip
import itertools
from typing import NamedTuple

import numpy as np
from peis_components.people.intentions import GoalModel
from peis_components.people.intentions.features import responses
from sklearn.ensemble import RandomForestClassifier

POINTS = "RWrist", "RThumb4FingerTip", "RIndex4FingerTip", "RMiddle4FingerTip"
FIFTHS = 0.2, 0.4, 0.6, 0.8, 1.0
_SURE = 0.3  # the tracker's confidence below which a point keeps its last place
_SMOOTHING = 0.1  # seconds
_MEMORY = 0.1  # seconds in which evidence fades to a third

# In pixels. The hand's openings are its acts, and how far the wrist has come is the state.
OPENINGS = {name: np.linspace(2, 26, 9) for name in ("thumb to index", "thumb to middle")}
PROGRESS = {"travelled": np.linspace(0, 60, 5)}


class Reach(NamedTuple):
    person: str
    goal: str
    times: np.ndarray
    shares: np.ndarray  # of the reach that is over; only the scoring uses it
    motions: np.ndarray
    scenes: np.ndarray

    @property
    def seconds(self):
        return np.gradient(self.times)


def read(path):
    with gzip.open(path, "rt") as file:
        trials = itertools.groupby(csv.DictReader(file), lambda row: (row["person"], row["size"], row["trial"]))
        return [reach(person, size, list(rows)) for (person, size, _), rows in trials]


def reach(person, goal, rows):
    """Every feature is of what has been seen so far."""
    times = np.array([float(row["time"]) for row in rows])
    shares = (times - float(rows[0]["onset"])) / (float(rows[0]["end"]) - float(rows[0]["onset"]))
    during = np.flatnonzero((shares >= 0) & (shares <= 1))
    tracks = []
    for point in POINTS:
        cells = np.array([[float(row[f"{point}.{part}"]) for part in ("x", "y", "prob")] for row in rows])
        tracks.append(cells[np.maximum.accumulate(np.arange(len(rows)) * (cells[:, 2] >= _SURE)), :2])
    wrist, thumb, index, middle = tracks

    def apart(one, other):
        lengths = np.linalg.norm(one - other, axis=1)
        return [np.median(lengths[(times <= now) & (times > now - _SMOOTHING)]) for now in times[during]]

    values = {
        "thumb to index": apart(thumb, index),
        "thumb to middle": apart(thumb, middle),
        "travelled": apart(wrist, wrist[during[0]]),
    }
    return Reach(person, goal, times[during], shares[during], responses(values, OPENINGS), responses(values, PROGRESS))


def _stacked(reaches):
    goals = [each.goal for each in reaches for _ in each.times]
    motions, scenes, seconds = (
        np.concatenate([getattr(each, name) for each in reaches]) for name in ("motions", "scenes", "seconds")
    )
    return motions, scenes, goals, seconds


def goal_model(reaches):
    return GoalModel().fit(*_stacked(reaches)).log_likelihood


def forest(reaches):
    motions, scenes, goals, seconds = _stacked(reaches)
    trees = RandomForestClassifier(100, min_samples_leaf=20, random_state=0)
    trees.fit(np.hstack([motions, scenes]), goals, seconds)
    return lambda motions, scenes: np.log(trees.predict_proba(np.hstack([motions, scenes])) + 0.01)


def score(reaches, learner, each=None):
    """Return a row for each person who is left out, with the accuracy at each fifth.

    `each` is how many examples of each goal it learns from, drawn from the other people. The default is all.
    """
    goals, random, rows = sorted({each.goal for each in reaches}), np.random.default_rng(0), []
    for person in sorted({each.person for each in reaches}):
        others = [[one for one in reaches if one.person != person and one.goal == goal] for goal in goals]
        evidence_of = learner([ones[i] for ones in others for i in random.permutation(len(ones))[:each]])
        hits = []
        tests = [one for one in reaches if one.person == person]
        evidences = np.split(evidence_of(*_stacked(tests)[:2]), np.cumsum([len(one.times) for one in tests])[:-1])
        for test, evidence in zip(tests, evidences, strict=True):
            weights = test.seconds * np.exp((test.times - test.times[-1]) / _MEMORY)
            totals = (weights[:, None] * evidence).cumsum(axis=0)
            hits.append([goals[totals[np.sum(test.shares <= fifth) - 1].argmax()] == test.goal for fifth in FIFTHS])
        rows.append(np.mean(hits, axis=0))
    return np.array(rows)
