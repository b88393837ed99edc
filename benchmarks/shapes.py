"""Function from shape: on the public meshes, on generated shapes, and on one noisy depth view of each.

python benchmarks/shapes.py [public] [generated] [household] [kinect] [trials] [--views N] [--each N] [--seed N]
"""

import argparse
import csv
import math
import sys
import time
from typing import NamedTuple

import cv2
import furniture
import household_shapes
import numpy as np
from clutter import DATA
from peis_components.perception import FunctionRecogniser
from peis_sim.engine.trial import confirm

# A mesh is what its maker called it: the last of these words in its name, up to any "with".
WORDS = {
    "chair": ("chair", "armchair", "sofa"),
    "table": ("table", "desk"),
    "container": ("cup", "cups", "mug", "bowl", "vase", "pitcher"),
    "stool": ("stool",),
    "bed": ("bed",),
    "": ("bat", "lamp", "ball"),
}
SCORED = "chair", "table", "container"
TARGET = 0.9


class Shape(NamedTuple):
    name: str
    kind: str
    vertices: np.ndarray
    faces: np.ndarray
    front: float | None = None


class Result(NamedTuple):
    shape: Shape
    measures: dict
    front: float | None
    seconds: float
    is_from_behind: bool = False


def public(folder):
    with open(folder / "index.csv", encoding="utf-8") as index:
        for row in csv.DictReader(index):
            words = row["name"].lower().replace("_", " ").split(" with ")[0].split()
            kinds = [kind for word in words for kind in WORDS if word in WORDS[kind]]
            kind, mesh = kinds[-1] if kinds else "", np.load(folder / row["file"])
            front = -math.pi / 2 if kind == "chair" else None  # as the library has all its furniture
            yield Shape(row["file"].removesuffix(".npz"), kind, mesh["vertices"], mesh["faces"], front)


def generated(each, random):
    for maker, kind in furniture.MAKERS.items():
        for number in range(each):
            mesh = furniture.spoilt(*furniture.mesh(maker(random)), random)
            yield Shape(f"{maker.__name__}-{number}", kind, *mesh, 0 if kind == "chair" else None)


def household():
    for kind, maker in household_shapes.KINDS.items():
        for name, parts in maker().items():
            yield Shape(name, kind, *furniture.mesh(parts), 0 if kind == "chair" else None)


def moved(shape, random):
    """Stand it on the floor near the origin, at any heading."""
    heading, low, high = random.uniform(0, math.tau), shape.vertices.min(axis=0), shape.vertices.max(axis=0)
    centred = shape.vertices - (*(low + high)[:2] / 2, low[2])
    vertices, _ = furniture.mesh([centred[shape.faces]], heading)
    front = None if shape.front is None else shape.front + heading
    return shape._replace(vertices=vertices, faces=np.arange(len(vertices)).reshape(-1, 3), front=front)


def whole(shape, random, recogniser):
    shape, began = moved(shape, random), time.process_time()
    found = recogniser.of_mesh(shape.vertices + random.uniform(-50, 50, 3), shape.faces)
    return Result(shape, found.measures, found["chair"].front, time.process_time() - began)


def viewed(shape, random, recogniser):
    """Look from along x, with a wall behind it in half of the views. The camera's tilt is told wrongly by up to 1°."""
    shape = moved(shape, random)
    size = np.ptp(shape.vertices, axis=0)
    if size.max() < 0.5:  # a small thing is looked at as on a table, from nearby
        away, height = random.uniform(0.5, 0.8), size[2] + random.uniform(0.35, 0.65)
    else:
        away, height = size[0] / 2 + max(1.2, size.max()) * random.uniform(1, 1.4), random.uniform(1.3, 1.7)
    eye, target = (away, 0, height), np.array([0, 0, size[2] / 2])
    wall = shape.vertices[:, 0].min() - random.uniform(0.02, 0.5) if random.random() < 0.5 else None
    depth = furniture.depth_image([(shape.vertices, shape.faces)], furniture.projection(eye, target), wall)
    told = furniture.projection(eye, target + np.array([0, 0, away * math.radians(random.uniform(-1, 1))]))
    depth, began = furniture.noisy(depth, random), time.process_time()
    things = [each for each in recogniser.in_view(depth, told) if math.hypot(*each.place[:2]) < size.max()]
    seconds, is_from_behind = time.process_time() - began, shape.front is not None and math.cos(shape.front) < -0.5
    if not things:
        return Result(shape, dict.fromkeys(recogniser.categories, 0), None, seconds, is_from_behind)
    return Result(shape, things[0].measures, things[0]["chair"].front, seconds, is_from_behind)


