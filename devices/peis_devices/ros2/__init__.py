"""`use: ros2`: a robot's topics, transforms, services and actions, through the user's own rclpy."""

import asyncio
import math
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_devices.ros2.calls import Action, Service
from peis_devices.ros2.clock import RosClock
from peis_devices.ros2.discovery import Find, finds
from peis_devices.ros2.expected import expected_drive, expected_nav2
from peis_devices.ros2.inlets import Inlet, follow_clock
from peis_devices.ros2.motions import Motion, moves
from peis_devices.ros2.mountings import assume_mounting
from peis_devices.ros2.nav2 import NAVIGATE, Nav2
from peis_devices.ros2.node import RosNode
from peis_devices.ros2.outlets import Drive, Outlet
from peis_devices.ros2.session import Session, guest_name
from peis_devices.ros2.transforms import Broadcaster
from peis_devices.ros_messages.frames import FrameNames
from peis_devices.ros_messages.kinds import TF
from peis_devices.ros_messages.outputs import TopicOutputs
from peis_devices.ros_messages.retyping import Retyping
from peis_devices.ros_messages.topics import (
    Topic,
    TopicEntry,
    found_topic,
    interface_name,
    key_of,
    owner_of,
    read_topic,
    with_implied,
)

_SERVICES = [f"std_srvs/srv/{name}" for name in ("Trigger", "SetBool", "Empty")]
_FOR_EVER = 1e6  # seconds. The caller's own timeout ends a call that is passed on.


