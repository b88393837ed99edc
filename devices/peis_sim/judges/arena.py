"""Runs and judges the arena. It is the only reader of the world's true state."""

from typing import Any

import peis
from peis_sim.judges.harness import PATIENCE, Say, begin, final_truth, run, verdict

_DOOR = 3.5


async def arena(me: peis.Member, say: Say) -> dict[str, Any]:
    await begin(me, say, "the rover tries its magnet on some cans, and must then get past a door with new ones")
    await me.call("experience/forget", timeout=PATIENCE)
    stuck = await run(me, "explore")
    learned = (await me.get("experience/repository")).value
    likely = [each for each in learned["triples"] if each["act"] == "Lifting" and (each["probability"] or 0) > 0.5]
    cue = sorted({name for each in likely for name in each["cue"]})
    earliest = [each["action"] for each in learned["cues"] if each["is_earliest"]]
    say(f"after {learned['episodes']} tries it goes by {', '.join(cue) or 'nothing'}. The cans are changed now.")

    await me.call("world/restock")
    for _ in range(2):  # so that no percept of the old cans is still on its way
        await _next(me, "rover-senses/percepts")
    await me.call("anchoring/@control", "restart")
    reason, truth = await run(me, "cross"), await final_truth(me)

    stocked = max(index for index, each in enumerate(truth["events"]) if each["what"] == "stock")
    lifts = truth["events"][stocked + 1 :]
    is_there = truth["poses"]["rover"][0] > _DOOR and not reason
    surprises: list[str] = next((t.value["surprises"] for t in await me.find("planner/progress")), [])
    decides = "red" if truth["cans"] == "colour" else "curvature"
    checks = {
        f"its cue is {cue}, and not the {decides}": cue and all(each.startswith(decides) for each in cue),
        "it tried a new can that does not look as if it lifts": all(
            each["lifts"] or each["is_decoy"] for each in lifts
        ),
        "it did not notice the can that would not lift": surprises or not any(each["is_decoy"] for each in lifts),
        f"it bumped into {truth['touched']['rover']}": not truth["touched"]["rover"],
        "it has not stopped": not truth["powered"],
    }
    if truth["cans"] == "bare":
        checks["it did not say that nothing lifts"] = "is known to afford Lifting" in reason
    else:
        checks[f"it is not in the store: {reason}"] = is_there
    facts = {
        "tries": learned["episodes"],
        "cue": cue,
        "earliest_cue_before": earliest,
        "lifts_for_the_door": len(lifts),
    }
    return verdict(say, stuck, checks, **facts, surprises=surprises, reached=is_there)


async def _next(me: peis.Member, address: str) -> None:
    async with me.subscribe(address) as updates:
        for _ in range(2):  # the first is the current one
            await anext(updates)
