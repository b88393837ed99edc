"""How a trip that Nav2 steers is judged."""

import pytest
from peis_devices.ros2.trip import Trip

CLOSED = {"it is private": [(0, 0), (1, 0), (1, 1), (0, 1)]}


@pytest.mark.parametrize(("is_bound", "patience"), [(True, 1.5), (False, 10)])
def test_the_first_pose_is_due_as_soon_as_any_other(is_bound, patience):
    trip = Trip(0.2)
    assert not trip.silence(is_bound, 50) and not trip.silence(is_bound, 49.9 + patience)
    assert f"for {patience:g} s" in trip.silence(is_bound, 50.1 + patience)


@pytest.mark.parametrize(
    ("route", "is_allowed"),
    [
        ([(-1, -0.02), (2, -0.02)], False),
        ([(-1, -0.19), (2, -0.19)], False),
        ([(-1, -0.21), (2, -0.21)], True),
        ([(0.5, -0.1), (0.5, -0.08), (0.5, -1)], True),  # it starts too near, and leaves
        ([(0.5, -0.15), (0.5, -0.02)], False),
        ([(0.5, 0.5), (0.5, -1)], True),
        ([(0.5, 0.5), (0.5, -0.03), (0.5, 0.5)], False),
        ([(0.5, 0.5), (0.5, -1), (0.5, -0.1)], False),
    ],
)
def test_a_route_keeps_the_robot_s_whole_body_out(route, is_allowed):
    trip = Trip(0.2)
    trip.note_route(route)
    assert (trip.breach(CLOSED, 1) is None) == is_allowed


def test_a_robot_has_strayed_once_its_body_is_in():
    trip, breaches = Trip(0.2), []
    trip.note_route([(0.5, -1), (3, -1)])
    for time, y in enumerate((-1, -0.17, -0.1)):
        trip.note_pose((0.5, y), time, time)
        breaches.append(trip.breach(CLOSED, 9))
    assert breaches == [None, None, "it has strayed, and it is private"]
