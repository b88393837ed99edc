"""What a hand is doing, and to what."""

import asyncio
import json
import math
from dataclasses import replace

import hands
import numpy as np
import pytest
import reaches
from lab import data_file
from peis_components.people.intentions import Example, Frame, GoalModel, HandModel, HandWatcher, load, save
from peis_components.people.intentions.goal_model import causal_power, noisy_or
from peis_components.people.intentions.strokes import Strokes

import peis
from peis.testing import in_memory


@pytest.fixture(scope="module")
def model():
    return HandModel().fit(hands.examples(2000))


@pytest.fixture(scope="module")
def frames():
    random = np.random.default_rng(0)
    return hands.filmed(hands.story(random, rounds=1), random)[0]


def answers(model, frames, hindsight=0.15):
    return list(map(HandWatcher(model, hindsight).add, frames))


def test_causal_power_undoes_the_noisy_or():
    without, with_it = noisy_or(np.array([0.2]), np.array([[0.75]]), np.array([[0], [1]]))[:, 0]
    assert (without, with_it, causal_power(with_it, without)) == pytest.approx((0.2, 0.8, 0.75))


def test_the_true_cause_of_an_act_is_credited_and_its_companion_is_not():
    random = np.random.default_rng(0)
    cause, is_aim = random.random((2, 6000)) < 0.5
    companion = cause ^ (random.random(6000) < 0.2)
    act = (random.random(6000) < 0.1) | (is_aim & cause & (random.random(6000) < 0.7))
    motions = np.column_stack([act, act, random.random(6000) < 0.5]) * 1.0
    goals = np.where(is_aim, "aim", "other")
    learned = GoalModel().fit(motions, np.column_stack([cause, companion]) * 1.0, goals, np.full(6000, 0.1))
    assert learned.acts_.tolist() == [[0.5], [0.5], [0]]  # two features go together, and one says nothing
    assert learned.powers_[:, :, 0] == pytest.approx(np.array([[0.7, 0], [0, 0]]), abs=0.04)
    assert learned.backgrounds_[:, 0] == pytest.approx([0.1, 0.1], abs=0.03)


def test_three_examples_of_each_action_name_91_percent_of_the_frames_on_other_tables():
    scores = [hands.score_cut(HandModel().fit(hands.examples(seed)), seed, each=2) for seed in range(2000, 2005)]
    assert np.mean([score[action] for score in scores for action in hands.ACTIONS]) >= 0.91
    assert np.mean([score["whole"] for score in scores]) >= 0.95


@pytest.mark.parametrize(("rate", "least"), [(10, 0.7), (60, 0.8)])
def test_an_uncut_stream_is_understood_at_another_rate_than_was_learned(model, rate, least):
    assert hands.score_stream(model, [2000], rate=rate)["both"] >= least


def test_hindsight_mends_the_first_guesses(model):
    live, late = (hands.score_stream(model, [2002], hindsight)["both"] for hindsight in (0.15, 0.5))
    assert late > live + 0.01


@pytest.mark.parametrize("hindsight", [0, 0.4])
def test_an_answer_is_about_the_newest_frame_less_the_hindsight(model, frames, hindsight):
    assert answers(model, frames[:40], hindsight)[-1].time == pytest.approx(frames[39].time - hindsight)


def test_the_middle_of_a_stroke_tells_when_it_began_and_where_and_when_it_will_end():
    strokes, random = Strokes(0, 0), np.random.default_rng(0)
    for time in np.arange(0.03, 1.95, 0.03):
        place = 0.3 * hands.smooth(np.clip((time - 1) / 1.2, 0, 1))
        strokes.add(time, place + complex(*random.normal(0, 0.003, 2)), 0.003)
    chance, stroke = strokes.at(1.9)
    assert chance > 0.99 and stroke == pytest.approx((1, 2.2), abs=0.08)
    assert strokes.aim(1.9).place == pytest.approx(0.3, abs=0.02)
    assert strokes.at(0.8)[0] < 0.05


def test_a_hand_that_only_sways_rests_even_if_its_tracker_smooths(model, frames):
    times = np.arange(0, 8, 1 / 30)
    swaying = [replace(frames[0], time=t, hand=frames[0].hand + 0.003 * np.sin([2.3 * t, 3.7 * t])) for t in times]
    assert {each.action for each in answers(model, swaying) if each} == {None}


def test_a_needless_curve_surprises_more_where_curves_had_a_cause():
    (straight, curved), (plain, habitual) = hands.curved_reach(2000).values()
    assert curved - straight > max(0.5, habitual - plain)


@pytest.mark.soak
def test_the_size_of_the_cube_shows_as_a_real_hand_nears_it():
    accuracies = reaches.score(reaches.read(data_file("hands/reaches.csv.gz"))[::3], reaches.goal_model).mean(axis=0)
    assert accuracies[-1] > max(0.5, accuracies[0] + 0.1)


