"""What a learner says of its classes, for data that it was not written for."""

import asyncio

import numpy as np
import pytest
from peis_components.affordances.learner import Learner
from peis_components.panels.learning import PANELS

import peis
from peis.console.panels.sheet import sheet_of
from peis.panels import Source
from peis.testing import in_memory


class Teacher(peis.Component):
    episode = peis.Output("Episode", at="bench", event=True)


async def taught(ecology, episodes):
    teacher = await ecology.add("teacher", Teacher())
    await ecology.add("learner", Learner(classes=len({str(kind) for kind, _ in episodes})))
    await ecology.start("learn", "Affordances(at=bench)")
    await ecology.task("learn", "running")
    async with ecology.me.view("learner/@models") as shown:
        for number, (_, episode) in enumerate(episodes, 1):
            await teacher.episode.emit({"stream": "s", "number": number, "action": "drop"} | episode)
        await asyncio.wait_for(shown.until(lambda: counted(shown) == [len(episodes)]), 3600)
        return shown["learner/@models"]


def counted(shown):
    return [model["episodes"] for value in shown.values() for model in value["models"]]


def rows(value):
    source = Source("learner", "models", {"models": value}.get)
    cards = sheet_of("learner/models", PANELS[0].draw(source)).cards
    return [f"{row['title']} {row['text']}" for card in cards for row in card["rows"]]


def drops(kinds, shape):
    random = np.random.default_rng(0)

    def drop(kind):
        thing = {"age": random.normal(), "hardness": kind + random.normal(0, 0.05)}
        return {
            "object": shape(thing),
            "effect": shape({"bounce": 10 * kind + random.normal(0, 0.3), "loud": kind > 0}),
        }

    return [(kind, drop(kind)) for kind in kinds]


@in_memory
async def test_named_features_give_each_class_words_and_a_true_example(ecology):
    episodes = drops([0, 1, 2] * 5, dict)
    surprise = {"object": episodes[0][1]["object"], "effect": episodes[2][1]["effect"]}
    value = await taught(ecology, [*episodes, (2, surprise)])
    [model] = value["models"]
    found = {}
    for meaning in model["meanings"]:
        kind, example = [*episodes, (2, surprise)][meaning["example"]["number"] - 1]
        assert meaning["example"]["measured"]["bounce"] == example["effect"]["bounce"]
        found[kind] = {trait["words"] for trait in meaning["does"]}
    assert found == {0: {"low bounce", "not loud"}, 1: {"medium bounce", "loud"}, 2: {"high bounce", "loud"}}
    assert model["hits"][-4:] == [True, True, True, False]
    [wrong] = [row for row in rows(value) if "wrongly" in row]
    before, after = wrong.split("\n")
    assert "Episode 16" in before and "low bounce" in before and "high bounce" in after
    assert any("low bounce" in row and "Such objects: low hardness." in row for row in rows(value))


@pytest.mark.parametrize(
    ("extras", "words"),
    [
        ({}, "high effect 1"),
        ({"effect_terms": [{"name": "bounce", "high": "bounces"}, {"name": "noise"}]}, "bounces"),
        ({"effect_terms": ["too few"], "object_terms": 7, "picture": "none"}, "high effect 1"),
    ],
)
@in_memory
async def test_a_bare_row_is_numbered_unless_it_comes_with_terms(ecology, extras, words):
    episodes = drops([0, 1] * 2, lambda features: np.array(list(features.values()), float))
    value = await taught(ecology, [(kind, episode | extras) for kind, episode in episodes])
    assert any(row.startswith("Class") and words in row for row in rows(value))


@in_memory
async def test_a_rare_class_keeps_its_example_and_a_stopped_learner_can_forget(ecology):
    value = await taught(ecology, drops([1] + [0] * 16, dict))
    assert 1 in [meaning["example"]["number"] for meaning in value["models"][0]["meanings"]]
    saved = (await ecology.me.find("learner/@learned"))[0].value
    assert len(saved["casebooks"]["drop"]["cases"]) == 13
    await ecology.stop("learn")
    await ecology.task("learn", "stopped")
    async with ecology.me.view("learner/@models") as shown:
        assert counted(shown) == [17]
        await ecology.me.call("learner/forget", "drop")
        await asyncio.wait_for(shown.until(lambda: counted(shown) == []), 10)


@in_memory
async def test_an_episode_that_brings_no_terms_leaves_the_words_as_they_were(ecology):
    await ecology.add("learner", Learner(at="table", classes=2))
    terms = {"effect_terms": [{"name": "top speed", "low": "crawls", "high": "races"}]}
    for number in range(1, 12):
        episode = {"stream": "s", "number": number, "action": "push", "object": {"height": number % 2}}
        speed = number % 2 + number / 100
        episode |= {"effect": [speed]} | terms if number < 11 else {"effect": {"top_speed": speed}}
        await ecology.me.call("learner/record", {"episode": episode})
    [model] = (await ecology.until("learner/models", bool))["models"]
    assert {each["does"][0]["words"] for each in model["meanings"]} == {"crawls", "races"}
