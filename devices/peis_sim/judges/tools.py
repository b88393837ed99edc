"""Judges `peis demo tools`."""

from typing import Any

import numpy as np

from peis_sim.engine.scene import Point
from peis_sim.engine.workbench import GOALS, STARTS, TOOLS
from peis_sim.judges.harness import PATIENCE, Facts, Trial, judge


@judge("an arm tries five tools on a puck at random, and then uses them. It is told nothing of their shapes")
async def tools(trial: Trial) -> Facts:
    trial.say("the console's Learning view shows what the camera sees, and what each tool affords")
    await _ask(trial, "offer", tools=list(TOOLS))
    await _ask(trial, "lay_out", puck=STARTS[0])
    if not await _babble(trial):
        return {"solved": 0}

    # No stroke of the stick pulls, so the first goal takes a change of tool.
    await _ask(trial, "grasp", tool="stick")
    starts = np.random.default_rng((await trial.truth())["seed"]).permutation(STARTS).tolist()
    outcomes = [await _fetch(trial, goal, start) for goal, start in zip(GOALS, starts, strict=True)]

    trial.say("only the T-hook is left. It loses its right arm, and the robot is not told")
    await _ask(trial, "offer", tools=["T-hook"], broken=["T-hook"])
    outcomes += [await _fetch(trial, goal, STARTS[-1]) for goal in ("near", "left")]
    return {
        "solved": sum(each["is_solved"] for each in outcomes),
        "trials": len(outcomes),
        "moves": sum(len(each["moves"]) for each in outcomes),
        "tools": [list(dict.fromkeys(each["moves"])) for each in outcomes],
    }


async def _ask(trial: Trial, action: str, **arguments: Any) -> Any:
    return await trial.me.call(f"world/{action}", arguments, timeout=PATIENCE)


async def _babble(trial: Trial) -> bool:
    """It may take as long as it likes, while it gets on."""
    await trial.me.call("table/forget", timeout=PATIENCE)
    await trial.start("babble")
    while True:
        before, report = await trial.latest("table/predictor"), await trial.wait("babble")
        if report.state != "running" or await trial.latest("table/predictor") == before:
            return trial.check_done(report)


async def _fetch(trial: Trial, goal: str, start: Point) -> Any:
    await _ask(trial, "lay_out", puck=start, goal=GOALS[goal])
    await trial.complete("fetch")
    await trial.me.tasks.stop("fetch")
    truth = await trial.truth()
    used = " and the ".join(dict.fromkeys(truth["moves"])) or "empty hand"
    account = f"the puck is {'at' if truth['is_solved'] else 'not at'} the {goal} goal"
    account += f" after {len(truth['moves'])} moves with the {used}"
    trial.say(account)
    trial.check(truth["is_solved"], account)
    return truth
