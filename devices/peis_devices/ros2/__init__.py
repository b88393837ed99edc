"""`use: ros2`: listed topics in both directions, and services as actions, through the user's own rclpy."""

import asyncio
import functools
import math
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

import peis
from peis_devices.ros2.kinds import velocity
from peis_devices.ros2.outlets import Drive, Outlet
from peis_devices.ros2.plain import fill, interface, to_plain
from peis_devices.ros2.topics import LIFESPAN, Topic, TopicEntry, interface_name, key_of, read_topic, retyped

if TYPE_CHECKING:
    from peis_devices.ros2.node import RosNode

_SPIN = 0.1
_LOOK = 0.25  # seconds between looks at who publishes what
_PATIENCE = 5.0  # for discovery, before a missing publisher is worth a line
_SERVICES = [f"std_srvs/srv/{name}" for name in ("Trigger", "SetBool", "Empty")]


def _open(name: str, domain: int | None) -> "RosNode":
    """Import ROS only now, so that a file can be checked without it."""
    try:
        from peis_devices.ros2.node import RosNode
    except ImportError as error:
        raise peis.Error(f"cannot import rclpy ({error}). Source ROS 2's setup.bash, and use its Python.") from None
    return RosNode(name, domain)


class Ros2(peis.Component):
    robot: str = "robot"
    domain: Annotated[int, Meta(ge=0, le=232)] | None = None
    subscribe: dict[str, str | TopicEntry] = {}
    publish: dict[str, str | TopicEntry] = {}
    services: dict[str, str] = {}
    retype: dict[str, str] = {}

    def setup(self) -> None:
        self._inward = [read_topic(self, self.robot, *each) for each in self.subscribe.items()]
        self._outward = [read_topic(self, self.robot, *each) for each in self.publish.items()]
        self._prefixes = {self._retype(*each) for each in self.retype.items()} - {""}
        self._services = {
            name: (key_of(name), interface_name(each, "srv", _SERVICES)) for name, each in self.services.items()
        }
        for each in self._outward:
            if any(each.key == other.key for other in self._inward):
                raise peis.Invalid(f"{each.name} is both subscribed to and published, which would loop")
            if each.moves and each.kind.type != "VelocityCommand":
                raise peis.Invalid(f"{each.name} moves something, and only a Twist or TwistStamped can be told to stop")
            if not each.moves and "/" not in (each.entry.source or ""):
                raise peis.Invalid(f"say what to publish on {each.name}: {{message: ..., from: component/output}}")
        self._outputs = {
            each.key: self.add(each.key, peis.Output(each.type, event=each.entry.event, **each.properties))
            for each in self._inward
        }

    def _retype(self, address: str, type: str) -> str:
        """Take a topic, or an address. Return what stands for the bridge's name, which `setup` does not know."""
        keys = [each.key for each in self._inward + self._outward]
        prefix, _, key = ("", "", address) if address in keys else address.partition("/")
        if key not in keys:
            raise peis.Invalid(f'retype: "{address}" is none of its topics, which are: {", ".join(keys) or "none"}')
        try:
            self._inward = [retyped(self, each, type, False) if each.key == key else each for each in self._inward]
            self._outward = [retyped(self, each, type, True) if each.key == key else each for each in self._outward]
        except peis.Invalid as error:
            raise peis.Invalid(f'cannot retype "{address}" as {type}: {error}') from None
        return prefix

    async def run(self) -> None:
        for prefix in sorted(self._prefixes - {self.name}):
            raise peis.Invalid(f'retype: "{prefix}" is not the name of this bridge, which is "{self.name}"')
        self._arrived: list[tuple[Topic, Any]] = []
        self._replies: dict[Any, asyncio.Future[Any]] = {}
        self._velocity: tuple[float, Any] = -math.inf, None
        self._node = node = await self.blocking(_open, self.name, self.domain)
        self._is_up = True
        try:
            for each in self._inward:
                interface(each.message)
            for name, (key, kind) in self._services.items():
                self.me.serve(key, self._action(name, node.node.create_client(interface(kind), name)))
            outlets = [
                (each, Drive(node, each, self, self._measured) if each.moves else Outlet(node, each))
                for each in self._outward
            ]
            async with asyncio.TaskGroup() as group:
                for each, outlet in outlets:
                    links = {"input": each.entry.source} if each.entry.source else {}
                    group.create_task(peis.host(self, f"{self.name}-{each.key.replace('/', '.')}", outlet, links=links))
                    if isinstance(outlet, Drive):
                        group.create_task(outlet.watch_base())
                await self._spin()
        finally:
            self._is_up = False
            await self.blocking(node.close)

    async def _spin(self) -> None:
        now = asyncio.get_running_loop().time
        began, looked, told = now(), -math.inf, dict[str, str]()
        while True:
            if now() > looked + _LOOK:
                looked = now()
                for each in self._inward:
                    if problem := self._node.match(each, functools.partial(self._take, each)):
                        self._outputs[each.key].delete()
                    if problem != told.get(each.key, "") and now() > began + _PATIENCE:
                        told[each.key] = problem
                        self.log.info("%s", problem or f"{each.name} is published again")
            await self.blocking(self._node.spin, _SPIN)
            while self._arrived:
                await self._deliver(*self._arrived.pop(0))
            for pending, reply in self._replies.items():
                if pending.done() and not reply.done():
                    reply.set_result(pending.result())

    def _take(self, topic: Topic, message: Any) -> None:
        self._arrived.append((topic, message))

    async def _deliver(self, topic: Topic, message: Any) -> None:
        output = self._outputs[topic.key]
        try:
            value = topic.kind.read(message)
            if topic.kind.type == "LaserScan":
                value["angle_min"] += topic.entry.yaw
            if topic.message.endswith("/Odometry"):
                self._velocity = asyncio.get_running_loop().time(), velocity(message.twist.twist)
            if topic.entry.event:
                await output.emit(value)
            elif value is None:
                output.delete()
            else:
                output.put(value)
        except (peis.Error, ValueError) as error:
            self.log.warning("ignoring a message on %s: %s", topic.name, error)

    def _measured(self) -> Any:
        return self._velocity[1] if asyncio.get_running_loop().time() < self._velocity[0] + LIFESPAN else None

    def _action(self, name: str, client: Any) -> Callable[..., Awaitable[Any]]:
        async def call(**request: Any) -> Any:
            try:
                message = fill(client.srv_type.Request(), request)
            except peis.Invalid as error:
                raise peis.Refused(str(error)) from None
            if not (self._is_up and client.service_is_ready()):
                raise peis.Refused(f"nobody serves {name}")
            pending = client.call_async(message)
            self._replies[pending] = asyncio.get_running_loop().create_future()
            try:
                return to_plain(await self._replies[pending])
            finally:
                del self._replies[pending]
                client.remove_pending_request(pending)

        return call
