"""A base with real rclpy at the other end."""

import asyncio
import math
import os
import signal
import sys

import pytest
from lab import ROOT, eventually, is_gone, is_value, pid_of, ports_of, state_is, task_is, until
from ros import said, whole_lines

import peis

STOP = "velocity 0.0 0.0"


def velocities(base):
    return [line for line in whole_lines(base) if line.startswith("velocity")]


async def test_our_navigator_cleans_with_a_ros_base(ros, me):
    base = ros.stand_in("turtle_base", "TwistStamped")
    ros.python("-m", "peis", "up", ROOT / "configs" / "ros2.yaml", "--ecology", "default", CMD_VEL="TwistStamped")
    await state_is(me, "ros-cmd_vel", "idle")
    await me.call("configurator/start", "clean")
    await task_is(me, "clean", "running", using="ros-cmd_vel")
    await until(me, "navigator/progress", lambda progress: progress["area"] > 0.1)
    await until(me, "ros/odom", lambda pose: math.hypot(pose["x"], pose["y"]) > 0.15)
    await me.call("configurator/stop", "clean")
    await task_is(me, "clean", "stopped")
    await eventually(lambda: velocities(base)[-1] == STOP)


async def test_the_base_gets_a_stop_however_driving_ends(ros, me):
    base = ros.stand_in("turtle_base", "Twist")
    file = "components: {ros: {use: ros2, with: {publish: {cmd_vel: {message: Twist, from: probe/command}}}}}"
    up = ros.up(file)

    async def drive():
        while True:
            me.put("command", {"linear": 0, "angular": 1})
            await asyncio.sleep(0.05)

    for ending in ("silence", "cut", "nonsense", "kill", "interrupt"):
        driving = asyncio.create_task(drive())
        await eventually(lambda: velocities(base)[-1:] == ["velocity 0.0 1.0"])
        if ending == "kill":
            os.kill(await pid_of(me, "ros"), signal.SIGKILL)
        if ending == "interrupt":
            up.send_signal(signal.SIGINT)
            await asyncio.to_thread(up.wait)
        if ending == "cut":
            ros.link("down")
        driving.cancel()
        if ending == "cut":
            await state_is(me, "ros-cmd_vel", "waiting")
            await asyncio.sleep(1)  # longer than the first stop lives
            ros.link("up")
        if ending == "nonsense":
            me.put("command", {"linear": math.nan, "angular": 1})
        await eventually(lambda: velocities(base)[-1] == STOP)
    assert "nan" not in base.output()


async def test_topics_go_both_ways_and_services_are_actions(ros, me):
    file = """
        components:
          ros:
            use: ros2
            with:
              subscribe:
                /scan: {message: LaserScan, yaw: 1.5}
                /camera/image: Image
                /model: String
                /paint: std_msgs/ColorRGBA
                /odom: Twist
              publish: {/air: {message: Temperature, from: probe/air}}
              services: {/motor_power: SetBool}
    """
    up = ros.up(file)
    me.put("air", 21)
    await state_is(me, "ros-air")
    with pytest.raises(peis.Refused, match="nobody serves /motor_power"):
        await me.call("ros/motor_power")
    base = ros.stand_in("turtle_base", "Twist")
    scan = await until(me, "ros/scan")
    assert scan["angle_min"] == 1.5 and math.isnan(scan["ranges"][0]) and scan["ranges"][45] == pytest.approx(0.6)
    assert (await until(me, "ros/camera/image")).tolist() == [[[2, 1, 0], [5, 4, 3]]]
    await is_value(me, "ros/model", "turtle")
    await is_value(me, "ros/paint", {"r": 0, "g": 1, "b": 0, "a": 0})
    await eventually(lambda: "air 21.0" in base.output())
    assert await me.call("ros/motor_power", {"data": True}) == {"success": True, "message": "power is True"}
    for request in ({"data": "yes"}, {"date": True}):
        with pytest.raises(peis.Refused, match="field"):
            await me.call("ros/motor_power", request)
    await eventually(lambda: "/odom is a nav_msgs/msg/Odometry, not a geometry_msgs/msg/Twist" in up.output())
    base.send_signal(signal.SIGINT)
    await is_gone(me, "ros/**")


