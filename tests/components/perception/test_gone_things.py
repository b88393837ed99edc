"""A thing that should have been seen, and was not, leaves the anchors and the affordance map."""

import asyncio
import math

import numpy as np
import pytest
from peis_components.affordances.affordance_map import AffordanceMap
from peis_components.home.rooms import Rooms
from peis_components.people.relations import Agent
from peis_components.perception.anchoring.component import Anchoring

from peis.testing import in_memory

CAN = {"shape": "cylinder", "colour": [60, 60, 200], "size": [0.08, 0.08, 0.12], "place": [1, 1]}
ROOM = [[0, 0], [3, 0], [3, 3], [0, 3]]
BEFORE_THE_CAN = [[0, 0], [0.96, 0], [0.96, 3], [0, 3]]


async def show(ecology, seen, seconds, rate=5, **more):
    """Return the anchors afterwards."""
    for _ in range(round(seconds * rate)):
        ecology.me.put("percepts", {"seen": seen, **more})
        await asyncio.sleep(1 / rate)
    await asyncio.sleep(0.1)
    return (await ecology.me.get("anchoring/anchors")).value["anchors"]


@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize("view", [ROOM, np.array(ROOM, np.float32)], ids=["list", "array"])
@in_memory
async def test_a_thing_outlasts_a_short_dropout_and_goes_when_its_place_stays_empty(ecology, view, rate):
    await ecology.add("anchoring", Anchoring())
    for _ in range(3):
        await show(ecology, [CAN], 1, rate, view=view)
        assert [each["id"] for each in await show(ecology, [], 0.8, rate, view=view)] == [1]
    assert await show(ecology, [], 0.6, rate, view=view) == []


@pytest.mark.parametrize("view", [None, BEFORE_THE_CAN, [], [[0, 0], [3, 0], [math.nan, 3], [0, 3]], "kitchen"])
@in_memory
async def test_a_thing_stays_if_its_place_is_hidden_or_the_view_is_absent_or_bad(ecology, view):
    await ecology.add("anchoring", Anchoring())
    await show(ecology, [CAN], 1, view=view)
    assert len(await show(ecology, [], 60, view=view)) == 1


@in_memory
async def test_a_slow_observer_must_miss_it_several_times_and_its_own_clock_counts(ecology):
    await ecology.add("anchoring", Anchoring(gone_after=60))
    await show(ecology, [CAN], 1)
    for time in range(5):
        anchors = await show(ecology, [], 0.2, view=ROOM, time=100 * time)
        assert len(anchors) == (1 if time < 4 else 0)


@pytest.mark.parametrize("colour", [[200, 200, 40], [60, 180, 200]], ids=["unlike", "similar"])
@in_memory
async def test_a_thing_goes_when_another_stands_in_its_place_and_hides_it(ecology, colour):
    await ecology.add("anchoring", Anchoring())
    await show(ecology, [CAN], 6, view=BEFORE_THE_CAN)
    (anchor,) = await show(ecology, [CAN | {"colour": colour, "place": [1.03, 1]}], 2, view=BEFORE_THE_CAN)
    assert anchor["id"] != 1 and anchor["colour"] == colour


@in_memory
async def test_a_table_that_hides_a_thing_does_not_displace_it(ecology):
    await ecology.add("anchoring", Anchoring())
    await show(ecology, [CAN], 1)
    assert len(await show(ecology, [CAN | {"size": [1, 0.6, 0.7]}], 10, view=BEFORE_THE_CAN)) == 2


@in_memory
async def test_a_noisy_detector_that_misses_one_look_in_ten_loses_nothing(ecology):
    await ecology.add("anchoring", Anchoring())
    random = np.random.default_rng(0)
    for _ in range(1000):
        colour = (CAN["colour"] + random.normal(0, 12, 3)).clip(0, 255).tolist()
        can = CAN | {"colour": colour, "size": (CAN["size"] * random.normal(1, 0.05, 3)).tolist()}
        anchors = await show(ecology, [can] if random.random() > 0.1 else [], 0.2, view=ROOM)
    assert [each["id"] for each in anchors] == [1]


@in_memory
async def test_the_affordance_map_drops_a_thing_with_what_was_noted_of_it(ecology):
    await ecology.add("rover", Agent(body="crane"))
    ecology.me.put("repository", {"triples": [{"body": "crane", "cue": {}, "behaviour": "lift", "act": "Lifting"}]})
    await ecology.add("anchoring", Anchoring())
    await ecology.add("rooms", Rooms(outlines={"yard": [(0, 0), (3, 3)]}))
    links = {"anchors": "anchoring/anchors", "repository": "test/repository", "rooms": "rooms/plan"}
    links["agent"] = "rover/abilities"
    await ecology.add("map", AffordanceMap(robot="rover"), links=links)

    async def states(seen):
        await show(ecology, seen, 2, view=ROOM)
        return [each["acts"]["Lifting"]["state"] for each in (await ecology.me.call("map/survey"))["things"]]

    assert await states([CAN]) == ["affords"]
    await ecology.me.call("map/note", {"place": [1, 1], "failed": "Lifting"})
    assert await states([CAN]) == ["failed"]
    assert await states([]) == []
    assert await states([CAN]) == ["affords"]


@in_memory
async def test_wider_tolerances_match_what_a_camera_with_a_strong_tint_sees(ecology):
    ecology.me.put("physical", CAN)
    for tolerances, thing in (({}, None), ({"colour_bias": 30}, "test")):
        await ecology.add("anchoring", Anchoring(tolerances=tolerances))
        (anchor,) = await show(ecology, [CAN | {"colour": [100, 90, 170]}], 4)
        assert anchor["thing"] == thing
        await ecology.remove("anchoring")
