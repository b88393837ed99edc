"""A task warns whoever reaches for the kettle, with `hand-intentions` and `anchoring` in real processes."""

import asyncio
import itertools

import hands
import numpy as np
from lab import eventually, is_value, until
from peis_components.people.intentions import HandModel, save

import peis

HOME = """
components:
  camera:
    provides: [{type: Position, key: hand, of: right hand}, {type: Percepts, key: percepts}]
  anchoring: {use: anchoring}
  hands:     {use: hand-intentions, with: {hand: right hand, body: [0, 0], model: hands.json}}
tasks:
  watch: {want: [{type: Intention, of: right hand}], start: true}
  warn:  {while: {hands/doing: reach kettle}, call: {camera/tell: The kettle is hot.}}
"""
KETTLE = {"shape": "cylinder", "colour": [200, 30, 30], "size": [0.1, 0.1, 0.2]}
BOX = {"shape": "box", "colour": [30, 30, 200], "size": [0.08, 0.08, 0.1]}
SEEN = [KETTLE | {"place": [-0.2, 0.55]}, BOX | {"place": [0.25, 0.5]}]


async def test_a_reach_for_the_kettle_is_warned_of_and_one_for_the_box_is_not(lab, me):
    save(HandModel().fit(hands.examples(2000)), lab.folder / "hands.json")
    lab.spawn("up", lab.write("home.yaml", HOME), "--ecology", "default")
    random, ticks, told = np.random.default_rng(0), itertools.count(), []

    async def film(start, end, seconds):
        """The camera keeps its own clock, so a busy machine does not make the hand stutter."""
        for share in np.linspace(0, 1, round(30 * seconds)):
            x, y = random.normal(np.add(start, hands.smooth(share) * np.subtract(end, start)), 0.002).tolist()
            camera.put("hand", {"x": x, "y": y, "time": next(ticks) / 30})
            camera.put("percepts", {"seen": SEEN})
            await asyncio.sleep(1 / 30)

    async def rest_until(place, condition):
        waiting = asyncio.create_task(condition)
        while not waiting.done():
            await film(place, place, 0.5)
        await waiting

    async with peis.join("camera") as camera, peis.join("kettle") as kettle:
        camera.serve("tell", told.append)
        kettle.put("physical", KETTLE)
        home, at_box, at_kettle = (0, 0.2), (0.21, 0.45), (-0.17, 0.49)
        await rest_until(home, until(me, "anchoring/anchors", lambda value: "kettle" in str(value)))
        await rest_until(home, is_value(me, "hands/doing", "rest"))
        await film(home, at_box, 1.2)
        await film(at_box, home, 1.2)
        await film(home, home, 0.5)
        assert told == []
        await film(home, at_kettle, 1.5)
        await rest_until(at_kettle, eventually(lambda: told))
    assert told == ["The kettle is hot."]
