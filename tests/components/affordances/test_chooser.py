"""Learning, predicting and choosing at a workplace, whose arm books nothing by itself."""

import asyncio
import itertools

import numpy as np
import pytest
from peis_components import learning
from peis_components.affordances.chooser import Chooser
from peis_components.affordances.explorer import Explorer
from peis_components.affordances.learner import Learner
from peis_components.affordances.tools.handling import Babbler
from peis_components.affordances.tools.predictor import ToolTable
from peis_components.affordances.tools.sight import ToolScene

import peis
from peis.testing import in_memory

FAR = {"distance": {"above": 0.3}}
TERMS = [{"name": "top curvature"}, {"name": "width"}]


def effect_of(action, curvature, random):
    """A push sends round things far, and a kick flat ones."""
    return {"distance": random.normal(0.6 if (curvature > 10) == (action == "push") else 0.1, 0.02)}


class Bench(peis.Component):
    """Round and flat things come in turn, and the arm senses their effects."""

    scene = peis.Output("ObjectFeatures", at="bench", event=True)
    arm = peis.Output("Manipulator", at="bench")
    on_demand = True

    def setup(self):
        self.done, self._random = [], np.random.default_rng(0)

    async def run(self):
        self.arm.put({})
        for self._curvature in itertools.cycle([20, 0]):
            features = np.array([self._curvature, 8]) + self._random.normal(0, 1, 2)
            for seen in ({}, *[{"features": features, "position": np.zeros(3), "terms": TERMS}] * 3):
                await self.scene.emit({"time": asyncio.get_running_loop().time()} | seen)
                await asyncio.sleep(0.5)

    @peis.action
    async def perform(self, action: str) -> dict:
        self.done.append((action, "round" if self._curvature else "flat"))
        return {"effect": effect_of(action, self._curvature, self._random)}


async def workshop(ecology, learner, **choosing):
    bench = await ecology.add("bench", Bench())
    await ecology.add("explorer", Explorer(watched=False, actions=["push", "push", "kick", "kick"]))
    await ecology.add("learner", learner)
    await ecology.add("chooser", Chooser(watched=False, **choosing or {"goal": FAR}))
    return bench


async def learn(ecology, tries):
    await ecology.start("learn", "Affordances(at=bench)", until={"learner/tries": {"above": tries - 1}})
    await ecology.task("learn", "done", timeout=600)


class Watcher(peis.Component):
    prediction = peis.Input("Prediction", at="<at>")
    seen = peis.Output("Data", at="<at>")

    async def run(self):
        async for t in self.prediction:
            self.seen.put(t.value["actions"])


@pytest.mark.parametrize("methods", [["default"], ["rules"]])
@in_memory
async def test_with_learning_stopped_predictions_go_on_and_only_the_chooser_moves_the_arm(ecology, methods):
    bench = await workshop(ecology, Learner(methods=methods))
    await ecology.add("watcher", Watcher())
    await learn(ecology, 24)
    bench.done.clear()
    for want in ("Prediction(at=bench)", "Data(at=bench)"):
        await ecology.start("watch", want)
        assert "explorer" not in (await ecology.task("watch", "running")).components
        prediction = await ecology.until("learner/prediction", bool)
    assert prediction["actions"].keys() == ({"push", "kick"} if methods == ["default"] else set())
    await asyncio.sleep(10)
    assert bench.done == []

    await ecology.start("sort", "Choice(at=bench)")
    await asyncio.sleep(12)
    assert {*bench.done} == {("push", "round"), ("kick", "flat")}
    assert (await ecology.me.get("chooser/choice")).value["met"]


@in_memory
async def test_the_explorer_and_the_chooser_never_drive_the_arm_together(ecology):
    await workshop(ecology, Learner())
    await ecology.start("learn", "Affordances(at=bench)")
    await ecology.start("watch", "Prediction(at=bench)")
    await ecology.task("learn", "running", using="explorer")
    await ecology.task("watch", "running")
    await ecology.start("sort", "Choice(at=bench)", priority=1)
    await ecology.task("sort", "running")
    assert "chooser holds bench-arm-control for sort" in str(await ecology.task("learn", "waiting"))


class Asker(peis.Component):
    predictors = peis.Inputs("Predictor")
    answer = peis.Output("Data")
    on_demand = True


@in_memory
async def test_a_learner_starts_its_camera_only_for_someone_who_takes_its_predictions(ecology):
    await workshop(ecology, Learner(at="bench"))
    await ecology.add("asker", Asker())
    await ecology.start("ask", "Data")
    assert sorted((await ecology.task("ask", "running")).components) == ["asker", "learner"]
    await ecology.start("watch", "Prediction(at=bench)")
    await ecology.task("watch", "running", using="bench")
    await ecology.until("learner/prediction", bool)


class ToolBench(peis.Component):
    scene = peis.Output("ObjectFeatures", at="bench")
    arm = peis.Output("ToolArm", at="bench")
    sight = peis.Output(ToolScene, at="bench")

    async def run(self):
        self.scene.put({"time": 0})
        self.arm.put({"reach": [[0, 0], [1, 1]], "tools": []})
        await super().run()


