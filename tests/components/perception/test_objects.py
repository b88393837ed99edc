"""`objects` on real table scenes, and on drawn ones of the kinds that those lack."""

import clutter
import numpy as np
import pytest
from lab import data_file
from peis_components.perception import BlindCamera, objects

CAMERA = np.array([[210, 0, 119.5], [0, 210, 89.5], [0, 0, 1]])
TABLE = ((-0.6, -0.4, -0.03), (0.6, 0.5, 0))
FLOOR = ((-9, -9, -1), (9, 9, -0.75))
WALL = ((-9, 0.2, -1), (9, 0.3, 3))
PAIR = [((-0.15, -0.05, 0), (-0.05, 0.05, 0.1)), ((0.05, -0.05, 0), (0.15, 0.05, 0.1))]


def box(eye, rays, low, high):
    near, far = np.sort([(low - eye) / rays, (high - eye) / rays], axis=0)
    return np.where(near.max(axis=-1) < far.min(axis=-1), near.max(axis=-1), np.inf)


def mug(eye, rays, radius, height):
    """An open tube that stands at the origin."""
    a, b, c = (rays[..., :2] ** 2).sum(axis=-1), rays[..., :2] @ eye[:2], eye[:2] @ eye[:2] - radius**2
    root = np.sqrt(np.where(b * b > a * c, b * b - a * c, np.nan))
    hits = np.array([-b - root, -b + root]) / a
    return np.where(eye[2] + hits * rays[..., 2] < height, hits, np.inf).min(axis=0)


def drawn(things, room=(TABLE,), pitch=45, distance=0.7):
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
    noise = np.random.default_rng(0).normal(0, 0.0015, depth.shape) * depth**2
    return depth + noise, np.maximum(hits.argmin(axis=0) + 1 - len(room), 0)


@pytest.mark.parametrize("with_colour", [False, True])
def test_real_clutter(with_colour):
    matched, labelled, reported, _ = clutter.measure(clutter.scenes(data_file("rgbd")), with_colour)
    assert labelled == 39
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
