"""What a robot has, for a bridge that has been told nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Literal, NamedTuple

from peis_devices.ros2.node import RosNode
from peis_devices.ros_messages.topics import home_of, is_robot, is_spare_transport

_LOOK = 1.0  # seconds
_FEEDBACK = "/_action/feedback"
_VELOCITIES = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_PLUMBING = "rcl_interfaces/", "lifecycle_msgs/", "composition_interfaces/", "type_description_interfaces/"


class Find(NamedTuple):
    role: Literal["topic", "drive", "service", "action"]
    name: str
    interface: str


async def finds(
    node: RosNode, robot: str, leave_out: Callable[[str, Exception], None]
) -> AsyncIterator[tuple[Find, dict[str, str]]]:
    """Yield each thing once, with the message of every topic. It waits a look for a thing's siblings."""
    before: set[Find] = set()
    yielded: set[Find] = set()
    bad: set[str] = set()
    while True:
        messages = {name: types[0] for name, types in node.node.get_topic_names_and_types() if types}
        present = set(_services(node))
        known = {each.name for each in yielded if each.role == "topic"}
        for name in messages.keys() - bad:
            try:
                present.update(() if name in known else _offered(node, name, messages))
                present.update(_driven(node, name, robot, messages))
            except Exception as error:  # DDS allows names that rclpy refuses
                bad.add(name)
                leave_out(name, error)
        for find in sorted((present & before) - yielded):
            yielded.add(find)
            yield find, messages
        before = present
        await asyncio.sleep(_LOOK)


def _offered(node: RosNode, name: str, messages: dict[str, str]) -> Iterator[Find]:
    for offer in node.offers(name)[:1]:
        if name.endswith(_FEEDBACK):
            yield Find("action", name.removesuffix(_FEEDBACK), offer.message.removesuffix("_FeedbackMessage"))
        elif not is_spare_transport(name, messages):
            yield Find("topic", name, offer.message)


def _driven(node: RosNode, name: str, robot: str, messages: dict[str, str]) -> list[Find]:
    """Any other namespace may be a way into this robot's own base, past the booking of its wheels."""
    home = name.removesuffix("/cmd_vel")
    if home == name or home != home_of(name, messages) or not (home in ("", f"/{robot}") or is_robot(home, messages)):
        return []
    return [Find("drive", name, each) for each in sorted(node.takers(name))[:1] if each in _VELOCITIES]


def _services(node: RosNode) -> Iterator[Find]:
    for name, types in node.node.get_service_names_and_types():
        if types and "/_" not in name and not types[0].startswith(_PLUMBING):
            yield Find("service", name, types[0])
