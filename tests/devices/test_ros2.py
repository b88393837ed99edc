"""Real rclpy nodes. DDS multicasts, so they run in a network namespace; peis reaches them by its local socket."""

import asyncio
import math
import os
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from lab import ROOT, eventually, is_gone, is_value, missing, need_program, pid_of, state_is, task_is, until
from lan import ip

import peis

STOP = "velocity 0.0 0.0"


@pytest.fixture
def in_ros(lab):
    need_program("ip")
    prefix, namespace = Path(sys.prefix, "ros"), f"peis{secrets.token_hex(3)}"
    if not (wheels := next(prefix.glob("lib/*/site-packages"), None)):
        missing("ROS 2, which `make test` installs")
    if subprocess.run(["ip", "netns", "add", namespace], capture_output=True).returncode:
        missing("the right to make network namespaces")
    lab.cleanups.callback(ip, "netns", "delete", namespace)
    ip("-n", namespace, "link", "set", "lo", "up", "multicast", "on")
    ip("-n", namespace, "route", "add", "224.0.0.0/4", "dev", "lo")
    environment = {
        "PYTHONPATH": str(wheels),
        "AMENT_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [*wheels.glob("ros_*.libs"), prefix / "lib"])),
        "ROS_LOG_DIR": str(lab.folder / "ros"),
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # its shared memory would reach outside the namespace
    }

    def start(*arguments, **more):
        return lab.start(
            "ip", "netns", "exec", namespace, sys.executable, *arguments, env=os.environ | environment | more
        )

    start.link = lambda state: ip("-n", namespace, "link", "set", "lo", state)
    return start


def velocities(base):
    return [line for line in base.output().splitlines() if line.startswith("velocity")]


async def test_our_navigator_cleans_with_a_ros_base(in_ros, me):
    base = in_ros(ROOT / "tests" / "support" / "turtle_base.py", "TwistStamped")
    in_ros("-m", "peis", "up", ROOT / "configs" / "ros2.yaml", "--ecology", "default", CMD_VEL="TwistStamped")
    await state_is(me, "ros-cmd_vel", "idle")
    await me.call("configurator/start", "clean")
    await task_is(me, "clean", "running", using="ros-cmd_vel")
    await until(me, "navigator/progress", lambda progress: progress["area"] > 0.1)
    await until(me, "ros/odom", lambda pose: math.hypot(pose["x"], pose["y"]) > 0.15)
    await me.call("configurator/stop", "clean")
    await task_is(me, "clean", "stopped")
    await eventually(lambda: velocities(base)[-1] == STOP)


async def test_the_base_gets_a_stop_however_driving_ends(in_ros, lab, me):
    base = in_ros(ROOT / "tests" / "support" / "turtle_base.py", "Twist")
    file = "components: {ros: {use: ros2, with: {publish: {cmd_vel: {message: Twist, from: probe/command}}}}}"
    up = in_ros("-m", "peis", "up", lab.write("a.yaml", file))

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
            in_ros.link("down")
        driving.cancel()
        if ending == "cut":
            await state_is(me, "ros-cmd_vel", "waiting")
            await asyncio.sleep(1)  # longer than the first stop lives
            in_ros.link("up")
        if ending == "nonsense":
            me.put("command", {"linear": math.nan, "angular": 1})
        await eventually(lambda: velocities(base)[-1] == STOP)
    assert "nan" not in base.output()


async def test_topics_go_both_ways_and_services_are_actions(in_ros, lab, me):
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
    up = in_ros("-m", "peis", "up", lab.write("a.yaml", file))
    me.put("air", 21)
    await state_is(me, "ros-air")
    with pytest.raises(peis.Refused, match="nobody serves /motor_power"):
        await me.call("ros/motor_power")
    base = in_ros(ROOT / "tests" / "support" / "turtle_base.py", "Twist")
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


async def test_without_ros_the_file_checks_and_the_cause_is_named(lab, me):
    assert "is valid" in await asyncio.to_thread(lab.peis, "check", ROOT / "configs" / "ros2.yaml")
    file = lab.write("a.yaml", "components: {a: {use: ros2, with: {subscribe: {/a: Twist}, publish: {a: Twist}}}}")
    assert "would loop" in await asyncio.to_thread(lab.peis, "check", file, code=1)
    lab.write("rclpy.py", "raise ImportError('no such module')")
    lab.start(sys.executable, "-m", "peis", "run", "ros2", env=os.environ | {"PYTHONPATH": str(lab.folder)})
    assert "Source ROS 2's setup.bash" in (await state_is(me, "ros2", "failed"))["reason"]
