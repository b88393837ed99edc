"""A flat that a user describes in a file."""

import math
import shutil

import numpy as np
import pytest
from lab import ROOT, is_value, task_is
from peis_sim.engine import ranging
from peis_sim.scenarios.own_flat import OwnFlatWorld

import peis

EXAMPLE = ROOT / "examples" / "own-flat"
FLAT = (EXAMPLE / "flat.yaml").read_text()


def world_of(lab, text):
    path = lab.folder / "flat.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return OwnFlatWorld(file=path)


async def test_in_the_example_a_component_opens_the_door_and_the_robot_drives_through(lab, me):
    lab.spawn("up", EXAMPLE / "ecology.yaml", "--ecology", "default")
    await task_is(me, "welcome", "running", using="rover-goto")
    await is_value(me, "world/study-contact", True)
    await is_value(me, "world/study-motion", True)  # the robot's
    await task_is(me, "welcome", "done")
    truth = await me.call("world/truth")
    assert (truth["rooms"]["rover"], truth["touched"]["rover"], truth["open"]) == ("study", [], ["study-door"])
    assert truth["time"] > 4  # when the resident came home


@pytest.mark.timeout(300)
async def test_the_vacuum_of_the_first_demo_cleans_another_flat(lab, me):
    lab.write(
        "flat.yaml",
        """
        rooms: {store room: [[-2, -1], [0, 0.6]]}
        robots: {vacuum: {at: [-1.6, -0.6], markers: [[230, 30, 30], [30, 60, 230]]}}
        """,
    )
    ecology = """
        components:
          world: {use: sim-own-flat, with: {file: flat.yaml, speed: 20}}
          camera: {use: sim-camera, with: {room: store room}}
          tracker:
            use: tracker
            with: {markers: {vacuum: {front: [230, 30, 30], rear: [30, 60, 230], radius: 0.07, height: 0.092}}}
          base: {use: sim-base, with: {robot: vacuum}, device: vacuum}
          drive: {use: sim-drive, with: {robot: vacuum}, device: vacuum}
          navigator: {use: navigator, with: {robot: vacuum, radius: 0.16}, device: vacuum}
        tasks:
          clean: {want: [{type: Cleaning, of: vacuum}], start: true}
        """
    lab.spawn("up", lab.write("ecology.yaml", ecology))
    await task_is(me, "clean", "running")
    await task_is(me, "clean", "done")
    assert (await me.call("world/truth"))["cleaned"]["vacuum"] > 0.95


@pytest.mark.parametrize("gap", [0, 0.1, 0.3])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_door_goes_through_the_walls_between_two_rooms_and_shuts_the_way(lab, axis, gap):
    def point(across, along):
        return [across, along] if axis == 0 else [along, across]

    world = world_of(
        lab,
        f"""
        rooms: {{a: [{point(2, 3)}, {point(0, 0)}], b: [{point(2 + gap, 0)}, {point(4, 3)}]}}
        doors: {{d: {{at: {point(2 + gap / 2, 1)}, shut: true}}}}
        robots: {{r: {{at: {point(1, 1)}, heading: {90 * axis}}}}}
        """,
    )
    assert ranging.scan(world.physics, "r")[90] == pytest.approx(0.975 + gap / 2, abs=gap / 2 + 0.01)
    world.physics.set_open("d", True)
    world.physics.step(0.2)
    ranges = ranging.scan(world.physics, "r")
    assert ranges[90] == pytest.approx(2.95, abs=0.01) and np.isfinite(ranges).all()
    assert ranges[[75, 105]] == pytest.approx(0.95 / math.cos(math.pi / 6), abs=0.01)  # the wall on each side


@pytest.mark.parametrize("name", ["007", "1_01", "1e3", "true", "2024-13-45"])
def test_a_name_stays_as_it_was_typed(lab, name):
    assert world_of(lab, f"rooms: {{{name}: [[0, 0], [3, 3]]}}").scene.room_at(1, 1) == name


@pytest.mark.parametrize("value", ["2024-13-45", "!!int many", "[" * 2000], ids=["date", "tag", "nested"])
def test_a_value_that_yaml_cannot_build_is_refused_with_the_files_name(lab, value):
    with pytest.raises(peis.Invalid, match=r"flat\.yaml: this is not valid YAML"):
        world_of(lab, f"{FLAT}\nx-drawn: {value}")


