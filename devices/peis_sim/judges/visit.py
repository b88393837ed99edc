"""Judges the visit. It also plays the resident, who says one sentence, and tells the guest when to come."""

import math
from typing import Any

import peis
from peis_sim.engine.scene import Scene
from peis_sim.judges.harness import PATIENCE, Facts, Trial, judge
from peis_sim.scenarios.furniture import SEATS
from peis_sim.scenarios.visit import BOXES, LIVING_DOORWAY

_ON_IT = 0.3  # metres from a thing's middle
_MOVED, _NUDGED = 0.3, 0.03
_WALK = [LIVING_DOORWAY, (3.6, 2.6)]
_READY = 30  # real seconds


@judge("a guest is coming, and the rover has never seen this furniture", stops_tasks=False)
async def visit(trial: Trial) -> Facts:
    scene = await trial.scene()
    facts = await _seat(trial, scene)
    facts |= await _box(trial, scene)
    facts |= await _guest(trial)
    touched = set((await trial.truth_at_rest())["touched"]["rover"]) - {facts["meant"]}
    trial.check(not touched, f"the rover bumped into {' and '.join(sorted(touched))}")
    trial.say('now say your own, on the resident\'s card or with: peis say "go to the shelf"')
    return facts


async def _seat(trial: Trial, scene: Scene) -> Facts:
    trial.say("the rover looks for something to sit on")
    if not await trial.complete("seat"):
        return {"seat": None}
    find = await trial.latest("rover-finder/found")
    away = {name: math.dist(thing.place, find["place"]) for name, thing in scene.things.items()}
    chosen = min(away, key=away.__getitem__) if min(away.values()) < _ON_IT else "bare floor"
    trial.check(chosen in SEATS, f"it offers the {chosen} as a seat, because {find['why']}")
    return {"seat": chosen, "called": find["called"]}


async def _box(trial: Trial, scene: Scene) -> Facts:
    sentence, meant = _sentence(scene, (await trial.truth_at_rest())["poses"])
    trial.say(f'the resident says: "{sentence}"')
    try:
        await trial.me.call("resident/say", sentence, timeout=PATIENCE)
    except peis.Error as error:
        trial.check(False, f"the sentence was refused: {error}")
    else:
        turn = await trial.latest("resident/conversation")
        trial.say(f"the answer is: {turn['reply']}")
        trial.check(not turn["question"], f"the sentence fits one box, but it asked: {turn['reply']}")
        if not turn["question"]:
            trial.check_done(await trial.wait("words-rover"))
    poses = (await trial.truth_at_rest())["poses"]
    moved = {name: math.dist(thing.place, poses[name][:2]) for name, thing in scene.things.items()}
    others = [name for name in moved if name != meant and moved[name] > _NUDGED]
    trial.check(moved[meant] > _MOVED, f"the {meant} was meant, and it moved {moved[meant]:.2f} m")
    trial.check(not others, f"it moved the {' and the '.join(others)}, which was not meant")
    return {"said": sentence, "meant": meant, "moved_by": round(moved[meant], 2)}


def _sentence(scene: Scene, poses: dict[str, Any]) -> tuple[str, str]:
    """Return what the resident says, and the box that they mean. Left and right are as the rover sees them."""
    seat = next(name for name in scene.things if name in SEATS)
    (x, y, _), (table_x, table_y, _) = poses["rover"], poses["table"]

    def leftness(box: str) -> float:
        return float((table_x - x) * (poses[box][1] - y) - (table_y - y) * (poses[box][0] - x))

    meanings = {
        "left of the table": max(BOXES, key=leftness),
        "to the right of the table": min(BOXES, key=leftness),
        "nearest to the seat": min(BOXES, key=lambda box: math.dist(poses[box][:2], poses[seat][:2])),
    }
    term, meant = list(meanings.items())[scene.story.phrase % len(meanings)]
    return f"move the brown box {term}", meant


async def _guest(trial: Trial) -> Facts:
    async def is_tracked() -> bool:
        return bool(await trial.latest("heading/destination"))

    trial.say("the rover goes to wait at the living room's door")
    await trial.complete("greet")
    await trial.truth_at_rest()
    await trial.until(is_tracked, _READY)
    trial.say("the guest walks down the hall")
    await trial.me.call("tracker/walk", {"route": _WALK}, timeout=PATIENCE)
    walk = await trial.me.call("tracker/truth")
    trial.check(not walk["waited"], f"the guest had to wait {walk['waited']:.1f} s for the rover")
    return {"guest_waited": round(walk["waited"], 1), "passed_at": round(max(0, walk["nearest"]), 2)}
