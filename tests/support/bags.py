"""Writes bags of either ROS from plain data."""

import functools

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

FORMATS = "bag", "mcap", "db3"
_ZEROS = {"string": "", "bool": False}


@functools.cache
def _store(is_ros1):
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if is_ros1:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return store


def _built(store, kind, detail, value):
    """What is left out is zero."""
    if kind == Nodetype.BASE:
        return _ZEROS.get(detail[0], 0) if value is None else value
    if kind == Nodetype.NAME:
        given, fields = value or {}, store.fielddefs[detail][1]
        assert given.keys() <= {name.lower() for name, _ in fields}
        return store.types[detail](**{name: _built(store, *each, given.get(name.lower())) for name, each in fields})
    (inner, name), length = detail
    items = [None] * length * (kind == Nodetype.ARRAY) if value is None else value
    if inner == Nodetype.BASE and name[0] != "string":
        return np.zeros(len(items), name[0]) if value is None else np.array(items, name[0])
    return [_built(store, inner, name, each) for each in items]


def header(seconds, frame=""):
    return {"header": {"stamp": {"sec": int(seconds), "nanosec": round(seconds % 1 * 1e9)}, "frame_id": frame}}


def turned(yaw):
    return {"z": np.sin(yaw / 2), "w": np.cos(yaw / 2)}


def transform(seconds, parent, child, x=0, y=0, yaw=0):
    moved = {"translation": {"x": x, "y": y}, "rotation": turned(yaw)}
    return {"transforms": [header(seconds, parent) | {"child_frame_id": child, "transform": moved}]}


def write_bag(folder, messages, format="mcap"):
    """Each message is its time, its topic, `package/Name` and its fields, or else its bytes. Return the bag's path."""
    is_ros1 = format == "bag"
    store, path = _store(is_ros1), folder / ("drive.bag" if is_ros1 else "drive")
    storage = rosbag2.StoragePlugin.MCAP if format == "mcap" else rosbag2.StoragePlugin.SQLITE3
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=storage) as writer:
        connections = {}
        for seconds, topic, name, fields in messages:
            type = name.replace("/", "/msg/")
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type, typestore=store)
            data = fields if isinstance(fields, bytes) else serialize(_built(store, Nodetype.NAME, type, fields), type)
            writer.write(connections[topic], round(seconds * 1e9), data)
    return path