def test_the_file_may_be_saved_and_typed_in_other_ways(lab):
    clean = world_of(lab, FLAT).scene
    windows = FLAT.replace("\n", "\r\n")
    for text in (windows.encode("utf-8-sig"), windows.encode("utf-16"), FLAT.replace("0.45", '"0.45"')):
        assert world_of(lab, text).scene == clean
    merged = "x-small: &small {at: [0.6, 0.6]}\n" + FLAT.replace("{at: [0.6, 0.6],", "{<<: *small,")
    assert world_of(lab, merged).scene == clean


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (FLAT, "", "1: expected keys such as rooms"),
        (FLAT, "robots:", "1: a flat needs `rooms`"),
        (FLAT, "rooms:\n\thall: 1", "2: this is not valid YAML: found character '\\t'"),
        (FLAT, "rooms: [hall]", "1: rooms: give each entry a name"),
        ("robots:", "Robot:", "19: Robot: unknown key. The choices are: rooms, walls,"),
        ("  study: [[", "  hall: [[", '4: this is not valid YAML: found duplicate key "hall"'),
        ("[[0, 0], [3, 4]]", "[3, 4]", "3: rooms: hall: it cannot be [3, 4]"),
        ("[[0, 0], [3, 4]]", "[[0, 0], [3, 0]]", "3: rooms: hall: it is 3 by 0 m"),
        ("[6, 4]]", "[600, 400]]", "4: rooms: study: the flat is 600 m across, of at most 60. Lengths are in metres."),
        ("[[3, 0], [6", "[[2, 0], [6", "4: rooms: study: it overlaps hall"),
        ("[4.5, 1.5]", "[4, 1.5]", "7: walls: screen: a wall runs along x or along y"),
        ("[3, 2.5]", "[2, 2.5]", "10: doors: study-door: it is in no wall: the nearest is 0.95 m away"),
        ("[3, 2.5]", "[3, 3.7]", "10: doors: study-door: it is 1 m wide, and reaches past the end of its wall"),
        ("[3, 2.5]", "[3, 2,5]", "10: doors: study-door: `at` cannot be [3, 2, 5]"),
        ("[3, 2.5]", "[3, .nan]", "10: doors: study-door: `at` cannot be [3, nan]"),
        ("width: 1.0", "width: 90", "`width` cannot be 90: expected float <= 20.0. Lengths are in metres."),
        ("underside: 0.7", "underside: 0.8", "14: furniture: desk: its `underside` is not below its `height`"),
        ("[1.5, 3.9]", "[0.1, 3.9]", "13: furniture: bench: it has no breadth"),
        ("weight:", "wieght:", '17: things: bin: unknown key "wieght". The choices are: at, size,'),
        ("[60, 60, 70]", "grey", "17: things: bin: `colour` cannot be 'grey'"),
        ("[0.3, 0.3, 0.4]", "[0.3, 0.2, 0.4]", "17: things: bin: a cylinder stands upright"),
        ("[5.6, 0.4]", "[5.9, 0.4]", "17: things: bin: it starts inside a wall"),
        ("  bin:", "  desk:", "17: things: desk: that name is taken under furniture"),
        ("  bin:", "  world:", "17: things: world: the simulator uses that name itself"),
        ("  rover:", "  a/b:", "20: robots: a/b: a name is letters"),
        ("at: [0.6, 0.6], ", "", "20: robots: rover: `at` is missing"),
        ("[0.6, 0.6]", "[7, 1]", "20: robots: rover: it is at 7, 1, which is in no room"),
        ("[0.6, 0.6]", "[0.6, 3.3]", "20: robots: rover: it starts inside bench"),
        ("[0.6, 0.6]", "[5.2, 3.5], height: 1", "20: robots: rover: it starts inside desk"),
        ("{motion: hall}", "{motion: hal}", '23: sensors: hall-motion: there is no room "hal". The flat has: hall,'),
        ("{motion: hall}", "{}", "23: sensors: hall-motion: give either"),
        ("shut: true", "shut: false", '25: sensors: study-contact: there is no shut door or thing "study-door"'),
        ("{room: hall", "{room: attic", '29: resident: arriving: there is no room "attic"'),
    ],
    ids=range(33),
)
def test_a_mistake_is_named_with_its_line(lab, old, new, complaint):
    assert old in FLAT
    with pytest.raises(peis.Invalid) as raised:
        world_of(lab, FLAT.replace(old, new))
    assert complaint in str(raised.value) and "\n" not in str(raised.value)


def test_peis_check_tells_every_mistake_and_a_missing_file(lab):
    shutil.copytree(EXAMPLE, lab.folder, dirs_exist_ok=True)
    assert "is valid" in lab.peis("check", "ecology.yaml")
    lab.write("flat.yaml", FLAT.replace("[0.6, 0.6]", "[7, 1]").replace("motion: study", "motion: bath"))
    told = lab.peis("check", "ecology.yaml", code=1)
    assert 'ecology.yaml:5: component "world": flat.yaml:20: robots: rover' in told and "flat.yaml:24: sensors" in told
    (lab.folder / "flat.yaml").unlink()
    assert "flat.yaml: No such file" in lab.peis("check", "ecology.yaml", code=1)


def test_two_rooms_joined_along_their_whole_edge_make_an_l(lab):
    world = world_of(
        lab,
        """
        rooms: {long: [[0, 0], [2, 3]], short: [[2, 0], [3.5, 1.5]]}
        doors: {joint: {at: [2, 0.75], width: 1.5}}
        robots: {r: {at: [1, 0.25]}, s: {at: [1, 1.3]}, t: {at: [1, 2]}}
        """,
    )
    scans = [ranging.scan(world.physics, robot) for robot in "rst"]
    assert [scan[90] for scan in scans] == pytest.approx([2.45, 2.45, 0.95], abs=0.01)
    assert np.isfinite(scans).all()
