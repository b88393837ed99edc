"""A stand-in for Nav2, which is a real rclpy action server, as a provider of `Going`."""

import asyncio
import os
import signal

import pytest
from broker import Broker
from lab import eventually, is_value, pid_of, state_is, task_is, until
from ros import said

import peis

FLAT = """
components:
  ros: {use: ros2, with: {robot: turtle, speed: 1, places: {door: [1.6, 1], far: [-300, 1]}}}
  rooms:
    use: rooms
    with:
      outlines:
        hall: [[0, 0], [2, 2]]
        kitchen: [[2.5, -1], [6.5, -1], [6.5, 0], [3.5, 0], [3.5, 4], [2.5, 4]]  # an L, which its own middle is not in
        bedroom: [[0, 2], [2, 4]]
"""
NAV2 = "ros-navigate_to_pose"


def goal(x, y, frame="map"):
    return {"pose": {"header": {"frame_id": frame}, "pose": {"position": {"x": x, "y": y}}}}


async def heard(process, word, count):
    await eventually(lambda: len(said(process, word)) >= count)
    return said(process, word)[count - 1]


async def under_way(me):
    await until(me, f"{NAV2}/going", lambda going: "remaining" in going)


async def fails(me, task, cause):
    await until(me, f"configurator/@task/{task}", lambda report: report["state"] == "failed" and cause in str(report))


async def test_a_task_sends_nav2_to_the_kitchen_opens_a_door_and_cancels_when_stopped(ros, lab, me):
    broker = Broker(lab, namespace=ros)
    broker.announce("cover", "door", "state", cmd_t="door/set", dev_cla="door")
    broker.send("door/status", "online", retain=True)
    broker.send("door/state", "closed", retain=True)
    nav2 = ros.stand_in("nav2")
    ros.up(f"""{FLAT}
  home: {{use: mqtt, with: {{host: 127.0.0.1, port: {broker.port}}}}}
tasks:
  visit:
    steps:
      - {{want: [{{type: Going, of: turtle, to: door}}]}}
      - {{call: {{door/open: null}}, until: {{door/state: open}}}}
      - {{want: [{{type: Going, of: turtle, to: kitchen}}]}}
""")
    await is_value(me, "door/state", "closed")
    await me.call("configurator/start", "visit")
    await eventually(lambda: broker.got("door/set") == ["OPEN"])
    assert said(nav2, "arrived") == ["1.6 1.0"] and len(said(nav2, "goal")) == 1
    lab.write("door open", "")
    broker.send("door/state", "open", retain=True)
    await task_is(me, "visit", "done")
    assert said(nav2, "arrived") == ["1.6 1.0", "3.0 1.0"]

    await me.tasks.start("away", "Going(of=turtle, to=far)")
    await under_way(me)
    assert (await until(me, f"{NAV2}/route"))["points"].tolist() == [[3, 1], [-300, 1]]
    with pytest.raises(peis.Refused, match="away has booked"):
        await me.call("ros/navigate_to_pose", goal(0, 0))
    await me.tasks.stop("away")
    await heard(nav2, "cancelled", 1)
    assert said(nav2, "limit") == []


async def test_an_action_reports_progress_and_is_cancelled_with_its_call(ros, me):
    ros.up("components: {ros: {use: ros2, with: {actions: {/navigate_to_pose: NavigateToPose}, discover: false}}}")
    await state_is(me, NAV2, "idle")
    with pytest.raises(peis.Refused, match="nobody serves /navigate_to_pose"):
        await me.call("ros/navigate_to_pose", goal(1, 1))
    nav2, reports = ros.stand_in("nav2"), []
    await until(me, f"{NAV2}/@status", lambda status: not status.get("outage"))
    result = await me.call("ros/navigate_to_pose", goal(1.5, 1), progress=reports.append, timeout=30)
    assert result == {"error_code": 0, "error_msg": ""}
    remaining = [each["distance_remaining"] for each in reports]
    assert len(remaining) > 1 and remaining == sorted(remaining, reverse=True)
    with pytest.raises(peis.Failed, match="aborted the goal: error_code=208, error_msg=no valid path"):
        await me.call("ros/navigate_to_pose", goal(3, 1), timeout=30)
    for wrong, cause in ((goal(1, 1, "moon"), "rejected the goal"), ({"pose": 3}, 'the field "pose"')):
        with pytest.raises(peis.Refused, match=cause):
            await me.call("ros/navigate_to_pose", wrong)
    with pytest.raises((peis.Timeout, peis.OutcomeUnknown)):
        await me.call("ros/navigate_to_pose", goal(-300, 1), timeout=1)
    await heard(nav2, "cancelled", 1)