async def test_with_no_topics_listed_it_offers_what_it_finds_and_drives_nothing(ros, me):
    ros.up("components: {ros: {use: ros2}}")
    base = ros.stand_in("turtle_base", "TwistStamped")
    await state_is(me, "ros-cmd_vel", "idle")
    wanted = {"odom": "Pose", "scan": "LaserScan", "camera/image": "Image", "model": "Text", "paint": "Data"}
    for key in wanted:
        await until(me, f"ros/{key}")
    await until(me, "ros/@functionality", lambda advert: "laser" in str(advert))
    ports = await ports_of(me, "ros")
    assert {key: port["type"] for key, port in ports.items()} == wanted
    assert ports["odom"]["properties"] == {"of": "robot", "frame": "odom"}
    assert (await me.call("ros/motor_power", {"data": True}))["success"]
    assert velocities(base) == []

    # It lets go of a camera that nobody reads, and takes it again for a reader.
    await eventually(lambda: said(base, "viewers")[-1] == "0")
    async with me.subscribe("ros/camera/image") as images, asyncio.timeout(30):
        for _ in range(40):  # samples would take minutes
            await anext(images)

    await me.tasks.start("locate", "Pose(of=robot)")
    missing = "Transform(of=robot, parent=map, child=odom) is missing"
    await until(me, "configurator/@task/locate", lambda report: missing in str(report))


async def test_a_node_that_starts_late_gets_reports_but_no_old_command(ros, me):
    ros.up("""
        components:
          ros:
            use: ros2
            with:
              publish:
                /grip: {message: Bool, from: probe/grip}
                /goal_pose: {message: PoseStamped, from: probe/goal}
                /mode: {message: String, from: probe/mode, latch: true}
                /sonar: {message: Range, from: probe/sonar, frame: nose, fields: {field_of_view: 0.5}}
                /air: {message: Temperature, from: probe/air}
    """)
    values = {"grip": True, "goal": {"x": 1, "y": 2, "heading": 0}, "mode": "eco", "sonar": 1.5, "air": 21}
    for key, value in values.items():
        me.put(key, value)
    await state_is(me, "ros-air")
    late = ros.node("""
        from rclpy.qos import DurabilityPolicy, QoSProfile
        from sensor_msgs.msg import Range, Temperature
        from std_msgs.msg import String

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(Temperature, "air", lambda m: print("air", m.temperature), latched)
        node.create_subscription(String, "mode", lambda m: print("mode", m.data), latched)
        show = lambda m: print("sonar", m.range, m.max_range, m.field_of_view, m.header.frame_id)
        node.create_subscription(Range, "sonar", show, 1)

        def look():
            for name in ("/grip", "/goal_pose"):
                for each in node.get_publishers_info_by_topic(name):
                    print(name, each.qos_profile.durability.name)

        node.create_timer(0.1, look)
    """)
    await eventually(lambda: all(said(late, word) for word in ("air", "mode", "/grip", "/goal_pose")))
    assert (said(late, "air"), said(late, "mode")) == (["21.0"], ["eco"])
    assert said(late, "/grip")[0] == said(late, "/goal_pose")[0] == "VOLATILE"
    while not said(late, "sonar"):
        me.put("sonar", 1.5)
        await asyncio.sleep(0.05)
    assert said(late, "sonar")[0] == "1.5 inf 0.5 nose"


async def test_without_ros_the_file_checks_and_the_cause_is_named(lab, me):
    assert "is valid" in await asyncio.to_thread(lab.peis, "check", ROOT / "configs" / "ros2.yaml")
    file = lab.write("a.yaml", "components: {a: {use: ros2, with: {subscribe: {/a: Twist}, publish: {a: Twist}}}}")
    assert "would loop" in await asyncio.to_thread(lab.peis, "check", file, code=1)
    lab.write("rclpy.py", "raise ImportError('no such module')")
    lab.start(sys.executable, "-m", "peis", "run", "ros2", env=os.environ | {"PYTHONPATH": str(lab.folder)})
    assert "Source ROS 2's setup.bash" in (await state_is(me, "ros2", "failed"))["reason"]
