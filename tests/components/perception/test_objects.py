"""`objects` on real table scenes, and on drawn ones of the kinds that those lack."""

import asyncio
import itertools

import clutter
import cv2
import numpy as np
import pytest
from lab import data_file
from peis_components.perception import BlindCamera, objects
from peis_components.perception.cloud import axes_about, back_project
from peis_components.perception.description import describe
from peis_components.perception.support import support_plane
from skimage.measure import points_in_poly

import peis
from peis.testing import in_memory

CAMERA = np.array([[210, 0, 119.5], [0, 210, 89.5], [0, 0, 1]])
TABLE = ((-0.6, -0.4, -0.03), (0.6, 0.5, 0))
FLOOR = ((-9, -9, -1), (9, 9, -0.75))
WALL = ((-9, 0.2, -1), (9, 0.3, 3))
PAIR = [((-0.15, -0.05, 0), (-0.05, 0.05, 0.1)), ((0.05, -0.05, 0), (0.15, 0.05, 0.1))]
FLOOR_AT_0 = ((-9, -9, -1), (9, 9, 0))
CRATES = [((-0.5, 0, 0), (-0.2, 0.3, 0.3)), ((0.2, 0, 0), (0.4, 0.2, 0.25))]


def box(eye, rays, low, high):
    near, far = np.sort([(low - eye) / rays, (high - eye) / rays], axis=0)
    return np.where(near.max(axis=-1) < far.min(axis=-1), near.max(axis=-1), np.inf)


def mug(eye, rays, radius, height):
    """An open tube that stands at the origin."""
    a, b, c = (rays[..., :2] ** 2).sum(axis=-1), rays[..., :2] @ eye[:2], eye[:2] @ eye[:2] - radius**2
    root = np.sqrt(np.where(b * b > a * c, b * b - a * c, np.nan))
    hits = np.array([-b - root, -b + root]) / a
    return np.where(eye[2] + hits * rays[..., 2] < height, hits, np.inf).min(axis=0)


def drawn(things, room=(TABLE,), pitch=45, distance=0.7, noise=0.0015):
    """Return a Kinect's depths of boxes and mugs, and their true numbers."""
    sine, cosine = np.sin(np.radians(pitch)), np.cos(np.radians(pitch))
    axes = np.array([[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]])
    rows, columns = np.indices((180, 240))
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(CAMERA).T @ axes
    hits = np.array(
        [(mug if np.ndim(each) == 1 else box)(-distance * axes[2], rays, *each) for each in (*room, *things)]
    )
    hits[hits <= 0] = np.inf
    depth = np.where(np.isfinite(hits.min(axis=0)), hits.min(axis=0), np.nan)
    depth += np.random.default_rng(0).normal(0, noise, depth.shape) * depth**2
    return depth, np.maximum(hits.argmin(axis=0) + 1 - len(room), 0)


@pytest.mark.parametrize(("with_colour", "first", "count"), [(False, 0, 39), (True, 6, 22)])
def test_real_clutter(with_colour, first, count):
    scenes = list(clutter.scenes(data_file("rgbd")))[first:]
    matched, labelled, reported, _ = clutter.measure(scenes, with_colour)
    assert labelled == count
    assert matched >= 0.8 * max(labelled, reported)


SCENES = {
    "empty": ([], {}),
    "stacked": ([((-0.1, -0.1, 0), (0.1, 0.1, 0.06)), ((-0.04, -0.04, 0.06), (0.04, 0.04, 0.16))], {}),
    "touching": ([((-0.1, -0.05, 0), (0, 0.05, 0.06)), ((0, -0.1, 0), (0.1, 0.05, 0.14))], {}),
    "cut in two by another": ([((-0.15, 0.05, 0), (0.15, 0.1, 0.12)), ((-0.03, -0.1, 0), (0.03, -0.05, 0.3))], {}),
    "mug": ([(0.05, 0.1)], {}),
    "alike and in line": (PAIR, {}),
    "from above": (PAIR, {"pitch": 90}),
    "before a wall": (PAIR, {"room": (TABLE, WALL), "pitch": 20}),
    "far before a wall": (CRATES, {"room": (FLOOR_AT_0, ((-9, 1.7, -1), (9, 1.8, 3))), "pitch": 12, "distance": 1.4}),
    "under a far and noisy wall": (
        CRATES,
        {"room": (FLOOR_AT_0, ((-9, 2.6, -1), (9, 2.7, 3))), "pitch": 25, "distance": 1.6, "noise": 0.003},
    ),
    "hiding most of the table": ([((-0.25, -0.2, 0), (0.25, 0.2, 0.1))], {"pitch": 80}),
    "over a floor": (PAIR, {"room": (((-0.35, -0.3, -0.03), (0.35, 0.3, 0)), FLOOR), "distance": 1}),
}


