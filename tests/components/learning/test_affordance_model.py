from pathlib import Path

import numpy as np
import pytest
from peis_components.learning import AffordanceLearner, AffordanceModel, dumps, load, load_model, loads, loads_model

RELEASED = Path(__file__).parents[2] / "support" / "released"
both = pytest.mark.parametrize("method", ["default", "paper"])


def pushes(shapes, count=60, seed=0):
    """Balls and cans roll, and colour and size say nothing."""
    random = np.random.default_rng(seed)
    things = [
        {"shape": str(random.choice(shapes)), "colour": str(random.choice(["red", "blue"])), "size": random.random()}
        for _ in range(count)
    ]
    rolls = [thing["shape"] in ("ball", "can") for thing in things]
    return things, [{"distance": each + random.normal(0, 0.03), "sound": "hum" if each else "scrape"} for each in rolls]


def thing(shape, colour="red"):
    return {"size": 0.5, "colour": colour, "shape": shape}


@both
def test_each_action_has_its_own_model_which_survives_saving(method):
    things, effects = pushes(["ball", "box"])
    model = AffordanceModel(method, 2).fit("push", things, effects)
    model.fit("lift", things, [{"height": float(each["shape"] == "box")} for each in things])
    said = loads(dumps(model)).predict({"In_Shape": "Ball ", "COLOUR": "red", "size": 0.5, "weight": 3})
    assert said == model.predict(thing("ball"))
    assert said["push"].effect == {"distance": pytest.approx(1, abs=0.2), "sound": "hum"}
    assert said["push"].kind == model["push"].classify_effect({"distance": 1, "sound": "hum"})
    assert said["lift"].effect["height"] < 0.2


@both
def test_a_category_that_comes_later_is_learned(method):
    model = AffordanceModel(method, 2, n_steps=400).partial_fit("push", *pushes(["ball", "box"], 30))
    model = loads(dumps(model))
    for one, effect in zip(*pushes(["ball", "box", "can", "book"], 300, seed=1), strict=True):
        model.partial_fit("push", [one], [effect])
    sounds = [model.predict(thing(shape))["push"].effect["sound"] for shape in ("can", "book")]
    assert sounds == ["hum", "scrape"]


def test_widening_is_the_same_as_having_had_zeros():
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(2, 500, 3))
    X[:300, 2] = Y[:300, 2] = 0
    late = AffordanceLearner(3, random_state=0).partial_fit(X[:300, :2], Y[:300, :2])
    late.widen(1, 1)
    whole = AffordanceLearner(3, random_state=0).partial_fit(X, Y)
    assert np.allclose(late.partial_fit(X[300:], Y[300:]).predict_effect(X), whole.predict_effect(X))


def test_a_new_category_makes_it_unsure_only_if_that_feature_matters():
    model = AffordanceModel(n_classes=2).fit("push", *pushes(["ball", "box"]))
    cone, green = (model.predict(each)["push"] for each in (thing("cone"), thing("ball", "green")))
    assert (cone.unfamiliar, green.unfamiliar) == (["shape"], ["colour"])
    assert cone.confidence < 0.6 and green.confidence > 0.95


@pytest.mark.parametrize(
    ("bad", "effect", "complaint"),
    [
        ({"shape": "cone", "size": 1}, {"distance": 1, "sound": "hum"}, '"colour" is missing'),
        (thing("cone") | {"size": "big"}, {"distance": 1, "sound": "hum"}, "not a finite number"),
        (thing("cone"), {"distance": np.nan, "sound": "hum"}, '"distance" is nan'),
        (["cone", "red"], [1, "hum"], "a row of shape, colour, size"),
    ],
)
def test_a_bad_sample_is_named_and_changes_nothing(bad, effect, complaint):
    model = AffordanceModel().fit("push", *pushes(["ball", "box"]))
    before = model.predict(thing("cone"))
    with pytest.raises(ValueError, match=complaint):
        model.partial_fit("push", [bad], [effect])
    assert model.predict(thing("cone")) == before


@pytest.mark.parametrize(
    ("method", "far", "near"), [("default", 0.5935475, 0.09684251), ("paper", 0.5533309, 0.08039358)]
)
def test_a_released_model_opens_whole_and_learns_on(method, far, near):
    """Commit 002057e wrote these files from 240 pushes, and gave these distances."""
    assert load(RELEASED / f"{method}.npz").predict_effect([[19, 8], [1, 8]]).ravel() == pytest.approx([far, near])
    model = loads_model(dumps(load_model(RELEASED / f"{method}.npz", action="push")))
    assert model.predict([19, 8])["push"].effect == pytest.approx([far])
    assert model.partial_fit("push", [[19, 8]], [[0.6]]).predict([1, 8])["push"].episodes == 241
    with pytest.raises(ValueError, match="without names"):
        model.predict({"curvature": 19, "width": 8})
    model["push"].name_features(["curvature", "width"], ["distance"])
    said = model.predict({"width": 8, "curvature": 19})["push"]
    assert sum(each.probability for each in said.classes if each.effect["distance"] > 0.3) > 0.9
