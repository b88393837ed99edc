"""The example in which a home foresees where its resident is walking, in real processes."""

import asyncio
import math

from lab import PATIENCE, ROOT, is_value, task_is, until

DOOR = 7, 2


async def test_the_light_comes_on_before_they_arrive_and_the_robot_leaves_the_doorway(lab, me):
    lab.spawn("up", ROOT / "examples" / "make-way" / "ecology.yaml", "--ecology", "default")
    await task_is(me, "courtesy", "running")
    await task_is(me, "light.kitchen", "running", using="heading")
    await is_value(me, "rover-aside/aside", False)
    await until(me, "heading/destination", lambda value: value["in"] == "living")
    walk = asyncio.create_task(me.call("tracker/walk", {"route": [DOOR, [8.5, 2.5]]}, timeout=2 * PATIENCE))
    lit_at, nearest = None, math.inf
    while not walk.done():
        if not lit_at and [t.value for t in await me.find("kitchen-lamp/light")] == [True]:
            lit_at = (await me.call("tracker/truth"))["place"]
        person, world = await asyncio.gather(me.call("tracker/truth"), me.call("world/truth"))
        nearest = min(nearest, math.dist(person["place"], world["poses"]["rover"][:2]))
        await asyncio.sleep(0.1)
    await walk
    print(f"lit at {lit_at}; the person and the robot's middle came within {nearest:.2f} m")
    assert lit_at and lit_at[0] < DOOR[0] - 1
    assert True not in [t.value for t in await me.find("bedroom-lamp/light")]
    assert nearest > 0.5  # the robot began within 0.06 m of their way
    assert world["touched"]["rover"] == []
    await is_value(me, "rover-aside/aside", False)
