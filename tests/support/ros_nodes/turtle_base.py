"""A simulated base in an empty room, as a real rclpy node with no tf. It prints each velocity that it is sent."""

import array
import math
import sys

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image, LaserScan, Temperature
from std_msgs.msg import ColorRGBA, String
from std_srvs.srv import SetBool

WALL, BEAMS, STEP = 0.6, 180, 0.05
x = y = heading = linear = angular = 0.0


def drive(message):
    global linear, angular
    twist = getattr(message, "twist", message)
    linear, angular = twist.linear.x, twist.angular.z
    print("velocity", linear, angular, flush=True)


def distance(angle):
    return min((math.copysign(WALL, d) - at) / d for at, d in ((x, math.cos(angle)), (y, math.sin(angle))) if d)


def step():
    global x, y, heading
    x, y = x + linear * STEP * math.cos(heading), y + linear * STEP * math.sin(heading)
    heading += angular * STEP
    odometry = Odometry()
    scan = LaserScan(angle_increment=math.tau / BEAMS, range_min=0.05, range_max=3.5)
    odometry.header.stamp = scan.header.stamp = node.get_clock().now().to_msg()
    odometry.header.frame_id, odometry.child_frame_id, scan.header.frame_id = "odom", "base_link", "laser"
    pose = odometry.pose.pose
    pose.position.x, pose.position.y = x, y
    pose.orientation.z, pose.orientation.w = math.sin(heading / 2), math.cos(heading / 2)
    scan.ranges = array.array("f", [0, *(distance(heading + beam * math.tau / BEAMS) for beam in range(1, BEAMS))])
    odometries.publish(odometry)
    scans.publish(scan)
    print("viewers", images.get_subscription_count(), flush=True)
    images.publish(Image(height=1, width=2, step=8, encoding="bgr8", data=array.array("B", range(8))))


def power(request, response):
    response.success, response.message = True, f"power is {request.data}"
    return response


rclpy.init()
node = rclpy.create_node("base")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
odometries = node.create_publisher(Odometry, "odom", 10)
scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)  # best effort
images = node.create_publisher(Image, "camera/image", qos_profile_sensor_data)
node.create_publisher(String, "model", latched).publish(String(data="turtle"))
node.create_publisher(ColorRGBA, "paint", latched).publish(ColorRGBA(g=1.0))
node.create_subscription({"Twist": Twist, "TwistStamped": TwistStamped}[sys.argv[1]], "cmd_vel", drive, 10)
node.create_subscription(Temperature, "air", lambda message: print("air", message.temperature, flush=True), latched)
node.create_service(SetBool, "motor_power", power)
node.create_timer(STEP, step)
rclpy.spin(node)
