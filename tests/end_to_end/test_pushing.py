"""Perception on simulated images, the pushing ecology, and the commands that learn."""

import asyncio
import json
import os
import signal

import numpy as np
import pytest
from lab import SOAK, data_file, is_gone, pid_of, sized, until
from peis_components import learning
from peis_components.perception import EFFECT_FEATURES, EmptyScene, LostTrack, effect_features, sight
from peis_sim.drivers.noise import noisy
from peis_sim.engine.table import Tabletop
from peis_sim.scenarios.push import FAMILIAR, STANDING, THINGS
from peis_sim.scenarios.pushes import push

import peis


def seen(name):
    random = np.random.default_rng(0)
    frame = noisy(Tabletop(THINGS.get(name), random).photograph("depth"), random)
    return frame["depth"], frame["pixels"], frame["projection"]


def video(places):
    background = np.full((60, 200, 3), 120, np.uint8)
    frames = [background.copy() for _ in places]
    for frame, x in zip(frames, places, strict=True):
        if x is not None:
            frame[20:36, x : x + 16] = 200, 30, 30
    return frames, np.arange(len(frames)) / 10, background


def test_shape_features_measure_the_object():
    book, can = sight(*seen("book")), sight(*seen("blue can"))
    assert np.abs(book.features[:2]).max() < 1
    assert can.features[0] == pytest.approx(1 / 0.033, rel=0.35) and abs(can.features[1]) < 2
    assert book.features[2] == pytest.approx(0.13 * 0.19 * (190 / 0.573) ** 2, rel=0.12)
    assert book.position == pytest.approx([0, 0, 0.03], abs=0.015)


def test_an_empty_scene_is_named():
    depth, pixels, projection = seen(None)
    for each in (depth, np.full_like(depth, np.nan), np.zeros_like(depth)):
        with pytest.raises(EmptyScene):
            sight(each, pixels, projection)


def test_motion_features_measure_the_track():
    features = dict(zip(EFFECT_FEATURES, effect_features(*video([10, 10, *range(16, 101, 6), 100, 100])), strict=True))
    assert features["distance_x"] == features["distance"] == pytest.approx(90)
    assert (features["velocity_x"], features["variance_x"], features["final_x"]) == pytest.approx((60, 0, 107.5))


@pytest.mark.parametrize("places", [[None, 10, 20], [10, 16, *[None] * 5, 30], [10, 16, 22, None]])
def test_a_lost_track_is_named(places):
    with pytest.raises(LostTrack):
        effect_features(*video(places))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3 if SOAK else 1))