async def test_the_goal_is_cancelled_however_its_driver_ends(ros, me):
    nav2 = ros.stand_in("nav2")
    up = ros.up(FLAT + "resources: {turtle-wheels: rooms}")
    await state_is(me, NAV2, "idle")
    for number, ending in enumerate(("lease", "cut", "kill", "interrupt"), 1):
        await me.tasks.start(ending, "Going(of=turtle, to=far)")
        await under_way(me)
        cancelled = len(said(nav2, "cancelled"))
        assert len(said(nav2, "goal")) == cancelled + 1 >= number
        if ending == "lease":
            keeper = await pid_of(me, "rooms")
            os.kill(keeper, signal.SIGSTOP)
            try:
                await heard(nav2, "cancelled", cancelled + 1)
            finally:
                os.kill(keeper, signal.SIGCONT)
        if ending == "cut":
            ros.link("down")
            await me.tasks.stop(ending)
            await state_is(me, NAV2, "idle")  # it has given up waiting for an answer
            assert len(said(nav2, "cancelled")) == cancelled
            ros.link("up")
        if ending == "kill":
            os.kill(await pid_of(me, "ros"), signal.SIGKILL)
        if ending == "interrupt":
            up.send_signal(signal.SIGINT)
            await asyncio.to_thread(up.wait)
        else:
            await me.tasks.stop(ending)
        await heard(nav2, "cancelled", cancelled + 1)
        if ending != "interrupt":
            await state_is(me, NAV2, "idle")
        await eventually(lambda: len(said(nav2, "cancelled")) == len(said(nav2, "goal")))


@pytest.fixture
async def nav2(ros, lab, me):
    """One that is under rules. Each failure in a row doubles the pause before the next try, so tests keep them few."""
    rules = """
rules:
  private: {forbid: [{type: Going, to: bedroom}]}
  quiet: {limit: {speed: 0.3}, when: {probe/night: true}}
"""
    me.put("night", False)
    nav2 = ros.stand_in("nav2")
    (lab.folder / "tours").mkdir()
    lab.write("tours/action.py", "from nav2_msgs.action import NavigateToPose as FollowWaypoints")
    ros.up(FLAT.replace("speed: 1,", "speed: 1, actions: {/tour: tours/FollowWaypoints},") + rules)
    await state_is(me, NAV2, "idle")
    return nav2


async def test_nav2_is_kept_out_of_a_forbidden_room(nav2, lab, me):
    await me.tasks.start("go", "Going(of=turtle, to=bedroom)")
    await until(me, "configurator/@task/go", lambda report: '"private"' in str(report))
    await me.tasks.start("go", "Going(of=turtle, to=1 3)")
    await fails(me, "go", "keeps it out of bedroom")
    await me.tasks.start("go", "Going(of=turtle, to=1 1.9)")
    await fails(me, "go", "nearer to that than its radius")
    await me.tasks.start("go", "Going(of=turtle, to=nan 1)")
    await fails(me, "go", "there is no place")
    await me.tasks.stop("go")
    await state_is(me, NAV2, "idle")
    for action in ("navigate_to_pose", "tour"):
        with pytest.raises(peis.Refused, match='the rule "private" binds turtle'):
            await me.call(f"ros/{action}", goal(1, 3))
    assert said(nav2, "goal") == []

    lab.write("detour", "")
    await me.tasks.start("go", "Going(of=turtle, to=door)")
    await fails(me, "go", "its route leads through")
    assert float((await heard(nav2, "cancelled", 1)).split()[1]) < 2


async def test_nav2_is_held_to_a_speed_limit_and_must_say_where_it_is(nav2, lab, me):
    await me.tasks.start("go", "Going(of=turtle, to=far)")
    await under_way(me)
    me.put("night", True)
    assert await heard(nav2, "limit", 1) == "0.3"
    reckless = lab.write("reckless", "")
    await fails(me, "go", "the rules allow 0.3")
    await heard(nav2, "cancelled", 1)
    assert await heard(nav2, "limit", 2) == "0.0"
    await until(me, f"{NAV2}/@status", lambda status: status["state"] != "failed")  # it is tried again
    await state_is(me, NAV2, "failed")
    assert len(said(nav2, "goal")) == 1
    reckless.unlink()

    await me.tasks.start("go", "Going(of=turtle, to=-200 1)")
    await under_way(me)
    lab.write("mute", "")
    await fails(me, "go", "has not said where it is")
    await heard(nav2, "cancelled", 2)
