"""The bridge's rclpy node. One thread spins it, and the event loop changes it only between spins."""

import re
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from peis_devices.ros2.plain import fill, interface
from peis_devices.ros2.topics import LIFESPAN, Topic


class RosNode:
    def __init__(self, name: str, domain: int | None) -> None:
        self._context = rclpy.Context()
        # Its own handlers would shut ROS down on a signal, before the base got its stop.
        rclpy.init(args=[], context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
        name = f"peis_{re.sub('[^A-Za-z0-9]', '_', name)}"
        self.node = rclpy.create_node(name, context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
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
        is_reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offers)
        is_latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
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
            profile.lifespan = Duration(seconds=LIFESPAN)
        return self.node.create_publisher(interface(topic.message), topic.name, profile)

    def publish(self, publisher: Any, topic: Topic, value: Any) -> None:
        message = publisher.msg_type()
        if hasattr(message, "header"):
            message.header.stamp, message.header.frame_id = self.node.get_clock().now().to_msg(), topic.entry.frame
        publisher.publish(fill(message, topic.kind.write(value)))

    def flush(self, publisher: Any) -> bool:
        return bool(publisher.wait_for_all_acked(Duration(seconds=LIFESPAN / 2)))

    def _profile(self, is_reliable: bool, is_latched: bool, depth: int) -> Any:
        return QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )
