"""A simulated base that tells of its frames through tf alone, as a real rclpy node on simulated time.

Its laser looks backwards from off centre, turns 7 times a second, and is stamped at its first ray. Its odom is shifted
and turned against the map. It prints its true place, and how far the stamp of each command is from its own clock.
"""

import math
import sys
import time

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped, TwistStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

# A room with a partition that leaves a way round its upper end, as the corners of each wall.
WALLS = np.array([(0, 0, 3, 0), (3, 0, 3, 2), (3, 2, 0, 2), (0, 2, 0, 0), (1.5, 0, 1.5, 1.1)], float)
ODOM = 0.8, 0.7, 0.6  # in the map. The robot starts there.
MOUNT, LASER = (-0.1, 0.0, math.pi / 2), (0.08, 0.0, math.pi / 2)  # on the base, and on the mount
PACE, SWEEP, BEAMS = 0.8, 1 / 7, 240
pose, velocity, began, last = (0.0, 0.0, 0.0), (0.0, 0.0), time.monotonic(), 100.0
sweep_began, ranges = last, []


def then(a, b):
    cos, sin = math.cos(a[2]), math.sin(a[2])
    return a[0] + cos * b[0] - sin * b[1], a[1] + sin * b[0] + cos * b[1], a[2] + b[2]


def stamp(seconds):
    return Time(sec=int(seconds), nanosec=int(seconds % 1 * 1e9))


def edge(parent, child, placed, seconds):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp(seconds)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, turn.z, turn.w = *placed[:2], math.sin(placed[2] / 2), math.cos(placed[2] / 2)
    return message


def distances(x, y, angles):
    dx, dy = np.cos(angles)[:, None], np.sin(angles)[:, None]
    (ax, ay), (sx, sy) = (WALLS[:, :2] - (x, y)).T, (WALLS[:, 2:] - WALLS[:, :2]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        far, along = (ax * sy - ay * sx) / (dx * sy - dy * sx), (ax * dy - ay * dx) / (dx * sy - dy * sx)
    return np.where((far > 0) & (along >= 0) & (along <= 1), far, np.inf).min(axis=1).tolist()


def drive(message):
    global velocity
    velocity = message.twist.linear.x, message.twist.angular.z
    print("lag", last - message.header.stamp.sec - message.header.stamp.nanosec / 1e9, flush=True)


def step():
    global pose, last, sweep_began, ranges
    now = 100 + PACE * (time.monotonic() - began)
    pose, last = then(pose, (velocity[0] * (now - last), 0, velocity[1] * (now - last))), now
    print("at", *then(ODOM, pose)[:2], flush=True)
    clocks.publish(Clock(clock=stamp(now)))
    transforms.publish(TFMessage(transforms=[edge("odom", "base_footprint", pose, now)]))

    x, y, heading = then(then(then(ODOM, pose), MOUNT), LASER)
    beams = np.arange(len(ranges), min(BEAMS, int(BEAMS * (now - sweep_began) / SWEEP)))
    ranges += distances(x, y, heading - math.pi + beams * math.tau / BEAMS)
    if len(ranges) == BEAMS:
        scan = LaserScan(angle_min=-math.pi, angle_increment=math.tau / BEAMS, range_min=0.05, range_max=8.0)
        scan.header.frame_id, scan.header.stamp = "laser", stamp(sweep_began)
        scan.ranges, scan.time_increment = ranges, SWEEP / BEAMS
        scans.publish(scan)
        if "unlocalised" not in sys.argv:
            transforms.publish(TFMessage(transforms=[edge("map", "odom", ODOM, now + 0.5)]))  # dated ahead, as by AMCL
        sweep_began, ranges = now, []


rclpy.init()
node = rclpy.create_node("base")
clocks = node.create_publisher(Clock, "clock", 10)
transforms = node.create_publisher(TFMessage, "tf", 100)
scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
fixed = {("base_footprint", "base_link"): (0.0, 0.0, 0.0), ("base_link", "mount"): MOUNT, ("mount", "laser"): LASER}
for frames, placed in fixed.items():  # each from a publisher of its own
    node.create_publisher(TFMessage, "tf_static", latched).publish(TFMessage(transforms=[edge(*frames, placed, 0)]))
node.create_subscription(TwistStamped, "cmd_vel", drive, 10)
node.create_timer(1 / 30, step)
rclpy.spin(node)
