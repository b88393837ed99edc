"""Calibrates a camera from the tags that it sees, or says what is wrong with them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
from peis_components.localisation.apriltags import fit_square

import peis
from peis_devices.calibration.fit import Array, Fit, View, fit
from peis_devices.calibration.layout import Layout
from peis_devices.calibration.lens import Lens

FEWEST_TAGS = 6  # Four would fix the floor, but then neither the lens nor a mistake in the layout would show.
ROBOT_HEIGHT = 0.3  # metres, at which the errors are estimated

_THINNEST = 0.15  # the tags' spread across their longest direction, as a share of that along it
_MOST_COST = 2.5  # for each degree of freedom, of which a good fit costs 1 or less
_MOST_MISS = 0.025  # metres between a tag and its place, under a camera of up to 3 m
_MOST_WRONG = 3  # tags that can be singled out
_SIZE_TOLERANCE = 0.1


class Calibration(NamedTuple):
    projection: Array
    lens: Lens
    position: tuple[float, float, float]
    tags: list[int]  # that were used
    coverage: float  # the share of the picture that lies among them
    misfit: float  # metres between the worst tag and its place in the layout
    error: float  # metres to expect among the tags, where the fit is least sure


def calibrate(layout: Layout, seen: Mapping[int, Array], size: tuple[int, int]) -> Calibration:
    """Take each tag's corners as pixels, column + i row."""
    numbers = sorted(seen.keys() & layout.tags.keys())
    if len(numbers) < FEWEST_TAGS:
        raise peis.Invalid(_too_few(layout, seen))
    places = np.array([layout.tags[each] for each in numbers])
    origin = places.mean()  # the sums go better near 0
    view = View(size, np.array([seen[each] for each in numbers]), places - origin, layout.camera_height)
    if _is_thin(view.places) and _is_thin(view.corners.mean(axis=1), 2 * _THINNEST):  # else a place is far out
        raise peis.Invalid("the tags in view lie nearly on one line. Spread them over the floor in both directions.")
    _check_scale(view, layout.size)
    found = fit(view, layout.size)
    if not (found and _is_good(found)):
        raise peis.Invalid(_diagnosis(view, layout.size, numbers, origin))
    if abs(found.tag_size / layout.size - 1) > _SIZE_TOLERANCE:
        raise peis.Invalid(_wrong_size(found.tag_size, layout.size))

    pixels = view.corners.ravel()
    hull = cv2.convexHull(np.column_stack([pixels.real, pixels.imag]).astype(np.float32))
    between = (view.corners[:50, 0, None] + view.corners[:50, 2]).ravel() / 2
    error = found.uncertainty(np.r_[pixels, between], min(ROBOT_HEIGHT, layout.camera_height / 4)).max()
    shift = np.array([origin.real, origin.imag, 0])
    projection = found.projection
    projection[:, 3] -= projection[:, :3] @ shift
    x, y, z = (found.position + shift).tolist()
    coverage = cv2.contourArea(hull) / math.prod(size)
    return Calibration(projection, found.lens, (x, y, z), numbers, coverage, float(found.misses.max()), float(error))


def named(numbers: Iterable[int]) -> str:
    *first, last = sorted(numbers)
    return f"tags {', '.join(map(str, first))} and {last}" if first else f"tag {last}"


def _too_few(layout: Layout, seen: Mapping[int, Any]) -> str:
    if len(layout.tags) < FEWEST_TAGS:
        return f"at least {FEWEST_TAGS} tags are needed, and the layout has {len(layout.tags)}"
    advice = "A tag must be of the family tag36h11, have a white border, and be about 25 pixels wide or more."
    if not seen:
        return f"the picture shows no tags. {advice} A camera that mirrors its picture shows none."
    count = len(seen.keys() & layout.tags.keys())
    text = f"at least {FEWEST_TAGS} tags of the layout must be in view, and the picture shows {count}."
    if strangers := seen.keys() - layout.tags.keys():
        return f"{text} It shows {named(strangers)}, which the layout does not list."
    return f"{text} It does not show {named(layout.tags.keys() - seen.keys())}. {advice}"


