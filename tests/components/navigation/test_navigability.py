"""One planner and one controller, on each of the three groundings."""

import math

import numpy as np
import pytest
from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams
from peis_components.localisation.trajectory import Trajectory
from peis_components.navigation.controller import Surroundings, guarded, pursue
from peis_components.navigation.grid import OccupancyGrid
from peis_components.navigation.navigability import FromScan, FromSlope, FromVolume
from peis_components.navigation.routes import Floor

START, GOAL = Pose(0, 0, 0), (2.5, 0)
X, Y = (each.ravel() for each in np.mgrid[-1:3.2:0.025, -2:2:0.025])
PATCH = (np.abs(X - 1.25) < 0.3) & (np.abs(Y) < 0.6)


def detour(grounding, reading):
    """Drive to the goal, and return how far aside that took the robot."""
    trajectory = Trajectory()
    trajectory.add(START, stamp=0, arrival=0)
    grounding._survey.follow(trajectory)
    map, pose, aside = grounding._survey.ground(reading, time=0), START, 0
    route = Floor(map, START[:2], GOAL).route(START[:2], GOAL)
    for _ in range(200):
        around = Surroundings(pose.inverse().placed(map["hits"]), np.empty((0, 2)), map["radius"])
        linear, angular = guarded(pursue(pose.inverse().placed(route.points), around, 0.3, 0.2), around, 0.3, 0.2)
        pose = pose.then(Pose(0.2 * linear, 0, 0.2 * angular))
        aside = max(aside, abs(pose.y))
        if math.dist(pose[:2], GOAL) < 0.12:
            return aside
    pytest.fail("it never arrived")


def test_a_scan_shows_what_stands_on_the_floor():
    angles = np.radians(np.arange(-180, 180))
    ranges = np.where(np.abs(angles) < 0.5, 1 / np.cos(angles), np.inf)
    scan = {"ranges": ranges, "angle_min": -math.pi, "angle_increment": math.radians(1), "range_max": 4}
    narrow, wide = (detour(FromScan(robot="a", radius=radius), scan) for radius in (0.1, 0.4))
    assert 0.65 < narrow < wide - 0.2


def test_a_table_is_in_the_way_only_of_a_tall_robot():
    floor = np.column_stack([X, Y, 0 * X])
    cloud = {"points": np.vstack([floor, floor[PATCH] + [0, 0, 0.7], [np.nan] * 3])}
    assert detour(FromVolume(robot="a", radius=0.2, height=0.5), cloud) < 0.1
    assert detour(FromVolume(robot="a", radius=0.2, height=1.2), cloud) > 0.8


@pytest.mark.parametrize("sign", [1, -1], ids=["mound", "hollow"])
def test_a_slope_is_in_the_way_only_of_a_robot_that_cannot_climb_it(sign):
    heights = sign * np.maximum(0, 0.7 - np.hypot(X - 1.25, Y)) * math.tan(math.radians(25))
    cloud = {"points": np.column_stack([X, Y, heights])}
    assert detour(FromSlope(robot="a", radius=0.2, slope=35), cloud) < 0.1
    assert detour(FromSlope(robot="a", radius=0.2, slope=15), cloud) > 0.7


def test_a_closed_room_is_left_and_never_entered():
    map = {"cells": np.zeros((80, 80), np.int8), "x": -1, "y": -2, "resolution": 0.05}

    def route(start, goal):
        return Floor(map, start, goal, closed=[[(1, -0.5), (2, -0.5), (2, 0.5), (1, 0.5)]]).route(start, goal)

    assert np.abs(route((0, 0), GOAL).points[:, 1]).max() > 0.5
    assert route((0, 0), (1.5, 0)) is None
    assert route((1.5, 0), GOAL)


@pytest.mark.parametrize("beams", [90, 180, 1440])
def test_a_standing_robot_sees_all_of_a_door_go(beams):
    here, angles = Pose(0.4, 0.6, 0.3), np.linspace(-np.pi, np.pi, beams, endpoint=False)
    grid, door = OccupancyGrid(here), np.column_stack([np.full(20, 1.7), np.arange(0.5, 1.5, 0.05)])
    for _ in range(10):
        grid.add(np.empty((0, 2)), door)
    for _ in range(60):
        grid.add_scan(here, Beams(np.zeros((beams, 2)), angles, np.full(beams, 3.0)), reach=3.5)
    assert (grid.values[grid.cells(door)] < 0).all()
