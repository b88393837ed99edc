"""Goals that are sent as they are, under rules and bookings. The action is a mock."""

import asyncio

import pytest
from peis_devices.ros2.motions import Motion, moves

import peis
from peis.testing import in_memory


class Action:
    def __init__(self, kind):
        self.name, self.interface, self.goals = f"/{kind}", f"nav2_msgs/action/{kind}", 0

    async def run(self, goal, check):
        self.goals += 1
        for _ in range(goal["seconds"]):
            await asyncio.sleep(1)
            await check()


async def under(ecology, folder, rule, kind):
    (file := folder / "home.yaml").write_text(f"rules: {{calm: {rule}}}")
    await ecology.load(file)
    await ecology.add("motion", Motion(action := Action(kind), "turtle"))
    await asyncio.sleep(5)
    return action


@pytest.mark.parametrize(
    ("rule", "kind", "is_sent"),
    [
        ("{forbid: [{type: Going, to: bedroom}]}", "NavigateThroughPoses", False),
        ("{limit: {speed: 0.1}}", "FollowWaypoints", False),
        ("{forbid: [{type: Going, of: turtle}]}", "Spin", False),
        ("{forbid: [{type: Docking}]}", "DockRobot", False),
        ("{forbid: [{type: Going, to: bedroom}], limit: {speed: 0.1}}", "Spin", True),
        ("{forbid: [{type: Going, of: other}]}", "BackUp", True),
        ("{limit: {speed: 0.1}, exempt: [motion]}", "BackUp", True),
    ],
)
@in_memory
async def test_a_goal_is_refused_while_a_rule_binds_the_robot(ecology, tmp_path, rule, kind, is_sent):
    action = await under(ecology, tmp_path, rule, kind)
    assert moves(action.interface)
    if is_sent:
        await ecology.me.call("motion/send", {"seconds": 1})
    else:
        with pytest.raises(peis.Refused, match='the rule "calm" binds turtle'):
            await ecology.me.call("motion/send", {"seconds": 1})
    assert action.goals == is_sent


@in_memory
async def test_a_goal_has_the_wheels_alone_and_ends_when_a_rule_comes_into_force(ecology, tmp_path):
    ecology.me.put("night", False)
    await under(ecology, tmp_path, f"{{limit: {{speed: 0.1}}, when: {{{ecology.me.name}/night: true}}}}", "FollowPath")
    await ecology.add("spin", Motion(Action("Spin"), "turtle"))
    driving = asyncio.create_task(ecology.me.call("motion/send", {"seconds": 60}, timeout=99))
    await asyncio.sleep(3)
    with pytest.raises(peis.Refused, match="turtle-wheels"):
        await ecology.me.call("spin/send", {"seconds": 1})
    ecology.me.put("night", True)
    with pytest.raises(peis.Failed, match='the goal was cancelled: the rule "calm"'):
        await driving
    await ecology.me.call("spin/send", {"seconds": 1})
