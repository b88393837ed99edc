"""Rules bind the robots that decide for themselves too, and fail safe."""

import asyncio
import math

import numpy as np
import pytest
from peis_components.localisation.pose import Pose

import peis
from peis.ecology.file.load import load
from peis.testing import in_memory

HOME = """
    rules:
      private: {forbid: [{type: Going, to: bedroom}, {type: Opening, room: bedroom}], when: {test/asleep: true}}
      baby: {forbid: [{type: Going, to: cot, of: b}]}
    components:
      rooms: {use: rooms, with: {outlines: {hall: [[-1, -1], [0.5, 1]], bedroom: [[0.5, -1], [2, 1]]}}}
      opener: {use: actuator, with: {act: Opening, call: open, until: {open: true}}}
      cleaner: {use: navigator, with: {robot: a, radius: 0.16}}
      map: {use: scan-navigability, with: {robot: b, radius: 0.16}}
      goto: {use: goto, with: {robot: b, places: {cot: [-0.5, 0.6]}}}
"""


class Robot(peis.Component):
    """It is in an empty room from -1, -1 to 2, 1."""

    robot: str
    pose = peis.Output("Pose", of="<robot>")
    scan = peis.Output("LaserScan", of="<robot>")
    here, farthest = Pose(0, 0, 0), 0

    async def run(self):
        while True:
            (x, y, heading), angles = self.here, np.radians(np.arange(0.5, 360, 2))
            cos, sin = np.cos(angles + heading), np.sin(angles + heading)
            ranges = np.minimum((np.where(cos > 0, 2, -1) - x) / cos, (np.sign(sin) - y) / sin)
            self.pose.put(self.here._asdict())
            self.scan.put(
                {"ranges": ranges, "angle_min": angles[0], "angle_increment": math.radians(2), "range_max": 4}
            )
            self.farthest = max(self.farthest, x)
            await asyncio.sleep(0.2)


class Wheels(peis.Component):
    robot: str
    command = peis.Input("VelocityCommand", of="<robot>", max_age=1)
    velocity = peis.Output("Velocity", of="<robot>")

    async def run(self):
        async for t in self.command:
            self.body.here = self.body.here.then(Pose(0.2 * t.value["linear"], 0, 0.2 * t.value["angular"]))
            self.velocity.put(t.value)


async def robot(ecology, lab, name):
    await ecology.load(lab.write("home.yaml", HOME))
    wheels = await ecology.add("wheels", Wheels(robot=name))
    wheels.body = await ecology.add("body", Robot(robot=name))
    return wheels.body


@pytest.mark.parametrize("asleep", [True, None, "unavailable", math.nan, False])
def test_the_cleaner_keeps_out_of_a_private_room_unless_the_rule_is_known_to_be_off(lab, asleep):
    @in_memory
    async def farthest(ecology):
        ecology.me.put("asleep", asleep)
        body = await robot(ecology, lab, "a")
        await ecology.start("clean", {"type": "Cleaning", "of": "a"})
        await ecology.until("configurator/@task/clean", lambda report: report["state"] == "done", timeout=300)
        assert body.farthest > 1.5 if asleep is False else 0 < body.farthest < 0.5 - 0.16

    farthest()


@in_memory
async def test_neither_coordinates_nor_a_lost_plan_lead_into_a_private_place(ecology, lab):
    body = await robot(ecology, lab, "b")
    ecology.me.put("plan", {"rooms": ["misshapen"]})
    for to, reason in (("1.5 0", "out of bedroom"), ("-0.5 0.6", "out of cot"), ("1.4 0", "knows no such place")):
        if "no such" in reason:
            await ecology.remove("rooms")
        await ecology.start("go", {"type": "Going", "of": "b", "to": to})
        await ecology.until("configurator/@task/go", lambda report, reason=reason: reason in str(report))
    assert body.here == (0, 0, 0)


@in_memory
async def test_an_actuator_goes_by_the_things_room(ecology, lab):
    await ecology.load(lab.write("home.yaml", HOME))
    async with peis.join("door") as door:
        door.put("room", "bedroom")
        door.serve("open", lambda: door.put("open", True))
        await ecology.start("open", {"type": "Opening", "thing": "door"})
        assert 'the rule "private" forbids it' in str(await ecology.task("open", "failed"))
        door.put("room", "hall")
        await ecology.task("open", "done")


@pytest.mark.parametrize(
    ("forbid", "message"),
    [("[]", "it needs"), ("[{type: Going, room: hall}]", 'with "to"'), ("[{type: Opening, thng: door}]", '"thing"')],
)
def test_a_rule_that_would_forbid_nothing_is_a_mistake(lab, forbid, message):
    with pytest.raises(peis.Invalid, match=message):
        load(lab.write("home.yaml", f"rules: {{odd: {{forbid: {forbid}}}}}\ncomponents: {{clock: {{use: clock}}}}"))
