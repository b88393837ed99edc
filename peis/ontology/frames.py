"""Frames of reference: which types have one, and which it is where none is named."""

from collections.abc import Mapping

from peis.ontology.types import Ontology

FRAME = "frame"  # a property of a port, and a field of a value
MAP, ODOM, BASE = "map", "odom", "base_link"

_DEFAULTS = {
    **dict.fromkeys(("Position", "Path", "Grid", "Rooms", "CameraFrame", "DepthFrame"), MAP),
    **dict.fromkeys(("LaserScan", "PointCloud"), BASE),
}


def spatial_kind(type: str, ontology: Ontology) -> str | None:
    """Return the ancestor that says what a type's coordinates are, if it has any."""
    return next((each for each in ontology.lineage(type) if each in _DEFAULTS), None)


def frame_of(type: str, properties: Mapping[str, str], ontology: Ontology) -> str | None:
    """Return the frame that a port gives or asks for, or None if its type is not spatial."""
    kind = spatial_kind(type, ontology)
    return properties.get(FRAME, _DEFAULTS[kind]) if kind else None
