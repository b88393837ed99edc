"""`peis calibrate` on rendered pictures, and its result in a running ecology."""

import math
import textwrap

import cv2
import numpy as np
import pytest
from lab import ROOT, state_is, until
from manual import blocks, shows
from peis_devices.calibration.command import calibrate
from peis_devices.calibration.layout import read_layout
from peis_devices.calibration.lens import Lens
from ruamel.yaml import YAML
from tag_scenes import SIZE, Scene, scattered

import peis

SCENE = Scene(tilt=25, yaw=10, bend=-0.2)
PLACES = SCENE.spread().round(2)


def layout(places=PLACES, size=SIZE, height=2.5):
    lines = (f"  {number}: {{x: {x:.3f}, y: {y:.3f}}}\n" for number, (x, y) in enumerate(places))
    return f"size: {size}\ncamera_height: {height}\ntags:\n{''.join(lines)}"


def changed(**places):
    return layout([places.get(f"tag{number}", place) for number, place in enumerate(PLACES)])


@pytest.fixture(scope="module")
def picture():
    return SCENE.picture(scattered(PLACES))


@pytest.fixture
def calibrated(tmp_path, capsys):
    def run(text, pixels):
        (tmp_path / "floor.yaml").write_text(text)
        cv2.imwrite(str(tmp_path / "floor.jpg"), pixels)
        calibrate(tmp_path / "floor.yaml", str(tmp_path / "floor.jpg"))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("camera", "origin"),
    [
        ({"view": 65, "bend": 0.04}, 0),
        ({"view": 85, "bend": -0.25, "yaw": 200}, 0),
        ({"view": 60, "tilt": 40, "yaw": 75}, 400_000),
        ({"view": 110, "fisheye": True}, -20),
    ],
)
def test_points_above_the_floor_land_within_two_centimetres(calibrated, camera, origin):
    scene, rng = Scene(**camera), np.random.default_rng(0)
    places = scene.spread()
    measured = places + origin + rng.normal(0, 0.005, places.shape)
    settings = YAML().load(calibrated(layout(measured, height=2.51), scene.picture(scattered(places), noise=5, blur=1)))
    truth, projection = scene.spread(5, 5, margin=0.2), np.array(settings["projection"])
    pixels = Lens(**settings["lens"]).straightened(scene.pixel(np.c_[truth, np.full(25, 0.3)]) @ (1, 1j))
    x, y, scale = np.linalg.solve(
        projection @ np.c_[np.eye(4, 2), (0, 0, 0.3, 1)], [pixels.real, pixels.imag, [1] * 25]
    )
    assert np.hypot(*(np.array([x, y]) / scale - origin - truth.T)).max() < 0.02


async def test_what_it_prints_goes_into_a_file_and_a_robot_is_found(lab, me, calibrated, picture):
    settings = textwrap.indent(calibrated(layout(), picture), " " * 6)
    x, y = SCENE.place([(170, 130)], 0.25)[0]
    cv2.imwrite(str(lab.folder / "robot.png"), SCENE.picture([(20, x, y, 2, 0.25)]))
    cv2.imwrite(str(lab.folder / "small.png"), picture[::2, ::2])
    cameras = {"eye": "robot.png\n      room: hall\n      width: 800\n      loop: true", "other": "small.png"}
    text = "".join(
        f"  {name}:\n    use: camera\n    device: all\n    with:\n      rate: 2\n      source: {source}\n{settings}"
        for name, source in cameras.items()
    )
    text += "  tracker: {use: tracker, device: all, with: {markers: {r: {tag: 20, size: 0.16, height: 0.25}}}}\n"
    tasks = "tasks:\n  find: {want: [{type: PoseFix, of: r}], start: true}\n"
    lab.spawn("up", lab.write("a.yaml", f"components:\n{text}{tasks}"))
    pose = await until(me, "tracker/pose")
    assert math.dist((pose["x"], pose["y"]), (x, y)) < 0.015 and pose["heading"] == pytest.approx(2, abs=0.02)
    assert "480 by 270 pixels, but was calibrated at 960 by 540" in (await state_is(me, "other", "failed"))["reason"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (layout(PLACES[:5]), "at least 6 tags are needed, and the layout has 5"),
        (layout().replace("  ", "  1"), "shows 0. It shows tags 0, .* and 8, which the layout does not list"),
        (layout(PLACES[:, ::-1]), "mirror image"),
        (layout(PLACES * 100), 'about 1[5-7].* m wide, but "size" is 0.16'),
        (layout(size=0.2), r'about 0\.1[56]\d* m wide, but "size" is 0.2'),
        (changed(tag4=PLACES[4] + (0.1, 0)), r"^tag 4 is at [^;]* about x {:g}, y {:g}\. ".format(*PLACES[4])),
        (changed(tag8=PLACES[8] + (25, 0)), "^tag 8 is at [^;]*$"),
        (changed(tag0=PLACES[1], tag1=PLACES[0]), "^tag 0 is at [^;]*; tag 1 is at [^;]*$"),
        (layout(PLACES[[4, 0, 7, 2, 8, 1]]), "does not fit the picture"),
    ],
    ids=lambda each: "" if "\n" in each else each[:20],
)
def test_a_wrong_layout_is_refused_with_its_mistake(calibrated, picture, text, complaint):
    with pytest.raises(peis.Invalid, match=complaint):
        calibrated(text, picture)


