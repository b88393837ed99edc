"""The floor plan in a real browser."""

import os
import re
import signal

import pytest
from lab import wait_for
from pages import axe_faults, go, visit
from playwright.sync_api import expect
from showroom import HOME, NASTY, up


def test_rules_the_affordance_map_and_the_plan_are_shown_as_text(lab, page):
    lab.write(
        "mind.py",
        f"""
        import peis

        class Mind(peis.Component):
            mission, map, rules = peis.Output("Mission"), peis.Output("AffordanceMap"), peis.Output("Triples")
            pose = peis.Output("Pose")

            async def run(self):
                self.pose.put({{"x": 0, "y": 0, "heading": 0}})
                thing = {{"place": [1, 1], "room": "yard", "acts": {{"Lifting": {{"state": "affords"}}}}}}
                self.map.put({{"rooms": {{"yard": {{"Lifting": 1}}}}, "things": [thing]}})
                self.rules.put({{"triples": ["misshapen"]}})
                progress = {{"goal": "store", "steps": ["lift", {NASTY!r}], "done": 1, "surprises": []}}
                self.me.put("progress", progress | {{"problem": None}})
                await super().run()
        """,
    )
    triple = "{body: crane, cue: {top: flat}, behaviour: lift, outcome: {held: true}}"
    parts = f"  mind: {{use: 'mind:Mind'}}\n  memory: {{use: experience, with: {{triples: [{triple}]}}}}\ntasks:"
    up(lab, HOME.replace("tasks:", parts))
    visit(lab, page)
    go(page, "Floor plan")
    expect(page.locator(".cards .line.strong").last).to_have_text(NASTY)
    expect(page.locator(".cards")).to_contain_text("Lifting (1)")
    expect(page.locator(".cards")).to_contain_text('lift on top is "flat" → held is true')
    expect(page.locator("circle.ring")).to_have_count(1)
    expect(page.locator(".legend")).to_contain_text("affords an act")
    expect(page.locator(".cards")).to_contain_text("The panel for Triples cannot draw this")


STAGE = """
import asyncio
import numpy as np
import peis

L_SHAPE = [[0, 0], [6, 0], [6, 4], [5, 4], [5, 1], [0, 1]]
ROOMS = {"hall": L_SHAPE, "living room": [[0, 1], [4.6, 1], [4.6, 4], [0, 4]]}
ROOMS["the cupboard under the stairs"] = [[4.6, 1], [5, 1], [5, 4], [4.6, 4]]


class House(peis.Component):
    rooms, anchors, map = peis.Output("Rooms"), peis.Output("Anchors"), peis.Output("AffordanceMap")
    grid = peis.Output("OccupancyGrid")

    @peis.action
    async def shuffle(self):
        self.anchors.put({"anchors": [self.chest, self.can | {"looks": 10}]})

    @peis.action
    async def build(self):
        self.rooms.put({"rooms": [{"name": name, "outline": outline} for name, outline in ROOMS.items()]})
        self.grid.put({"cells": np.array([[0, 99, -1]], np.int8), "x": 0, "y": 0, "resolution": 0.5})
        can = {"id": 7, "shape": "cylinder", "colour": [200, 0, 0], "size": [0.06, 0.06, 0.1], "place": [2, 0.1, 0]}
        can |= {"heading": 0, "looks": 9, "unseen_for": 0, "observers": ["eye"], "candidates": []}
        chest = can | {"place": [0.05, 0.05, 0], "state": "known", "thing": "grandmother's chest of drawers"}
        self.can, self.chest = can | {"state": "unknown", "thing": None}, chest
        self.anchors.put({"anchors": [self.can, chest]})
        thing = {"place": [2, 0.1], "room": "hall", "acts": {"Lifting": {"state": "unseen"}}}
        self.map.put({"rooms": {}, "things": [thing]})


class Robot(peis.Component):
    pose = peis.Output("Pose", of="a robot with a long name")
    scan = peis.Output("LaserScan", of="a robot with a long name")
    wheels = peis.Output("Pose", of="a robot with a long name", frame="odom")
    route = peis.Output("Path", of="a robot with a long name", frame="odom")
    odom = peis.Output("Transform", of="a robot with a long name", parent="map", child="odom")
    is_placed = peis.Writable(bool, default=False)

    async def run(self):
        while True:
            if self.is_placed.value:
                self.pose.put({"x": 5.95, "y": 3.95, "heading": 0})
                self.wheels.put({"x": 1, "y": 1, "heading": np.pi})
                self.route.put({"points": np.array([(1.0, 1.0), (1.0, 2.0)])})
                self.odom.put({"translation": [6.95, 4.95, 0], "rotation": [0, 0, 1, 0]})
            self.scan.put({"ranges": np.ones(1), "angle_min": np.pi, "angle_increment": 1, "range_max": 5})
            await asyncio.sleep(0.2)


class Sweeper(peis.Component):
    on_demand = True
    progress, cleaned = peis.Output("Cleaning"), peis.Output("CleanedArea")
    is_over = peis.Writable(bool, default=False)

    async def run(self):
        self.progress.put({"state": "driving"})
        self.cleaned.put({"cells": np.ones((2, 2), bool), "x": 1, "y": 1, "resolution": 0.5})
        while not self.is_over.value:
            await asyncio.sleep(0.05)
"""

FLAT = """
ecology: default
components:
  house: {use: stage:House}
  sweeper: {use: stage:Sweeper, device: house}
  robot: {use: stage:Robot}
tasks:
  clean: {want: [Cleaning]}
"""

