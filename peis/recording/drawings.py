"""Images, poses, scans, clouds, paths and grids as Foxglove's messages, which MCAP viewers draw."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from foxglove_schemas_protobuf.Grid_pb2 import Grid
from foxglove_schemas_protobuf.LaserScan_pb2 import LaserScan
from foxglove_schemas_protobuf.PackedElementField_pb2 import PackedElementField
from foxglove_schemas_protobuf.PointCloud_pb2 import PointCloud
from foxglove_schemas_protobuf.Pose_pb2 import Pose
from foxglove_schemas_protobuf.PoseInFrame_pb2 import PoseInFrame
from foxglove_schemas_protobuf.PosesInFrame_pb2 import PosesInFrame
from foxglove_schemas_protobuf.Quaternion_pb2 import Quaternion
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from foxglove_schemas_protobuf.Vector2_pb2 import Vector2
from foxglove_schemas_protobuf.Vector3_pb2 import Vector3

from peis.recording.entry import Track

Drawing = RawImage | PoseInFrame | LaserScan | PointCloud | PosesInFrame | Grid

_FLOOR = "map"  # the frame of poses, paths and grids
_ENCODINGS = {("|u1", 1): "mono8", ("|u1", 3): "rgb8", ("|u1", 4): "rgba8", ("<u2", 1): "mono16", ("<f4", 1): "32FC1"}
_NUMBERS = {
    "|b1": PackedElementField.UINT8,
    "|u1": PackedElementField.UINT8,
    "|i1": PackedElementField.INT8,
    "<f4": PackedElementField.FLOAT32,
    "<f8": PackedElementField.FLOAT64,
}


def draw(value: Any, track: Track, measured: int) -> Drawing | None:
    """Return None unless the type is one that viewers draw, and the value is what its type promises."""
    maker = next((_MAKERS[type][1] for type in track.lineage if type in _MAKERS), None)
    if not (maker and track.port):
        return None
    try:
        drawing = maker(value)
    except (TypeError, ValueError, LookupError, AttributeError):
        return None
    drawing.frame_id = drawing.frame_id or track.port.properties.get("of", track.address.partition("/")[0])
    drawing.timestamp.FromNanoseconds(measured)
    return drawing


def kind_of_drawing(lineage: Sequence[str]) -> type[Drawing] | None:
    return next((_MAKERS[type][0] for type in lineage if type in _MAKERS), None)


def _pose(x: float = 0, y: float = 0, heading: float = 0) -> Pose:
    return Pose(position=Vector3(x=x, y=y), orientation=Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2)))


def _floats(array: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return array.astype("<f4", casting="same_kind")


def _image(pixels: np.ndarray) -> RawImage:
    height, width, channels = np.atleast_3d(pixels).shape
    if (pixels.dtype.str, channels) not in _ENCODINGS:
        pixels = _floats(pixels)
    encoding, step = _ENCODINGS[pixels.dtype.str, channels], width * channels * pixels.itemsize
    return RawImage(width=width, height=height, encoding=encoding, step=step, data=pixels.tobytes())


def _scan(scan: dict[str, Any]) -> LaserScan:
    first, ranges = scan["angle_min"], scan["ranges"].tolist()
    last = first + scan["angle_increment"] * (len(ranges) - 1)
    return LaserScan(pose=_pose(), start_angle=first, end_angle=last, ranges=ranges)


def _numbers(array: np.ndarray, *names: str) -> tuple[np.ndarray, list[PackedElementField]]:
    if array.dtype.str not in _NUMBERS:
        array = _floats(array)
    kind, size = _NUMBERS[array.dtype.str], array.itemsize
    return array, [PackedElementField(name=name, offset=n * size, type=kind) for n, name in enumerate(names)]


def _cloud(cloud: dict[str, Any]) -> PointCloud:
    _, width = cloud["points"].shape
    points, fields = _numbers(cloud["points"], *"xyz"[:width])
    return PointCloud(pose=_pose(), point_stride=width * points.itemsize, fields=fields, data=points.tobytes())


def _path(path: dict[str, Any]) -> PosesInFrame:
    return PosesInFrame(frame_id=_FLOOR, poses=[_pose(x, y) for x, y in path["points"].tolist()])


def _grid(grid: dict[str, Any]) -> Grid:
    cells, fields = _numbers(grid["cells"], "value")
    _, columns = cells.shape
    return Grid(
        frame_id=_FLOOR,
        pose=_pose(grid["x"], grid["y"]),
        column_count=columns,
        cell_size=Vector2(x=grid["resolution"], y=grid["resolution"]),
        row_stride=columns * cells.itemsize,
        cell_stride=cells.itemsize,
        fields=fields,
        data=cells.tobytes(),
    )


_MAKERS: dict[str, tuple[type[Drawing], Callable[[Any], Drawing]]] = {
    "Image": (RawImage, _image),
    "DepthImage": (RawImage, _image),
    "CameraFrame": (RawImage, lambda frame: _image(frame["pixels"])),
    "DepthFrame": (RawImage, lambda frame: _image(frame["depth"])),
    "Pose": (PoseInFrame, lambda pose: PoseInFrame(frame_id=_FLOOR, pose=_pose(pose["x"], pose["y"], pose["heading"]))),
    "LaserScan": (LaserScan, _scan),
    "PointCloud": (PointCloud, _cloud),
    "Path": (PosesInFrame, _path),
    "Grid": (Grid, _grid),
}
DRAWINGS = {kind.DESCRIPTOR.full_name: kind for kind, _ in _MAKERS.values()}
