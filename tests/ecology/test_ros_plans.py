"""A file that lists its ROS topics can be planned with no ROS."""

import pytest
from lab import ROOT
from manual import blocks

from peis.ecology.file.load import load
from peis.ecology.file.preview import Preview

NAV2 = """
components:
  ros: {use: ros2, with: {robot: turtle, actions: {/navigate_to_pose: NavigateToPose}, places: {dock: [0, 0]}}}
tasks:
  visit: {want: [{type: Going, of: turtle, to: dock}]}
"""


def example(page):
    return next(each.body for each in blocks(ROOT / "docs/how-to" / page) if "/cmd_vel: Twist" in each.body)


@pytest.mark.parametrize(
    ("text", "guest"),
    [
        (example("send-a-robot.md"), "ros-cmd_vel"),
        (example("connect-a-real-robot.md"), "ros-cmd_vel"),
        (NAV2, "ros-navigate_to_pose"),
    ],
    ids=range(3),
)
def test_the_guests_that_move_the_robot_are_planned_for(lab, text, guest):
    ecology = load(lab.write("robot.yaml", text))
    (step,) = Preview(ecology, ecology.configurator).plan(*ecology.tasks)
    assert guest in step.report.components, step.reason
