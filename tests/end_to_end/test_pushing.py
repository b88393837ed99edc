"""The pushing ecology, and the paper's protocol on its simulated pushes."""

import asyncio
import json
import os
import signal

import numpy as np
import pytest
from lab import SOAK, is_gone, pid_of, sized, until
from peis_components import learning
from peis_sim.scenarios.push import FAMILIAR, STANDING
from peis_sim.scenarios.pushes import push

import peis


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
