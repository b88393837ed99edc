import asyncio

from peis_components.affordances.finder import Finder
from peis_components.perception.anchoring.component import Anchoring
from peis_components.perception.function_from_shape.component import FunctionPredictor

import peis
from peis.testing import in_memory


def piece(category, x, measure):
    return {"shape": category, "colour": [90] * 3, "size": [0.4] * 3, "place": [x, 0], "serves": {category: measure}}


class Rover(peis.Component):
    """It sees what is in the room to which it last went."""

    going = peis.Output("Going", of="rover", to="<to>")

    async def run(self):
        self.eye.seen = self.rooms[self.bound["to"]]
        self.eye.visited.append(self.bound["to"])
        self.going.put({"state": "there"})


class Eye(peis.Component):
    percepts = peis.Output("Percepts")

    async def run(self):
        while True:
            seen = self.seen
            await asyncio.sleep(1)
            self.percepts.put({"seen": seen})


async def search(ecology, rooms):
    eye, rover = Eye(), Rover()
    eye.seen, eye.visited, rover.eye, rover.rooms = [], [], eye, rooms
    finder = Finder(robot="rover", lookouts=list(rooms))
    components = {"eye": eye, "rover": rover, "anchoring": Anchoring(), "shapes": FunctionPredictor(), "finder": finder}
    for name, component in components.items():
        await ecology.add(name, component)
    await ecology.start("seat", {"type": "Finding", "of": "rover", "act": "Sitting"})
    return eye.visited


@in_memory
async def test_it_looks_on_past_a_doubtful_seat_and_stops_at_a_sure_one(ecology):
    shelf = piece("shelf", 0, 1) | {"serves": {"shelf": 1, "chair": 0.95}}
    rooms = {"hall": [shelf, piece("stool", 2, 0.6)], "den": [piece("chair", 4, 0.9)], "attic": []}
    visited = await search(ecology, rooms)
    await ecology.task("seat", "done")
    found = await ecology.until("finder/found", bool)
    assert (found["called"], list(found["place"]), visited) == ("chair", [4, 0], ["hall", "den"])


@in_memory
async def test_with_no_seat_it_says_so(ecology):
    await search(ecology, {"hall": [piece("table", 0, 1)]})
    report = await ecology.me.tasks.wait("seat", "failed", "waiting", "done", timeout=300)
    assert "nothing that it has seen affords Sitting" in str(report.obstacle)
