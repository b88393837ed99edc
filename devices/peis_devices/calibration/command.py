"""`peis calibrate`. Every `peis --help` imports this, so it loads its libraries only when it runs."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import peis

if TYPE_CHECKING:
    from peis_devices.calibration.calibration import Calibration

_FRAMES = 15  # A webcam's first frames are dark, and several together have less noise.
_LEAST_COVERAGE = 0.25


def calibrate(
    layout: Annotated[Path, typer.Argument(help="A YAML file: where the tags lie, and how high the camera is.")],
    source: Annotated[str, typer.Argument(help="The camera's `source`, or a picture that it took.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Calibrate a fixed camera from AprilTags on the floor, and print its settings for the ecology file."""
    from peis_devices.calibration.layout import read_layout

    tags = read_layout(layout)
    seen, size = _look(source, tags.tags)

    from peis_devices.calibration import calibration

    result = calibration.calibrate(tags, seen, size)
    unseen = sorted(tags.tags.keys() - seen.keys())
    settings = _settings(result)
    if as_json:
        print(json.dumps(result._asdict() | settings | {"unseen": unseen}))
        return
    print("# The camera is at x {:.2f}, y {:.2f} and z {:.2f}.".format(*result.position))
    print(f"# {len(result.tags)} tags fit the layout to within {result.misfit * 100:.1f} cm.")
    print(f"# Among them, expect a robot's place to be off by about {result.error * 100:.1f} cm.")
    if unseen:
        print(f"# The picture does not show {calibration.named(unseen)}.")
    if result.coverage < _LEAST_COVERAGE:
        print(f"# The tags span only {result.coverage:.0%} of the picture. Put some wherever robots go.")
    print("projection:", *(f"  - {row}" for row in settings["projection"]), sep="\n")
    print("lens:", json.dumps(settings["lens"]).replace('"', ""))


def _look(source: str, listed: Collection[int]) -> tuple[dict[int, Any], tuple[int, int]]:
    """Return the corners of each tag in view, and the size of the picture."""
    from peis_devices.camera import Capture  # isort: skip  (it silences OpenCV, so it must import it first)

    import numpy as np
    from peis_components.localisation.apriltags import find_tags

    capture, sightings = Capture(source, None), dict[int, list[Any]]()
    try:
        capture.open()
        for _ in range(_FRAMES):
            if not capture.grab() or (pixels := capture.pixels()[0]) is None:
                break
            tags = find_tags(pixels)
            for tag in tags:
                if tag.number in listed and sum(each.number == tag.number for each in tags) > 1:
                    raise peis.Invalid(f"the picture shows tag {tag.number} more than once. Each needs its own number.")
                sightings.setdefault(tag.number, []).append(tag.corners)
    finally:
        capture.close()
    if not all(capture.size):
        raise peis.Error(f"{capture.shown} gives no picture")
    return {number: np.median(each, axis=0) @ (1, 1j) for number, each in sightings.items()}, capture.size


def _settings(result: "Calibration") -> dict[str, Any]:
    lens = result.lens
    centre, distortion = [round(float(each), 2) for each in lens.centre], [round(float(k), 4) for k in lens.distortion]
    # Far from the map's origin, a pixel is a small difference of large numbers.
    digits = 2 + len(str(int(max(map(abs, result.position)))))
    rows = [result.projection[index].round(digits + more).tolist() for index, more in enumerate((0, 0, 3))]
    return {"projection": rows, "lens": {"size": list(lens.size), "centre": centre, "distortion": distortion}}
