"""A robot pushes a thing aside. The box slides along x or y, as far as the robot's rim presses it."""

import asyncio
import math

import pytest
from floors import RADIUS, WALLS, Body, Laser, add_robot, gaps_to
from peis_components.navigation.mover import Mover
from peis_components.perception.anchoring.component import Anchoring

from peis.testing import in_memory

HALF = 0.15


async def slide(me, body, place):
    while True:
        x, y = place
        body.boxes[-1] = box = (x - HALF, y - HALF, x + HALF, y + HALF)
        body.advance()
        if (overlap := RADIUS - gaps_to([box], [body.pose])[0]) > 0:
            axis = int(abs(y - body.pose[1]) > abs(x - body.pose[0]))
            place[axis] += overlap if place[axis] > body.pose[axis] else -overlap
        me.put("percepts", {"seen": [{"shape": "box", "colour": [9, 9, 9], "size": [2 * HALF] * 3, "place": place}]})
        await asyncio.sleep(0.1)


@pytest.mark.parametrize(
    ("start", "rules", "why"),
    [
        ((1.05, 1.3), "{}", None),
        ((0.3, 2.5), "{}", "no room to push"),
        ((1.05, 1.3), "{still: {forbid: [{type: Pushing, room: hall}]}}", 'the rule "still"'),
        ((1.05, 1.3), "{fragile: {forbid: [{type: Pushing, thing: vase}]}}", 'the rule "fragile"'),
    ],
)
@in_memory
async def test_it_pushes_where_there_is_room_and_no_rule_may_forbid_it(ecology, lab, start, rules, why):
    body, place = Body([*WALLS, WALLS[0]], (0.4, 0.4, 0)), list(start)
    sliding = asyncio.create_task(slide(ecology.me, body, place))
    await add_robot(ecology, lab.folder, body, Laser(), rules=rules)
    await ecology.add("anchoring", Anchoring())
    await ecology.add("mover", Mover(robot="r"))
    await ecology.start("aside", {"type": "Pushing", "of": "r", "thing": "{} {}".format(*start)})
    report = await ecology.task("aside", "failed" if why else "done")
    sliding.cancel()
    if why:
        assert why in str(report.obstacle)
        assert place == list(start)
    else:
        assert math.dist(place, start) > 0.6
        assert body.clearance(WALLS) > 0
        assert gaps_to(WALLS, [place])[0] > HALF