@pytest.mark.parametrize("name", SCENES)
def test_each_thing_is_found_once(name):
    things, view = SCENES[name]
    depth, truth = drawn(things, **view)
    found = objects(depth, CAMERA)
    assert clutter.score(found, truth).tolist() == [len(things)] * 3
    assert found.max() == len(things)


def test_zero_and_infinity_are_unknown_depths():
    depth, _ = drawn(PAIR)
    depth[80:84] = np.nan
    found = objects(depth, CAMERA)
    assert found.any()
    assert not found[80:84].any()
    for unknown in (0, np.inf):
        assert (objects(np.nan_to_num(depth, nan=unknown), CAMERA) == found).all()


FLAT = np.ones((180, 240))


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"depth": FLAT * np.nan}, BlindCamera, "no surface"),
        ({"depth": FLAT * 0}, BlindCamera, "no surface"),
        ({"depth": np.random.default_rng(0).uniform(0.5, 2, FLAT.shape)}, BlindCamera, "no plane"),
        ({"depth": FLAT * 800}, ValueError, "millimetres"),
        ({"depth": FLAT.astype(np.uint16) * 800}, ValueError, "millimetres"),
        ({"depth": np.ones((180, 240, 3))}, ValueError, "rows by columns"),
        ({"camera": np.zeros((3, 3))}, ValueError, "fx"),
        ({"camera": CAMERA.T}, ValueError, "fx"),
        ({"camera": clutter.KINECT}, ValueError, "outside the 240 by 180"),
        ({"colour": np.zeros((90, 120, 3), np.uint8)}, ValueError, "to match depth"),
    ],
)
def test_bad_input_is_named(given, error, words):
    with pytest.raises(error, match=words):
        objects(**{"depth": FLAT, "camera": CAMERA, **given})


# The camera of `drawn`, over a table whose middle is at x = 2, y = 1 and z = 0.75
ROTATION = cv2.Rodrigues(np.radians([135.0, 0, 0]))[0]
EYE = np.array([2, 1, 0.75]) - 0.7 * ROTATION[2]
PROJECTION = CAMERA @ np.column_stack([ROTATION, -ROTATION @ EYE])
PAINTS = np.array([[128, 128, 128], [200, 30, 30], [30, 30, 200]], np.uint8)


def test_things_are_measured_from_what_they_stand_on():
    depth, truth = drawn(SCENES["stacked"][0])
    lower, upper = describe(depth, PROJECTION, PAINTS[truth], PROJECTION)["seen"]
    assert [lower["shape"], upper["shape"]] == ["box", "box"]
    assert lower["size"] == pytest.approx([0.2, 0.2, 0.06], abs=0.012)
    assert upper["size"] == pytest.approx([0.08, 0.08, 0.1], abs=0.012)


def test_a_mug_is_a_cylinder_and_a_ball_a_sphere():
    depth, truth = drawn([(0.05, 0.1)])
    rows, columns = np.indices(depth.shape)
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(CAMERA).T
    centre = ROTATION @ ([2.2, 1, 0.8] - EYE)
    a, b, c = (rays**2).sum(axis=-1), rays @ centre, centre @ centre - 0.05**2
    depth = np.fmin(depth, (b - np.sqrt(np.where(b * b > a * c, b * b - a * c, np.nan))) / a)
    seen = {each["shape"]: each for each in describe(depth, PROJECTION, PAINTS[truth], PROJECTION)["seen"]}
    assert seen["cylinder"]["size"] == pytest.approx([0.1] * 3, abs=0.012)
    assert seen["sphere"]["size"] == pytest.approx([0.1] * 3, abs=0.005)
    assert seen["sphere"]["place"] == pytest.approx([2.2, 1], abs=0.005)