@in_memory
async def test_the_chooser_and_the_babbler_never_drive_one_arm_together(ecology):
    await ecology.add("bench", ToolBench())
    await ecology.add("table", ToolTable(at="bench"))
    await ecology.add("babbler", Babbler(at="bench"))
    await ecology.add("chooser", Chooser(watched=False, goal=FAR))
    await ecology.start("sort", "Choice(at=bench)", priority=1)
    await ecology.task("sort", "running")
    await ecology.start("babble", "Babbling(at=bench)")
    assert "chooser holds bench-arm-control for sort" in str(await ecology.task("babble", "waiting"))


@pytest.mark.parametrize("explore", [False, True])
@in_memory
async def test_it_explores_only_if_it_may_and_only_while_it_is_unsure(ecology, explore):
    bench = await workshop(ecology, Learner(), goal=FAR, actions=["push"], explore=explore)
    await ecology.start("sort", "Choice(at=bench)")
    await asyncio.sleep(45)
    if not explore:
        assert bench.done == [] and "no predictor knows" in (await ecology.me.get("chooser/choice")).value["why"]
        return
    assert ("push", "flat") in bench.done[:4] and {*bench.done[-5:]} == {("push", "round")}


def trained(path, actions=("push", "kick")):
    random, model = np.random.default_rng(0), learning.AffordanceModel()
    for action in actions:
        things = [{"top_curvature": 20 * (n % 2) + random.normal()} for n in range(30)]
        model.fit(action, things, [effect_of(action, each["top_curvature"], random) for each in things])
    learning.save(model, path)
    return path


def seen_by(path):
    return {action: each.learner.n_samples_seen_ for action, each in learning.load_model(path).items()}


@in_memory
async def test_a_frozen_model_does_an_act_and_stays_as_it_is(ecology, tmp_path):
    learner = Learner(model=trained(tmp_path / "m.npz", ["kick"]), frozen=True, acts={"Rolling": FAR})
    bench = await workshop(ecology, learner, act="Rolling", otherwise="wave")
    await ecology.start("show", "Affordances(at=bench)")
    assert "explorer" not in (await ecology.task("show", "running")).components
    await ecology.start("roll", "Rolling(at=bench)")
    await ecology.task("roll", "done")
    assert bench.done[-1] == ("kick", "flat") and {*bench.done[:-1]} <= {("wave", "round")}
    assert seen_by(await ecology.me.call("learner/export", str(tmp_path / "out.npz"))) == {"kick": 30}
    with pytest.raises(peis.Refused, match="frozen"):
        await ecology.me.call("learner/forget")


class Scales(Bench):
    async def run(self):
        self.arm.put({})
        for self._curvature in itertools.cycle([20, 0]):
            for seen in ({}, *[{"features": {"shape": "round" if self._curvature else "flat"}}] * 3):
                self.scene.put({"time": asyncio.get_running_loop().time()} | seen)
                await asyncio.sleep(0.5)

    scene = peis.Output("ObjectFeatures", at="bench")


@in_memory
async def test_a_sensor_may_give_named_categories_and_no_position(ecology, tmp_path):
    model = learning.AffordanceModel(n_classes=2)
    model.fit("push", [{"shape": "round"}, {"shape": "flat"}] * 8, [{"distance": 0.6}, {"distance": 0.1}] * 8)
    learning.save(model, tmp_path / "m.npz")
    bench = await ecology.add("bench", Scales())
    await ecology.add("learner", Learner(model=tmp_path / "m.npz", frozen=True))
    await ecology.add("chooser", Chooser(watched=False, goal=FAR))
    await ecology.start("sort", "Choice(at=bench)")
    await asyncio.sleep(10)
    assert {*bench.done} == {("push", "round")}
    assert (await ecology.until("learner/prediction", bool))["actions"]["push"]["confidence"] <= 1


@in_memory
async def test_it_learns_on_from_a_file_until_that_is_replaced(ecology, tmp_path):
    file, out = trained(tmp_path / "m.npz"), str(tmp_path / "out.npz")

    async def after_a_restart():
        await ecology.remove("learner")
        await ecology.add("learner", Learner(model=file))
        return sum(seen_by(await ecology.me.call("learner/export", out)).values())

    await workshop(ecology, Learner(model=file))
    await learn(ecology, 3)
    assert await after_a_restart() == 63
    await ecology.me.call("learner/export", str(file))
    await learn(ecology, 5)
    assert await after_a_restart() == 65
    trained(file)
    assert await after_a_restart() == 60 and len(await ecology.me.call("learner/episodes")) == 5


@in_memory
async def test_a_bad_file_is_named_and_only_a_model_is_overwritten(ecology, tmp_path):
    (notes := tmp_path / "notes.npz").write_text("mine")
    await workshop(ecology, Learner(model=notes))
    await ecology.start("watch", "Prediction(at=bench)")
    assert "notes.npz: this is no saved model" in str(await ecology.task("watch", "failed"))
    await ecology.add("other", Learner(model=trained(tmp_path / "m.npz")))
    for file, complaint in ((notes, "will not write"), (tmp_path / "notes.txt", "must end in .npz")):
        with pytest.raises(peis.Refused, match=complaint):
            await ecology.me.call("other/export", str(file))
    assert notes.read_text() == "mine"
