"""The bridge's rclpy node. One thread spins it, and the event loop changes it only between spins."""

import importlib
import re
from collections.abc import Callable
from typing import Any

import peis
from peis_devices.ros2.plain import fill, interface
from peis_devices.ros2.topics import Topic

LIFESPAN = 0.5  # seconds after which a motion command is worthless


class Node:
    def __init__(self, name: str, domain: int | None) -> None:
        try:
            rclpy = importlib.import_module("rclpy")
        except ImportError as error:
            raise peis.Error(f"cannot import rclpy ({error}). Source ROS 2's setup.bash, and use its Python.") from None
        self._qos, self._duration = (
            importlib.import_module("rclpy.qos"),
            importlib.import_module("rclpy.duration").Duration,
        )
        self._context = rclpy.Context()
        # Its own handlers would shut ROS down on a signal, before the base got its stop.
        rclpy.init(
            args=[], context=self._context, domain_id=domain, signal_handler_options=rclpy.SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node(
            f"peis_{re.sub('[^A-Za-z0-9]', '_', name)}", context=self._context, start_parameter_services=False
        )
        self._executor = importlib.import_module("rclpy.executors").SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._subscriptions: dict[str, tuple[Any, Any]] = {}

    def spin(self, seconds: float) -> None:
        self._executor.spin_once(seconds)

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def match(self, topic: Topic, callback: Callable[[Any], None]) -> str:
        """Subscribe with what every publisher offers. Return why nothing can come, if so."""
        everyone = self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(topic.name))
        offers = [each.qos_profile for each in everyone if each.topic_type == topic.message]
        if not offers:
            return (
                f"{topic.name} is a {everyone[0].topic_type}, not a {topic.message}"
                if everyone
                else f"nobody publishes {topic.name}"
            )
        qos = self._qos
        is_reliable = all(each.reliability == qos.ReliabilityPolicy.RELIABLE for each in offers)
        is_latched = all(each.durability == qos.DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
        wanted = is_reliable, is_latched and not (topic.entry.event or topic.moves)  # an old one is never acted on
        had, subscription = self._subscriptions.get(topic.name, (None, None))
        if had != wanted:
            if subscription:
                self.node.destroy_subscription(subscription)
            profile = self._profile(*wanted, depth=1000 if topic.entry.event else 1)
            self._subscriptions[topic.name] = (
                wanted,
                self.node.create_subscription(interface(topic.message), topic.name, callback, profile),
            )
        return ""

    def publisher(self, topic: Topic) -> Any:
        """Reliable and latched suits every subscriber. A command or an event is not kept for one that comes late."""
        profile = self._profile(True, not (topic.moves or topic.entry.event), depth=1000 if topic.entry.event else 1)
        if topic.moves:
            profile.lifespan = self._duration(seconds=LIFESPAN)
        return self.node.create_publisher(interface(topic.message), topic.name, profile)

    def publish(self, publisher: Any, topic: Topic, value: Any) -> None:
        message = publisher.msg_type()
        if hasattr(message, "header"):
            message.header.stamp, message.header.frame_id = self.node.get_clock().now().to_msg(), topic.entry.frame
        publisher.publish(fill(message, topic.kind.write(value)))

    def flush(self, publisher: Any) -> None:
        publisher.wait_for_all_acked(self._duration(seconds=LIFESPAN / 2))

    def _profile(self, is_reliable: bool, is_latched: bool, depth: int) -> Any:
        qos = self._qos
        return qos.QoSProfile(
            depth=depth,
            reliability=qos.ReliabilityPolicy.RELIABLE if is_reliable else qos.ReliabilityPolicy.BEST_EFFORT,
            durability=qos.DurabilityPolicy.TRANSIENT_LOCAL if is_latched else qos.DurabilityPolicy.VOLATILE,
        )
