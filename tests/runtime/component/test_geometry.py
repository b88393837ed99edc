"""Conversions between frames, against SciPy's rotations."""

import math

import numpy as np
import pytest
from peis_components.localisation.transform import FixedTransform
from scipy.spatial.transform import Rotation, Slerp

from peis.runtime.frames.geometry import converted
from peis.runtime.frames.history import History


def motion(seed, is_level=True):
    """Return a matrix as a history gives it, and the same motion as a function."""
    rng = np.random.default_rng(seed)
    level = Rotation.from_euler("xz", [math.pi * (seed % 2), rng.uniform(-4, 4)])
    rotation, translation = level if is_level else Rotation.random(None, rng), rng.uniform(-5, 5, 3)
    history = History("t/t")
    history.add({"translation": list(translation), "rotation": list(rotation.as_quat())}, 0)

    def moved(points):
        points = np.atleast_2d(points).astype(float)
        return rotation.apply(np.pad(points, [(0, 0), (0, 3 - points.shape[1])])) + translation

    return [history.at(None, 0)], moved


def ends(scan):
    x, y, heading = scan.get("origin", (0, 0, 0))
    angles = heading + scan["angle_min"] + scan["angle_increment"] * np.arange(len(scan["ranges"]))
    return np.column_stack([x + scan["ranges"] * np.cos(angles), y + scan["ranges"] * np.sin(angles)])


@pytest.mark.parametrize("seed", range(6))
def test_flat_values_land_where_their_points_do(seed):
    matrices, moved = motion(seed)
    pose = converted("Position", {"x": 1, "y": 2, "heading": 0.5, "name": "kept"}, matrices)
    ahead = pose["x"] + math.cos(pose["heading"]), pose["y"] + math.sin(pose["heading"])
    assert (pose["name"], ahead) == ("kept", pytest.approx(moved([1 + math.cos(0.5), 2 + math.sin(0.5)])[0, :2]))
    scan = {"ranges": np.array([1.0, 2, 3]), "angle_min": -1, "angle_increment": 0.7, "origin": [0.2, 0.1, 2]}
    assert ends(converted("LaserScan", scan, matrices)) == pytest.approx(moved(ends(scan))[:, :2])
    corners = [[0, 0], [3, 0], [3, 2]]
    assert converted("Path", {"points": np.array(corners)}, matrices)["points"] == pytest.approx(moved(corners)[:, :2])
    assert converted("Path", {"points": np.zeros((0, 2))}, matrices)["points"].shape == (0, 2)
    rooms = converted("Rooms", {"rooms": [{"name": "hall", "outline": corners}]}, matrices)["rooms"]
    assert np.array(rooms[0]["outline"]) == pytest.approx(moved(corners)[:, :2])


@pytest.mark.parametrize("seed", range(4))
def test_points_and_cameras_take_any_rotation_and_a_flat_value_does_not(seed):
    matrices, moved = motion(seed, is_level=False)
    points = np.random.default_rng(seed).uniform(1, 2, (5, 4)).astype(np.float32)
    cloud = converted("PointCloud", {"points": points}, matrices)["points"]
    assert cloud == pytest.approx(np.column_stack([moved(points[:, :3]), points[:, 3]]), abs=1e-5)
    assert cloud.dtype == np.float32
    lens = np.array([[500.0, 0, 320, 0], [0, 500, 240, 0], [0, 0, 1, 0]])
    projection = converted("CameraFrame", {"projection": lens}, matrices)["projection"]
    assert projection @ [*moved([0.1, 0, 1])[0], 1] == pytest.approx([370, 240, 1])
    assert [*converted("Position", {"x": 1, "y": 2, "z": 3}, matrices).values()] == pytest.approx(moved([1, 2, 3])[0])
    with pytest.raises(ValueError, match="tilted"):
        converted("Position", {"x": 1, "y": 2}, matrices)


@pytest.mark.parametrize("seed", range(6))
def test_a_turned_grid_loses_no_obstacle_and_invents_no_floor(seed):
    matrices, moved = motion(seed)
    cells = np.where(np.random.default_rng(seed).random((30, 50)) < 0.02, 100, 0).astype(np.uint8)
    grid = converted("Grid", {"cells": cells, "x": -1, "y": 2, "resolution": 0.1}, matrices)
    obstacles = moved((np.argwhere(cells)[:, ::-1] + 0.5) * 0.1 + (-1, 2))[:, :2]
    columns, rows = ((obstacles - (grid["x"], grid["y"])) / 0.1).astype(int).T
    assert (grid["cells"][rows, columns] == 100).all()
    assert (grid["cells"] == 100).sum() < 1.5 * len(obstacles)
    assert (grid["cells"] >= 0).sum() == pytest.approx(cells.size, rel=0.03)


@pytest.mark.parametrize("value", [{}, {"points": "far"}, {"points": 3}, {"points": np.zeros(1)}])
def test_a_value_of_another_shape_is_refused(value):
    with pytest.raises(ValueError):
        converted("PointCloud", value, motion(0)[0])


def test_a_history_turns_the_shorter_way_and_keeps_ten_seconds():
    rotations, history = Rotation.random(30, np.random.default_rng(0)), History("t/t")
    for time, rotation in enumerate(rotations.as_quat()):
        history.add({"translation": [time, 0, 0], "rotation": list(rotation * (-1) ** time), "time": time}, 0)
    for time in np.linspace(19, 29, 37):
        matrix = history.at(time, 0)
        assert matrix[:3, :3] == pytest.approx(Slerp(range(30), rotations)(time).as_matrix())
        assert matrix[0, 3] == pytest.approx(time)
    assert [history.at(time, 0).kind for time in (18.9, 29.1)] == ["not_so_early", "not_so_late"]


def test_a_fixed_transform_turns_as_tf_does():
    quaternion = FixedTransform(parent="a", child="b", roll=0.3, pitch=-1.1, yaw=2)._quaternion()
    assert quaternion == pytest.approx(Rotation.from_euler("xyz", [0.3, -1.1, 2]).as_quat())


def test_a_robots_map_takes_its_pose_and_its_hits_along():
    turned = np.array([[0, -1, 0, 5], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    grid = {"cells": np.zeros((2, 2), np.int8), "x": 0, "y": 0, "resolution": 1}
    moved = converted("Grid", grid | {"pose": [1, 0, 0], "hits": np.array([[2.0, 0]])}, [turned])
    assert [*moved["pose"], *moved["hits"][0]] == pytest.approx([5, 1, np.pi / 2, 5, 2])
