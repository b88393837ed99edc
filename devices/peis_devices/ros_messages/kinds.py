"""The ROS messages that have a type of ours."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peis_components.frames import BASE, MAP, ODOM

from peis_devices.ros_messages import geometry, images, ranging
from peis_devices.ros_messages.plain import time_of, to_plain


@dataclass(frozen=True)
class MessageKind:
    type: str
    read: Callable[[Any], Any]  # from a message; None means unknown
    write: Callable[[Any], Any]  # to the fields of one
    frame: str = ""  # for a spatial one, the frame of a message or a value that names none
    is_report: bool = False  # it tells how things stand, and nobody would take it for a command


def _pose(pose: Callable[[Any], Any], write: Callable[[Any], Any], frame: str = MAP) -> MessageKind:
    def read(message: Any) -> dict[str, Any]:
        return geometry.pose(pose(message)) | {"time": time_of(message)}

    return MessageKind("Pose", read, lambda value: write(geometry.as_pose(value)), frame)


def _reading(type: str, field: str, scale: float = 1) -> MessageKind:
    def read(message: Any) -> float | None:
        return float(value) * scale if math.isfinite(value := getattr(message, field)) else None

    return MessageKind(type, read, lambda value: {field: value / scale}, is_report=True)


def _datum(type: str) -> MessageKind:
    return MessageKind(type, lambda message: message.data, lambda value: {"data": value})


ANY = MessageKind("Data", to_plain, lambda value: value)
ODOMETRY = _pose(lambda m: m.pose.pose, lambda pose: {"pose": {"pose": pose}}, ODOM)
BATTERY = _reading("Battery", "percentage", 100)
HUMIDITY = _reading("Humidity", "relative_humidity", 100)
GRID = MessageKind("OccupancyGrid", geometry.grid, geometry.as_grid, MAP, is_report=True)
TF = MessageKind("Transform", geometry.transform, geometry.as_transform)  # for each of a message's transforms
TF_MESSAGE, CAMERA_INFO = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/CameraInfo"

KINDS = {
    "nav_msgs/msg/Odometry": ODOMETRY,
    "geometry_msgs/msg/PoseWithCovarianceStamped": _pose(lambda m: m.pose.pose, lambda pose: {"pose": {"pose": pose}}),
    "geometry_msgs/msg/PoseStamped": _pose(lambda m: m.pose, lambda pose: {"pose": pose}),
    "geometry_msgs/msg/Twist": MessageKind("VelocityCommand", geometry.velocity, geometry.as_twist),
    "geometry_msgs/msg/TwistStamped": MessageKind(
        "VelocityCommand", lambda m: geometry.velocity(m.twist), lambda value: {"twist": geometry.as_twist(value)}
    ),
    TF_MESSAGE: TF,
    "nav_msgs/msg/Path": MessageKind("Path", geometry.path, geometry.as_path, MAP),
    "nav_msgs/msg/OccupancyGrid": GRID,
    "sensor_msgs/msg/LaserScan": MessageKind("LaserScan", ranging.scan, ranging.as_scan, BASE),
    "sensor_msgs/msg/PointCloud2": MessageKind("PointCloud", ranging.cloud, ranging.as_cloud, BASE),
    "sensor_msgs/msg/Range": MessageKind("Distance", ranging.distance, ranging.as_range),
    "sensor_msgs/msg/Image": MessageKind("Image", images.image, images.as_image),
    "sensor_msgs/msg/CompressedImage": MessageKind("Image", images.compressed, images.as_compressed),
    "sensor_msgs/msg/BatteryState": BATTERY,
    "sensor_msgs/msg/Temperature": _reading("Temperature", "temperature"),
    "sensor_msgs/msg/RelativeHumidity": HUMIDITY,
    "sensor_msgs/msg/Illuminance": _reading("Illuminance", "illuminance"),
    "std_msgs/msg/Bool": _datum("Flag"),
    "std_msgs/msg/String": _datum("Text"),
    **{f"std_msgs/msg/{name}": _datum("Quantity") for name in ("Float32", "Float64", "Int32", "Int64")},
}
