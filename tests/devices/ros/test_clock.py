"""Ages and stamps, by a robot's clock."""

import tracemalloc

import pytest
from peis_devices.ros2.clock import RosClock
from peis_devices.ros2.tree import Tree

NOW = 1.8e9


@pytest.mark.parametrize("lead", [0, 2, -2, -86400])
def test_a_robot_s_wrong_clock_changes_no_age_and_stamps_its_commands(lead):
    clock = RosClock(None)
    for step, delay in enumerate((0, 0, 0.3, 0)):  # on the way here
        sent = NOW + step + lead
        age = clock.age("scan", sent - 0.14, sent, NOW + step + delay)
        clock.set_by("scan", sent - 0.14, sent, is_base=True)
        assert age == pytest.approx(0.14 + delay, abs=1e-3)
    assert clock.time(NOW + 9) == pytest.approx(NOW + 9 + lead, abs=1e-3)


@pytest.mark.parametrize(
    ("use_sim_time", "stamp", "age", "time"), [(None, 99.75, 0.25, 100), (True, 99.75, 0.25, 100), (None, NOW, 0, NOW)]
)
def test_simulated_time_counts_only_for_a_robot_that_stamps_by_it(use_sim_time, stamp, age, time):
    clock = RosClock(use_sim_time)
    clock.simulated = 100
    assert clock.age("odom", stamp, NOW, NOW) == age
    clock.set_by("odom", stamp, NOW, is_base=True)
    assert clock.time(NOW) == time


def test_frames_that_come_and_go_take_no_more_and_more_memory():
    clock, tree, sizes = RosClock(None), Tree(), []
    tree.note_heard("tf_static", "laser", 0)
    tracemalloc.start()
    for at in range(1, 10_001):
        clock.age(f"tf/object_{at}", NOW, NOW, NOW)
        tree.note_heard("tf", f"object_{at}", at)
        tree.note_sent("tf", f"thing_{at}", (at, 0))
        if at % 5000 == 0:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.2 * sizes[0]
    placed = [tree.is_placed_by_ros("tf", child, 10_000) for child in ("laser", "object_9999", "object_9990")]
    assert placed == [True, True, False]
