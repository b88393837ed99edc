"""From episodes to triples, cues and rules."""

import asyncio

import numpy as np
import pytest
from msgspec.structs import replace
from peis_components.affordances.action_models import ActionModel, Concept
from peis_components.affordances.cues import DISCOUNT
from peis_components.affordances.episodes import Episode, Stage
from peis_components.affordances.experience import Experience
from peis_components.affordances.mining import mine, rule_for
from peis_components.affordances.repository import learn
from peis_components.affordances.triples import Triple, best
from peis_components.people.relations import Agent, Relations

import peis
from peis.testing import in_memory

ACTS = {"Lifting": {"rise": {"above": 0.1}}}


def lifts(count, seed=0, decides="top", agent="rover", action="lift"):
    random = np.random.default_rng(seed)
    for number in range(1, count + 1):
        is_flat, is_red = map(bool, random.random(2) < 0.5)
        afar = {"red": random.uniform(30, 100) + 130 * is_red, "width": random.uniform(0.07, 0.09)}
        close, holds = {"top": random.normal(20 * (not is_flat), 2)}, is_flat if decides == "top" else is_red
        effect = {"rise": random.normal(0.25 * holds, 0.005), "sway": random.random(), "seconds": random.normal(2, 0.1)}
        stages = [Stage("approach", afar), Stage("lower", close), Stage("raise", {"flux": random.normal(holds, 0.05)})]
        yield Episode(f"{agent} {seed} {action}", number, action, afar | close, effect, agent, "crane", stages)


def likely(repository):
    return [each for each in repository.triples if each.act and (each.probability or 0) > 0.5]


@pytest.mark.parametrize("decides", ["top", "red"])
def test_the_cue_is_whatever_decides_and_the_outcome_leaves_noise_out(decides):
    for seed in range(10):
        (triple,) = likely(learn(list(lifts(30, seed, decides)), ACTS))
        assert (list(triple.cue), list(triple.outcome)) == ([decides], ["rise"]) and triple.probability > 0.9


@pytest.mark.parametrize(("decides", "action", "stages_left"), [("top", "lower", 1), ("red", "approach", 2)])
def test_the_reward_is_carried_back_to_the_earliest_cue(decides, action, stages_left):
    cues = learn(list(lifts(60, decides=decides)), ACTS).cues
    (earliest,) = [each for each in cues if each.is_earliest]
    assert (earliest.action, list(earliest.cue)) == (action, [decides])
    assert earliest.value == pytest.approx(DISCOUNT**stages_left)
    assert all(0.2 < each.value < 0.6 for each in cues if each.stage < earliest.stage)


def test_outcomes_are_partitioned_with_no_act_and_equal_ones_are_noticed():
    random, episodes = np.random.default_rng(0), []
    for action, reaches in (("kick", [0, 1, 2]), ("beat", [0, 1]), ("stroke", [0])):
        for number in range(90):
            reach = reaches[number % len(reaches)]
            effect = {"moved": random.normal(reach, 0.03), "noise": random.normal(len(action) * 9)}
            episodes.append(Episode(action, number + 1, action, {"kind": f"kind {reach}"}, effect))
    triples = {(each.behaviour, each.cue.get("kind")): each for each in learn(episodes, {}).triples}
    assert len(triples) == 6 and all(set(each.outcome) <= {"moved"} for each in triples.values())
    assert triples["kick", "kind 1"].outcome["moved"].keys() == {"above", "below"}
    assert (triples["kick", "kind 1"].same_as, triples["kick", "kind 2"].same_as) == (["beat"], [])
    assert triples["stroke", None].outcome == {}


def test_one_surprise_does_not_undo_a_cue():
    kept = 0
    for seed in range(100):
        tried = [[each for each in lifts(40, seed) if (each.effect["rise"] > 0.1) == lifted][:6] for lifted in (0, 1)]
        decoy = replace(tried[0][0], object={"red": 250, "width": 0.12, "top": 0.5})
        triples = likely(learn([*tried[0], *tried[1], decoy], ACTS))
        kept += [(list(each.cue), each.probability) for each in triples] == [(["top"], 0.812)]
    assert kept >= 95


