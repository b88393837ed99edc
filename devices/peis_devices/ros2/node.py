"""The bridge's rclpy node. A thread spins it and only hands messages over, so that a large one delays no other."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import peis
from peis_devices.ros2.interfaces import interface

_PAUSE = 0.01  # seconds, after an error
_ACKNOWLEDGED = 0.25  # seconds
DISCOVERY = 5.0  # seconds in which a new node has found those that were there. Fast DDS often takes just over 3.


class Quality(NamedTuple):
    is_reliable: bool = True
    is_latched: bool = False
    depth: int = 1

    def profile(self) -> Any:
        from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

        return QoSProfile(
            depth=self.depth,
            reliability=ReliabilityPolicy.RELIABLE if self.is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.is_latched else DurabilityPolicy.VOLATILE,
        )


class Arrival(NamedTuple):
    data: bytes
    type: Any
    sent: float  # by the sender's clock
    arrived: float

    def message(self) -> Any:
        from rclpy.serialization import deserialize_message

        return deserialize_message(self.data, self.type)


class Offer(NamedTuple):
    message: str
    is_reliable: bool
    is_latched: bool


class RosNode:
    def __init__(self, name: str, domain: int | None, loop: asyncio.AbstractEventLoop) -> None:
        try:  # only now, so that a file can be checked without ROS
            import rclpy
            from rclpy.callback_groups import ReentrantCallbackGroup
            from rclpy.executors import SingleThreadedExecutor
            from rclpy.signals import SignalHandlerOptions
        except ImportError as error:
            advice = "Source ROS 2's setup.bash, and use its Python."
            raise peis.Error(f"cannot import rclpy ({error}). {advice}") from None
        self._loop, self._log = loop, logging.getLogger(name)
        self._context = rclpy.Context()
        # Its own handlers would shut ROS down on a signal, before the base got its stop.
        rclpy.init(args=[], context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
        name = f"peis_{re.sub('[^A-Za-z0-9]', '_', name)}"
        self.node = rclpy.create_node(name, context=self._context, start_parameter_services=False)
        self._group = ReentrantCallbackGroup()  # in the default group, one failed callback can block all the rest
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._born = time.monotonic()
        self.is_open = True
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        last = ""
        while self.is_open:
            try:
                self._executor.spin_once()
            except Exception as error:
                if self.is_open and str(error) != last:
                    self._log.warning("rclpy raised %r", error)
                last = str(error)
                time.sleep(_PAUSE)

    def close(self) -> None:
        self.is_open = False
        self._executor.create_task(lambda: None)  # to end its wait
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    @property
    def is_new(self) -> bool:
        return time.monotonic() < self._born + DISCOVERY

    def offers(self, name: str) -> list[Offer]:
        """Return how each of the other nodes publishes a topic."""
        return [
            Offer(
                each.topic_type,
                each.qos_profile.reliability.name == "RELIABLE",
                each.qos_profile.durability.name == "TRANSIENT_LOCAL",
            )
            for each in self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(name))
            if each.node_name != self.node.get_name()
        ]

    def takers(self, name: str) -> list[str]:
        """Return the message that each of the other nodes takes on a topic."""
        everyone = self.node.get_subscriptions_info_by_topic(self.node.resolve_topic_name(name))
        return [each.topic_type for each in everyone if each.node_name != self.node.get_name()]

    def subscribe(self, name: str, message: Any, quality: Quality, take: Callable[[Arrival], object]) -> Any:
        """`message` is a class or its name. `take` is called in the node's thread."""
        type = interface(message) if isinstance(message, str) else message

        def arrived(data: bytes, info: dict[str, int]) -> None:
            now = time.time()
            take(Arrival(data, type, info["source_timestamp"] / 1e9 or now, now))

        profile = quality.profile()
        return self.node.create_subscription(type, name, arrived, profile, raw=True, callback_group=self._group)

    def publisher(self, name: str, message: str, quality: Quality) -> Any:
        return self.node.create_publisher(interface(message), name, quality.profile())

    def flush(self, publisher: Any) -> bool:
        """Block until its subscribers have all that it has sent, and tell whether they do."""
        from rclpy.duration import Duration

        return bool(publisher.wait_for_all_acked(Duration(seconds=_ACKNOWLEDGED)))

    def client(self, name: str, service: Any) -> Any:
        return self.node.create_client(service, name, callback_group=self._group)

    def is_served(self, client: Any) -> bool:
        return self.is_open and bool(client.service_is_ready())

    def ask(self, client: Any, request: Any) -> "asyncio.Future[Any]":
        """Send a request now. Cancel the future to stop waiting for the reply."""
        reply, pending = self._loop.create_future(), client.call_async(request)

        def settle() -> None:
            if not reply.done():
                reply.set_result(pending.result())

        def forget(_: object) -> None:
            with suppress(KeyError):
                client.remove_pending_request(pending)

        pending.add_done_callback(lambda _: self._loop.call_soon_threadsafe(settle))
        reply.add_done_callback(forget)
        return reply
