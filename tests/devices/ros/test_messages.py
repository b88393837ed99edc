"""What ROS messages become. A bag carries them here, and a live robot's go through the same code."""

import asyncio
import math
import struct

import cv2
import numpy as np
import pytest
from bags import header, transform, turned, write_bag
from numpy.testing import assert_allclose, assert_array_equal
from peis_devices.ros_messages import frame_keys, outputs
from peis_devices.rosbag import Rosbag

from peis.testing import in_memory

NAN, INF = math.nan, math.inf


async def played(ecology, folder, messages, **settings):
    """Return each key's values in order, with None where it was deleted. The messages are 0.1 s apart."""
    file = write_bag(folder, [(100 + at / 10, *each) for at, each in enumerate(messages)])
    values = {}

    async def note(updates):
        async for t in updates:
            if not t.key.startswith("@"):
                values.setdefault(t.key, []).append(None if t.deleted else t.value)

    async with ecology.me.subscribe("bag/**") as updates:
        noting = asyncio.create_task(note(updates))
        await ecology.add("bag", Rosbag(file=file, robot="r", **settings))
        await asyncio.sleep(len(messages) / 10 - 0.05)
        noting.cancel()
    return values


async def ports(ecology):
    declared = (await ecology.me.get("bag/@functionality")).value["functionality"]["outputs"]
    return {each["key"]: (each["type"], each["properties"].get("frame")) for each in declared}


