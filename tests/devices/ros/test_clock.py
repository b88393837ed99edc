"""Ages and stamps, by a robot's clock."""

import pytest
from peis_devices.ros2.clock import RosClock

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
