"""Judges `peis demo arena`."""

import math
from typing import Any

from peis_sim.engine.ranging import SIGHT
from peis_sim.engine.scene import Point, Scene
from peis_sim.engine.world import STEP
from peis_sim.judges.harness import PATIENCE, Facts, Trial, judge

_TO_NOTICE = 2.0  # simulated seconds
_SAME_PLACE = 0.15
_SAME_COLOUR = 35  # an old can and a new one differ by more in green alone


@judge("the rover tries its magnet on some cans, and must then get past a door with new ones")
async def arena(trial: Trial) -> Facts:
    await trial.me.call("experience/forget", timeout=PATIENCE)
    await trial.complete("explore")
    learned = await trial.latest("experience/repository")
    likely = [each for each in learned["triples"] if each["act"] == "Lifting" and (each["probability"] or 0) > 0.5]
    cue = sorted({name for each in likely for name in each["cue"]})
    trial.say(f"after {learned['episodes']} tries it goes by {', '.join(cue) or 'nothing'}. The cans are changed now.")

    explored = len((await trial.tracks())["rover"])
    await trial.me.call("world/restock")
    report = await trial.run("cross")
    truth = await trial.truth_at_rest()
    mapped = (await trial.me.call("affordances/survey"))["things"]
    progress = await trial.latest("planner/progress") or {"surprises": [], "problem": None}

    stocked = max(index for index, each in enumerate(truth["events"]) if each["what"] == "stock")
    lifts = truth["events"][stocked + 1 :]
    decoys = [each["thing"] for each in lifts if each["should_lift"] and not each["holds"]]
    needless = [each["thing"] or "nothing" for each in lifts if not each["should_lift"]]
    scene = await trial.scene()
    ghosts = [thing for thing in mapped if not _is_there(thing, scene, truth)]
    in_the_yard = [(x, y) for _, x, y, _ in (await trial.tracks())["rover"][explored:] if scene.room_at(x, y) == "yard"]
    overlooked = [thing for thing in ghosts if _was_in_sight(thing["place"], in_the_yard)]
    has_reached = report.state == "done" and truth["rooms"]["rover"] == "store"
    decides = "red" if truth["cans"] == "colour" else "curvature"

    if truth["cans"] == "bare":
        hopes = [thing for thing in mapped if thing["acts"]["Lifting"]["state"] != "lacks"]
        trial.check(report.state == "failed" and progress["problem"], "it did not give up, and say why")
        trial.check(not hopes, f"it has not found out that nothing lifts: {_places(hopes)}")
    else:
        trial.check_done(report)
        trial.check(truth["rooms"]["rover"] == "store", "it is not in the store")
    trial.check(cue and all(each.startswith(decides) for each in cue), f"its cue is {cue}, and not the {decides}")
    trial.check(not needless, f"it tried to lift what does not look as if it lifts: {', '.join(needless)}")
    for decoy in decoys:
        is_marked = any(
            thing["acts"]["Lifting"]["state"] == "failed"
            for thing in mapped
            if math.dist(thing["place"], truth["poses"][decoy][:2]) < _SAME_PLACE
        )
        trial.check(is_marked and progress["surprises"], "it did not notice the can that would not lift")
    trial.check(not overlooked, f"its map still has cans that have gone: {_places(overlooked)}")
    trial.check(not truth["touched"]["rover"], f"it bumped into {truth['touched']['rover']}")
    return {
        "tries": learned["episodes"],
        "cue": cue,
        "earliest_cue_before": [each["action"] for each in learned["cues"] if each["is_earliest"]],
        "lifts_for_the_door": len(lifts),
        "needless_lifts": len(needless),
        "gone_but_on_the_map": len(ghosts),
        "surprises": progress["surprises"],
        "problem": progress["problem"],
        "reached": has_reached,
    }


def _is_there(mapped: dict[str, Any], scene: Scene, truth: dict[str, Any]) -> bool:
    """A new can may stand where an old one stood, so the place alone does not tell."""
    colour = [mapped["afar"][channel] for channel in ("red", "green", "blue")]
    here = [name for name in scene.things if math.dist(truth["poses"][name][:2], mapped["place"]) < _SAME_PLACE]
    return any(math.dist(scene.things[name].colour, colour) < _SAME_COLOUR for name in here)


def _was_in_sight(place: Point, track: list[Point]) -> bool:
    """The rover cannot know of a corner that it has not come near since the change."""
    return STEP * sum(math.dist(place, each) < SIGHT - _SAME_PLACE for each in track) >= _TO_NOTICE


def _places(things: list[dict[str, Any]]) -> str:
    return ", ".join("at {:.1f} {:.1f}".format(*each["place"]) for each in things)
