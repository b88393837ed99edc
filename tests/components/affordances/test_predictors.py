"""Every kind of predictor answers `relations` and the affordance map, and what was released still opens."""

import asyncio
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from lab import ROOT, until
from peis_components.affordances.affordance_map import AffordanceMap
from peis_components.affordances.episodes import Episode
from peis_components.affordances.experience import Experience
from peis_components.affordances.learner import Learner
from peis_components.affordances.predictor import Forecast, Predictor
from peis_components.home.rooms import Rooms
from peis_components.people.relations import Agent, Relations

import peis
from peis import paths
from peis.testing import in_memory

RELEASED = ROOT / "tests" / "support" / "released"
ACTS = {"Rolling": {"distance": {"above": 0.3}}}


async def teach(ecology, name, count=20, body="pusher"):
    """Tall things go far, whatever they are made of."""
    random = np.random.default_rng(0)
    for number in range(1, count + 1):
        thing = {"height": random.normal(0.1 + 0.1 * (number % 2), 0.005), "material": ["tin", "oak"][number // 2 % 2]}
        effect = {"distance": random.normal(0.1 + 0.5 * (number % 2), 0.02)}
        await ecology.me.call(f"{name}/record", {"episode": Episode(body, number, "push", thing, effect, body=body)})


class Guess(Predictor):
    def foresee(self, thing, question):
        return [Forecast(act=act, probability=0.9, why="it looks so") for act in ("Rolling", "Lifting")]


class Broken(Predictor):
    def foresee(self, thing, question):
        raise RuntimeError("out of order")


class Eye(peis.Component):
    anchors = peis.Output("Anchors")

    async def run(self):
        sizes = ([0.1, 0.1, 0.1], [0.1, 0.1, 0.2], [0.25, 0.25, 0.2])
        anchor = {"looks": 9, "colour": [0, 0, 0]}
        self.anchors.put({"anchors": [anchor | {"id": n, "place": [n, 1], "size": s} for n, s in enumerate(sizes, 1)]})
        await super().run()


@pytest.mark.parametrize("method", ["default", "rules"])
@in_memory
async def test_limits_come_before_experience_and_that_before_a_guess(ecology, method):
    await ecology.add("learner", Learner(at="table", methods=[method], acts=ACTS))
    await ecology.add("guess", Guess())
    await ecology.add("broken", Broken())
    await ecology.add("relations", Relations())
    await ecology.add("rover", Agent(body="pusher", can={"Rolling": {"width": {"below": 0.2}}}))
    await ecology.add("twin", Agent(body="pusher"))
    await ecology.add("vacuum", Agent())
    await ecology.add("eye", Eye())
    await ecology.add("rooms", Rooms(outlines={"yard": [(0, 0), (4, 4)]}))
    await ecology.add("map", AffordanceMap(robot="rover"))
    await ecology.start("map", "AffordanceMap(of=rover)")
    await ecology.task("map", "running")
    await teach(ecology, "learner")

    for x in (1, 2, 3):
        await ecology.me.call("map/note", {"place": [x, 1], "features": {"material": "oak"}})
    survey = await ecology.me.call("map/survey")
    things = survey["things"]
    assert survey["experience"] == "learner"
    assert [each["acts"]["Rolling"]["state"] for each in things] == ["lacks", "affords", "lacks"]
    assert things[1]["acts"]["Rolling"]["triple"]["behaviour"] == "push"
    assert things[2]["acts"]["Rolling"]["why"] == "its width is not below 0.2"

    async with peis.join("box") as box:
        for key, value in {"height": 0.1, "width": 0.3, "material": "tin"}.items():
            box.put(key, value)
        await asyncio.sleep(1)
        answer = await ecology.me.call("relations/ask", {"agent": "twin", "thing": "box"})
        assert (answer["Rolling"]["can"], answer["Rolling"]["others"]) == (False, ["vacuum"])  # whose body never tried
        assert answer["Lifting"]["can"]


@in_memory
async def test_a_method_that_is_added_learns_from_the_stored_episodes_of_its_own_body(ecology):
    await ecology.add("experience", Experience(acts=ACTS))
    await teach(ecology, "experience")
    await teach(ecology, "experience", 6, body="crane")
    await ecology.remove("experience")
    await ecology.add("experience", Experience(acts=ACTS, methods=["paper"], body="pusher"))
    await teach(ecology, "experience", 22)
    for _ in range(2):
        await ecology.remove("experience")
        await ecology.add("experience", Experience(acts=ACTS, methods=["default", "paper", "rules"], body="pusher"))
        assert [each["episodes"] for each in (await ecology.until("experience/models", bool))["models"]] == [22, 22]
    tall = {"things": [{"height": 0.2, "material": "tin"}], "body": "pusher"}
    [[forecast]] = await ecology.me.call("experience/forecast", tall)
    assert forecast["probability"] > 0.9 and forecast["effect"]["distance"] == pytest.approx(0.6, abs=0.05)
    await ecology.me.call("experience/forget", "push")
    assert await ecology.me.call("experience/forecast", tall) == [[]]
    assert await ecology.me.call("experience/episodes") == []


def tried(number, body):
    """A pusher sends tall things far, and a crane low ones."""
    distance = 0.6 if number % 2 == (body == "pusher") else 0.1
    thing = {"height": 0.1 + 0.1 * (number % 2) + number / 1e4}
    return {"episode": Episode(body, number, "push", thing, {"distance": distance + number / 1e3}, body=body)}


@pytest.mark.parametrize(("body", "learned"), [(None, 40), ("pusher", 20)])
@in_memory
async def test_a_learner_turns_no_body_away_and_forecasts_for_each_by_its_own_tries(ecology, body, learned):
    await ecology.add("learner", Learner(at="table", acts=ACTS, body=body))

    async def chances(body):
        answers = await ecology.me.call(
            "learner/forecast", {"things": [{"height": 0.2}, {"height": 0.1}], "body": body}
        )
        return [round(each["probability"] or 0) for forecasts in answers for each in forecasts]

    for number in range(1, 21):
        for each in ("crane", "pusher"):
            await ecology.me.call("learner/record", tried(number, each))
        if number == 3:
            assert await chances("crane") == [0, 0]
    for _ in range(2):
        assert [each["episodes"] for each in (await ecology.until("learner/models", bool))["models"]] == [learned]
        assert [await chances(each) for each in ("pusher", "crane", "vacuum")] == [[1, 0], [0, 1], []]
        await ecology.remove("learner")
        await ecology.add("learner", Learner(at="table", acts=ACTS, body=body))


@in_memory
async def test_recorded_episodes_are_learned_once_in_any_order_and_again_after_forgetting(ecology):
    await ecology.add("learner", Learner(at="table"))
    for _ in range(2):
        for number in (3, 1, 2, 3, 1):
            await ecology.me.call("learner/record", tried(number, "pusher"))
        assert (await ecology.me.get("learner/models")).value["models"][0]["episodes"] == 3
        assert len(await ecology.me.call("learner/episodes")) == 3
        await ecology.me.call("learner/forget")


@in_memory
async def test_a_released_model_predicts_for_rows(ecology):
    await ecology.add("learner", Learner(model=RELEASED / "default.npz", frozen=True))
    ball, box = [(await ecology.me.call("learner/predict", {"features": x}))["push"] for x in ([19, 8], [1, 8])]
    assert ball["effect"][0] > 0.5 > box["effect"][0]


async def test_what_a_released_learner_and_experience_saved_opens_whole_and_learning_goes_on(lab, me):
    with closing(sqlite3.connect(paths.saved("default"))) as database:
        database.executescript((RELEASED / "learned.sql").read_text())
    file = """
        components:
          learner: {use: learner, device: mind, with: {acts: {Rolling: {distance: {above: 0.3}}}}}
          experience: {use: experience, device: mind, with: {acts: {Lifting: {out_0: {above: 0.3}}}}}
          probe:
        links: {learner/episode: probe/episode, experience/episode: probe/episode}
        """
    lab.spawn("up", lab.write("a.yaml", file))
    assert (await until(me, "experience/repository"))["episodes"] == 20
    await until(me, "learner/models")
    # These are the released learner's own answers.
    assert (await me.call("learner/predict", {"features": [19, 8]}))["push"]["effect"] == pytest.approx([0.60562795])
    named = await me.call("learner/predict", {"features": {"width": 8, "curvature": 19}})
    assert named["drop"]["effect"] == pytest.approx([0.60858219])

    # Its explorer sends its last episode again, and then one whose numbers have names.
    episode = {"stream": "old", "action": "push", "object": np.array([20.0, 8]), "effect": np.array([0.6])}
    episode |= {"object_terms": [{"name": "top"}, {"name": "girth"}], "effect_terms": [{"name": "distance"}]}
    for number in (20, 21):
        await me.emit("episode", episode | {"number": number})
    shown = await until(me, "learner/models", lambda shown: shown["models"][0]["episodes"] > 14)
    assert [each["episodes"] for each in shown["models"]] == [15, 6]
    [[rolls], [slides]] = await me.call("learner/forecast", {"things": [{"girth": 8, "top": x} for x in (19, 1)]})
    assert rolls["probability"] > 0.9 and slides["probability"] < 0.1
    triples = (await until(me, "experience/repository", lambda known: known["episodes"] == 21))["triples"]
    assert [(list(t["cue"]), t["episodes"]) for t in triples if t["act"] and t["probability"] > 0.5] == [(["in_0"], 8)]