def test_a_wrong_picture_is_refused(calibrated, picture):
    line = np.array([(x, 1 + x / 3) for x in np.linspace(-1, 1, 7)])
    for places, pixels, complaint in (
        (line, SCENE.picture(scattered(line)), "nearly on one line"),
        (PLACES, picture[:, ::-1], "shows no tags"),
        (PLACES, picture[:190], "shows 3. It does not show tags 3, 4, 5, 6, 7 and 8"),
        (PLACES, np.vstack([picture, picture[:190]]), "tag 0 more than once"),
    ):
        with pytest.raises(peis.Invalid, match=complaint):
            calibrated(layout(places), pixels)


def test_it_says_which_tags_it_missed_and_that_the_rest_are_close_together(calibrated):
    places = SCENE.spread(margin=0.35)
    output = calibrated(layout(places), SCENE.picture(scattered(places)[1:]))
    assert "does not show tag 0." in output and "span only" in output


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "must have the keys"),
        (layout(size=16), '"size" is in metres'),
        (layout(height=250), '"camera_height" is in metres'),
        (layout(size="16 cm"), "must be a number of metres"),
        (layout(size=""), "and is empty"),
        (layout(size=".nan"), "must be a number of metres"),
        (layout().replace("camera_height", "height"), 'unknown key "height"'),
        (layout() + "  9: {x: 1,5, y: 2}", "Write decimals with a point"),
        (layout() + "  9: {x: 1}", 'tag 9 has no "y"'),
        (layout() + "  3: {x: 1, y: 2}", "floor.yaml:13: tag 3 is listed twice$"),
        (layout() + "  9: {x: 3,5, y: 2,5}", "floor.yaml:13: .*Write decimals with a point"),
        (layout() + "  9: [3,5, 2,5]", "tag 9 needs two numbers.*Write decimals with a point"),
        (layout() + "  9: {x: 1, x: 2}", '"x" is given twice$'),
        (layout() + "  9: {x:1, y:2}", "needs a space"),
        (layout().replace("  ", "\t"), "spaces, not tabs"),
        (layout() + "  900: {x: 1, y: 2}", "from 0 to 586"),
    ],
    ids=lambda each: "" if "\n" in each else each[:20],
)
def test_a_slip_in_the_file_is_named(tmp_path, text, complaint):
    (tmp_path / "floor.yaml").write_text(text)
    with pytest.raises(peis.Invalid, match=complaint):
        read_layout(tmp_path / "floor.yaml")


def test_a_tag_may_be_placed_as_rooms_and_places_are(tmp_path):
    (tmp_path / "floor.yaml").write_text(layout() + "  9: [0.5, 2]")
    assert read_layout(tmp_path / "floor.yaml").tags[9] == 0.5 + 2j


def test_the_guide_shows_what_the_command_prints_for_its_picture(lab):
    page = ROOT / "docs" / "how-to" / "track-robots-with-apriltags.md"
    lab.write("floor.yaml", next(each.body for each in blocks(page) if each.title == "floor.yaml"))
    printed = next(each.body for each in blocks(page) if each.language == "text")
    assert shows(lab.peis("calibrate", "floor.yaml", page.with_name("floor-tags.jpg")), printed.splitlines())
