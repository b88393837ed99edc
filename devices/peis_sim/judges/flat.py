"""Judges `peis demo flat`."""

import asyncio
import math
import statistics
from typing import Any

from peis_sim.judges.harness import Facts, Trial, judge

_CLEAN_ENOUGH = 0.95
_MOST_BUMPS = 3
_SIMULATED_LIMIT = 2400  # seconds
_STUCK = 60  # real seconds without any newly cleaned floor
_TO_REPAIR = 10


@judge("a flat with cameras over the living room and the kitchen, and none over the bedroom")
async def flat(trial: Trial) -> Facts:
    trial.say("in another terminal, try `peis ls`, `peis task why clean` or `peis watch navigator/progress`")
    await trial.start("clean")
    poses, now = _PoseSources(trial), asyncio.get_running_loop().time
    cleaned, progressed_at = 0.0, now()
    while (report := await trial.report("clean")).state != "done":
        truth = await trial.truth()
        share = truth["cleaned"]["vacuum"]
        if int(share * 10) > int(cleaned * 10):
            trial.say(f"{share:.0%} clean after {truth['time']:.0f} simulated seconds")
        if share > cleaned:
            cleaned, progressed_at = share, now()
        if truth["time"] > _SIMULATED_LIMIT or now() > progressed_at + _STUCK:
            break
        await poses.observe(truth)
        if cleaned > 0.1 and poses.source == "tracker" and not poses.has_killed:
            await poses.kill_camera()
        await asyncio.sleep(0.05)

    trial.check_done(report)
    truth = await trial.truth_at_rest()
    cleaned, bumps = truth["cleaned"]["vacuum"], truth["bumps"]["vacuum"]
    trial.check(cleaned >= _CLEAN_ENOUGH, f"only {cleaned:.1%} of the floor is clean")
    trial.check(bumps <= _MOST_BUMPS, f"the robot bumped into things {bumps} times")
    trial.check(poses.reckoned_in_the_bedroom, "it never drove on odometry in the bedroom")
    trial.check(poses.was_repaired, "it did not move to odometry when a camera was killed")
    trial.check(poses.came_back, "it never moved back to the tracker")
    return {
        "cleaned": round(cleaned, 4),
        "seconds": truth["time"],
        "bumps": bumps,
        "rewirings": poses.rewirings,
        "position_error": {
            source: round(statistics.fmean(errors), 4) if errors else None for source, errors in poses.errors.items()
        },
    }


class _PoseSources:
    """Where the navigator takes its poses from, and how good they are."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.source: str | None = None
        self.rewirings = 0
        self.errors: dict[str, list[float]] = {"tracker": [], "odometry": []}
        self.has_killed = False
        self.was_repaired = False
        self.came_back = False
        self.reckoned_in_the_bedroom = False

    async def observe(self, truth: dict[str, Any]) -> None:
        if not (address := await self._trial.latest("navigator/@link/pose")):
            return
        source = "odometry" if address == "odometry/pose" else "tracker"
        self._note(source)
        if source == "odometry" and truth["rooms"]["vacuum"] == "bedroom":
            self.reckoned_in_the_bedroom = True
        pose = await self._trial.latest(address)
        if pose and (place := await self._trial.whereabouts("vacuum", pose["time"])):
            self.errors[source].append(math.dist((pose["x"], pose["y"]), place))

    def _note(self, source: str) -> None:
        if self.source not in (None, source):
            self.rewirings += 1
            if source == "tracker" and self.has_killed:
                self.came_back = True
        self.source = source

    async def kill_camera(self) -> None:
        trial, links = self._trial, []

        async def is_repaired() -> bool:
            return "odometry/pose" in links

        if frames := await trial.latest("ceiling-tracker/@link/frames"):
            async with trial.watching("navigator/@link/pose", lambda t: links.append(t.value)):
                await trial.kill(frames.partition("/")[0])
                self.has_killed = True
                self.was_repaired = await trial.until(is_repaired, _TO_REPAIR)
            if self.was_repaired:
                self._note("odometry")