# Names each text that is not wholly on the plan, and each room's name that is not wholly in its room.
ASTRAY = """() => {
  const sheet = document.querySelector(".sheet svg").getBoundingClientRect();
  const rooms = document.querySelectorAll(".plan .room");
  const clipped = [...document.querySelectorAll(".sheet text")].filter((text) => {
    const own = text.getBoundingClientRect();
    const gaps = [own.left - sheet.left, sheet.right - own.right, own.top - sheet.top, sheet.bottom - own.bottom];
    return !own.width || Math.min(...gaps) < 0;
  });
  const outside = [...document.querySelectorAll(".plan .label")].filter((text, index) => {
    const { x, y, width, height } = text.getBBox();
    const toRoom = rooms[index].getCTM().inverse().multiply(text.getCTM());
    const corners = [[x, y], [x + width, y], [x, y + height], [x + width, y + height]];
    return !corners.every(([x, y]) => rooms[index].isPointInFill(new DOMPoint(x, y).matrixTransform(toRoom)));
  });
  return [...clipped, ...outside].map((text) => text.textContent);
}"""

OPACITIES = """async (area) => {
  const image = Object.assign(new Image(), { src: area.getAttribute("href") });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  return [...canvas.getImageData(0, 0, image.width, image.height).data].filter((_, index) => index % 4 === 3);
}"""


def test_names_fit_things_can_be_inspected_and_what_ends_or_freezes_stays(lab, page):
    lab.write("stage.py", STAGE)
    up(lab, FLAT)
    console = visit(lab, page)
    go(page, "Floor plan")
    robot, legend = page.locator(".plan .robot"), page.locator(".legend")
    expect(page.locator(".scan path")).to_have_attribute("d", "M-100 0h0")
    expect(page.locator(".scan circle")).to_be_in_viewport()
    expect(page.locator(".plan .note")).to_contain_text("has no pose in map")

    console.json("POST", "/actions/house/build", {})
    console.json("PUT", "/tuples/robot/is_placed", {"value": True})
    expect(page.locator(".sheet .path")).to_have_attribute("points", "595,-395 595,-295")
    expect(page.locator(".plan .note")).to_have_count(0)
    free, nearly_sure = page.locator(".plan image").evaluate(OPACITIES)
    assert free < 60 and nearly_sure > 250
    expect(robot).to_have_attribute("style", re.compile(r"595px, ?-395px"))
    expect(page.locator(".scan path")).to_have_attribute("d", "M495 -395h0")
    expect(page.locator(".sheet text")).to_have_count(5)
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        wait_for(lambda width=width: page.locator(".sheet").bounding_box()["width"] > width / 2)
        wait_for(lambda: page.evaluate(ASTRAY) == [])
    bar, hall = (page.locator(each).first.bounding_box()["width"] for each in (".scale i", ".room"))
    assert 6 * bar / hall == pytest.approx(float(page.locator(".scale").inner_text().split()[0]), rel=0.03)

    for meaning, mark in (
        ("may afford", "circle.dashed-ring"),
        ("object", "rect"),
        ("robot", ".marker"),
        ("scan", ".dots"),
    ):
        expect(legend.get_by_role("button", name=meaning).locator(mark)).to_be_attached()
    ring, key = page.locator("circle.ring"), legend.locator("circle.dashed-ring")
    look = "e => ['stroke', 'fill', 'strokeDasharray'].map(name => getComputedStyle(e)[name])"
    assert ring.evaluate(look) == key.evaluate(look)

    details, can = page.locator(".inspected"), page.get_by_role("button", name="cylinder 7")
    page.get_by_role("button", name="the cupboard under the stairs").focus()
    page.keyboard.press("Tab")
    expect(can).to_be_focused()
    page.keyboard.press("Enter")
    for words in ("6 by 6 by 10 cm", "it takes a close look to tell"):
        expect(details).to_contain_text(words)
    wait_for(lambda: (box := can.bounding_box())["y"] + box["height"] < details.bounding_box()["y"])
    console.json("POST", "/actions/house/shuffle", {})
    expect(details).to_contain_text("10 times by eye")
    expect(can).to_be_focused()
    assert axe_faults(page) == []
    page.keyboard.press("Escape")
    expect(details).to_be_empty()
    can.click()
    expect(details).to_contain_text("cylinder 7")
    legend.get_by_role("button", name="occupied").press(" ")
    expect(details).to_contain_text("occupied")

    console.json("POST", "/tasks/clean/start")
    expect(page.locator(".job")).to_contain_text("clean is running")
    expect(page.locator(".plan image")).to_have_count(2)
    console.json("PUT", "/tuples/sweeper/is_over", {"value": True})
    expect(page.locator(".job")).to_contain_text("clean is done")
    expect(page.locator(".job")).to_be_in_viewport()

    pid = console.json("GET", "/components/robot")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: console.json("GET", "/tuples?pattern=robot/pose") == [])
        go(page, "Tasks")
        expect(robot).to_have_count(0)
        go(page, "Floor plan")
        expect(robot).to_have_class(re.compile("stale"))
        expect(robot).to_contain_text("last seen")
        expect(robot).to_have_attribute("style", re.compile(r"595px, ?-395px"))
        expect(legend).to_contain_text("cleaned")
        page.emulate_media(color_scheme="dark")
        assert axe_faults(page) == []
    finally:
        os.kill(pid, signal.SIGCONT)
    expect(robot).not_to_have_class(re.compile("stale"))
    page.get_by_role("button", name="living room").press("Enter")
    details.get_by_role("button", name="Inspect house").press("Enter")
    expect(page.locator(".inspector .title")).to_have_text("house")
