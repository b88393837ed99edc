"""The ports of the guests that move a robot, for `peis check` and `peis plan`, which have no ROS to make them with."""

import peis
from peis_devices.ros2.nav2 import Nav2
from peis_devices.ros2.session import LIFESPAN
from peis_devices.ros_messages.topics import Topic


def expected_drive(topic: Topic) -> peis.Component:
    drive = peis.Component()
    drive.uses = [f"{topic.properties['of']}-wheels"]
    drive.add("input", peis.Input(topic.type, max_age=LIFESPAN, **topic.properties))
    drive.add("velocity", peis.Output("Velocity", **topic.properties))
    return drive


def expected_nav2(robot: str) -> peis.Component:
    nav2 = peis.Component()
    nav2.uses, nav2.on_demand, nav2.obeys = [f"{robot}-wheels"], True, Nav2.obeys
    nav2.add("going", peis.Output("Going", of=robot, to="<to>"))
    nav2.add("route", peis.Output("Path", of=robot))
    return nav2