def real_percepts(number):
    scene = next(itertools.islice(clutter.scenes(data_file("rgbd")), number, None))
    up = support_plane(back_project(scene.depth, np.column_stack([scene.camera, np.zeros(3)]))[::4, ::4]).up
    projection = np.column_stack([scene.camera @ axes_about(up).T, np.zeros(3)])
    return describe(scene.depth, projection, scene.colour, projection)["seen"]


def test_stray_depths_do_not_stretch_real_tins():
    assert [each["shape"] for each in real_percepts(3)] == ["cylinder"] * 3


def test_real_tins_that_lie_are_cylinders_and_real_boxes_are_not():
    *_, first, second = sorted(real_percepts(4), key=lambda each: -each["size"][2])  # the highest leans on another
    assert [first["shape"], second["shape"]] == ["cylinder"] * 2
    assert all(each["size"][0] > each["size"][1] == each["size"][2] for each in (first, second))
    assert {each["shape"] for number in (0, 1, 2) for each in real_percepts(number)} == {"box"}


def test_the_view_is_the_bare_table_and_a_half_hidden_thing_is_partial():
    depth, truth = drawn([((-0.1, 0.05, 0), (0.1, 0.15, 0.06)), ((-0.05, -0.1, 0), (0.15, -0.05, 0.2))])
    percepts = describe(depth, PROJECTION, PAINTS[truth], PROJECTION)
    assert [each["partial"] for each in sorted(percepts["seen"], key=lambda each: each["place"][1])] == [False, True]
    places = {"bare": (1.8, 1), "beyond them": (1.8, 1.4), "hidden": (2.05, 1), "out of the image": (2, 0.62)}
    in_view = points_in_poly([*places.values(), (2, 1.6)], percepts["view"])  # the last is past the table's edge
    assert in_view.tolist() == [True, True, False, False, False]


class Camera(peis.Component):
    """It gives what the ROS bridge gives, frames in its optical frame, and is blind at first."""

    depth = peis.Output("DepthFrame", frame="optical")
    colour = peis.Output("CameraFrame", frame="optical")
    mount = peis.Output("Transform", parent="map", child="optical")

    async def run(self):
        half = np.radians(-135 / 2)
        self.mount.put({"translation": EYE.tolist(), "rotation": [float(np.sin(half)), 0, 0, float(np.cos(half))]})
        (depth, truth), projection = drawn(PAIR), np.column_stack([CAMERA, np.zeros(3)])
        for time in range(100):
            shown = depth if time > 1 else depth * np.nan
            frame = {"projection": projection, "time": time / 5}
            self.depth.put({"depth": shown, "pixels": np.zeros(depth.shape, np.uint8), **frame})
            self.colour.put({"pixels": PAINTS[truth], **frame})
            await asyncio.sleep(0.2)


@in_memory
async def test_anchoring_finds_the_thing_that_describes_itself_through_a_depth_camera(ecology, lab):
    text = "components: {objects: {use: object-detector}, anchoring: {use: anchoring}}"
    await ecology.load(lab.write("table.yaml", text))
    await ecology.add("camera", Camera(), on_demand=True)
    async with peis.join("parcel") as parcel:
        parcel.put("physical", {"shape": "box", "colour": [30, 30, 200], "size": [0.1, 0.1, 0.1]})
        await ecology.start("look", "Percepts")
        await ecology.until("anchoring/anchors", lambda value: any(each.get("thing") for each in value["anchors"]))
        anchors = (await ecology.me.get("anchoring/anchors")).value["anchors"]
    places = {each.get("thing"): each["place"] for each in anchors}
    assert places == {"parcel": pytest.approx([2.1, 1], abs=0.01), None: pytest.approx([1.9, 1], abs=0.01)}
