"""Judges the four stories in the flat of three rooms."""

import math

import numpy as np

import peis
from peis_sim.engine.smells import CONFUSABLE
from peis_sim.judges.harness import PATIENCE, Facts, Trial, judge

_KITCHEN, _WINDOW = (5.6, 1.75), (1.7, 3.7)
_THERE = 0.25  # metres
_SURE = 0.8  # a confidence at which someone would throw the food away
_QUIET_SPEED = 0.12
_TO_NOTICE = 4  # simulated seconds, which pass up to 20 times as fast as real ones


@judge("the vacuum is sent to the kitchen, past a closed door and a parcel in a doorway")
async def parcel(trial: Trial) -> Facts:
    box, names = (await trial.scene()).things["parcel"], set[str]()

    def note_names(t: peis.Tuple) -> None:
        for anchor in t.value["anchors"] if t.is_state else ():
            if anchor["thing"] and math.dist(anchor["place"], box.place) < _THERE:
                names.add(anchor["thing"])

    async with trial.watching("anchoring/anchors", note_names):
        await trial.complete("visit")
    truth = await trial.truth_at_rest()

    weight, touched = box.weight or 0, truth["touched"]
    movers = [robot for robot, things in touched.items() if "parcel" in things]
    if any(each["what"] == "carry" for each in truth["events"]):
        movers.append("resident")
    fitting = "resident"
    if weight < 3:
        fitting = "vacuum"
    elif weight < 15 and await trial.latest("porter/abilities"):
        fitting = "porter"
    opened = sorted({each["thing"] for each in truth["events"] if each["what"] == "open"})

    trial.check(math.dist(truth["poses"]["vacuum"][:2], _KITCHEN) < _THERE, "the vacuum is not in the kitchen")
    trial.check(movers == [fitting], f"a parcel of {weight:.1f} kg is for the {fitting} to move")
    # The simulated resident clears the doorway whichever thing they were asked about.
    trial.check(names <= {"parcel"}, f"the parcel was taken for {' and '.join(sorted(names - {'parcel'}))}")
    trial.check(opened == ["door"], f"what was opened is {opened}, and not just the door")
    trial.check(all(set(each) <= {"parcel"} for each in touched.values()), f"robots bumped into things: {touched}")
    return {"weight": round(weight, 1), "moved_by": movers}


@judge("something in the fridge goes off; the smells are simulated too")
async def odour(trial: Trial) -> Facts:
    await trial.complete("sniff")
    truth, fridge = await trial.truth_at_rest(), (await trial.scene()).things["fridge"]
    result = await trial.latest("odour/last") or {"kind": None, "among": [], "confidence": 0}
    named, confidence, spoiled = result["kind"], result["confidence"], fridge.foods[0]
    twin = next((food for food in fridge.foods if any({food, spoiled} == set(pair) for pair in CONFUSABLE)), None)

    if twin and named == twin:
        # One sniff cannot always tell these two apart, so the fault is to be sure.
        trial.check(confidence < _SURE, f"it is {confidence:.0%} sure of {named}, and what went off is {spoiled}")
    else:
        trial.check(named == spoiled, f"it named {named}, and what went off is {spoiled}")
    trial.check(result["among"] == sorted(fridge.foods), "it did not choose among the foods that are there")
    away = [math.dist(each["robots"]["sniffer"], fridge.place) for each in truth["events"] if each["what"] == "open"]
    trial.check(len(away) == 1 and away[0] < 1, "the fridge was not opened once, with the robot before it")
    trial.check(not truth["open"], "the fridge is still open")
    trial.check(not truth["touched"]["sniffer"], "the robot bumped into things")
    facts = {"named": named, "gone_off": spoiled, "smells_alike": twin}
    return facts | {"confidence": round(confidence, 2), "among": result["among"]}


@judge("the vacuum cleans as the resident sits down, shortly before quiet hours")
async def evening(trial: Trial) -> Facts:
    async def offers_on_the_sofa() -> list[str]:
        offers = await trial.latest("resident/offers")
        return offers["tasks"] if offers and offers["context"] == "on the sofa" else []

    async def emptied_at() -> list[float]:
        return [each["level"] for each in (await trial.truth())["events"] if each["what"] == "empty"]

    await trial.start("clean")
    await trial.until(offers_on_the_sofa, PATIENCE)
    for task in ("make-way", "read"):  # which the resident starts
        if not trial.check_done(await trial.wait(task)):
            break
    await trial.until(emptied_at, 30)
    truth, scene = await trial.truth_at_rest(), await trial.scene()

    track, quiet_at = (await trial.tracks())["vacuum"], scene.story.quiet_at or 0
    times, speeds = track[:, 0], track[:, 3]
    before = float(speeds[times < quiet_at].max(initial=0))
    after = float(speeds[times > quiet_at + _TO_NOTICE].max(initial=0))
    offered, levels, room = await offers_on_the_sofa(), await emptied_at(), truth["rooms"]["vacuum"]

    trial.check(offered, "the resident was offered nothing on the sofa")
    trial.check("lamp" in truth["open"], "the lamp that they chose is not on")
    trial.check(room == "kitchen", f"the vacuum ended in {room or 'a doorway'}, and not in the kitchen")
    trial.check(all(scene.room_at(x, y) != "bedroom" for x, y in track[:, 1:3]), "the vacuum was in the bedroom")
    trial.check(0 < after < 1.1 * _QUIET_SPEED < before, f"in quiet hours it drove at {after:.2f} m/s")
    trial.check(levels and levels[0] > 0.85, "its bag was not emptied when it was full")
    trial.check(not truth["touched"]["vacuum"], f"the vacuum bumped into {truth['touched']['vacuum']}")
    return {"offered": offered, "top_speed": round(before, 2), "in_quiet_hours": round(after, 2)}


@judge("a low robot and a tall one are sent to the same place, beyond a table")
async def aisles(trial: Trial) -> Facts:
    async def goes_to_the_window(robot: str) -> bool:
        is_done = await trial.complete(f"{robot}-there")
        place = (await trial.truth_at_rest())["poses"][robot][:2]
        trial.check(math.dist(place, _WINDOW) < _THERE, f"the {robot} robot did not arrive")
        return is_done

    if await goes_to_the_window("low") and await trial.complete("low-aside"):
        await goes_to_the_window("tall")

    top = next(fixture for fixture in (await trial.scene()).fixtures if fixture.underside)
    tracks, touched = await trial.tracks(), (await trial.truth())["touched"]
    under = [robot for robot, track in tracks.items() if np.any(top.distance(track[:, 1], track[:, 2]) == 0)]
    trial.check("low" in under, "the low robot did not go under the table")
    # The tall one cannot get under the table. If it tries, it bumps into it.
    trial.check(not any(touched.values()), f"robots bumped into things: {touched}")
    return {"under_the_table": under}
