"""The arena, in which a robot plans with what it has learned."""

import asyncio
import os
import signal

import pytest
from demos import changed, judged, run
from lab import pid_of, until

import peis

SEEDS = range(1, 21)


@pytest.mark.timeout(600)
async def test_with_new_cans_it_reaches_the_other_room_and_after_a_restart_a_twin_needs_no_exploring(lab, monkeypatch):
    """On odd seeds one can looks liftable, and is not."""
    verdict = await judged(lab, "arena", changed("arena"), seed=1)
    assert verdict["faults"] == [] and verdict["lifts_for_the_door"] == 2
    assert '"holding" was expected' in verdict["surprises"][0]

    monkeypatch.setenv("PEIS_DEMO_SPEED", "20")
    twin = changed("arena", ("rover", "twin"), ("cans:", "restocked: true, cans:"))
    async with peis.join("probe", ecology="arena") as me:
        os.kill(await pid_of(me, "experience"), signal.SIGKILL)
        await asyncio.to_thread(lab.close)
        lab.spawn("up", lab.write("arena.yaml", twin))
        await until(me, "twin/abilities")
        await until(me, "configurator/@types")
        await me.tasks.start("cross")
        await me.tasks.wait("cross", "done", timeout=300)
        agents = [each["agent"] for each in await me.call("experience/episodes")]
        truth = await me.call("world/truth")
    assert truth["poses"]["twin"][0] > 3.5 and agents.count("twin") == 1 and agents.count("rover") >= 10


@pytest.mark.long
@pytest.mark.soak
@pytest.mark.timeout(3000)
def test_with_new_cans_it_reaches_the_other_room_on_most_seeds(lab):
    verdicts = [run(lab, "arena", "--seed", seed) for seed in SEEDS]
    print("learned rules:", tally(verdicts))
    assert sum(not each["faults"] for each in verdicts) >= 0.9 * len(SEEDS), verdicts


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
