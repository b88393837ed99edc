"""A stand-in for Nav2, as a real rclpy action server. It prints what it is told and where it is.

Its flat has a hall (x below 2) and a kitchen (x above 2), with a door between them that is shut until a file
`door open` exists. Files in its folder also make it misbehave: `detour`, `reckless` and `mute`.
"""

import math
import time
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import SpeedLimit
from nav_msgs.msg import Path as Plan
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor

SPEED, STEP, DOOR, BEDROOM = 1.0, 0.05, 2.0, (1.0, 3.0)
place, limit = (0.5, 1.0), 0.0


def say(*words):
    print(*words, flush=True)


def stamped(x, y):
    pose = PoseStamped()
    pose.header.frame_id, pose.header.stamp = "map", node.get_clock().now().to_msg()
    pose.pose.position.x, pose.pose.position.y = x, y
    return pose


def take_limit(message):
    global limit
    if message.speed_limit != limit:
        say("limit", message.speed_limit)
    limit = message.speed_limit


def navigate(goal):
    global place
    target = goal.request.pose.pose.position
    route = [*([BEDROOM] if Path("detour").exists() else []), (target.x, target.y)]
    say("goal", target.x, target.y)
    plans.publish(Plan(header=stamped(*place).header, poses=[stamped(*each) for each in (place, *route)]))
    last = time.monotonic()
    while route:
        time.sleep(STEP)
        if goal.is_cancel_requested:
            goal.canceled()
            say("cancelled", *place)
            return NavigateToPose.Result()
        speed = SPEED if Path("reckless").exists() else limit or SPEED
        step, left, last = speed * (time.monotonic() - last), math.dist(place, route[0]), time.monotonic()
        ahead = (
            route.pop(0)
            if left <= step
            else tuple(a + (b - a) * step / left for a, b in zip(place, route[0], strict=True))
        )
        if (place[0] < DOOR) != (ahead[0] < DOOR) and not Path("door open").exists():
            goal.abort()
            return NavigateToPose.Result(error_code=208, error_msg="no valid path")
        place = ahead
        if not Path("mute").exists():
            remaining = math.dist(place, (target.x, target.y))
            goal.publish_feedback(NavigateToPose.Feedback(current_pose=stamped(*place), distance_remaining=remaining))
    goal.succeed()
    say("arrived", *place)
    return NavigateToPose.Result()


rclpy.init()
node = rclpy.create_node("bt_navigator")
group = ReentrantCallbackGroup()
plans = node.create_publisher(Plan, "plan", 1)
node.create_subscription(SpeedLimit, "speed_limit", take_limit, 10)
server = ActionServer(
    node,
    NavigateToPose,
    "navigate_to_pose",
    navigate,
    callback_group=group,
    goal_callback=lambda goal: GoalResponse.ACCEPT if goal.pose.header.frame_id == "map" else GoalResponse.REJECT,
    cancel_callback=lambda _: CancelResponse.ACCEPT,
)
rclpy.spin(node, MultiThreadedExecutor(3))
