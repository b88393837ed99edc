"""A real laser's bag on the floor plan, as it was recorded in ROS 1 and converted to ROS 2."""

import re
import subprocess

import numpy as np
import pytest
from lab import data_file, wait_for
from pages import go, visit
from rosbags.highlevel import AnyReader
from showroom import up


def scans_in(bag):
    """Return each scan's hits as the plan has them: in centimetres, with y downwards."""
    with AnyReader([bag]) as reader:
        scans = [reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages()]
    found = []
    for scan in scans:
        with np.errstate(invalid="ignore"):
            beams = np.flatnonzero((scan.ranges >= scan.range_min) & (scan.ranges <= scan.range_max))
        angles = scan.angle_min + scan.angle_increment * beams
        found.append(100 * scan.ranges[beams, None] * np.c_[np.cos(angles), -np.sin(angles)])
    return found


@pytest.mark.parametrize("version", [1, 2])
def test_a_bag_plays_into_the_floor_plan(lab, page, version):
    bag = recorded = data_file("bags/leg_tracker_people.bag")
    if version == 2:
        bag = lab.folder / "converted"
        subprocess.run(["rosbags-convert", "--src", recorded, "--dst", bag, "--dst-storage", "mcap"], check=True)
    up(lab, f'{{ecology: default, components: {{bag: {{use: rosbag, with: {{file: "{bag}"}}}}}}}}')
    visit(lab, page)
    go(page, "Floor plan")
    scans, played = scans_in(recorded), set()

    def look():
        dots = np.array(re.findall(r"M(\S+) (\S+?)h0", page.locator(".scan path").get_attribute("d")), float)
        alike = [at for at, scan in enumerate(scans) if scan.shape == dots.shape and np.abs(scan - dots).max() < 1]
        assert alike and len(dots) > 20
        played.add(alike[0])
        return len(played) == 3

    wait_for(look)