def test_experience_outweighs_a_triple_that_was_written_wrong():
    wrong = Triple("crane", {"top": {"above": 10}}, "lift", act="Lifting")
    assert learn([], ACTS, [wrong]).triples[0].probability == 0.9
    assert learn(list(lifts(40)), ACTS, [wrong]).triples[0].probability < 0.3


def test_the_narrower_of_a_written_and_a_learned_cue_decides():
    broad = Triple("crane", {"width": {"below": 1}}, "lift", act="Lifting")
    triples = learn(list(lifts(60)), ACTS, [broad]).triples
    assert best(triples, "crane", "Lifting", {"width": 0.1, "top": 20}).probability < 0.05


def test_acts_may_overlap_and_what_was_not_measured_does_not_count():
    episodes = [*lifts(20), *(replace(each, effect={}) for each in lifts(20, 1))]
    triples = likely(learn(episodes, ACTS | {"Pushing": {"rise": {"above": 0.2}}}))
    assert [(each.act, list(each.cue)) for each in triples] == [("Lifting", ["top"]), ("Pushing", ["top"])]
    assert triples[0].probability > 0.9
    plain = [replace(each, effect={"held": each.effect["rise"] > 0.1}) for each in lifts(30)]
    assert sorted(each.outcome["held"] for each in learn(plain, {}).triples) == [False, True]


PLANTED = [
    ({"top": {"below": 8}, "weight": {"below": 2}}, 0.9),
    ({"top": {"below": 8}, "weight": {"above": 2}, "metal": "steel"}, 0.6),
    ({"top": {"below": 8}, "weight": {"above": 2}, "metal": {"in": ["tin", "zinc"]}}, 0.25),
    ({"top": {"above": 8}}, 0.05),
]


def planted(count, seed):
    """Return rows, their outcomes, and which of the planted rules each is under."""
    random = np.random.default_rng(seed)
    top, weight, red = random.uniform(0, [11, 6, 255], (count, 3)).T
    metal, wet = random.choice(["steel", "tin", "zinc"], count), random.random(count) < 0.5
    under = np.select([top > 8, weight < 2, metal == "steel"], [3, 0, 1], 2)
    columns = {"top": top, "weight": weight, "red": red, "metal": metal, "wet": wet}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*(x.tolist() for x in columns.values()), strict=True)]
    return rows, random.random(count) < np.array([chance for _, chance in PLANTED])[under], under


@pytest.mark.parametrize("seed", range(5))
def test_planted_rules_are_recovered(seed):
    rows, outcomes, _ = planted(6000, seed)
    rules = mine(rows, outcomes.tolist())
    assert {name for each in rules for name in each.cue} == {"top", "weight", "metal"} and len(rules) == len(PLANTED)
    rows, outcomes, under = planted(12_000, seed + 100)
    for number, (cue, chance) in enumerate(PLANTED):
        own = [rows[index] for index in np.flatnonzero(under == number)]
        assert not peis.unmet(cue, own[0])
        found = [rule_for(rules, row) for row in own]
        rule = max(rules, key=found.count)
        assert np.mean([each is rule for each in found]) > 0.95
        assert rule.chance(True) == pytest.approx(outcomes[under == number].mean(), abs=0.05)
        assert rule.chance(True) == pytest.approx(chance, abs=0.05)


def test_noise_gives_no_rule_and_a_border_leaves_no_gap():
    random = np.random.default_rng(0)
    rows = [{f"x{n}": random.random() for n in range(10)} for _ in range(500)]
    assert [each.cue for each in mine(rows, list(random.random(500) < 0.5))] == [{}]
    rules = mine([{"x": x} for x in [0] * 9 + [10] * 9], [False] * 9 + [True] * 9)
    assert rules[0].cue == {"x": {"below": 5}} and rule_for(rules, {"x": 5}) is rules[1]


