"""The kinds of part that a shape is cut into, and what is measured on each."""

from dataclasses import dataclass, field

from peis_components.perception.cloud import Array

# For each kind of part, its primitives and their units. A share, from 0 to 1, has none.
PRIMITIVES = {
    "surface": {
        "height": "m",
        "length": "m",
        "breadth": "m",
        "area": "m²",
        "share": "",
        "extent": "m",
        "tilt": "degrees",
        "flatness": "",
        "clearance": "m",
        "underneath": "",
        "legroom": "m",
        "enclosure": "",
        "stability": "degrees",
    },
    "back": {"height": "m", "lean": "degrees", "gap": "m", "depth": "m", "obstacle": "m", "room": "m"},
    "hollow": {
        "height": "m",
        "rim": "",
        "depth": "m",
        "opening": "m",
        "mouth": "",
        "volume": "litres",
        "share": "",
        "aspect": "times its opening",
        "enclosure": "",
        "roundness": "",
        "handle": "m",
        "stability": "degrees",
    },
}


@dataclass(frozen=True)
class Segmentation:
    """How far a part may be from the ideal and still be found whole."""

    band: float  # metres by which a surface may be above or below its level
    gap: float  # metres between the slats of one surface
    seal: int  # voxels by which the wall of a hollow is thickened, to close its holes


# For boards, for upholstery and slats, and for slings and wicker. The next is tried while the measure is low.
SEGMENTATIONS = Segmentation(0.015, 0.02, 0), Segmentation(0.04, 0.05, 1), Segmentation(0.08, 0.08, 2)


@dataclass(eq=False)
class Part:
    """Places are in the frame that the thing came in."""

    measurements: dict[str, float | None]  # None is unknown
    points: Array = field(repr=False)
    spot: Array  # where to sit, lean, put or pour
    front: float | None = None  # the direction in which it is open to its user, in radians
