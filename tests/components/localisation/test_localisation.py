"""Where a robot believes it is: dead reckoning, scan matching, and being moved."""

import math

import numpy as np
import pytest
from peis_components.localisation.odometry import DeadReckoning
from peis_components.localisation.pose import Pose
from peis_components.localisation.scan_matching import ScanMatcher
from peis_components.navigation.coverage import Coverage
from peis_components.navigation.navigator import _ranges_to
from peis_sim.engine import ranging
from peis_sim.engine.physics import Physics
from peis_sim.engine.ranging import BEAMS
from peis_sim.scenarios.flat import flat

ANGLES = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)
CORRIDOR = -50, -0.6, 50, 0.6


def scan(pose, *boxes):
    ranges = np.min([_ranges_to([(a, b), (c, b), (c, d), (a, d)], pose, ANGLES) for a, b, c, d in boxes], axis=0)
    return np.where(ranges > 3.5, np.inf, ranges)


def test_dead_reckoning_needs_a_start_and_takes_a_late_fix_at_its_own_moment():
    reckoning = DeadReckoning(track=0.2)
    for time in range(3):
        reckoning.roll(time, time, time)
    assert reckoning.pose is None
    reckoning.align(Pose(5, 5, math.pi / 2), time=1, trust=1)
    np.testing.assert_allclose(reckoning.pose, (5, 6, math.pi / 2), atol=1e-9)


@pytest.mark.parametrize("readings", [[2], [3], [1.2, 1.6, 2]])
def test_a_fix_that_overtakes_the_wheels_waits_for_its_moment_even_if_that_reading_is_skipped(readings):
    reckoning = DeadReckoning(track=0.2)
    for time in range(2):
        reckoning.roll(-0.05 * time, 0.05 * time, time)  # on the spot, at 0.5 rad/s
    reckoning.align(Pose(5, 5, 1), time=2, trust=1)
    for reading in readings:
        reckoning.roll(-0.05 * reading, 0.05 * reading, reading)
    np.testing.assert_allclose(reckoning.pose, (5, 5, 0.5 * reading), atol=1e-9)


def test_scans_take_the_drift_out_of_a_pose_and_bridge_a_change_of_source():
    physics, matcher = Physics(flat(np.random.default_rng(2))), ScanMatcher()
    physics.drive("vacuum", 0.175, 0.625)
    last = reckoned = Pose(*physics.pose("vacuum"))
    for step in range(60):
        true = Pose(*physics.pose("vacuum"))
        # Wheels that overstate travel and turns, then an exact source, then one that is half a metre off.
        reckoned = reckoned.then(Pose(*np.multiply(last.inverse().then(true), 1.08)))
        given, last = reckoned if step < 40 else Pose(0, 0.5 * (step >= 50), 0).then(true), true
        corrected = matcher.correct(given, ANGLES, ranging.scan(physics, "vacuum"))
        assert math.dist(corrected[:2], physics.place("vacuum")) < 0.02
        physics.step(0.2)


def test_a_far_fix_is_taken_whole_only_when_the_next_agrees():
    reckoning = DeadReckoning(track=0.2)
    reckoning.align(Pose(0, 0, 0), None, trust=1)
    for x in (0.4, 2):
        reckoning.align(Pose(2, 0, 0), None, trust=0.2)
        assert reckoning.pose.x == pytest.approx(x)


def test_a_robot_that_was_carried_is_believed_to_be_where_its_source_says():
    random, rooms = np.random.default_rng(0), [(0, 0, 4, 4), (4.2, 0, 9, 3)]
    for _ in range(30):
        matcher, there = ScanMatcher(), Pose(*random.uniform((4.6, 0.4, -3), (8.6, 2.6, 3)))
        for pose in [Pose(0.4, 0.4, 0)] * 5 + [there] * 5:
            corrected = matcher.correct(pose, ANGLES, scan(pose, *rooms))
        assert math.dist(corrected[:2], there[:2]) < 0.05


def test_in_a_corridor_neither_noise_nor_a_thing_that_moves_drags_the_pose():
    random, matcher = np.random.default_rng(0), ScanMatcher()
    for x in np.arange(0.5, 1.7, 0.02):
        pose = Pose(0, 0, 0)
        assert abs(matcher.correct(pose, ANGLES, scan(pose, CORRIDOR, (x, -0.3, x + 0.5, 0.3))).x) < 0.01
    matcher = ScanMatcher()
    for x in np.arange(0, 7, 0.035):
        pose = Pose(x, 0, 0)
        assert abs(matcher.correct(pose, ANGLES, scan(pose, CORRIDOR) + random.normal(0, 0.01, BEAMS)).x - x) < 0.03


def test_a_robot_that_was_taken_round_a_wall_goes_on_to_cover_the_whole_floor():
    def cover(moved_at):
        pose, walls = Pose(0.4, 0.4, 0), [(0, 0, 3, 2), (1.5, -1, 1.6, 1.2)]
        coverage = Coverage(pose, radius=0.16, speed=0.35)
        for step in range(5000):
            pose = Pose(2.4, 0.4, 0) if step == moved_at else pose
            if not (steering := coverage.steer(pose, ANGLES, scan(pose, *walls), 0.2 * step)):
                return coverage.area
            pose = pose.then(Pose(0.2 * steering[0], 0, 0.2 * steering[1]))
        pytest.fail("it never finished")

    assert cover(moved_at=20) == cover(moved_at=None) > 3


def test_after_a_pause_a_corner_is_not_taken_for_its_twin():
    matcher = ScanMatcher()
    for pose in (Pose(0.4, 0.4, 0), Pose(7.6, 7.6, math.pi)):
        matcher.resume()
        for _ in range(3):
            assert math.dist(matcher.correct(pose, ANGLES, scan(pose, (0, 0, 8, 8)))[:2], pose[:2]) < 0.05
