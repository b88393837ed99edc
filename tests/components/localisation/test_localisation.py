"""Where a robot believes it is: dead reckoning, scan matching, and being moved."""

import asyncio
import math

import numpy as np
import pytest
from floors import Body, Laser, gaps_to, ranges_to, room
from peis_components.localisation.localiser import Localiser
from peis_components.localisation.odometry import DeadReckoning
from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams, sweep_of
from peis_components.localisation.trajectory import Trajectory
from peis_sim.engine import ranging
from peis_sim.engine.physics import Physics
from peis_sim.engine.ranging import BEAMS
from peis_sim.scenarios.flat import flat

from peis.testing import in_memory

ANGLES = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)
CORRIDOR = (-50, -0.7, 50, -0.6), (-50, 0.6, 50, 0.7)


def scan(pose, *boxes):
    ranges = ranges_to(boxes, pose.x, pose.y, pose.heading + ANGLES)
    return np.where(ranges > 3.5, np.inf, ranges)


class Matcher:
    """Gives a localiser a pose and a scan five times a second."""

    def __init__(self):
        self.localiser, self.time = Localiser(), 0
        self.resume()

    def resume(self):
        self.trajectory = Trajectory()
        self.localiser.follow(self.trajectory)

    def correct(self, pose, ranges, source="wheels"):
        self.time += 0.2
        self.trajectory.add(pose, self.time, self.time, source)
        return self.localiser.locate(self.trajectory.now, Beams(np.zeros((BEAMS, 2)), ANGLES, ranges).hits())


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
    physics, matcher = Physics(flat(np.random.default_rng(2))), Matcher()
    physics.drive("vacuum", 0.175, 0.625)
    last = reckoned = Pose(*physics.pose("vacuum"))
    for step in range(54):
        true = Pose(*physics.pose("vacuum"))
        # Wheels that overstate travel and turns, then an exact source, which is then half a metre off for a moment.
        reckoned = reckoned.then(Pose(*np.multiply(last.inverse().then(true), 1.08)))
        given, last = reckoned if step < 40 else Pose(0, 0.5 * (step >= 50), 0).then(true), true
        corrected = matcher.correct(given, ranging.scan(physics, "vacuum"), "wheels" if step < 40 else "camera")
        assert math.dist(corrected[:2], physics.place("vacuum")) < 0.02
        physics.step(0.2)


def test_a_far_fix_is_taken_whole_only_when_the_next_agrees():
    reckoning = DeadReckoning(track=0.2)
    reckoning.align(Pose(0, 0, 0), None, trust=1)
    for x in (0.4, 2):
        reckoning.align(Pose(2, 0, 0), None, trust=0.2)
        assert reckoning.pose.x == pytest.approx(x)


def test_a_robot_that_was_carried_is_believed_to_be_where_its_source_says():
    random, rooms = np.random.default_rng(0), [*room(9, 4), (4, 0, 4.2, 4), (4.2, 3, 9, 4)]
    for _ in range(30):
        matcher, there = Matcher(), Pose(*random.uniform((4.6, 0.4, -3), (8.6, 2.6, 3)))
        for pose in [Pose(0.4, 0.4, 0)] * 5 + [there] * 5:
            corrected = matcher.correct(pose, scan(pose, *rooms))
        assert math.dist(corrected[:2], there[:2]) < 0.05


def test_in_a_corridor_neither_noise_nor_a_thing_that_moves_drags_the_pose():
    random, matcher = np.random.default_rng(0), Matcher()
    for x in np.arange(0.5, 1.7, 0.02):
        pose = Pose(0, 0, 0)
        assert abs(matcher.correct(pose, scan(pose, *CORRIDOR, (x, -0.3, x + 0.5, 0.3))).x) < 0.01
    matcher = Matcher()
    for x in np.arange(0, 7, 0.035):
        pose = Pose(x, 0, 0)
        assert abs(matcher.correct(pose, scan(pose, *CORRIDOR) + random.normal(0, 0.01, BEAMS)).x - x) < 0.03


def test_a_box_that_the_robot_pushes_is_not_taken_for_a_wall():
    matcher, walls = Matcher(), [*room(6, 2.2), (3, 0, 3.1, 0.6), (3, 1.6, 3.1, 2.2)]
    for x in np.arange(2, 4, 0.07):
        face, pose = max(2.9, x + 0.16), Pose(x, 1.1, 0)
        corrected = matcher.correct(pose, scan(pose, *walls, (face, 0.84, face + 0.3, 1.36)))
        assert abs(corrected.x - x) < 0.02


@pytest.mark.parametrize("laser", [Laser(5, origin=(0.1, -0.05, math.pi)), Laser(5, origin=(0, 0.1, 1), direction=-1)])
@in_memory
async def test_each_ray_is_placed_from_where_the_laser_was_at_its_own_time(ecology, laser):
    body, trajectory = Body(room(4, 3), (2, 1, 0)), Trajectory()
    body.drive(0.5, 2)
    for _ in range(10):
        await asyncio.sleep(0.04)
        time = body.advance()
        trajectory.add(Pose(*body.pose), body.epoch + time, time)
    reading = body.scan(laser)
    start = trajectory.moment(reading["time"])
    hits = trajectory.at(start).placed(Beams.of(reading).deskewed(trajectory, start, sweep_of(reading)).hits())
    assert len(hits) == laser.beams and gaps_to(body.boxes, hits).max() < 0.03


def test_after_a_pause_a_corner_is_not_taken_for_its_twin():
    matcher = Matcher()
    for pose in (Pose(0.4, 0.4, 0), Pose(7.6, 7.6, math.pi)):
        matcher.resume()
        for _ in range(3):
            assert math.dist(matcher.correct(pose, scan(pose, *room(8, 8)))[:2], pose[:2]) < 0.05


@pytest.mark.parametrize("apart", [1e-5, 1e-3, 0.01])
@pytest.mark.parametrize("is_timed", [True, False])
def test_noise_between_two_poses_that_nearly_coincide_in_time_is_no_speed(apart, is_timed):
    """A new source's stamps fall anywhere among the old one's, and poses with no stamps come in bursts."""
    trajectory, noise = Trajectory(), {1 + apart: Pose(0.01, -0.01, 0.02)}
    for time in [0.8, 0.85, 0.9, 0.95, 1, 1 + apart, 1.25, 1.5]:
        pose = Pose(0.3 * time, 0, 0).then(noise.get(time, Pose(0, 0, 0)))
        trajectory.add(pose, time if is_timed else math.nan, time)
    for ago in (0.1, 0.35, 0.6):
        place = trajectory.frame.then(trajectory.at(trajectory.now - ago))
        assert math.dist(place[:2], (0.3 * (1.5 - ago), 0)) < 0.03 and abs(place.heading) < 0.05
