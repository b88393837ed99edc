"""The tracker and the detector on AprilTags, in real photos and in rendered ones."""

import asyncio
import math
import re

import cv2
import numpy as np
import pytest
from lab import data_file
from peis_components.localisation.apriltags import TagFollower, find_tags
from peis_components.localisation.markers import Marker, locate
from peis_components.localisation.tracker import Detector, Tracker
from tag_scenes import SIZE, Scene

import peis
from peis.testing import in_memory

SCENE = Scene((400, 300), view=50, height=2, tilt=20, bend=0)
MARKERS = {"a": {"tag": 7, "size": SIZE, "height": 0.2}, "b": {"tag": 8, "size": SIZE, "height": 0.2}}


def frame(*tags):
    return {"pixels": SCENE.picture(tags), "projection": SCENE.projection, "time": 5.0}


def sighting(value, **more):
    return locate(value, Marker(**MARKERS["a"] | more), find_tags(value["pixels"]))


def test_most_tags_in_real_photos_are_found_with_their_corners_in_order():
    is_found = []
    for path in data_file("apriltags").glob("*.jpg"):
        tags = find_tags(cv2.imread(str(path))[:, :, ::-1])
        assert {tag.number for tag in tags} == {0}
        for line in path.with_suffix(".txt").read_text().splitlines():
            corners = np.array(re.findall(r"-?[\d.]+", line)[1:], float).reshape(4, 2)
            is_found.append(any(np.abs(tag.corners - corners).max() < 3 for tag in tags))
    assert len(is_found) == 47 and np.mean(is_found) >= 0.85


@pytest.mark.parametrize("heading", [0, 1, 2.5, -2])
def test_a_robot_faces_the_top_of_its_tag_unless_its_marker_says_otherwise(heading):
    value = frame((7, 0.2, 0.6, heading, 0.2), (8, -0.3, 0.7, 0, 0.2))
    assert sighting(value).pose == pytest.approx((0.2, 0.6, heading), abs=0.01)
    robot = sighting(value, x=-0.1, y=0.05, yaw=math.pi / 2).pose
    assert robot.placed(np.array([-0.1, 0.05])) == pytest.approx((0.2, 0.6), abs=0.003)
    assert math.remainder(heading - robot.heading, math.tau) == pytest.approx(math.pi / 2, abs=0.01)


def test_a_tag_that_is_lifted_tilted_or_copied_gives_no_pose():
    assert "looks larger" in sighting(frame((7, 0, 0.5, 0, 0.6))).why
    assert "more than once" in sighting(frame((7, 0.3, 0.6, 0, 0.2), (7, -0.3, 0.6, 0, 0.2))).why
    tilted = frame((7, 0, 0.6, 0, 0.2))
    tilted["pixels"] = cv2.resize(tilted["pixels"], None, fx=0.65, fy=1)
    assert "does not lie level" in sighting(tilted).why
    assert sighting(frame((8, 0, 0.6, 0, 0.2))) is None


def test_a_tag_is_followed_through_a_jump_and_found_within_a_second_of_its_return():
    follower = TagFollower([7])

    def counted(now, *places):
        pixels = SCENE.picture([(7, x, 0.6, 0) for x in places] + [(8, 0, 1, 0)])
        tags, everywhere = follower.find(pixels, now), find_tags(pixels)
        assert all(any(np.abs(tag.corners - each.corners).max() < 0.3 for each in everywhere) for tag in tags)
        return len(tags)

    assert [counted(now / 10, x) for now, x in enumerate((-0.7, -0.6, 0.7, 0.65))] == [1] * 4
    assert [counted(0.4), counted(0.5, 0), counted(1.4, 0, 0.25), counted(1.5, 0, 0.25)] == [0, 0, 2, 2]


def test_odd_pictures_do_not_crash_the_library():
    for shape in ((0, 0, 3), (2, 500), (10, 10), (10, 900, 1), (33, 11, 4)):
        assert find_tags(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []
    for pixels in (np.zeros((20, 20, 3)), np.zeros(20, np.uint8), np.zeros((10, 40_000), np.uint8)):
        with pytest.raises(ValueError, match="a picture"):
            find_tags(pixels)


@pytest.mark.parametrize(
    ("markers", "complaint"),
    [
        ({"a": {"tag": 7, "height": 0}}, '"tag" and "size"'),
        ({"a": MARKERS["a"] | {"radius": 1}}, '"tag" and "size"'),
        ({"a": MARKERS["a"] | {"tag": 600}}, "586"),
        ({"a": MARKERS["a"] | {"yaw": 90}}, "radians"),
        ({"a": MARKERS["a"], "b": MARKERS["a"]}, "a and b both have tag 7"),
    ],
)
def test_a_wrong_marker_is_refused(markers, complaint):
    with pytest.raises(peis.Invalid, match=complaint):
        Tracker(markers=markers)


class Camera(peis.Component):
    frames = peis.Output("CameraFrame", room="hall")


@in_memory
async def test_the_detector_and_the_tracker_follow_a_tag_and_say_why_they_doubt_one(ecology):
    camera = await ecology.add("camera", Camera())
    await ecology.add("tracker", Tracker(markers=MARKERS))
    await ecology.add("detector", Detector(markers=MARKERS), links={"frames": "camera/frames"})
    await ecology.start("track", {"type": "PoseFix", "of": "a"})

    async def show(value):
        for _ in range(5):
            camera.frames.put(value)
            await asyncio.sleep(0.2)

    await show(frame((7, 0.2, 0.6, 1, 0.2)))
    await ecology.until("detector/sees/a", True)
    await ecology.until("detector/sees/b", False)
    await show(frame((7, 0, 0.5, 0, 0.6)))
    await ecology.until("detector/sees/a", False)
    pose = (await ecology.me.get("tracker/pose")).value
    assert pose == pytest.approx({"x": 0.2, "y": 0.6, "heading": 1, "time": 5}, abs=0.01)
    assert "tag 7 looks larger than 0.16 m" in (await ecology.me.get("tracker/@status")).value["reason"]


@in_memory
async def test_the_tracker_serves_only_marked_robots_and_names_the_tags_that_it_sees_instead(ecology):
    camera = await ecology.add("camera", Camera())
    await ecology.add("tracker", Tracker(markers=MARKERS))
    await ecology.start("stranger", {"type": "Pose", "of": "liar"})
    await ecology.start("track", {"type": "PoseFix", "of": "a"})

    async def reason_with(tag):
        value = frame((tag, 0.2, 0.6, 1, 0.2))
        for _ in range(4):
            camera.frames.put(value)
            await asyncio.sleep(1)
        return (await ecology.task("track", "running", using="tracker")).reason

    assert (await reason_with(20)).endswith("it waits for tag 7 to come into view: the camera sees only tag 20")
    assert await reason_with(7) == ""
    (tracker,) = (await ecology.task("stranger", "waiting")).alternatives
    assert tracker.reason == "knows no such robot. It has: a, b"
