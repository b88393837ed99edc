"""From pushes on a table to a rover's mission, in one ecology."""

import asyncio

import pytest
from demos import changed, judged, run
from lab import task_is

import peis


@pytest.mark.long
@pytest.mark.timeout(400)
async def test_a_mission_and_a_chooser_use_what_pushing_taught_and_nothing_else_moves_the_arm(lab):
    file = changed("roll")
    assert "triples" not in file
    verdict = await judged(lab, "roll", file, seed=1)
    assert verdict["faults"] == [] and len(verdict["pushed"]) == 1
    async with peis.join("probe", ecology="roll") as me:
        before = len(await me.call("table/truth"))
        await me.tasks.start("pick")
        assert "explorer" not in (await task_is(me, "pick", "running"))["components"]
        await me.tasks.wait("pick", "done", timeout=120)
        assert (await me.call("learner/episodes"))[-1]["Rolling"]
        while len(pushes := await me.call("table/truth")) == before:  # the world notes a push once it is filmed
            await asyncio.sleep(0.05)
        assert [each["behaviour"] for each in pushes[before:]] == ["rolls"]


@pytest.mark.soak
@pytest.mark.timeout(400)
@pytest.mark.parametrize("seed", range(2, 11))
def test_the_roll_demo_passes(lab, seed):
    assert run(lab, "roll", "--seed", seed)["faults"] == []
