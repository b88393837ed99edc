"""A map as a dictionary of plain arrays, which a saved tuple or `numpy.savez` can hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from peis_components.localisation.mapping.atlas import Atlas
from peis_components.localisation.mapping.graph import EDGE
from peis_components.localisation.mapping.patches import Keyframe
from peis_components.localisation.mapping.scans import BEARINGS, Array
from peis_components.localisation.pose import Pose

FORMAT = 1

_MM = 1000  # points and ranges are whole millimetres, which 16 bits hold up to a laser's reach
_NORMAL = 120  # the length of a unit normal, in 8 bits


def packed(atlas: Atlas, nodes: Array, recent: list[int]) -> dict[str, Any]:
    """`nodes` are in rising order. `recent` are those that have not been pruned yet, the oldest first."""
    keyframes = [atlas.keyframes[each] for each in nodes.tolist()]
    edges = atlas.graph.edges[np.isin(atlas.graph.edges["ends"], nodes).all(axis=1)]
    return {
        "format": FORMAT,
        "poses": atlas.graph.poses[nodes],
        "recent": np.searchsorted(nodes, [each for each in recent if each in nodes]),
        "offsets": np.array([each.offset for each in keyframes], float),
        "counts": np.array([len(each.points) for each in keyframes], np.int32),
        "points": _whole([each.points for each in keyframes], _MM, np.int16).reshape(-1, 2),
        "normals": _whole([each.normals for each in keyframes], _NORMAL, np.int8).reshape(-1, 2),
        "free": _whole([each.free for each in keyframes], _MM, np.int16).reshape(-1, BEARINGS),
        "ends": np.searchsorted(nodes, edges["ends"]).astype(np.int32),
        "steps": edges["step"].copy(),
        "covariances": edges["covariance"].copy(),
    }


def _whole(arrays: list[Array], scale: float, kind: type) -> Array:
    return np.asarray(np.rint(np.concatenate(arrays).view(np.float32) * scale), kind)


def unpacked(saved: dict[str, Any]) -> Atlas:
    if not isinstance(saved, Mapping):
        raise ValueError(f"a saved map is what save() or numpy.load returns, and not a {type(saved).__name__}")
    try:
        version = int(saved["format"])
        if version <= FORMAT:
            return _unpacked(saved)
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"this is no saved map, or a damaged one: {type(error).__name__}: {error}") from None
    raise ValueError(f"the saved map has format {version}, and this peis reads up to {FORMAT}, so upgrade peis")


def _unpacked(saved: dict[str, Any]) -> Atlas:
    atlas, counts, ends = Atlas(), np.asarray(saved["counts"]), np.asarray(saved["ends"])
    nodes, total = len(counts), int(counts.sum())
    graph = atlas.graph
    graph.poses = checked(saved, "poses", nodes, 3)
    graph.edges = np.empty(len(ends), EDGE)
    graph.edges["ends"] = checked(saved, "ends", len(ends), 2)
    graph.edges["step"] = checked(saved, "steps", len(ends), 3)
    graph.edges["covariance"] = checked(saved, "covariances", len(ends), 3, 3)
    np.linalg.cholesky(graph.edges["covariance"])
    if not nodes or counts.min() < 0:
        raise ValueError("it has no keyframes")
    points, normals = (
        np.split((checked(saved, key, total, 2) / scale).astype(np.float32).view(np.complex64)[:, 0], counts.cumsum())
        for key, scale in (("points", _MM), ("normals", _NORMAL))
    )
    free = (checked(saved, "free", nodes, BEARINGS) / _MM).astype(np.float32)
    for node, offset in enumerate(checked(saved, "offsets", nodes, 3).tolist()):
        atlas.keyframes[node] = Keyframe(points[node], normals[node], free[node], Pose(*offset))
    apart = np.setdiff1d(np.arange(nodes), atlas.joined(0))  # they hung on a keyframe that was in doubt
    atlas.discard(apart, heir=0)
    atlas.prune([each for each in np.asarray(saved["recent"], int).tolist() if each not in apart], [])
    return atlas


def checked(saved: dict[str, Any], key: str, rows: int | None, *columns: int) -> Array:
    array = np.array(saved.get(key), float, order="C")
    if array.shape[1:] != columns or rows not in (None, len(array)) or not np.isfinite(array).all():
        raise ValueError(f'the saved map\'s "{key}" has the wrong shape, or a number that is not finite')
    return array
