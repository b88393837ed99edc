"""`perception.objects` on real table scenes, and on altered copies of them. Exits 1 if a target is missed.

`--picture FILE` draws what it finds in the real scenes. `--constants` moves each of the method's constants instead.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from peis_components.perception import edges, grouping, objects, patches, segmentation, support

DATA = Path(os.environ.get("PEIS_DATA", Path(__file__).parents[2] / "shared" / "data"), "rgbd")
KINECT = np.array([[525, 0, 319.5], [0, 525, 239.5], [0, 0, 1]])


class Scene(NamedTuple):
    depth: np.ndarray
    colour: np.ndarray
    truth: np.ndarray
    camera: np.ndarray


def scenes(folder):
    for path in sorted(folder.glob("*-depth.png")):
        depth, colour, label = (
            cv2.imread(str(path.with_name(path.name.replace("depth.png", name))), cv2.IMREAD_UNCHANGED)
            for name in ("depth.png", "rgb.jpg", "label.png")
        )
        yield Scene(np.where(depth > 0, depth / 1000, np.nan), colour[..., ::-1], label // 10 * (label >= 20), KINECT)


def mirrored(scene):
    return Scene(*(image[:, ::-1] for image in scene[:3]), scene.camera)


def resized(scene, scale):
    images = (cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST) for image in scene[:3])
    return Scene(*images, np.diag([scale, scale, 1]) @ scene.camera)


def turned(scene, pitch, roll):
    """Turn the camera about its own centre, which uncovers nothing that it did not see."""
    rotation = cv2.Rodrigues(np.radians([pitch, 0.0, roll]))[0]
    warp = scene.camera @ rotation @ np.linalg.inv(scene.camera)
    rows, columns = np.indices(scene.depth.shape)
    depth = scene.depth * (warp[2, 0] * columns + warp[2, 1] * rows + warp[2, 2])
    images = (
        cv2.warpPerspective(each, warp, depth.shape[::-1], flags=cv2.INTER_NEAREST) for each in (depth, *scene[1:3])
    )
    return Scene(*images, scene.camera)


def noisy(scene, at_one_metre):
    noise = np.random.default_rng(0).normal(0, at_one_metre, scene.depth.shape)
    return scene._replace(depth=scene.depth + noise * scene.depth**2)


def holed(scene):
    """Lose a tenth of the pixels one by one, and a twentieth in squares of 8 by 8."""
    random, (rows, columns) = np.random.default_rng(0), scene.depth.shape
    squares = (random.random((rows // 8, columns // 8)) < 0.05).repeat(8, 0).repeat(8, 1)
    return scene._replace(depth=np.where(squares | (random.random((rows, columns)) < 0.1), np.nan, scene.depth))


def cropped(scene, top, left, bottom, right):
    camera = scene.camera - [[0, 0, left], [0, 0, top], [0, 0, 0]]
    depth, colour, truth = (image[top:bottom, left:right] for image in scene[:3])
    return Scene(depth, colour, truth, camera)


def farther(scene, scale):
    """The same picture, of things that are larger and farther away."""
    return scene._replace(depth=scale * scene.depth)


VARIATIONS = {
    "As recorded": lambda scene: scene,
    "Mirrored": mirrored,
    "Cropped to 400 by 300": lambda scene: cropped(scene, 130, 130, 430, 530),
    "Cropped to the left 360 columns": lambda scene: cropped(scene, 0, 0, 480, 360),
    "320 by 240": lambda scene: resized(scene, 0.5),
    "1280 by 960": lambda scene: resized(scene, 2),
    "Pitched by 8° and rolled by 25°": lambda scene: turned(scene, 8, 25),
    "3 mm more noise at 1 m": lambda scene: noisy(scene, 0.003),
    "6 mm more noise at 1 m": lambda scene: noisy(scene, 0.006),
    "15% more holes": holed,
    "Things 0.7 times as large and as far": lambda scene: farther(scene, 0.7),
    "Things 1.5 times as large and as far": lambda scene: farther(scene, 1.5),
    "Mirrored, 320 by 240, 3 mm more noise": lambda scene: noisy(resized(mirrored(scene), 0.5), 0.003),
}


def score(found, truth):
    """Count the objects that are matched with an IoU of a half or more, those labelled, and those reported."""
    both = np.zeros((int(found.max()) + 1, int(truth.max()) + 1))
    both.flat = np.bincount((found * both.shape[1] + truth).ravel(), minlength=both.size)
    either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
    matched = (both / np.maximum(either, 1))[1:, 1:] >= 0.5
    return np.array([matched.any(axis=0).sum(), both[:, 1:].any(axis=0).sum(), both[1:].any(axis=1).sum()])


def measure(some, with_colour):
    counts, seconds = np.zeros(3, int), []
    for scene in some:
        start = time.process_time()
        found = objects(scene.depth, scene.camera, colour=scene.colour if with_colour else None)
        seconds.append(time.process_time() - start)
        counts += score(found, scene.truth)
    return *counts, max(seconds)


def sensitivity(some):
    """Move each constant of the method by a quarter either way, and print the worst figures."""
    worst = []
    for module in (edges, patches, grouping, segmentation, support):
        for name, usual in list(vars(module).items()):
            for factor in (0.75, 1.25) if name.isupper() and name[0] == "_" and isinstance(usual, int | float) else ():
                setattr(module, name, round(usual * factor) if isinstance(usual, int) else usual * factor)
                matched, labelled, reported, _ = measure(some, False)
                worst.append((matched / labelled, matched / reported, f"{module.__name__}.{name} times {factor}"))
                setattr(module, name, usual)
    print(f"Of {len(worst)} changes of one constant by a quarter, the worst are:")
    for found, right, change in sorted(worst, key=lambda each: min(each[:2]))[:5]:
        print(f"  {change}: {found:.0%} found, {right:.0%} right")
    return min(min(each[:2]) for each in worst)


def draw(some, path):
    tiles = []
    for scene in some:
        found = objects(scene.depth, scene.camera)
        hues = np.dstack([found * 47 % 180, np.full_like(found, 255), np.full_like(found, 255)]).astype(np.uint8)
        grey = cv2.cvtColor(np.ascontiguousarray(scene.colour), cv2.COLOR_RGB2GRAY)[..., None]
        tile = grey * 0.5 + np.where(found[..., None] > 0, cv2.cvtColor(hues, cv2.COLOR_HSV2BGR) * 0.5, 0)
        tiles.append(cv2.resize(tile.astype(np.uint8), (400, 300), interpolation=cv2.INTER_AREA))
    cv2.imwrite(path, np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture")
    parser.add_argument("--constants", action="store_true")
    given = parser.parse_args()
    picture, real = given.picture, list(scenes(DATA))
    if not real:
        print("Leaving the objects out: there is no rgbd in $PEIS_DATA.")
        return 0
    if picture:
        draw(real, picture)
    if given.constants:
        return int(sensitivity(real) < 0.8)
    print("| Scenes | Found | Right | Found, with colour | Right, with colour | Slowest frame |")
    print("| --- |" + " ---: |" * 5)
    is_missed = False
    for name, vary in VARIATIONS.items():
        cells, slowest = [], 0
        for with_colour in (False, True):
            matched, labelled, reported, seconds = measure(map(vary, real), with_colour)
            cells += [f"{matched / max(total, 1):.0%} of {total}" for total in (labelled, reported)]
            slowest = max(slowest, seconds)
            is_missed |= matched < 0.8 * max(labelled, reported) or seconds >= 0.5
        print(f"| {name} | {' | '.join(cells)} | {slowest:.2f} s |", flush=True)
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
