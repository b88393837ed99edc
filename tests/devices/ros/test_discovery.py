"""Discovery in a graph that has other robots and things that rclpy refuses. The node is a mock."""

import asyncio
import logging
import sys
from unittest.mock import MagicMock

from peis_devices import ros2
from peis_devices.ros2.node import Offer

import peis
from peis.testing import in_memory

TWIST = "geometry_msgs/msg/Twist"


def graph(monkeypatch, topics, services=()):
    def offers(name):
        if "-" in name:
            raise ValueError("topic name is invalid")
        return [Offer(topics[name], True, False)] if topics.get(name, TWIST) != TWIST else []

    node = MagicMock(offers=offers, takers=lambda _: [TWIST])
    node.node.get_topic_names_and_types.return_value = [(name, [each]) for name, each in topics.items()]
    node.node.get_service_names_and_types.return_value = [(name, ["std_srvs/srv/Trigger"]) for name in services]
    node.publisher.return_value.get_subscription_count.return_value = 1
    monkeypatch.setattr(ros2, "RosNode", lambda *_: node)
    monkeypatch.setitem(sys.modules, "std_srvs.srv", MagicMock())
    return node


@in_memory
async def test_what_cannot_be_offered_is_left_out_with_one_line(ecology, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "ros")
    topics = {"/a-b": "std_msgs/msg/Bool", "/odd": "Odd", "/cmd_vel": TWIST, "/z": "std_msgs/msg/Bool"}
    node = graph(monkeypatch, topics, ["/dock"])
    node.client.side_effect = RuntimeError("type support not from this implementation")
    await ecology.add("ros-cmd_vel", peis.Component())
    await ecology.add("ros", ros2.Ros2())
    await asyncio.sleep(9)
    assert (await ecology.me.get("ros/@status")).value["state"] == "running"
    assert "/z" in [call.args[0] for call in node.subscribe.call_args_list]
    told = sorted(line.partition(":")[0] for line in caplog.messages)
    assert told == [f"leaving out /{name}" for name in ("a-b", "cmd_vel", "dock", "odd")]


@in_memory
async def test_no_other_robot_is_driven_as_ours(ecology, monkeypatch):
    drives = dict.fromkeys(("/turtle/cmd_vel", "/turtle/mux/cmd_vel", "/robot2/cmd_vel", "/robot3/cmd_vel"), TWIST)
    graph(monkeypatch, drives | {"/robot3/robot_description": "std_msgs/msg/String"})
    await ecology.add("ros", ros2.Ros2(robot="turtle"))
    await asyncio.sleep(3)
    uses = {t.owner: t.value["functionality"]["uses"] for t in await ecology.me.find("ros-*/@functionality")}
    assert uses == {"ros-turtle.cmd_vel": ["turtle-wheels"], "ros-robot3.cmd_vel": ["robot3-wheels"]}
