"""How well `peis calibrate` and the tracker place a robot, in rendered pictures, and what the tracker finds in photos.

Run it as `python benchmarks/calibration.py [TRIALS]`.
"""

import os
import re
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from peis_components.localisation.apriltags import TagFollower, find_tags
from peis_components.localisation.markers import Marker, Sighting, locate
from peis_devices.calibration.calibration import calibrate
from peis_devices.calibration.layout import Layout
from peis_devices.calibration.lens import Straightener

import peis

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "support"))

from tag_scenes import SIZE, Scene, scattered  # noqa: E402

PHOTOS = Path(os.environ.get("PEIS_DATA", ROOT.parent / "shared" / "data"), "apriltags")
CAMERAS = {
    "straight down, 70°": {"view": 70, "bend": 0.03},
    "straight down, 90°, barrel": {"view": 90, "bend": -0.2},
    "tilted by 40°, 70°": {"view": 70, "tilt": 40},
    "fisheye, 120°": {"view": 120, "fisheye": True},
}
HEIGHT = 0.3  # of the robots' tags


def trial(settings, seed):
    """Return each robot's error in metres and in radians, and the error that the calibration expected."""
    rng = np.random.default_rng(seed)
    scene = Scene((1920, 1080), yaw=rng.uniform(0, 360), centre=rng.normal(0, 20, 2), **settings)
    places = scene.spread()
    picture = scene.picture(scattered(places, seed), seed, noise=4, blur=1)
    measured = (places + rng.normal(0, 0.005, places.shape)) @ (1, 1j)
    layout = Layout(SIZE, scene.height + rng.normal(0, 0.01), dict(enumerate(measured)))
    result = calibrate(layout, {tag.number: tag.corners @ (1, 1j) for tag in find_tags(picture)}, scene.size)

    straightener = Straightener(result.lens, 1)
    frame = {"projection": straightener.to_pixels @ result.projection}
    robots = scattered(scene.spread(4, 3, margin=0.2), seed + 1)
    tags = find_tags(straightener.apply(scene.picture([(*each, HEIGHT) for each in robots], seed, noise=4, blur=1)))
    errors = []
    for number, x, y, heading in robots:
        found = locate(frame, Marker(tag=number, size=SIZE, height=HEIGHT), tags)
        if isinstance(found, Sighting):
            turn = np.angle(np.exp(1j * (found.pose.heading - heading)))
            errors.append((np.hypot(found.pose.x - x, found.pose.y - y), abs(turn), result.error))
    return errors


def rendered(trials):
    print("| Camera | Refused | Robots found | Mean error | Worst error | Expected | Worst heading |")
    for name, settings in CAMERAS.items():
        errors, refused = [], 0
        for seed in range(trials):
            try:
                errors += trial(settings, seed)
            except peis.Invalid as error:
                refused += 1
                print(f"seed {seed}: {error}", file=sys.stderr)
        places, turns, expected = np.array(errors).T
        lengths = " | ".join(f"{each * 100:.1f} cm" for each in (places.mean(), places.max(), expected.mean()))
        found = f"{len(errors)} of {12 * (trials - refused)}"
        print(f"| {name} | {refused} of {trials} | {found} | {lengths} | {np.degrees(turns.max()):.1f}° |")


def photos():
    for path in sorted(PHOTOS.glob("*.jpg")):
        lines = path.with_suffix(".txt").read_text().splitlines()
        reference = np.array([re.findall(r"-?[\d.]+", line) for line in lines], float)
        picture, began = cv2.imread(str(path)), time.process_time()
        tags, took = find_tags(picture), time.process_time() - began
        found = sum(
            any(tag.number == row[0] and np.abs(tag.corners - row[1:].reshape(4, 2)).max() < 3 for tag in tags)
            for row in reference
        )
        print(f"{path.name}: {found} of {len(reference)}, and {len(tags) - found} others, in {took * 1000:.0f} ms")


def speed():
    for size in ((640, 480), (1920, 1080)):
        scene, follower, times = Scene(size), TagFollower([4]), []
        picture = scene.picture(scattered(scene.spread()), noise=4)
        for _ in range(11):
            began = time.process_time()
            assert follower.find(picture, 0)
            times.append((time.process_time() - began) * 1000)
        print(f"{size[0]} by {size[1]}: {times[0]:.0f} ms to search, and {np.median(times[1:]):.1f} ms to follow")


if __name__ == "__main__":
    find_tags(np.zeros((10, 10), np.uint8))  # builds the detector's table
    photos()
    speed()
    rendered(int(sys.argv[1]) if sys.argv[1:] else 10)
