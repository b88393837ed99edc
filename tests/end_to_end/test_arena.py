"""The arena, in which a robot plans with what it has learned."""

import asyncio
import os
import signal

import pytest
from demos import run
from lab import ROOT, SOAK, pid_of, until

import peis

SEEDS = range(1, 21 if SOAK else 2)


@pytest.mark.long
@pytest.mark.timeout(3000)
def test_with_new_cans_it_reaches_the_other_room(lab):
    """On odd seeds one can looks liftable, and is not."""
    verdicts = [run(lab, "arena", "--seed", seed) for seed in SEEDS]
    print("learned rules:", tally(verdicts))
    assert sum(not each["faults"] for each in verdicts) >= 0.9 * len(SEEDS), verdicts
    assert verdicts[0]["lifts_for_the_door"] == 2 and '"holding" was expected' in verdicts[0]["surprises"][0]


@pytest.mark.timeout(3000)
@pytest.mark.parametrize("baseline", ["NearestNeighbours", "TryEverything"])
@pytest.mark.soak
def test_a_baseline_has_a_fair_chance(lab, monkeypatch, baseline):
    """It gets past the door with the cans that it knows. How it fares with new ones is printed."""
    monkeypatch.setenv("PEIS_ARENA_MAP", f"peis_sim.judges.baselines:{baseline}")
    print(f"{baseline}:", tally([run(lab, "arena", "--seed", seed) for seed in SEEDS]))
    monkeypatch.setenv("PEIS_ARENA_CANS", "familiar")
    verdict = run(lab, "arena", "--seed", 2)
    assert verdict["reached"], verdict


def tally(verdicts):
    keys = "reached", "lifts_for_the_door", "needless_lifts", "gone_but_on_the_map"
    return {key: sum(each[key] for each in verdicts) for key in keys}


@pytest.mark.timeout(300)
@pytest.mark.parametrize(("cans", "cue", "reached"), [("colour", "red", True), ("bare", "curvature", False)])
@pytest.mark.soak
def test_in_another_world(lab, monkeypatch, cans, cue, reached):
    monkeypatch.setenv("PEIS_ARENA_CANS", cans)
    verdict = run(lab, "arena", "--seed", 2)
    assert (verdict["faults"], verdict["reached"]) == ([], reached) and verdict["cue"][0].startswith(cue)
    assert reached or "nothing in yard is known to afford Lifting" in verdict["problem"]


@pytest.mark.timeout(400)
async def test_after_a_restart_a_second_robot_with_the_same_body_needs_no_exploring(lab, monkeypatch):
    monkeypatch.setenv("PEIS_DEMO_SPEED", "20")
    file = (ROOT / "configs" / "arena.yaml").read_text()
    twin = file.replace("rover", "twin").replace("cans:", "restocked: true, cans:")
    async with peis.join("probe", ecology="arena") as me:
        for text, task in ((file, "explore"), (twin, "cross")):
            up = lab.spawn("up", lab.write("arena.yaml", text))
            await until(me, "configurator/@types")
            await me.call("configurator/start", task)
            async with me.subscribe(f"configurator/@task/{task}") as reports:
                while (await anext(reports)).value["state"] != "done":
                    pass
            agents = [each["agent"] for each in await me.call("experience/episodes")]
            truth = await me.call("world/truth")
            os.kill(await pid_of(me, "experience"), signal.SIGKILL)
            up.terminate()
            await asyncio.to_thread(up.wait)
    assert truth["poses"]["twin"][0] > 3.5 and agents.count("twin") == 1 and agents.count("rover") >= 10
