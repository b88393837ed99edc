"""What the floor plan makes of values, before any browser is involved."""

import base64
import io
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.path import Path
from PIL import Image

from peis.console import pictures, room_names, shapes
from peis.console.panels.sheet import Sheet, sheet_of
from peis.console.scene import Reading, Scene
from peis.panels import Ring

OUTLINES = {
    "L": [(0, 0), (600, 0), (600, 100), (100, 100), (100, 500), (0, 500)],
    "U": [(0, 0), (50, 0), (50, 400), (550, 400), (550, 0), (600, 0), (600, 450), (0, 450)],
    "slanted corridor": [(0, 0), (10, -10), (2010, 1490), (2000, 1500)],
    "ring": [(0, 0), (90, 0), (90, 90), (0, 90), (0, 0), (10, 10), (10, 80), (80, 80), (80, 10), (10, 10)],
}


def star(seed):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, math.tau, random.integers(5, 40)))
    return random.uniform(20, 500, (len(angles), 1)) * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("aspect", [1, 4, 15])
def test_a_name_has_its_place_inside_any_outline(aspect):
    for corners in [*OUTLINES.values(), *map(star, range(25))]:
        for x, y, width, height, turn in room_names.plates(np.array(corners, float), aspect):
            assert height > 0
            across, down = np.mgrid[-0.45:0.45:30j, -0.45:0.45:9j].reshape(2, -1)
            spots = (across * width + 1j * down * height) * np.exp(1j * math.radians(turn)) + complex(x, y)
            assert Path(corners).contains_points(np.column_stack([spots.real, spots.imag])).all()


def test_a_name_takes_the_widest_part_and_turns_along_a_corridor():
    [plate] = room_names.plates(np.array(OUTLINES["L"], float), 4)
    assert plate.y == pytest.approx(50, abs=6) and plate.height > 85
    assert room_names.plates(np.array(OUTLINES["slanted corridor"], float), 4)[-1].turn == pytest.approx(36.87)
    assert room_names.plates(np.zeros((3, 2)), 4)[0].height == 0


def pixels(area):
    return np.array(Image.open(io.BytesIO(base64.b64decode(area["href"].partition(",")[2]))))


@pytest.mark.parametrize(("type", "unknown"), [(np.int8, -1), (np.int64, -1), (np.uint8, 255), (np.float32, np.nan)])
def test_a_grid_is_drawn_as_ros_means_it(type, unknown):
    cells = np.array([[0, unknown, 50, 99, 100]], type)
    [opacities] = pixels(shapes.occupancy({"cells": cells, "x": 0, "y": 0, "resolution": 1}))[..., 3]
    free, unseen, even, likely, sure = opacities.tolist()
    assert unseen == 0 < free < 60 < even < 250 < likely < sure