def test_unknown_places_late_frames_and_things_that_come_and_go_change_little(model, frames):
    watcher, said = HandWatcher(model, 0.3), []
    for index, frame in enumerate(frames):
        assert watcher.add(replace(frame, time=frame.time + 0.001, hand=(math.nan, 0))) is None
        others = {"ghost": (math.nan, 0, 0.1), "lost": (1e300, 0, 0.1)} | (
            {"far": (50, 50, 0.1)} if index % 40 < 20 else {}
        )
        said.append(watcher.add(replace(frame, things=others | frame.things)))
        watcher.add(replace(frame, time=frame.time - 0.01, hand=(0, 0), things=others | frame.things))
    same = [one[:3] == other[:3] for one, other in zip(said, answers(model, frames, 0.3), strict=True) if other]
    assert np.mean(same) > 0.95
    assert {each.action for each in answers(model, [replace(each, things={}) for each in frames]) if each} == {None}


def test_a_saved_model_gives_the_same_answers(model, frames, tmp_path):
    blind = Frame(0, (math.nan, 0), (0, 0), {})
    save(HandModel().fit(replace(each, frames=[blind, *each.frames]) for each in model.examples_), tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["format"] == 1
    assert answers(load(tmp_path / "m.json"), frames) == answers(model, frames)


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (b'{"format": 2, "kind": "HandModel"}', "format 2.*Upgrade"),
        (b'{"format": 1, "kind": "HandModel", "examples": [{"act', "damaged"),
        (b"PK\xff\xfe", "no saved hand model"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, data, error):
    (tmp_path / "m.json").write_bytes(data)
    with pytest.raises(ValueError, match=error):
        load(tmp_path / "m.json")


def test_examples_that_teach_nothing_are_refused_with_the_cause(model):
    one = model.examples_[0]
    alone = [replace(each, things={one.target: each.things[one.target]}) for each in one.frames]
    for examples, error in [
        ([], "0 frames"),
        ([replace(one, target="mug")], '"mug", which is in none'),
        ([replace(one, frames=[replace(each, time=1000 * each.time) for each in one.frames])], "times in seconds"),
        ([Example("reach", one.target, alone)], "a second thing"),
    ]:
        with pytest.raises(ValueError, match=error):
            HandModel().fit(examples)


class Camera(peis.Component):
    """Sees a hand, a red cup that describes itself, and a box that does not."""

    hand = peis.Output("Position", of="right hand")
    percepts = peis.Output("Percepts")

    def setup(self):
        self.things = {"cup": np.array([-0.15, 0.5, 0.04]), "box": np.array([0.25, 0.5, 0.04])}
        self.place, self.random = np.array([0, 0.2]), np.random.default_rng(0)

    async def act(self, action, target, shift):
        end = self.things[target][:2] - [0, 0.05] if action == "reach" else self.place + shift
        move = hands.Move(action, target, 1, self.place, end, self.things)
        for share in np.clip(np.arange(-0.5, 1.8, 0.05), 0, 1):
            self.place, self.things = move.at(share)
            self.hand.put(dict(zip("xy", self.random.normal(self.place, 0.002).tolist(), strict=True)))
            self.percepts.put({"seen": [look(name) | {"place": at[:2].tolist()} for name, at in self.things.items()]})
            await asyncio.sleep(0.05)


def look(name):
    shape, colour = ("cylinder", [200, 30, 30]) if name == "cup" else ("box", [30, 30, 200])
    return {"shape": shape, "colour": colour, "size": [0.08, 0.08, 0.1]}


@in_memory
async def test_it_is_shown_each_action_on_a_cup_and_knows_them_on_a_box_after_a_restart(ecology, lab):
    text = """
        components:
          anchoring: {use: anchoring}
          hands: {use: hand-intentions, with: {hand: right hand, body: [0, 0], model: hands.json}}
        """
    home = lab.write("home.yaml", text)
    await ecology.load(home)
    camera = await ecology.add("camera", Camera())
    with pytest.raises(peis.Refused, match="not watching"):
        await ecology.me.call("hands/show", {"action": "push", "target": "cup"})
    await ecology.start("watch", {"type": "Intention"})
    moves = [("reach", (0, 0)), ("push", (0, 0.15)), ("pull", (0, -0.15)), ("retract", (0, -0.25))]
    async with peis.join("cup") as cup:
        cup.put("physical", look("cup"))
        await camera.act(None, "cup", (0, 0))
        with pytest.raises(peis.Refused, match=r'no "mug".*cup, box \d'):
            await ecology.me.call("hands/show", {"action": "push", "target": "mug"})
        for action, shift in [*moves, ("wave", (0.1, 0))]:
            shown = ecology.me.call("hands/show", {"action": action, "target": "cup"})
            await asyncio.gather(shown, camera.act(action, "cup", shift))
        assert await ecology.me.call("hands/undo") == dict.fromkeys(hands.ACTIONS, 1)

    for name in ("hands", "anchoring"):
        await ecology.remove(name)
    await ecology.load(home)
    await camera.act(None, "cup", (0, 0))
    for action, shift in moves:
        acting = asyncio.create_task(camera.act(action, "box", shift))
        await asyncio.sleep(1.3)
        assert (await ecology.me.get("hands/doing")).value.startswith(f"{action} box")
        await acting
        assert (await ecology.me.get("hands/doing")).value == "rest"
    await asyncio.sleep(5)
    assert await ecology.me.find("hands/intention") == []
