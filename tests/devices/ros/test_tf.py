"""Frames and time, against real rclpy nodes."""

import math

import numpy as np
import pytest
from lab import eventually, state_is, task_is, until
from ros import said


async def test_a_base_with_a_backward_laser_on_simulated_time_is_driven_through_tf_alone(ros, me):
    base = ros.stand_in("tf_base")
    ros.up("""
        components:
          ros: {use: ros2, with: {robot: turtle}}
          map: {use: scan-navigability, with: {robot: turtle, radius: 0.15}, device: pilot}
          goto: {use: goto, with: {robot: turtle, speed: 0.5, places: {behind: [2.2, 0.7]}}, device: pilot}
    """)
    scan = await until(me, "ros/scan")
    assert scan["frame"] == "laser" and 100 < scan["time"] < 200
    await me.tasks.start("go", "Going(of=turtle, to=behind)")
    await task_is(me, "go", "running", using="ros-cmd_vel")
    await until(me, "goto/going", lambda going: going["state"] == "driving")
    await eventually(lambda: float(said(base, "at")[-2].split()[0]) > 1.5)
    await task_is(me, "go", "done")

    x, y = np.array([line.split() for line in said(base, "at")[:-1]], float).T
    to_walls = np.min([x, y, 3 - x, 2 - y, np.hypot(x - 1.5, np.maximum(y - 1.1, 0))])
    miss, lags = math.hypot(x[-1] - 2.2, y[-1] - 0.7), np.array(said(base, "lag")[:-1], float)
    print(f"it ends {miss:.3f} m from its goal, and came within {to_walls:.3f} m of a wall")
    assert miss < 0.15 and to_walls > 0.15
    assert 0 <= np.median(lags) < 0.5


@pytest.mark.soak
async def test_the_mapper_places_a_base_that_has_no_localiser(ros, me):
    base = ros.stand_in("tf_base", "unlocalised")
    ros.up("""
        components:
          ros: {use: ros2, with: {robot: turtle}}
          mapper: {use: mapper, with: {robot: turtle, start: [0.8, 0.7, 0.6]}}
          map: {use: scan-navigability, with: {robot: turtle, radius: 0.15}, device: pilot}
          goto: {use: goto, with: {robot: turtle, speed: 0.5, places: {behind: [2.2, 0.7]}}, device: pilot}
        links: {mapper/scan: ros/scan}
    """)
    await until(me, "mapper/pose")
    await me.tasks.start("go", "Going(of=turtle, to=behind)")
    await eventually(lambda: float(said(base, "at")[-2].split()[0]) > 1.5)
    await task_is(me, "go", "done")
    pose, place = await until(me, "mapper/pose"), [float(each) for each in said(base, "at")[-2].split()]
    assert math.dist(place, (2.2, 0.7)) < 0.15
    assert math.dist(place, (pose["x"], pose["y"])) < 0.05


LISTENER = """
    from geometry_msgs.msg import PoseStamped, TransformStamped
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from tf2_msgs.msg import TFMessage

    def hear(word, message):
        for each in message.transforms:
            print(word, each.header.frame_id, each.child_frame_id, each.transform.translation.x)

    latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(TFMessage, "tf", lambda message: hear("moving", message), 100)
    node.create_subscription(TFMessage, "tf_static", lambda message: hear("fixed", message), latched)
    node.create_subscription(PoseStamped, "seen", lambda message: print("seen", message.header.frame_id), 1)
    laser = TransformStamped(child_frame_id="laser")
    laser.header.frame_id, laser.transform.translation.x = "base_link", 0.25
    node.create_publisher(TFMessage, "tf_static", latched).publish(TFMessage(transforms=[laser]))
"""

LOCALISER = """
    import asyncio, time
    import peis

    class Localiser(peis.Component):
        drift = peis.Output("Transform", of="turtle", parent="map", child="odom")
        pose = peis.Output("Pose", of="turtle", frame="odom")

        async def run(self):
            while True:
                self.drift.put({"translation": [2, 0, 0], "rotation": [0, 0, 0, 1], "time": time.time()})
                self.pose.put({"x": 1, "y": 0, "heading": 0})
                await asyncio.sleep(0.1)
"""


async def test_transforms_go_both_ways_and_no_frame_gets_two_parents(ros, lab, me):
    lab.write("localiser.py", LOCALISER)
    listener = ros.node(LISTENER)
    assert await eventually(lambda: said(listener, "fixed")) == ["base_link laser 0.25"]
    up = ros.up("""
        components:
          ros:
            use: ros2
            with: {robot: turtle, publish: {/tf: TFMessage, /seen: {message: PoseStamped, from: localiser/pose}}}
          localiser: {use: "localiser:Localiser", device: pc}
          camera: {use: transform, with: {parent: map, child: camera, x: 3}, device: pc}
          rival: {use: transform, with: {of: turtle, parent: base_link, child: laser, x: 9}, device: pc}
          other: {use: transform, with: {of: hare, parent: base_link, child: ear, x: 9}, device: pc}
    """)
    await state_is(me, "ros-tf")
    assert (await until(me, "ros/tf_static/laser"))["translation"] == pytest.approx([0.25, 0, 0])
    await eventually(lambda: len(said(listener, "moving")) > 5 and len(said(listener, "fixed")) > 1)
    assert set(said(listener, "moving")[:-1]) == {"map odom 2.0"}
    assert set(said(listener, "fixed")) == {"base_link laser 0.25", "map camera 3.0"}
    assert said(listener, "seen")[0] == "odom"
    assert [t.key for t in await me.find("ros/tf*/*")] == ["tf_static/laser"]  # and none of our own, heard again
    assert up.output().count("as ROS places laser itself") == 1
