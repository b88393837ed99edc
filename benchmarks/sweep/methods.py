"""Mapping, perception and language, on inputs that are made up here."""

import json
import math
import random
from pathlib import Path

import buildings
import furniture
import numpy as np
from peis_components.language import Dialogue, Scene, Thing
from peis_components.language.mining import TextMiner
from peis_components.localisation import Mapper
from peis_components.perception import functions, objects
from peis_components.signal_maps import SignalMap

from sweep import case, command, running

LAMP = """
import asyncio, peis

class Lamp(peis.Component):
    room: str
    state = peis.Output("Light", room="<room>", writable=True)

    async def run(self):
        self.state.put(False)
        await asyncio.Future()
"""


@case("`Mapper`, round one block of corridors after another", "Python", 240, "scans")
def mapper(size, meter):
    crossings = range(0, 9 + size // 15, 8)
    floor = buildings.corridors(crossings, [0, 8], lambda chance: chance.uniform(2, 6))
    corners = [0j, *(x + each for x in crossings[:-1] for each in (8, 8 + 8j, 8j, 0j, 8))]
    truth, laser = buildings.route(corners, step=0.4, turn=0.3)[: size + 1], buildings.Laser(floor, reach=10)
    scans, found = [laser.scan(pose) for pose in truth], Mapper(start=truth[0])
    with meter:
        for wheels, ranges in zip(buildings.odometry(truth), scans, strict=True):
            found.add(wheels, laser.angles, ranges)
        assert len(found.trajectory()) == len(truth)


@case("`objects`, of boxes on a floor", "Python", 100_000, "pixels")
def depth_image(size, meter):
    boxes = [
        furniture.mesh([furniture.box(0.1, 0.1, 0.1)], place=(x / 5, y / 5, 0)) for x in range(3) for y in range(3)
    ]
    depth = furniture.depth_image(boxes, furniture.projection((-0.7, 0.2, 0.8), (0.2, 0.2, 0)))
    scale = math.sqrt(size / depth.size)
    rows, columns = ((np.arange(int(each * scale)) / scale).astype(int) for each in depth.shape)
    depth = depth[np.ix_(rows, columns)]
    with meter:
        found = objects(depth, np.diag([scale, scale, 1]) @ furniture.CAMERA)
    assert found.max() >= 5 or size < 100_000


@case("`functions`, of a chair", "Python", 50_000, "faces")
def shape(size, meter):
    triangles = np.concatenate(furniture.chair(np.random.default_rng(0))).reshape(-1, 3, 3)
    while len(triangles) < size:
        cut, rest = triangles[: size - len(triangles)], triangles[size - len(triangles) :]
        a, b, c = cut.transpose(1, 0, 2)
        middle = (a + b) / 2
        triangles = np.concatenate([rest, np.stack([c, a, middle], 1), np.stack([b, c, middle], 1)])
    with meter:
        assert functions(*furniture.mesh([triangles]))["chair"] > 0


def things(size):
    chance, side = random.Random(0), 2 + math.sqrt(size)
    for kind in ["chair", "table", *["box"] * size]:
        yield kind, [chance.uniform(0, side), chance.uniform(0, side)], chance.choices(range(256), k=3)


@case("`Dialogue`, finding what is meant", "Python", 100, "things")
def dialogue(size, meter):
    known = [Thing(id, [kind], place, colour=colour) for id, (kind, place, colour) in enumerate(things(size))]
    with meter:
        scene = Scene(known, Thing.agent("robot", -1, 0, 0))
        for text in "box", "nearest box", "box nearest to the chair":
            assert Dialogue(scene).hear(f"go to the {text}")


@case("`say`, to switch one room's light", "command line", 30, "rooms")
def say(size, meter):
    Path("lamps.py").write_text(LAMP)
    lamps = {f"lamp{n}": {"use": "lamps:Lamp", "with": {"room": f"office {n}"}, "device": "hub"} for n in range(size)}
    parts = lamps | {"words": {"use": "interpreter", "device": "hub"}}
    Path("ecology.yaml").write_text(json.dumps({"ecology": "sweep", "components": parts}))
    with running("up", until="are up"):
        command("get", f"lamp{size - 1}/state")
        with meter:
            assert "Understood" in command("say", "turn on the light in office 0")


@case("`mine --rules`", "command line", 500, "sentences")
def mine(size, meter):
    chance = random.Random(0)
    places = ["balcony", "kitchen", "garden", "garage", "hall", "roof", "cellar", "road", "bridge", "lift"]
    verbs = ["smoke", "eat", "sleep", "park", "run", "play", "cook", "walk", "wait", "sing"]
    forms = ["Do not {} in the {} after {} pm.", "You may {} in the {} for {} minutes.", "Never {} near the {} at {}."]
    said = [chance.choice(forms).format(chance.choice(verbs), chance.choice(places), n) for n in range(size)]
    Path("rules.md").write_text("\n\n".join(said))
    with meter:
        assert json.loads(command("mine", "rules.md", "--rules", "--json"))["affordances"]
    TextMiner().add(said[0])  # which loads the tagger
    with meter("`TextMiner`, all in one paragraph", "Python"):
        assert TextMiner().add(" ".join(said)).affordances()


@case("`SignalMap`, of 8 signals", "Python", 5000, "samples")
def signals(size, meter):
    walks = np.random.default_rng(0).normal(size=(8, size + 200)).cumsum(axis=1)
    with meter:
        SignalMap().fit({f"signal {number}": each for number, each in enumerate(walks)})