def image(topic, encoding, height, width, data, **more):
    data = np.frombuffer(np.asarray(data).tobytes(), np.uint8)
    fields = {"encoding": encoding, "height": height, "width": width, "step": len(data) // height, "data": data}
    return topic, "sensor_msgs/Image", header(100, "optical") | fields | more


def compressed(topic, format, ending, pixels, prefix=b""):
    data = np.frombuffer(prefix + cv2.imencode(ending, pixels)[1].tobytes(), np.uint8)
    return topic, "sensor_msgs/CompressedImage", header(100, "optical") | {"format": format, "data": data}


def camera_info(topic, width, height, focal, d=()):
    k = [focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1]
    fields = {"width": width, "height": height, "k": k, "d": d, "distortion_model": "plumb_bob"}
    return topic, "sensor_msgs/CameraInfo", fields


@in_memory
async def test_ranges_outside_the_limits_are_unknown(ecology, tmp_path):
    scan = {"ranges": [0, 0.05, 0.25, 4, 4.5, INF, -INF, NAN], "range_min": 0.125, "range_max": 4, "angle_increment": 1}
    sonar = [("/sonar", "sensor_msgs/Range", {"range": x, "min_range": 0.5, "max_range": 2}) for x in (1, 3, INF, 0.25)]
    got = await played(ecology, tmp_path, [("/scan", "sensor_msgs/LaserScan", header(99.5, "/laser") | scan), *sonar])
    assert_array_equal(got["scan"][0]["ranges"], [NAN, NAN, 0.25, 4, NAN, INF, 0.125, NAN])
    assert (got["scan"][0]["time"], got["scan"][0]["frame"]) == (99.5, "laser")
    assert got["sonar"] == [1, None, INF, None]


@in_memory
async def test_a_battery_is_in_percent_whichever_way_its_driver_counts(ecology, tmp_path):
    charges = {"/fraction": (0.85, 1.02, NAN, 0.01, -1), "/percent": (85, 1, 65535)}
    messages = [(name, "sensor_msgs/BatteryState", {"percentage": x}) for name, each in charges.items() for x in each]
    got = await played(ecology, tmp_path, messages)
    assert got == {"fraction": [85, 100, None, 1, None], "percent": [85, 1, None]}


@in_memory
async def test_every_encoding_gives_rgb_or_metres(ecology, tmp_path):
    red, (y, u, v) = np.full((4, 4, 3), (255, 0, 0), np.uint8), (81, 90, 240)
    millimetres, metres = np.array([[0, 1500]], np.uint16), [[NAN, 1.5]]
    colours = [
        image("/bgr", "bgr8", 4, 4, np.uint8([[0, 0, 255] * 4 + [7]] * 4)),  # with a byte to spare in each row
        image("/rgba", "rgba8", 4, 4, np.uint8([255, 0, 0, 9] * 16)),
        image("/yuyv", "yuv422_yuy2", 4, 4, np.uint8([y, u, y, v] * 8)),
        image("/uyvy", "yuv422", 4, 4, np.uint8([u, y, v, y] * 8)),
        image("/nv21", "nv21", 4, 4, np.uint8([y] * 16 + [v, u] * 4), step=4),
        image("/bayer", "bayer_rggb8", 4, 4, np.uint8([[255, 0, 255, 0], [0] * 4] * 2)),
        compressed("/jpeg/compressed", "rgb8; jpeg compressed bgr8", ".jpg", red[..., ::-1]),
        compressed("/png/compressed", "png", ".png", red[..., ::-1]),
    ]
    inverse = struct.pack("<iff", 0, 150, -100), np.array([[0, 200]], np.uint16)  # 150 / (200 + 100) is 0.5 m
    depths = [
        image("/short", "16UC1", 1, 2, millimetres),
        image("/big_end", "16UC1", 1, 2, millimetres.byteswap(), is_bigendian=1),
        image("/float", "32FC1", 1, 2, np.float32([INF, 1.5])),
        compressed("/a/compressedDepth", "16UC1; compressedDepth png", ".png", millimetres, bytes(12)),
    ]
    packed = compressed("/b/compressedDepth", "32FC1; compressedDepth", ".png", inverse[1], inverse[0])
    got, types = await played(ecology, tmp_path, [*colours, *depths, packed]), await ports(ecology)
    for topic, *_ in colours:
        assert_allclose(got[topic[1:]][0], red, atol=3, err_msg=topic)
        assert types[topic[1:]][0] == "Image"
    for topic, *_ in depths:
        assert_array_equal(got[topic[1:]][0], metres, err_msg=topic)
        assert types[topic[1:]][0] == "DepthImage"
    assert_array_equal(got["b/compressedDepth"][0], [[NAN, 0.5]])


@in_memory
async def test_camera_info_gives_frames_whose_projection_fits_their_pixels(ecology, tmp_path):
    point, lens = np.array([0.6, 0.3, 1]), [-0.3, 0, 0, 0, 0]
    column, row = (100 * point[:2] * (1 + lens[0] * point[:2] @ point[:2]) + (80, 60)).round().astype(int)
    pixels = np.zeros((120, 160), np.uint8)
    pixels[row, column] = 255
    messages = [
        camera_info("/eye/camera_info", 160, 120, 100, lens),
        compressed("/eye/image_raw/compressed", "png", ".png", pixels),
        camera_info("/depth/camera_info", 2, 1, 50),
        image("/depth/image_rect", "16UC1", 1, 2, np.uint16([0, 1500])),
        camera_info("/new/camera_info", 2, 1, 0),  # not calibrated
        image("/new/image", "mono8", 1, 2, np.uint8([0, 1])),
    ]
    got, types = await played(ecology, tmp_path, messages), await ports(ecology)
    [frame], [depth] = got["eye/image_raw/compressed/frames"], got["depth/image_rect/frames"]
    brightest = np.unravel_index(frame["pixels"][..., 0].argmax(), pixels.shape)
    assert_allclose(frame["projection"] @ [*point, 1], [*brightest[::-1], 1], atol=1)
    assert abs(brightest[1] - column) > 5
    assert_array_equal(depth["depth"], [[NAN, 1.5]])
    assert types["eye/image_raw/compressed/frames"] == ("CameraFrame", "optical")
    assert types["depth/image_rect/frames"] == ("DepthFrame", "optical")
    assert "new/image" in got and "new/image/frames" not in got


@in_memory
async def test_clouds_and_grids_keep_their_places(ecology, tmp_path):
    rows = np.float32([[9, 3, 2, 1], [9, NAN, 0, 0], [9, 0, 0, 0], [9, 6, 5, 4]])  # an intensity, z, y and x
    fields = [{"name": name, "offset": 4 * at, "datatype": 7, "count": 1} for at, name in enumerate("izyx")]
    cloud = {"fields": fields, "height": 2, "width": 2, "point_step": 16, "data": rows.view(np.uint8).ravel()}

    def grid(yaw):
        origin = {"position": {"x": 1, "y": 2}, "orientation": turned(yaw)}
        info = {"width": 3, "height": 2, "resolution": 0.5, "origin": origin}
        return "nav_msgs/OccupancyGrid", header(100, "map") | {"info": info, "data": [0, 0, 100, -1, 0, 0]}

    messages = [("/points", "sensor_msgs/PointCloud2", header(100, "lidar") | cloud)]
    got = await played(ecology, tmp_path, [*messages, ("/map", *grid(0)), ("/turned", *grid(math.pi / 2))])
    assert got["points"][0]["points"].tolist() == [[1, 2, 3], [4, 5, 6]]
    [straight], [askew], [origin] = got["map"], got["turned"], got["turned/origin"]
    assert straight["cells"].tolist() == [[0, 0, 100], [-1, 0, 0]]
    assert (straight["x"], straight["y"], straight["resolution"], straight["frame"]) == (1, 2, 0.5, "map")
    assert (askew["x"], askew["y"], askew["frame"]) == (0, 0, "turned/origin")
    assert origin == {"translation": [1, 2, 0], "rotation": pytest.approx([0, 0, 0.5**0.5, 0.5**0.5])}


@in_memory
async def test_only_a_localiser_s_pose_counts_as_one_in_the_map(ecology, tmp_path):
    pose = {"pose": {"position": {"x": 1}, "orientation": turned(2)}}
    messages = [
        ("/odom", "nav_msgs/Odometry", header(100, "odom") | {"pose": pose}),
        ("/nameless/odom", "nav_msgs/Odometry", header(100) | {"pose": pose}),
        ("/boastful/odom", "nav_msgs/Odometry", header(100, "map") | {"pose": pose}),
        ("/amcl_pose", "geometry_msgs/PoseWithCovarianceStamped", header(100, "map") | {"pose": pose}),
        ("/goal_pose", "geometry_msgs/PoseStamped", header(100, "map") | pose),
        ("/cmd_vel", "geometry_msgs/Twist", {}),
    ]
    got = await played(ecology, tmp_path, messages)
    assert got["odom"] == [{"x": 1, "y": 0, "heading": pytest.approx(2), "time": 100, "frame": "odom"}]
    assert await ports(ecology) == {
        **dict.fromkeys(("odom", "nameless/odom", "boastful/odom"), ("Pose", "odom")),
        "amcl_pose": ("Pose", None),  # which means the map
        **dict.fromkeys(("goal_pose", "cmd_vel"), ("Data", None)),
    }


@in_memory
async def test_only_what_is_at_the_root_or_in_its_namespace_is_the_robot_s(ecology, tmp_path):
    odometry, pose = ("nav_msgs/Odometry", {}), ("geometry_msgs/PoseStamped", {})
    scan = "sensor_msgs/LaserScan", {"ranges": [1], "range_max": 4}
    cases = {
        "odom": (odometry, "Pose", "r"),
        "r/pose": (pose, "Pose", "r"),
        "r/front/scan": (scan, "LaserScan", "r"),
        "r/aruco/pose": (pose, "Data", "r"),
        "aruco_single/pose": (pose, "Pose", "recorded-aruco_single"),
        "vrpn_mocap/ball/pose": (pose, "Data", "recorded-vrpn_mocap"),
        "robot2/odom": (odometry, "Pose", "recorded-robot2"),
        "robot2/amcl_pose": (("geometry_msgs/PoseWithCovarianceStamped", {}), "Pose", "recorded-robot2"),
        "robot2/scan": (scan, "LaserScan", "recorded-robot2"),
        "fleet/b/pose": (pose, "Pose", "recorded-b"),
        "fleet/b/robot_description": (("std_msgs/String", {}), "Text", "recorded-b"),
    }
    await played(ecology, tmp_path, [(f"/{key}", *case[0]) for key, case in cases.items()])
    declared = (await ecology.me.get("bag/@functionality")).value["functionality"]["outputs"]
    assert {x["key"]: (x["type"], x["properties"]["of"]) for x in declared} == {k: v[1:] for k, v in cases.items()}


@pytest.mark.parametrize("is_listed", [False, True])
@in_memory
async def test_a_sensor_s_odometry_is_no_pose_of_the_robot(ecology, tmp_path, caplog, is_listed):
    children = ["camera_pose_frame", "imu_link", "camera_base", "chassis", "r/base_footprint", "body", ""]
    messages = [(f"/o{at}", "nav_msgs/Odometry", {"child_frame_id": child}) for at, child in enumerate(children)]
    topics = {topic: "Odometry" for topic, *_ in messages if is_listed}
    got = await played(ecology, tmp_path, messages, topics=topics, frames={"body": "base_link"})
    assert [children[int(key[1])] for key in got] == children[3 if is_listed else 4 :]
    assert "/o1: ignoring a message: it is the pose of imu_link. If that is the base" in caplog.text


@in_memory
async def test_frames_that_come_and_go_crowd_out_no_other(ecology, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(frame_keys, "NAMED", 3)
    monkeypatch.setattr(frame_keys, "MOST", 6)
    monkeypatch.setattr(outputs, "MOST", 6)
    edges = [*(("camera", f"object_{at}") for at in range(30)), ("map", "odom")]
    messages = [(2 * at, "/tf", "tf2_msgs/TFMessage", transform(1, *edge, x=at)) for at, edge in enumerate(edges, 1)]
    await ecology.add("bag", Rosbag(file=write_bag(tmp_path, messages)))
    await ecology.until("bag/tf/odom", bool, timeout=99)
    declared = (await ecology.me.get("bag/@functionality")).value["functionality"]["outputs"]
    children = {each["key"]: each["properties"]["child"] for each in declared}
    present = {children[t.key]: t.value["translation"][0] for t in await ecology.me.find("bag/tf/**")}
    assert present == {"object_28": 29, "object_29": 30, "odom": 31}
    assert len(declared) == 10 and not caplog.messages


@in_memory
async def test_wheels_that_differ_from_tf_s_odom_get_a_frame_of_their_own(ecology, tmp_path):
    messages = []
    for time, wheels in ((100, 1.0), (101, 1.5)):
        pose = {"pose": {"pose": {"position": {"x": wheels}, "orientation": turned(0)}}}
        messages += [("/tf", "tf2_msgs/TFMessage", transform(time, "r/odom", "r/base", x=1))]
        messages += [("/odom", "nav_msgs/Odometry", header(time, "r/odom") | pose)]
    got = await played(ecology, tmp_path, messages, frames={"r/odom": "odom", "r/base": "base_link"})
    assert [each["frame"] for each in got["odom"] if each] == ["odom", "odom/own"]
    assert [(each["x"], each["frame"]) for each in got["tf_pose"]] == [(1, "odom")] * 2


@in_memory
async def test_a_refused_message_logs_once_and_harms_no_other(ecology, tmp_path, caplog):
    bad = {
        'encoding "hsv8" is none of': image("/a", "hsv8", 1, 1, np.uint8([1, 2, 3])),
        "does not fit its width": image("/b", "rgb8", 1, 9, np.uint8([1, 2, 3])),
        "no whole JPEG or PNG": ("/c", "sensor_msgs/CompressedImage", {"format": "jpeg", "data": [1, 2]}),
        "range_max is not above": ("/d", "sensor_msgs/LaserScan", {}),
        "lacks one of the fields": ("/e", "sensor_msgs/PointCloud2", {}),
        "a pose must be finite": ("/f", "nav_msgs/Odometry", {"pose": {"pose": {"position": {"x": NAN}}}}),
        "must name two frames": ("/tf", "tf2_msgs/TFMessage", transform(100, "a", "a")),
        "cannot be decoded": ("/g", "sensor_msgs/Temperature", b"\0\1\0\0\7"),
    }
    good = "/g", "sensor_msgs/Temperature", {"temperature": 21}
    assert await played(ecology, tmp_path, [*bad.values()] * 5 + [good]) == {"g": [21]}
    assert len(caplog.messages) == len(bad)
    for (cause, (topic, *_)), line in zip(bad.items(), caplog.messages, strict=True):
        assert line.startswith(f"{topic}: ") and cause in line
