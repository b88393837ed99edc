"""Has a robot look for something that affords an act."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_components.affordances.predictor import Predictors, Question, best, from_afar

_LOOKS = 2  # by each observer, since the first may be of a picture from before the robot arrived


class Finder(peis.Component):
    """It does not drive. It runs a task for `Going` to each lookout, so whatever provides that keeps to the rules."""

    robot: str
    lookouts: list[str] = []
    sure: Annotated[float, Meta(gt=0.5, le=1)] = 0.75
    patience: peis.Duration = 20

    anchors = peis.Input("Anchors")
    observers = peis.Inputs("Percepts")
    predictors = peis.Inputs("Predictor")
    done = peis.Output("Finding", of="<robot>", act="<act>")
    found = peis.Output("Find", of="<robot>")

    async def run(self) -> None:
        act = self.bound["act"]
        self.ontology.check(act)
        self.done.put(False)
        self.found.delete()
        predictors, find, troubles = Predictors(self.predictors), None, []
        for lookout in self.lookouts or [""]:
            if lookout and (trouble := await self._go(lookout)):
                troubles.append(trouble)
                continue
            await self._look()
            find = await self._likeliest(act, predictors)
            if find and not find["makeshift"] and find["probability"] >= self.sure:
                break
        if not find:
            raise peis.Error("; ".join([f"nothing that it has seen affords {act}", *troubles]))
        self.log.info("the %s at %.1f, %.1f will do for %s: %s", find["called"], *find["place"], act, find["why"])
        self.found.put(find)
        self.done.put(True)

    async def _go(self, lookout: str) -> str | None:
        """Return why it did not get there, if it didn't."""
        report = await self.me.tasks.run(f"{self.name}-lookout", {"type": "Going", "of": self.robot, "to": lookout})
        if report.state == "stopped":
            raise peis.Error(f"its drive to {lookout} was stopped")
        return None if report.state == "done" else f"it could not go to {lookout}: {report.obstacle}"

    def _looks(self) -> dict[str, int]:
        counts = self.anchors.latest.value.get("looks", {}) if self.anchors.latest else {}
        observers = {source.partition("/")[0] for source in self.observers.sources}
        return {observer: counts.get(observer, 0) for observer in observers}

    async def _look(self) -> None:
        """Wait until the anchors hold what is seen from here. An observer that is silent is not waited for for ever."""
        before = self._looks()
        self.waiting_for = "a look from here"
        with suppress(TimeoutError):
            async with asyncio.timeout(self.patience):
                async for _ in self.anchors:
                    if all(count >= before.get(each, 0) + _LOOKS for each, count in self._looks().items()):
                        break
        self.waiting_for = ""

    async def _likeliest(self, act: str, predictors: Predictors) -> dict[str, Any] | None:
        anchors = self.anchors.latest.value["anchors"] if self.anchors.latest else []
        things = [from_afar(each) | {"serves": each.get("serves", {})} for each in anchors]
        answers = await predictors.ask(things, Question())
        finds = [
            {
                "act": act,
                "called": anchor["thing"] or anchor.get("category") or anchor["shape"],
                "place": anchor["place"],
                "probability": forecast.probability,
                "why": forecast.why,
                "makeshift": max(anchor.get("serves", {}).values(), default=0) > (forecast.probability or 0),
            }
            for anchor, forecasts in zip(anchors, answers, strict=True)
            if (forecast := best(forecasts, act)) and forecast.is_likely
        ]
        return max(finds, key=lambda each: (not each["makeshift"], each["probability"]), default=None)
