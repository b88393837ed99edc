import io
import json

import digits
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import SOAK, data_file
from peis_components.learning import OLVQ1, AffordanceLearner, CrossModalLVQ, clustering, dumps, load, loads, save
from peis_components.learning.cross_modal import lattice
from peis_components.learning.evaluation import evaluate
from peis_components.learning.prototypes import Prototypes
from sklearn import metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

both = pytest.mark.parametrize("kind", [AffordanceLearner, CrossModalLVQ])


def blobs(count=300, classes=3, seed=0, effects=None):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    effects = np.eye(classes) if effects is None else np.array(effects)
    X = (np.eye(classes)[labels] + random.normal(0, 0.1, (count, classes))) * np.logspace(-3, 3, classes)
    return X, effects[labels] + random.normal(0, 0.08, (count, effects.shape[1])), labels


def agreement(predicted, labels):
    return metrics.adjusted_rand_score(labels, predicted)


@both
def test_it_finds_the_classes_and_predicts_their_effects(kind):
    (X, Y, _), (new, effects, labels) = blobs(), blobs(seed=1)
    model = kind(random_state=0).fit(X, Y)
    assert model.n_classes_ == 3 and agreement(model.predict(new), labels) > 0.9
    chances = model.predict_proba(new)
    assert chances.sum(axis=1) == pytest.approx(1) and (chances.argmax(axis=1) == model.predict(new)).all()
    assert metrics.r2_score(effects, model.predict_effect(new)) > 0.8
    assert kind(2, random_state=0).fit(X, Y).n_classes_ == 2


@both
def test_it_follows_scikit_learn(kind):
    X, Y, _ = blobs()
    model = kind(random_state=3)
    with pytest.raises(NotFittedError):
        model.predict(X)
    first = model.fit(X, Y).predict_proba(X)
    assert (clone(model).fit(X.tolist(), Y).predict_proba(X) == first).all()
    assert (model.fit(X, Y).predict_proba(X) == first).all(), "`fit` starts afresh"
    assert cross_val_score(make_pipeline(StandardScaler(), model), X, Y, cv=3).min() > 0.9
    assert clone(model).fit(X, Y[:, 0]).predict_effect(X).shape == (300, 1)


@both
def test_class_numbers_last_as_it_learns(kind):
    X, Y, labels = blobs(400)
    model = kind(3, random_state=0, **({"n_steps": 400} if kind is CrossModalLVQ else {})).partial_fit(X[:150], Y[:150])
    numbers = model.classify_effect(np.eye(3))
    assert sorted(numbers) == [0, 1, 2]
    for start in range(150, 400, 10):
        assert (
            model.partial_fit(X[start : start + 10], Y[start : start + 10]).classify_effect(np.eye(3)) == numbers
        ).all()
    assert (model.predict(X) == numbers[labels]).mean() > 0.9


def test_a_new_class_gets_a_new_number():
    X, Y, labels = blobs(600)
    model = AffordanceLearner(random_state=0).fit(X[labels > 0], Y[labels > 0])
    numbers = model.classify_effect(np.eye(3)[1:]).tolist()
    assert model.partial_fit(X[labels == 0], Y[labels == 0]).classify_effect(np.eye(3)).tolist() == [2, *numbers]


@both
def test_bad_samples_are_refused_and_change_nothing(kind):
    X, Y, _ = blobs()
    model = kind(random_state=0).fit(X, Y)
    before = {key: each.copy() for key, each in model.learned().items()}
    for objects, effects, complaint in [
        ([X[0], [0, np.nan, 0]], Y[:2], "object feature 1 of row 1 is NaN"),
        (X[:1], [[np.inf, 0, 0]], "effect feature 0 of row 0 is inf"),
        (X[:1], [[1e200, 0, 0]], "1e"),
        (X[:, :2], Y, "there are 2 object features, and the model has learned from 3"),
        (X, Y[:, :1], "1 effect features"),
        (X, Y[1:], "rows"),
        ([], [], "shape"),
        ([["a", 1, 2]], Y[:1], "numbers"),
    ]:
        for learn in (model.partial_fit, *[model.fit] * ("features" not in complaint)):
            with pytest.raises(ValueError, match=complaint):
                learn(objects, effects)
    assert all(np.array_equal(each, model.learned()[key]) for key, each in before.items())


@both
def test_a_constant_column_has_no_say(kind):
    X, Y, labels = blobs()
    X, Y = (np.column_stack([each, np.full(300, 0.1)]) for each in (X, Y))
    model = kind(random_state=0).fit(X, Y)
    assert agreement(model.predict(X + np.array([0, 0, 0, 5])), labels) > 0.9


@both
@given(st.lists(st.tuples(*[st.sampled_from([0, 0, 1, -1e-9, 3e9])] * 3), min_size=1, max_size=12))
def test_it_answers_from_its_first_sample_on(kind, rows):
    rows = np.array(rows, float)
    model = kind(random_state=0).partial_fit(rows[:, :2], rows[:, 2])
    assert model.predict_proba(rows[:, :2]).sum(axis=1) == pytest.approx(1)
    assert np.isfinite(model.predict_effect(rows[:, :2])).all() and np.isfinite(model.maps().objects).all()