def test_a_large_grid_keeps_its_thin_walls_and_loses_its_unknown_margin():
    cells = np.full((3000, 3000), -1, np.int8)
    cells[100:2500, 200:2600] = 0
    cells[101, 200:2600] = cells[100:2500, 1301] = 100
    area = shapes.occupancy({"cells": cells, "x": -10, "y": -5, "resolution": 0.05})
    assert [area[each] for each in ("x", "y", "width", "height")] == [0, -12000, 12000, 12000]
    is_wall = pixels(area)[..., 3] == 255
    assert is_wall[-1].all() and is_wall[:, 1101 // 3].all() and is_wall.sum() == 2 * 800 - 1


def test_a_small_picture_of_a_grid_tells_unknown_from_free():
    cells = np.tile(np.array([np.nan, -1, 0, 99, 100]), (5, 1))
    nothing, unknown, free, likely, sure = pictures.pixels_of({"cells": cells})[0].tolist()
    assert nothing == unknown != free == [255] * 3 and max(likely) < 5 and sure == [0] * 3


def reading(address, value, frame="map", age=0, **properties):
    update = SimpleNamespace(address=address, owner=address.partition("/")[0], value=value)
    return Reading(update, properties, frame, age)


def pose(owner, x, y, heading=0, **more):
    return reading(f"{owner}/pose", {"x": x, "y": y, "heading": heading}, **{"of": "r"} | more)


def scan(frame="base_link", **fields):
    """One ray hits something 2 m ahead of the laser."""
    ranges = np.array([np.nan, 2, np.inf, 0, 8])
    value = {"ranges": ranges, "angle_min": 1, "angle_increment": -1, "range_max": 8} | fields
    return reading("laser/scan", value, frame, of="r")


def transform(parent, child, x, y, yaw=0):
    value = {"translation": [x, y, 0], "rotation": [0, 0, math.sin(yaw / 2), math.cos(yaw / 2)]}
    return reading(f"tf/{child}", value, of="r", parent=parent, child=child)


def drawn(sheet=None, **readings):
    types = ("Rooms", "Grid", "Path", "Position", "LaserScan", "Transform", "CameraFrame", "Panels")
    return Scene().draw({each: [] for each in types} | readings, sheet or Sheet(), {})


QUARTER = math.pi / 2


@pytest.mark.parametrize(
    ("poses", "transforms", "laser", "hit"),
    [
        ([], [], scan(), (2, 0)),
        ([], [], scan("laser"), (2, 0)),
        ([], [transform("base_link", "laser", 1, 0, QUARTER)], scan("laser"), (1, 2)),
        ([], [transform("odom", "base_link", 3, 0)], scan(), (5, 0)),
        ([], [transform("map", "odom", 0, 1), transform("odom", "base_link", 3, 0)], scan(), (5, 1)),
        ([pose("a", 1, 1, QUARTER)], [], scan(), (1, 3)),
        ([pose("a", 1, 1, QUARTER)], [], scan(origin=[0.5, 0, QUARTER]), (-1, 1.5)),
        ([pose("a", 1, 1)], [transform("base_link", "laser", 1, 0, QUARTER)], scan("laser"), (2, 3)),
        ([pose("a", 1, 1)], [], scan("laser"), None),
        ([pose("a", 1, 1, of="other")], [], scan(), (2, 0)),
        ([pose("a", 7, 7, frame="odom")], [], scan(), (9, 7)),
        ([pose("a", 7, 7, frame="odom"), pose("b", 1, 1, age=60)], [], scan(), (3, 1)),
        ([pose("a", 1, 0, frame="odom")], [transform("map", "odom", 5, 5, QUARTER)], scan(), (5, 8)),
    ],
)
def test_a_scan_is_drawn_where_its_robot_is(poses, transforms, laser, hit):
    scene = drawn(Position=poses, Transform=transforms, LaserScan=[laser])
    dots = [
        (int(x) / 100, -int(y) / 100)
        for each in scene["scans"]
        for x, y in re.findall(r"M(\S+) (\S+?)h0", each["dots"])
    ]
    assert dots == ([hit] if hit else [])
    if hit:
        left, top, width, height = scene["box"]
        assert left < 100 * hit[0] < left + width and top < -100 * hit[1] < top + height


def test_what_is_in_another_frame_is_moved_or_left_out_and_never_passes_for_the_map():
    path = reading("planner/route", {"points": np.array([(0, 0), (1, 0)]), "frame": "odom"}, of="r")
    grid = reading("local/grid", {"cells": np.full((2, 2), 100), "x": 0, "y": 0, "resolution": 1}, "odom", of="r")
    marks = reading("marks/path", {}, "odom", of="r")
    given = {"Position": [pose("wheels", 9, 9, frame="odom"), pose("slam", 1, 1)], "Path": [path], "Grid": [grid]}
    given |= {"Panels": [marks], "sheet": sheet_of("marks/path", [Ring((1, 0))])}
    scene = drawn(**given)
    assert [(each["x"], each["y"]) for each in scene["robots"]] == [(100, -100)]
    assert (scene["paths"], scene["areas"], scene["rings"]) == ([], [], [])
    assert "planner/route is left out: nothing says where its frame odom is." in scene["notes"]

    scene = drawn(**given | {"Position": [pose("slam", 1, 1)]}, Transform=[transform("map", "odom", 2, 0, QUARTER)])
    assert (scene["paths"], scene["notes"]) == (["200,0 200,-100"], [])
    assert [(each["x"], each["y"]) for each in scene["rings"]] == [(200, -100)]
    assert list(map(float, scene["areas"][0]["transform"][7:-1].split())) == [0, -1, 1, 0, 200, 0]

    scene = drawn(Position=[pose("wheels", 9, 9, frame="odom")], Path=[path])
    assert len(scene["paths"]) == 1 and scene["notes"] == [
        "r has no pose in map, so it is drawn in its own frame odom."
    ]


def test_a_robot_fades_where_it_is_when_the_transform_that_places_it_is_gone():
    lost = transform("map", "odom", 5, 5)._replace(is_gone=True, age=30)
    [robot] = drawn(Position=[pose("wheels", 1, 0, frame="odom")], Transform=[lost])["robots"]
    assert (robot["x"], robot["y"], robot["faded"]) == (600, -500, True)
    assert ("Pose", "last seen 30 s ago; tf is lost") in robot["details"]
    live = transform("map", "odom", 2, 2)
    [robot] = drawn(Position=[pose("wheels", 1, 0, frame="odom")], Transform=[lost, live])["robots"]
    assert (robot["x"], robot["y"], robot["faded"]) == (300, -200, False)


def test_a_laser_may_be_upside_down_but_not_upright():
    mount, laser = transform("base_link", "laser", 0, 0), scan("laser", angle_min=1 + QUARTER)
    mount.update.value["rotation"] = [1, 0, 0, 0]
    assert drawn(Transform=[mount], LaserScan=[laser])["scans"][0]["dots"] == "M0 200h0"
    mount.update.value["rotation"] = [0.7071, 0, 0, 0.7071]
    scene = drawn(Transform=[mount], LaserScan=[laser])
    assert scene["scans"] == [] and "tilted by 90°" in scene["notes"][-1]


@pytest.mark.parametrize("value", [None, 7, {}, {"x": math.nan, "y": 0}, {"rooms": [{"name": "a", "outline": []}]}])
def test_a_misshapen_value_costs_only_itself(value):
    types = ("Rooms", "Grid", "Path", "LaserScan", "Transform", "CameraFrame")
    bad = {each: [reading(f"bad/{each}", value)] for each in types}
    scene = drawn(Position=[reading("bad/pose", value), pose("good", 1, 1)], **bad)
    assert len(scene["robots"]) == 1 and len(scene["notes"]) == 7


@pytest.mark.parametrize(
    ("times", "hit"), [((1, 1.5), "M141 -141h0"), ((1.5, 2.5), "M141 -141h0"), ((8, 9), "M0 -200h0")]
)
def test_a_scan_is_drawn_from_the_pose_of_its_own_time(times, hit):
    scene, empty = Scene(), {each: [] for each in ("Rooms", "Grid", "Path", "Transform", "CameraFrame", "Panels")}
    for turned, time in enumerate(times):
        now = reading("a/pose", {"x": 0, "y": 0, "heading": turned * QUARTER, "time": 1 + turned}, of="r")
        facts = scene.draw(empty | {"Position": [now], "LaserScan": [scan(time=time)]}, Sheet(), {})
    assert [each["dots"] for each in facts["scans"]] == [hit]