def _is_thin(places: Array, share: float = _THINNEST) -> bool:
    offsets = places - places.mean()
    along, across = np.linalg.svd([offsets.real, offsets.imag], compute_uv=False)
    return bool(across <= share * along)


def _check_scale(view: View, size: float) -> None:
    """Catch another unit, with which no fit would get far enough to say so."""
    middles, turns = fit_square(view.corners.conj())  # rows count downwards
    in_tags = np.abs(middles - middles[:, None]) / np.abs(turns)
    apparent = np.median(np.abs(view.places - view.places[:, None])) / np.median(in_tags)
    if not 0.4 < apparent / size < 2.5:
        raise peis.Invalid(_wrong_size(apparent, size))


def _wrong_size(apparent: float, size: float) -> str:
    return (
        f'by their places in the layout the tags are about {apparent:.3g} m wide, but "size" is {size:g}.'
        " Give all lengths in metres, and measure the black square without its white border."
    )


def _is_good(found: Fit | None) -> bool:
    if not found:
        return False
    is_near = found.misses.max() <= _MOST_MISS * max(1, found.position[2] / 3)
    return bool(is_near and found.cost <= _MOST_COST * (7 * len(found.view.places) - 6))


def _diagnosis(view: View, size: float, numbers: list[int], origin: complex) -> str:
    """Look for the one mistake without which the layout would fit."""
    if _is_good(fit(view._replace(places=view.places.conj()), size)):
        return (
            "the layout is a mirror image of what the camera sees, as when x and y are swapped."
            " Seen from above, y must point to the left of x."
        )
    free = fit(view._replace(height=None), size)
    if free and _is_good(free):
        return (
            f'the picture puts the camera about {free.position[2]:.1f} m high, but "camera_height" is {view.height:g}'
        )
    wrong: list[int] = []
    while len(wrong) < _MOST_WRONG and len(numbers) - len(wrong) >= FEWEST_TAGS:
        trials = {index: fit(view.without([*wrong, index]), size) for index in _suspects(view, wrong)}
        fits = {index: each for index, each in trials.items() if each}
        if not fits:
            break
        wrong.append(min(fits, key=lambda index: fits[index].cost))
        if _is_good(best := fits[wrong[-1]]):
            places = best.placed(view.corners).mean(axis=1)
            is_off = np.abs(places - view.places) > _MOST_MISS
            return "; ".join(
                f"tag {numbers[index]} is at {_shown(view.places[index] + origin)} in the layout,"
                f" but the other tags put it at about {_shown(places[index] + origin)}"
                for index in sorted([index for index in wrong if is_off[index]] or wrong)
            ) + ". Measure again, and see that each tag lies flat on the floor."  # fmt: skip
    return (
        "the layout does not fit the picture. Check each tag's number and place, that all are of one size and"
        ' lie flat on the floor, and "camera_height".'
    )


def _suspects(view: View, wrong: list[int]) -> list[int]:
    """Return the few tags without which a plain homography does best, since a whole fit for each would be slow."""
    pixels, places = (np.column_stack([each.real, each.imag]) for each in (view.corners.mean(axis=1), view.places))

    def misfit(index: int) -> float:
        seen, given = (np.delete(each, [*wrong, index], 0) for each in (pixels, places))
        homography, _ = cv2.findHomography(seen, given)
        if homography is None:
            return math.inf
        return float(np.sum((cv2.perspectiveTransform(seen[None], homography) - given) ** 2))

    return sorted((index for index in range(len(places)) if index not in wrong), key=misfit)[:9]


def _shown(place: complex) -> str:
    return f"x {round(place.real, 2) + 0:g}, y {round(place.imag, 2) + 0:g}"
