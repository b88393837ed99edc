import asyncio
import math

import furniture
import numpy as np
import pytest
from lab import state_is, until
from peis_components.perception.anchoring.component import Anchoring
from peis_components.perception.function_from_shape.component import FunctionDetector, FunctionPredictor

import peis
from peis.testing import in_memory

CAMERA = furniture.projection((2.6, 0, 1.5), (0, 0, 0.5))
CHAIR = furniture.chair(np.random.default_rng(0))


def frame(*meshes):
    depth = furniture.noisy(furniture.depth_image(meshes, CAMERA), np.random.default_rng(0))[::2, ::2]
    halved = CAMERA * [[0.5], [0.5], [1]]
    return {"depth": depth, "pixels": np.full(depth.shape, 90, np.uint8), "projection": halved}


class Camera(peis.Component):
    depth = peis.Output("DepthFrame")

    async def run(self):
        while True:
            self.depth.put(self.frame | {"time": asyncio.get_running_loop().time()})
            await asyncio.sleep(0.5)


@in_memory
async def test_a_seen_chair_is_anchored_with_its_front_until_it_is_taken_away(ecology):
    camera = Camera()
    camera.frame = frame() | {"depth": np.full((240, 320), 1500, np.uint16)}
    await ecology.add("camera", camera)
    detector = await ecology.add("shapes", FunctionDetector())
    await ecology.add("anchoring", Anchoring())
    await ecology.start("look", "Anchors")
    while "millimetres" not in detector.waiting_for:
        await asyncio.sleep(0.5)

    camera.frame = frame(furniture.mesh(CHAIR, -0.6, (0, 0.3, 0)), furniture.mesh(CHAIR, 0, (0.6, -1.2, 0)))
    [anchor] = (await ecology.until("anchoring/anchors", lambda value: value["anchors"]))["anchors"]
    assert (anchor["shape"], anchor["category"], anchor["colour"]) == ("chair", "chair", [90, 90, 90])
    assert math.dist(anchor["place"], (0, 0.3)) < 0.12
    assert anchor["front"] == pytest.approx(-0.6, abs=0.25)
    whole, cut = sorted((await ecology.until("shapes/functions", bool))["things"], key=lambda each: not each["whole"])
    assert not cut["whole"] and "bed" in whole["failed"] and "chair" not in whole["failed"]

    [forecasts] = await ecology.me.call("shapes/forecast", {"things": [anchor]})
    assert {each["act"] for each in forecasts if each["probability"] > 0.5} == {"Sitting"}

    camera.frame = frame()
    await ecology.until("anchoring/anchors", lambda value: anchor["id"] in value["gone"])


@in_memory
async def test_a_thing_with_a_mesh_is_forecast_with_no_camera(ecology):
    await ecology.add("shapes", FunctionPredictor())
    vertices, faces = furniture.mesh(CHAIR)
    things = [{"mesh": {"vertices": vertices, "faces": faces}}, {"weight": 3}, {"mesh": "round"}]
    chair, shapeless, garbled = await ecology.me.call("shapes/forecast", {"things": things})
    by_act = {each["act"]: each for each in chair}
    assert by_act["Sitting"]["probability"] == 1
    assert by_act["Lying"]["why"].startswith("its measure as a bed is 0.00 (mattress: its ")
    assert shapeless == []
    assert {each["probability"] for each in garbled} == {None}


@in_memory
async def test_a_category_with_an_unknown_act_is_refused(ecology):
    with pytest.raises(peis.Error, match="Sitting"):
        await ecology.add("shapes", FunctionPredictor(categories={"perch": {"kind_of": "stool", "act": "Siting"}}))
    with pytest.raises(peis.Error, match="must descend from Act"):
        await ecology.add("other", FunctionPredictor(categories={"perch": {"kind_of": "stool", "act": "Light"}}))


async def test_both_components_run_as_processes(lab, me):
    file = """
        components:
          shapes: {use: function-detector, with: {period: 0.2}}
          meshes: {use: function-predictor}
          probe:
        links: {shapes/depth: probe/depth}
        """
    lab.spawn("up", lab.write("room.yaml", file))
    await state_is(me, "meshes")
    vertices, faces = furniture.mesh(CHAIR)
    [forecasts] = await me.call("meshes/forecast", {"things": [{"mesh": {"vertices": vertices, "faces": faces}}]})
    assert {each["act"] for each in forecasts if each["probability"] > 0.5} == {"Sitting"}

    async def film(image):
        while True:
            me.put("depth", image)
            await asyncio.sleep(0.5)

    camera = asyncio.create_task(film(frame((vertices, faces))))
    [thing] = (await until(me, "shapes/functions"))["things"]
    camera.cancel()
    assert thing["category"] == "chair"
    assert thing["front"] == pytest.approx(0, abs=0.25)
