"""The components that say what things can serve as."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, convert

import peis
from peis_components.affordances.episodes import Channels
from peis_components.affordances.predictor import Forecast, Predictor, Question
from peis_components.perception.cloud import Array, project
from peis_components.perception.function_from_shape.recogniser import Assessment, FunctionRecogniser
from peis_components.perception.function_from_shape.scene import Scene

_Measures = dict[str, Annotated[float, Meta(ge=0, le=1)]]
_UNUSABLE = ValueError, LookupError, TypeError, AttributeError


class FunctionPredictor(Predictor):
    """Forecasts acts such as `Sitting` for a thing that has a `mesh`, or for an anchor that `serves` as something."""

    categories: dict[str, Any] = {}

    def setup(self) -> None:
        try:
            self._recogniser = FunctionRecogniser(self.categories)
        except ValueError as error:
            raise peis.Invalid(str(error)) from None
        self._acts: dict[str, list[str]] = {}
        for name, category in self._recogniser.categories.items():
            if category.act:
                self.ontology.check(category.act)
                if not self.ontology.is_a(category.act, "Act"):
                    raise peis.Invalid(f'category "{name}": its act must descend from Act, and {category.act} does not')
                self._acts.setdefault(category.act, []).append(name)

    def foresee(self, thing: Channels, question: Question) -> list[Forecast]:
        try:
            if "mesh" in thing:
                found = self._recogniser.of_mesh(thing["mesh"]["vertices"], thing["mesh"]["faces"])
                measures, failures = found.measures, _failures(found)
            else:
                measures, failures = convert(thing.get("serves", {}), _Measures), {}
        except _UNUSABLE as error:
            return [Forecast(act=act, why=f"its shape cannot be read: {error}") for act in self._acts]
        forecasts = []
        for act, names in self._acts.items():
            if known := [each for each in names if each in measures]:
                best = max(known, key=measures.__getitem__)
                why = f"its measure as a {best} is {measures[best]:.2f}"
                why += f" ({failures[best]})" if best in failures else ""
                forecasts.append(Forecast(act=act, probability=measures[best], why=why))
        return forecasts


class FunctionDetector(FunctionPredictor):
    """Says what each thing in a depth camera's view can serve as, and where its front is."""

    period: Annotated[float, Meta(ge=0)] = 1

    depth = peis.Input("DepthFrame", max_age=3)
    colour = peis.Input("CameraFrame", max_age=3, optional=True)
    functions = peis.Output("Functions")
    percepts = peis.Output("Percepts")

    async def run(self) -> None:
        has_frame = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            group.create_task(super().run())
            group.create_task(self._look(has_frame))
            async for t in self.depth:
                self._newest = t  # cameras are faster than a look, so only the newest frame is kept
                has_frame.set()

    async def _look(self, has_frame: asyncio.Event) -> None:
        while await has_frame.wait():
            has_frame.clear()
            source, colour = self._newest, self.colour.latest.value if self.colour.latest else None
            try:
                things, percepts = await self.blocking(self._described, source.value, colour)
            except _UNUSABLE as error:
                self.waiting_for = f"frames that it can use: {error}"
            else:
                self.waiting_for = ""
                self.functions.put(things, cause=source)
                self.percepts.put(percepts, cause=source)
            await asyncio.sleep(self.period)

    def _described(self, frame: dict[str, Any], colour: dict[str, Any] | None) -> tuple[dict[str, Any], dict[str, Any]]:
        if np.shape(frame["projection"]) != (3, 4):
            raise ValueError("a frame's projection is a 3 by 4 matrix")
        scene = Scene(frame["depth"], frame["projection"])
        things, seen = [], []
        for found in self._recogniser.in_scene(scene):
            thing = {
                "place": found.place[:2],
                "size": np.maximum(found.size, 0.001).tolist(),
                "heading": found.heading,
                "serves": {name: round(float(measure), 2) for name, measure in found.measures.items()},
                "front": found.front,
            }
            things.append(thing | {"category": found.category, "whole": found.is_whole, "failed": _failures(found)})
            if found.is_certain:
                tint = _colour(found.points, colour, frame)
                seen.append(thing | {"shape": found.category, "colour": tint, "partial": not found.is_whole})
        time = frame.get("time")
        return {"things": things, "time": time}, {"seen": seen, "view": scene.bare_floor(), "time": time}


def _failures(found: Assessment) -> dict[str, str]:
    return {name: str(verdict.failed) for name, verdict in found.verdicts.items() if verdict.failed}


def _colour(points: Array, colour: dict[str, Any] | None, depth: dict[str, Any]) -> list[float]:
    """Where no colour camera sees the thing, it has the grey of the depth camera's own image."""
    if colour:
        with suppress(*_UNUSABLE):
            return _tint(points, colour)
    return _tint(points, depth)


def _tint(points: Array, frame: dict[str, Any]) -> list[float]:
    pixels = np.atleast_3d(frame["pixels"])
    rows, columns, is_inside = project(points, frame["projection"], pixels.shape)
    if is_inside.mean() < 0.5:
        raise ValueError("the frame's image does not show what its depths do")
    return list(np.resize(np.median(pixels[rows[is_inside], columns[is_inside], :3], axis=0), 3).tolist())