async def record(ecology, episodes):
    for each in episodes:
        await ecology.me.call("experience/record", {"episode": each})


class Gripping(peis.Component):
    done = peis.Output("Lifting")
    on_demand = True

    async def run(self):
        self.done.put(True)


@in_memory
async def test_a_concept_is_unknown_at_first_and_then_usable_in_when(ecology):
    concepts, me = {"liftable": Concept({"Lifting": True}, 0.8)}, ecology.me
    await ecology.add("experience", Experience(acts=ACTS))
    settings = {"observed": ["top", "red"], "predicted": ["Lifting"], "situation": "test/seen", "concepts": concepts}
    await ecology.add("model", ActionModel(episodes={"action": "lift"}, **settings))
    await ecology.add("grip", Gripping(), when={"model/liftable": True})
    me.put("seen", {"top": 0.5, "red": 1})
    await record(ecology, lifts(4))
    await ecology.start("lift", "Lifting")
    assert "unknown" in (await me.call("model/predict", {"situation": {"top": 0.5, "red": 1}}))["text"]
    assert "model/liftable is absent" in str(await ecology.task("lift", "waiting"))
    me.put("seen", {"top": 21, "red": 1})
    await record(ecology, lifts(30))
    await ecology.until("model/liftable", False)
    me.put("seen", {"top": 0.5, "red": 1})
    await ecology.task("lift", "done")
    assert (await me.call("model/rules"))[0]["text"].startswith(
        "if top below 10.0, then Lifting is true, with probability 0.9"
    )

    await record(ecology, [*lifts(12, 1, agent="twin"), *lifts(12, 2, "red", "odd"), *lifts(2, 3, agent="new")])
    verdicts = [(await me.call("model/test", agent))["conforms"] for agent in ("twin", "odd", "new")]
    assert verdicts == [True, False, None]
    await record(ecology, lifts(60, 4, "red", "odd"))  # its own episodes do not vouch for it
    assert (await me.call("model/test", "odd"))["conforms"] is False


@in_memory
async def test_a_bad_episode_is_refused_and_a_repeat_ignored(ecology):
    await ecology.add("experience", Experience(acts=ACTS))
    await ecology.add("model", ActionModel(observed=["colour"], predicted=["rise"]))
    await record(ecology, [*lifts(60), *lifts(3)])
    for bad in ({"top": float("nan")}, {"top": [1]}, "flat", {"action": 1}):
        with pytest.raises(peis.Refused, match="channel"):
            await record(ecology, [Episode("bad", 1, "lift", bad, {})])
    await record(
        ecology, [Episode("odd", 1, "lift", {"top": "flat"}, {}, body="crane"), Episode("odd", 2, "poke", [1], [2])]
    )
    repository = (await ecology.me.get("experience/repository")).value
    assert repository["episodes"] == 62 and max(each["probability"] or 0 for each in repository["triples"]) > 0.95
    with pytest.raises(peis.Refused, match=r'no episode has "colour"\. They have: .*red'):
        await ecology.me.call("model/rules")
    await ecology.me.call("experience/forget")
    assert await ecology.me.call("experience/episodes") == []


@in_memory
async def test_relations_go_by_the_triples_of_an_agents_body(ecology):
    await ecology.add("experience", Experience(acts=ACTS))
    await ecology.add("relations", Relations())
    await ecology.add("twin", Agent(body="crane"))
    await ecology.add("vacuum", Agent())
    await ecology.start("know", "Relations")
    await record(ecology, lifts(30))
    async with peis.join("can") as can:
        can.put("top", 0.3)
        await asyncio.sleep(1)
        answer = (await ecology.me.call("relations/ask", {"agent": "vacuum", "thing": "can"}))["Lifting"]
        assert (answer["can"], answer["others"]) == (False, ["twin"])
        can.put("top", 25)
        answer = (await ecology.me.call("relations/ask", {"agent": "twin", "thing": "can"}))["Lifting"]
        assert answer["why"].startswith("that mostly fails for top above")
