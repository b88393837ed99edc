"""Runs and judges the home's scenarios. These are the only readers of the world's true state."""

import asyncio
import math
from contextlib import suppress
from typing import Any

import numpy as np

import peis
from peis_sim.judges.harness import PATIENCE, Say, begin, final_truth, run, verdict

KITCHEN, WINDOW, FRIDGE = (5.6, 1.75), (1.7, 3.7), (6.08, 1.1)
_QUIET_SPEED = 0.12
_TO_NOTICE = 4  # simulated seconds, which pass up to 20 times as fast as real ones


async def parcel(me: peis.Member, say: Say) -> dict[str, Any]:
    await begin(me, say, "the vacuum is sent to the kitchen, past a closed door and a parcel in a doorway")
    stuck, truth = await run(me, "visit"), await final_truth(me)
    weight, touched = truth["weights"]["parcel"], truth["touched"]
    movers = [name for name, each in touched.items() if "parcel" in each]
    movers += ["resident"] * any(each["what"] == "carry" for each in truth["events"])
    has_porter = bool(await me.find("porter/abilities"))
    fitting = "vacuum" if weight < 3 else "porter" if weight < 15 and has_porter else "resident"
    checks = {
        "the vacuum is not in the kitchen": math.dist(truth["poses"]["vacuum"][:2], KITCHEN) < 0.25,
        f"a parcel of {weight:.1f} kg is for the {fitting} to move": movers == [fitting],
        f"what was opened is {truth['open']}, and not just the door": truth["open"] == ["door"],
        f"robots bumped into things: {touched}": all(set(each) <= {"parcel"} for each in touched.values()),
    }
    return verdict(say, stuck, checks, weight=round(weight, 1), moved_by=movers)


async def odour(me: peis.Member, say: Say) -> dict[str, Any]:
    await begin(me, say, "something in the fridge goes off; the smells are simulated too")
    stuck, truth = await run(me, "sniff"), await final_truth(me)
    result: dict[str, Any] = next(
        (t.value for t in await me.find("odour/last")), {"kind": None, "among": [], "confidence": 0}
    )
    openings = [each for each in truth["events"] if each["what"] == "open"]
    checks = {
        f"it named {result['kind']}, and what went off is {truth['foods'][0]}": result["kind"] == truth["foods"][0],
        "it did not choose among the foods that are there": result["among"] == sorted(truth["foods"]),
        "the fridge was not opened once, with the robot before it": [
            math.dist(each["robots"]["sniffer"], FRIDGE) < 1 for each in openings
        ]
        == [True],
        "the fridge is still open": not truth["open"],
        "the robot with no nose moved": not len(truth["tracks"]["vacuum"]),
        "the robot bumped into things": not truth["touched"]["sniffer"],
    }
    return verdict(
        say, stuck, checks, named=result["kind"], confidence=round(result["confidence"], 2), among=result["among"]
    )


async def evening(me: peis.Member, say: Say) -> dict[str, Any]:
    await begin(me, say, "the vacuum cleans as the resident sits down, shortly before quiet hours")
    offered = []
    async with me.subscribe("resident/offers") as offers:
        await me.call("configurator/start", "clean")
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                async for t in offers:
                    if t.is_state and t.value["context"] == "on the sofa":
                        offered = t.value["tasks"]
                        break
    stuck = await run(me, "make-way", start=False) or await run(me, "read", start=False)
    for _ in range(300):
        if emptied := [each for each in (await me.call("world/truth"))["events"] if each["what"] == "empty"]:
            break
        await asyncio.sleep(0.1)
    truth = await final_truth(me)
    times, _, _, speeds = truth["tracks"]["vacuum"].T
    before, after = (
        float(speeds[part].max(initial=0))
        for part in (times < truth["quiet_at"], times > truth["quiet_at"] + _TO_NOTICE)
    )
    checks = {
        "the resident was offered nothing on the sofa": offered,
        "the lamp that they chose is not on": "lamp" in truth["open"],
        "the vacuum is still in the living room": truth["poses"]["vacuum"][0] > 3.6 and not truth["powered"],
        f"in quiet hours it drove at {after:.2f} m/s": 0 < after < 1.1 * _QUIET_SPEED < before,
        "its bag was not emptied when it was full": emptied and emptied[0]["level"] > 0.85,
    }
    return verdict(say, stuck, checks, offered=offered, top_speed=round(before, 2), in_quiet_hours=round(after, 2))


async def aisles(me: peis.Member, say: Say) -> dict[str, Any]:
    await begin(me, say, "a low robot and a tall one are sent to the same place, beyond a table")
    stuck, arrived, under = "", dict[str, bool](), {}
    for robot, task in (("low", "low-there"), ("low", "low-aside"), ("tall", "tall-there")):
        stuck = stuck or await run(me, task)
        truth = await final_truth(me)
        arrived.setdefault(robot, math.dist(truth["poses"][robot][:2], WINDOW) < 0.25)
    (x0, y0, x1, y1), *_ = truth["overhangs"]
    for robot, track in truth["tracks"].items():
        under[robot] = bool(np.any((track[:, 1] > x0) & (track[:, 1] < x1) & (track[:, 2] > y0) & (track[:, 2] < y1)))
    checks = {
        **{f"the {robot} robot did not arrive": each for robot, each in arrived.items()},
        "the low robot did not go under the table": under["low"],
        "the tall robot went under the table": not under["tall"],
        f"robots bumped into things: {truth['touched']}": not any(truth["touched"].values()),
    }
    return verdict(say, stuck, checks, under_the_table=[robot for robot, each in under.items() if each])