def balanced_accuracy(results, kind):
    own = [each.measures[kind] >= 0.5 for each in results if each.shape.kind == kind]
    rest = [each.measures[kind] < 0.5 for each in results if each.shape.kind != kind]
    return (np.mean(own) + np.mean(rest)) / 2


def report(title, results, kinds=SCORED):
    print(f"\n{title}: {len(results)}, in a median of {np.median([each.seconds for each in results]):.2f} s each")
    for kind in kinds:
        own = [each for each in results if each.shape.kind == kind]
        missed = [each.shape.name for each in own if each.measures[kind] < 0.5]
        false = [each.shape.name for each in results if each.shape.kind != kind and each.measures[kind] >= 0.5]
        print(
            f"  {kind}: {balanced_accuracy(results, kind):.1%}, {len(own) - len(missed)} of {len(own)} found, "
            f"{len(false)} of {len(results) - len(own)} others taken for one\n    missed {missed}\n    taken {false}"
        )
    fronts = [each.front - each.shape.front for each in results if None not in (each.front, each.shape.front)]
    errors = np.degrees(np.abs(np.angle(np.exp(1j * np.array(fronts)))))
    print(f"  front: {(errors < 20).sum()} of {len(errors)} within 20°, median {np.median(errors):.1f}°")
    if behind := [each.measures["chair"] >= 0.5 for each in results if each.is_from_behind]:
        print(f"  chairs found from behind: {sum(behind)} of {len(behind)}")


def trials(shapes, recogniser):
    results = {}
    for shape in shapes:
        found = recogniser.of_mesh(shape.vertices, shape.faces)
        if found.category:
            results[shape.name] = confirm(shape.vertices, shape.faces, found[found.category])
    refuted = {name: each.why for name, each in results.items() if not each.is_confirmed}
    print(f"\nTrials: {len(results) - len(refuted)} of {len(results)} confirmed\n  refuted {refuted}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["public", "generated", "household", "kinect", "trials"])
    parser.add_argument("--views", type=int, default=2, help="of each public mesh; a generated shape gets one")
    parser.add_argument("--each", type=int, default=12, help="shapes from each generator")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    random, recogniser = np.random.default_rng(given.seed), FunctionRecogniser()
    is_missed = False
    if "public" in given.sets:
        shapes = list(public(DATA.parent / "meshes"))
        aside = {each.name for each in shapes[2::3]}
        for title, assess, times in (("Meshes", whole, 1), ("Views", viewed, given.views)):
            if results := [assess(each, random, recogniser) for each in shapes for _ in range(times)]:
                report(title, results)
                is_missed |= assess is whole and min(balanced_accuracy(results, each) for each in SCORED) < TARGET
                report(f"{title} that were set aside", [each for each in results if each.shape.name in aside])
    if "kinect" in given.sets:
        print("\nReal table scenes")
        for path in sorted(DATA.glob("*-depth.png")):
            things = recogniser.in_view(cv2.imread(str(path), cv2.IMREAD_UNCHANGED) / 1000, furniture.CAMERA)
            print(f"  {path.name}: {len(things)} things, {[each.category for each in things if each.category]}")
    random = np.random.default_rng(given.seed)  # so that what follows is the same without the public meshes
    if "generated" in given.sets:
        shapes, kinds = list(generated(given.each, random)), (*SCORED, "stool", "bed", "shelf")
        report("Generated meshes", [whole(each, random, recogniser) for each in shapes], kinds)
        if given.views:
            report("Generated views", [viewed(each, random, recogniser) for each in shapes], kinds)
    if "household" in given.sets:
        report("Household meshes", [whole(each, random, recogniser) for each in household()])
    if "trials" in given.sets:
        trials(public(DATA.parent / "meshes"), recogniser)
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
