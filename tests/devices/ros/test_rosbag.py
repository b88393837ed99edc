"""`use: rosbag`, in a Python that has no ROS."""

import asyncio
import logging
import math

import pytest
from bags import FORMATS, header, transform, turned, write_bag
from peis_devices.rosbag import Rosbag
from rosbags import rosbag1

import peis
from peis.testing import in_memory


def drive():
    """A robot goes along x at 1 m/s for 2 s. Its laser looks backwards, and its map is turned against its odom."""
    yield 100, "/tf_static", "tf2_msgs/TFMessage", transform(0, "base_link", "laser", x=-0.25, yaw=math.pi)
    for step in range(21):
        time, x = 100 + step / 10, step / 10
        pose = {"pose": {"pose": {"position": {"x": x}, "orientation": turned(0)}}}
        yield time, "/tf", "tf2_msgs/TFMessage", transform(time, "map", "odom", x=5, yaw=math.pi / 2)
        yield time, "/tf", "tf2_msgs/TFMessage", transform(time, "odom", "base_link", x=x)
        yield time, "/odom", "nav_msgs/Odometry", header(time, "odom") | pose | {"child_frame_id": "base_link"}
        yield time, "/scan", "sensor_msgs/LaserScan", header(time - 0.05, "laser") | {"ranges": [1], "range_max": 5}


class Reader(peis.Component):
    on_demand = True
    pose, scan = peis.Input("Pose", of="bag"), peis.Input("LaserScan", of="bag", frame="map")
    seen = peis.Output("Flag")

    async def run(self):
        self.poses, self.scans = [], []
        self.seen.put(True)
        async for port, t in self.updates():
            (self.poses if port is self.pose else self.scans).append(t.value)


class OnBase(peis.Component):
    pose, scan = peis.Input("Pose", of="bag", frame="odom"), peis.Input("LaserScan", of="bag")
    seen = peis.Output("Text")

    async def run(self):
        self.seen.put(f"{self.pose.latest.value['frame']}, with the laser at {self.scan.latest.value['origin'][0]}")
        await super().run()


@pytest.mark.parametrize("format", FORMATS)
@in_memory
async def test_a_bag_s_scans_and_poses_reach_the_map_through_its_own_tf(ecology, tmp_path, format):
    reader = await ecology.add("reader", Reader())
    await ecology.start("read", "Flag")
    began = ecology.now
    await ecology.add("bag", Rosbag(file=write_bag(tmp_path, drive(), format), speed=0.5))
    await ecology.until("bag/odom", lambda pose: pose["x"] == 1.9)
    assert ecology.now - began == pytest.approx(3.8, abs=0.05)
    assert len(reader.poses) > 10 and len(reader.scans) > 10
    for pose in reader.poses:
        assert (pose["x"], pose["y"], pose["heading"]) == pytest.approx((5, pose["time"] - 100, math.pi / 2))
    for scan in reader.scans:
        assert scan["origin"] == pytest.approx([5, scan["time"] - 100.25, -math.pi / 2])


@in_memory
async def test_listed_topics_bring_their_tf_and_a_loop_never_turns_time_back(ecology, tmp_path):
    file = write_bag(tmp_path, drive()) / "drive.mcap"
    await ecology.add("bag", Rosbag(file=file, topics={"/scan": "LaserScan"}, loop=True))
    times = []
    async with ecology.me.subscribe("bag/scan") as scans:
        while len(times) < 50:
            times.append((await anext(scans)).value["time"])
    assert times == pytest.approx([times[0] + step / 10 for step in range(50)])
    assert await ecology.me.find("bag/tf_static/laser") and not await ecology.me.find("bag/odom")


@in_memory
async def test_a_robot_in_a_namespace_needs_no_word_on_its_frames(ecology, tmp_path):
    def prefixed(fields):
        for each in fields.get("transforms", [fields]):
            for part, name in ((each["header"], "frame_id"), (each, "child_frame_id")):
                if part.get(name, "map") != "map":
                    part[name] = f"turtle/{part[name]}"
        return fields

    messages = [(time, f"/turtle{topic}", name, prefixed(fields)) for time, topic, name, fields in drive()]
    topics = {"/turtle/odom": "Odometry", "/turtle/scan": "LaserScan"}
    await ecology.add("bag", Rosbag(file=write_bag(tmp_path, messages), topics=topics))
    await ecology.add("navigator", OnBase())
    await ecology.start("read", "Text")
    assert await ecology.until("navigator/seen", bool) == "odom, with the laser at -0.25"
    await asyncio.sleep(3)
    assert (await ecology.me.get("bag/@status")).value["state"] == "done"


@in_memory
async def test_a_bad_topic_is_left_out_with_one_line_and_the_rest_plays(ecology, tmp_path, caplog):
    caplog.set_level(logging.INFO, "bag")
    number = "float64 data", "fdb28210bfa9d7c91146260178d9a584"
    topics = {
        "/gnss": ("custom_msgs/msg/gnssSample", *number),
        "/a-b": ("std_msgs/msg/Float64", *number),
        "/garbled": ("custom_msgs/msg/Garbled", "][", number[1]),
        "/edited": ("custom_msgs/msg/Edited", "float32 data", number[1]),
        "/level": ("std_msgs/msg/Float64", *number),
    }
    with rosbag1.Writer(tmp_path / "a.bag") as writer:
        for at, (topic, (type, definition, digest)) in enumerate(topics.items()):
            writer.write(writer.add_connection(topic, type, msgdef=definition, md5sum=digest), at, bytes(8))
    await ecology.add("bag", Rosbag(file=tmp_path / "a.bag", loop=True))
    await ecology.until("bag/gnss", {"data": 0})
    await ecology.until("bag/level", 0)
    told = sorted(line.partition(":")[0] for line in caplog.messages)
    assert told == ["leaving out /a-b", "leaving out /edited", "leaving out /garbled"]


@pytest.mark.parametrize("format", FORMATS)
def test_what_cannot_be_played_is_named(tmp_path, format):
    bag = write_bag(tmp_path, drive(), format)
    file = bag if format == "bag" else bag / f"drive.{format}"
    for topics, cause in (
        ({"/scna": "LaserScan"}, "has no /scna, only .*/scan"),
        ({"/scan": "Image"}, "/scan is a sensor_msgs/msg/LaserScan, not a sensor_msgs/msg/Image"),
    ):
        with pytest.raises(peis.Invalid, match=cause):
            Rosbag(file=bag, topics=topics)
    whole = file.read_bytes()
    for data, cause in ((whole[: len(whole) // 2], "cut short"), (b"", "is empty"), (b"x,y\n1,2", "is no bag")):
        file.write_bytes(data)
        with pytest.raises(peis.Invalid, match=cause):
            Rosbag(file=file)
    file.unlink()
    with pytest.raises(peis.Invalid, match="No such file"):
        Rosbag(file=file)