@both
def test_a_saved_model_carries_on_as_the_same(kind, tmp_path):
    X, Y, _ = blobs()
    model = kind(random_state=np.random.RandomState(1)).partial_fit(X[:100], Y[:100])
    model.predict(X)
    save(model, tmp_path / "a.npz")
    again = load(tmp_path / "a.npz")
    assert np.array_equal(*(each.partial_fit(X, Y).predict_proba(X) for each in (model, again)))

    data = dumps(model)
    for damaged in (data[:-99], data[:999] + b"xx" + data[1001:], b""):
        with pytest.raises(ValueError, match="damaged"):
            loads(damaged)
    np.savez(file := io.BytesIO(), header=json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="Upgrade peis"):
        loads(file.getvalue())


def test_the_default_draws_curved_borders():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (3000, 2))
    for labels in ((X[:, 0] > 0) ^ (X[:, 1] > 0), np.hypot(*X.T) < 0.8):
        Y = labels[:, None] + random.normal(0, 0.15, (3000, 3))
        model = AffordanceLearner(random_state=0).fit(X[:2000], Y[:2000])
        assert model.n_classes_ == 2 and model.score(X[2000:], Y[2000:]) > 0.88  # a straight border gets half


@pytest.mark.parametrize("count", [80, 1000])
@pytest.mark.parametrize("fault", [5, 4294967295])
def test_one_faulty_sample_does_not_spoil_the_default(count, fault):
    X, Y, labels = blobs(count)
    faulty = X.copy(), Y.copy()
    faulty[0][3, 0], faulty[1][7] = 4294967295, fault
    assert agreement(AffordanceLearner(random_state=0).fit(*faulty).predict(X), labels) > 0.95


def test_the_default_keeps_close_classes_apart_beside_a_far_one():
    X, Y, labels = blobs(effects=[[0, 0, 0], [1, 1, 1], [10, 10, 10]])
    assert CrossModalLVQ(random_state=0).fit(X, Y).n_classes_ == 2, "the plain vote merges them"
    assert agreement(AffordanceLearner(random_state=0).fit(X, Y).predict(X), labels) == 1


def test_prototypes_lose_nothing_of_the_mean_and_variance_and_do_not_grow():
    X, Y, _ = blobs(5000)
    state = Prototypes.blank(20, 3, 3)
    Prototypes.add(state, X + 1e6, Y)
    mean, scale = Prototypes(state).scale()
    assert mean == pytest.approx(np.hstack([X + 1e6, Y]).mean(axis=0))
    assert 1 / scale == pytest.approx(np.hstack([X, Y]).std(axis=0), rel=1e-4)
    assert len(state["means"]) == 40


def test_the_indices_agree_with_scikit_learn():
    _, points, _ = blobs(80)
    weights = np.ones(80)
    partitions = clustering.partitions_of(points, weights, np.random.default_rng(0))
    scores = clustering.indices(points, weights, partitions)
    for k in range(2, 11):
        assert scores["Davies-Bouldin"][k] == pytest.approx(-metrics.davies_bouldin_score(points, partitions[k]), 1e-4)
        assert scores["Calinski-Harabasz"][k] == pytest.approx(metrics.calinski_harabasz_score(points, partitions[k]))
        assert scores["silhouette"][k] == pytest.approx(metrics.silhouette_score(points, partitions[k]), abs=1e-5)
    assert {max(each, key=each.get) for name, each in scores.items() if name != "Krzanowski-Lai"} == {3}


@pytest.mark.parametrize("heuristic", ["binary", "fuzzy", "fuzzy-root"])
@pytest.mark.parametrize("is_expected", [True, False])
def test_an_expected_effect_attracts_the_winner_and_another_repels_it(heuristic, is_expected):
    X, Y, labels = blobs(200, classes=2)
    model = CrossModalLVQ(heuristic=heuristic, random_state=0).partial_fit(X, Y)
    state, x = model.learned(), X[labels == 0].mean(axis=0)
    standard = (x - (X.max(0) + X.min(0)) / 2) / np.ptp(X, axis=0)
    before, rates = state["objects"].copy(), state["rates"].copy()
    winner = ((standard - before) ** 2 @ state["relevance"]).argmin()
    rates[winner] = state["rates"][winner] = 0.1
    usual = Y[labels == 0].mean(axis=0)
    probe = loads(dumps(model))
    probe.learned()["links"][:] = 0
    state["links"][winner] = probe.partial_fit([x], [usual]).learned()["links"][winner]  # it expects just that
    model.partial_fit([x], [usual if is_expected else Y[labels == 1][0]])
    assert np.flatnonzero((state["objects"] != before).any(axis=1)).tolist() == [winner]
    gaps = [np.linalg.norm(standard - each[winner]) for each in (before, state["objects"])]
    assert (gaps[1] < gaps[0]) == is_expected
    assert state["rates"][winner] == pytest.approx(0.1 / (1.1 if is_expected else 0.9))
    assert state["relevance"].sum() == pytest.approx(1)


def test_lattices():
    for shape, neighbours in (((10, 10), 6), (5, 2)):
        gaps = metrics.pairwise_distances(lattice(shape))
        assert np.isclose(gaps, 1).sum(axis=1).max() == neighbours


def test_olvq_learns_from_labels():
    X, _, labels = blobs()
    assert cross_val_score(OLVQ1(6, random_state=0), X, labels.astype(str), cv=3).min() > 0.9


@pytest.mark.long
@pytest.mark.parametrize("subset", digits.SUBSETS if SOAK else [(2, 3), (6, 7, 8, 9)])
def test_on_digits_the_default_is_within_two_points_of_the_best(subset):
    episodes = digits.only(digits.read(data_file("learning/mfeat.csv.gz")), subset)
    results = evaluate(digits.methods(len(subset)), episodes, trials=3 if SOAK else 1)
    assert results["ours"].score >= max(each.score for each in results.values()) - 0.02
