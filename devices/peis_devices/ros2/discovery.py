"""What a robot has, for a bridge that has been told nothing."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from peis_devices.ros2.node import RosNode
from peis_devices.ros_messages.topics import is_spare_transport, owner_of

_LOOK = 1.0  # seconds
_FEEDBACK = "/_action/feedback"
_VELOCITIES = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_PLUMBING = "rcl_interfaces/", "lifecycle_msgs/", "composition_interfaces/", "type_description_interfaces/"


class Find(NamedTuple):
    role: Literal["topic", "drive", "service", "action"]
    name: str
    interface: str


async def finds(node: RosNode) -> AsyncIterator[tuple[Find, dict[str, str]]]:
    """Yield each thing once, with the message of every topic. It waits a look for a thing's siblings."""
    before: set[Find] = set()
    yielded: set[Find] = set()
    while True:
        messages = {name: types[0] for name, types in node.node.get_topic_names_and_types()}
        present = _look(node, messages, {each.name for each in yielded if each.role == "topic"})
        for find in sorted((present & before) - yielded):
            yielded.add(find)
            yield find, messages
        before = present
        await asyncio.sleep(_LOOK)


def _look(node: RosNode, messages: dict[str, str], known: set[str]) -> set[Find]:
    found = set()
    for name in messages.keys() - known:
        for offer in node.offers(name)[:1]:
            if name.endswith(_FEEDBACK):
                found.add(Find("action", name.removesuffix(_FEEDBACK), offer.message.removesuffix("_FeedbackMessage")))
            elif not is_spare_transport(name, messages):
                found.add(Find("topic", name, offer.message))
    for name in messages:
        if name.endswith("/cmd_vel") and name in ("/cmd_vel", f"/{owner_of(name, '', messages)}/cmd_vel"):
            found |= {Find("drive", name, each) for each in sorted(node.takers(name))[:1] if each in _VELOCITIES}
    for name, types in node.node.get_service_names_and_types():
        if "/_" not in name and not types[0].startswith(_PLUMBING):
            found.add(Find("service", name, types[0]))
    return found