def test_it_finds_three_classes_when_things_roll_slide_or_topple(seed):
    pushes = [push(name, seed, number) for name in FAMILIAR | STANDING for number in range(20 if SOAK else 8)]
    X, Y, behaviours = map(np.array, zip(*pushes, strict=True))
    model = learning.AffordanceLearner(random_state=0).fit(X, Y)
    assert model.n_classes_ == 3
    assert sorted(behaviour for behaviour, _ in set(zip(behaviours, model.classify_effect(Y), strict=True))) == [
        "rolls",
        "slides",
        "topples",
    ]


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_papers_protocol(lab):
    scores = lab.json("reproduce", "--trials", sized(10), "--pushes", 20 if SOAK else 6)
    assert len(scores) == 9 and scores["AffordanceLearner"]["score"] >= 0.95
    assert scores["AffordanceLearner, sorted by object"]["score"] >= scores["AffordanceLearner"]["score"] - 0.03
    assert (lab.folder / "pushes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.long
@pytest.mark.timeout(300)
@pytest.mark.parametrize("seed", range(1, 11 if SOAK else 2))
def test_the_demo_predicts_for_things_that_it_has_never_seen(lab, seed):
    assert json.loads(lab.peis("demo", "push", "--check", "--seed", seed, "--json"))["faults"] == []


async def test_killing_the_learner_loses_no_acknowledged_episode_and_learns_none_twice(lab, me):
    file = "components: {learner: {use: learner, with: {methods: [default, paper]}}, probe: }\n"
    lab.spawn("up", lab.write("a.yaml", file + "links: {learner/episode: probe/episode}"))
    random, count = np.random.default_rng(0), 24
    objects = random.normal(size=(count + 1, 3))

    async def deliver(number, features, kill_after=None):
        episode = {"stream": "s", "number": number, "action": ["push", "tap"][number % 2], "effect": [number % 3]}
        while True:
            await me.emit("episode", episode | {"object": features})
            if kill_after is not None:
                await asyncio.sleep(kill_after)  # to hit each stage: before, while and after it saves
                os.kill(await pid_of(me, "learner"), signal.SIGKILL)
                await is_gone(me, "learner/@member")
                kill_after = None
            try:
                async with asyncio.timeout(0.3):
                    async for t in receipts:
                        if t.is_event and t.value["number"] == number:
                            return t.value
            except TimeoutError:
                pass

    async with me.subscribe("learner/receipt") as receipts:
        for number in range(1, count + 1):
            await deliver(number, objects[number], {6: 0.002, 12: 0.02, 18: 0.2}.get(number))
            await deliver(number, objects[number])
        for bad, complaint in (([0, np.nan, 0], "NaN"), ([1, 2], "2 object features"), ("text", "numbers")):
            assert complaint in (await deliver(count + 1, bad))["problem"]
    saved = (await until(me, "learner/@learned"))["models"]
    for action, own in (("push", objects[2::2]), ("tap", objects[1::2])):
        assert np.array_equal(learning.loads(saved[action]["default"]).learned()["means"][: count // 2, :3], own)
        assert [learning.loads(each).n_samples_seen_ for each in saved[action].values()] == [count // 2] * 2
    assert (await me.call("learner/predict", {"features": [0, 0, 0]})).keys() == {"push", "tap"}
    with pytest.raises(peis.Refused, match="NaN"):
        await me.call("learner/predict", {"features": [0, 0, np.nan]})


TABLE = "object,label,in_round,in_size,in_legs,out_far\n" + "".join(
    f"{name},{'rolls' if round else 'slides'},{round}.{n},{size}.5,4,{10 * round + n / 10}\n"
    for name, round, size in (("ball", 1, 3), ("can", 1, 5), ("box", 0, 4), ("book", 0, 6))
    for n in range(4)
)


def test_a_table_is_learned_however_it_was_saved(lab):
    clean = lab.json("learn", lab.write("a.csv", TABLE), "--trials", 1)
    assert clean["methods"]["AffordanceLearner"] == {"score": 1, "error": None, "k": 2}
    model = learning.load(lab.folder / "a.npz")
    assert model.predict([[1.1, 9, 4]]) == model.classify_effect([[10]]) != model.predict([[0.1, 9, 4]])
    messy = TABLE.replace(",", ";").replace(".", ",").replace("object;label;in_round", "Object;Label;In Round")
    messy = "\ufeffMy pushes\n\n" + messy.replace("can;rolls", "Can ;Rolls", 1) + ";;;;;\ncup;rolls;1;;4;2\n"
    (lab.folder / "a.csv").write_bytes(messy.replace("\n", "\r\n").encode())
    assert lab.json("learn", "a.csv", "--trials", 1) == clean | {"model": "a.npz", "plot": "a.png"}


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (TABLE.replace("1.2", "high", 1), "a.csv:4: in_round: 'high' is not a number"),
        (TABLE.replace("out_far", "far"), "out_*"),
        (TABLE.replace("in_size", "IN_ROUND"), "more than one column"),
        (TABLE.split("can")[0], "at least two objects"),
        (TABLE, "a.png exists, and peis did not make it"),
    ],
    ids=range(5),
)
def test_a_bad_table_is_named_and_nothing_is_overwritten(lab, table, complaint):
    lab.write("a.png", "precious")
    assert complaint in lab.peis("learn", lab.write("a.csv", table), code=1)


def test_real_taps_without_their_labels(lab):
    rows = [line.split(",") for line in data_file("learning/baltazar-tap.csv").read_text().splitlines()]
    table = lab.write("taps.csv", "\n".join(",".join([row[0], *row[2:]]) for row in rows))
    result = lab.json("learn", table, "--classes", 2, "--trials", 1, "--method", "paper")
    assert (result["rows"], result["measure"]) == (107, "agreement")
    assert isinstance(learning.load(lab.folder / "taps.npz"), learning.CrossModalLVQ)