class Ros2(peis.Component):
    robot: str = "robot"
    domain: Annotated[int, Meta(ge=0, le=232)] | None = None
    subscribe: dict[str, str | TopicEntry] = {}
    publish: dict[str, str | TopicEntry] = {}
    services: dict[str, str] = {}
    actions: dict[str, str] = {}
    discover: bool | None = None
    retype: dict[str, str] = {}
    frames: dict[str, str] = {}
    use_sim_time: bool | None = None
    places: dict[str, Annotated[tuple[float, ...], Meta(min_length=2, max_length=3)]] = {}
    speed: Annotated[float, Meta(gt=0, le=10)] = 0.25
    radius: Annotated[float, Meta(ge=0, le=10)] = 0.2

    def setup(self) -> None:
        inward = [read_topic(self, self.robot, *each) for each in self.subscribe.items()]
        outward = [read_topic(self, self.robot, *each) for each in self.publish.items()]
        self._discovers = not (inward or outward) if self.discover is None else self.discover
        self._retyping = Retyping(self, self.retype, inward + outward)
        if not self._discovers:
            self._retyping.check_all_are_listed()
        self._inward = [self._retyping.apply(each) for each in inward]
        self._outward = [self._retyping.apply(each, is_published=True) for each in outward]
        for each in self._outward:
            self._check_published(each)
        self._calls = [
            *(
                Find("service", f"/{key_of(x)}", interface_name(each, "srv", _SERVICES))
                for x, each in self.services.items()
            ),
            *(
                Find("action", f"/{key_of(x)}", interface_name(each, "action", [NAVIGATE]))
                for x, each in self.actions.items()
            ),
        ]
        for name, place in self.places.items():
            if not math.isfinite(sum(place)):
                raise peis.Invalid(f'the place "{name}" must be finite')
        self._frames, self._outputs = FrameNames(self.frames), TopicOutputs(self)
        for each in self._inward:
            self._outputs.declare(each)

    def expected_guests(self, name: str) -> dict[str, peis.Component]:
        guests = {each.key: expected_drive(each) for each in self._outward if each.moves and not each.entry.source}
        guests |= {key_of(each.name): expected_nav2(self.robot) for each in self._calls if each.interface == NAVIGATE}
        return {guest_name(name, key): guest for key, guest in guests.items()}

    def _check_published(self, topic: Topic) -> None:
        name = topic.name
        if topic.kind is TF:
            if topic.is_static and name.removesuffix("_static") not in self.publish:
                raise peis.Invalid(f"publish {name.removesuffix('_static')}, which covers {name} too")
        elif any(topic.key == other.key for other in self._inward):
            raise peis.Invalid(f"{name} is both subscribed to and published, which would loop")
        elif topic.moves and topic.kind.type != "VelocityCommand":
            raise peis.Invalid(f"{name} moves something, and only a Twist or TwistStamped can be told to stop")
        elif topic.moves and topic.entry.latch:
            raise peis.Invalid(f"{name} moves something, so it cannot be latched")
        elif not topic.moves and "/" not in (topic.entry.source or ""):
            raise peis.Invalid(f"say what to publish on {name}: {{message: ..., from: component/output}}")

    async def run(self) -> None:
        self._retyping.check_name()
        node = await self.blocking(RosNode, self.name, self.domain, asyncio.get_running_loop())
        try:
            self._session = Session(self, node, RosClock(self.use_sim_time), self._frames, self._outputs)
            self._taken: set[tuple[str, str]] = set()  # each role with a key
            async with self._session.tasks:
                self._start()
                await (self._discover() if self._discovers else asyncio.Future())
        except* peis.Error as errors:
            raise errors.exceptions[0] from None
        finally:
            await self.blocking(node.close)

    def _start(self) -> None:
        if self.use_sim_time is not False:
            self._session.start(follow_clock(self._session, is_needed=bool(self.use_sim_time)))
        # What is broadcast is also listened to, so as to leave alone the frames that ROS places.
        trees = [each for each in self._outward if each.kind is TF]
        topics = with_implied(self, self.robot, self._inward, trees)
        for topic in topics:
            self._read(topic)
            if topic.kind.type == "LaserScan":
                self._session.start(assume_mounting(self._session, topic, [x for x in topics if x.kind is TF]))
        for topic in self._outward:
            self._write(topic)
        for call in self._calls:
            self._serve(call, self.robot)

    def _is_new(self, role: str, name: str) -> bool:
        known = len(self._taken)
        self._taken.add((role, key_of(name)))
        return len(self._taken) > known

    def _read(self, topic: Topic) -> None:
        if self._is_new("topic", topic.name):
            Inlet(self._session, topic).start()

    def _write(self, topic: Topic, is_found: bool = False) -> None:
        session = self._session
        if topic.is_static or not self._is_new("outlet", topic.name):
            return
        guest = (Broadcaster if topic.kind is TF else Drive if topic.moves else Outlet)(session, topic)
        session.host(topic.key, guest, None if topic.kind is TF else topic.entry.source, is_found)
        if isinstance(guest, Drive):
            session.start(guest.watch_base())

    def _serve(self, call: Find, robot: str, is_found: bool = False) -> None:
        session, key = self._session, key_of(call.name)
        if not self._is_new("call", call.name):
            return
        if call.role == "service":
            self.me.serve(key, Service(session, call.name, call.interface).call)
            return
        action = Action(session, call.name, call.interface)
        session.start(action.keep_cancelling())
        if not moves(call.interface):
            self.me.serve(key, action.call)
            return
        if call.interface == NAVIGATE:
            motion: Motion = Nav2(session, action, robot, self.places, self.speed, self.radius)
        else:
            motion = Motion(action, robot)
        session.host(key, motion, is_found=is_found)
        session.start(motion.watch_server())

        async def send(**goal: Any) -> Any:
            """Send a goal as it is. It is refused while anything else has the robot's wheels, or a rule binds it."""
            try:
                address = f"{session.guest_name(key)}/send"
                return await self.me.call(address, goal, timeout=_FOR_EVER, progress=peis.progress)
            except peis.Error as error:
                raise type(error)(error.detail or str(error)) from None

        self.me.serve(key, send)

    async def _discover(self) -> None:
        session = self._session
        async for find, messages in finds(session.node, self.robot, session.leave_out):
            owner = owner_of(find.name, self.robot, messages)
            try:
                if find.role == "drive":
                    self._write(read_topic(self, owner, find.name, find.interface), is_found=True)
                elif find.role != "topic":
                    self._serve(find, owner, is_found=True)
                elif topic := found_topic(self, owner, find.name, find.interface, messages):
                    self._read(self._retyping.apply(topic))
            except Exception as error:  # rclpy has errors of its own, as for an interface of another release
                session.leave_out(find.name, error)
