import math
import re

import cv2
import furniture
import numpy as np
import pytest
import shapes
from furniture import box, lathe, mesh
from lab import SOAK, data_file
from peis_components.perception import FunctionRecogniser, functions
from peis_sim.engine.trial import confirm

RECOGNISER = FunctionRecogniser()
POSTS = [box(0.04, 0.04, 0.42, x, y) for x in (-0.2, 0.2) for y in (-0.2, 0.2)]
SEAT, BACK = box(0.44, 0.44, 0.03, z=0.42), box(0.03, 0.44, 0.45, -0.21, z=0.45, lean=8)
CHAIR = [*POSTS, SEAT, BACK]
TABLE = [box(0.8, 1.3, 0.03, z=0.72), *(box(0.05, 0.05, 0.72, x, y) for x in (-0.33, 0.33) for y in (-0.58, 0.58))]
BIN = [lathe([(0, 0), (0.15, 0), (0.18, 0.42)])]
HOUSEHOLD = {each.name: each for each in shapes.household()}


def degrees_between(one, other):
    return abs(math.degrees(math.remainder(one - other, math.tau)))


@pytest.mark.parametrize("maker", furniture.MAKERS, ids=lambda maker: maker.__name__)
def test_a_generated_shape_serves_as_what_it_was_made_for(maker):
    random = np.random.default_rng(0)
    measures = functions(*furniture.spoilt(*mesh(maker(random), 1.1, (30, -7, 2)), random))
    if kind := furniture.MAKERS[maker]:
        assert measures[kind] >= 0.5
    else:
        assert max(measures.values()) < 0.5
    assert all(type(each) is float and 0 <= each <= 1 for each in measures.values())


@pytest.mark.long
def test_the_public_meshes_are_told_apart():
    random, meshes = np.random.default_rng(0), list(shapes.public(data_file("meshes")))
    results = [shapes.whole(each, random, RECOGNISER) for each in (meshes if SOAK else meshes[2::3])]
    for kind in shapes.SCORED:
        assert shapes.balanced_accuracy(results, kind) >= shapes.TARGET, kind


@pytest.mark.parametrize(
    "name",
    [
        *("tub chair", "side table", "bedside table with a lamp", "bud vase", "floor vase"),
        *("vase with a shallow mouth", "microwave", "cooker", "ceiling bowl lamp", "pouffe", "square stool"),
    ],
)
def test_a_household_thing_is_not_taken_for_what_it_resembles(name):
    shape = HOUSEHOLD[name]
    measures = functions(shape.vertices, shape.faces)
    assert {each for each in shapes.SCORED if measures[each] >= 0.5} == {shape.kind} - {""}


def test_the_scraps_around_a_scan_are_no_part_of_it():
    specks = [box(0.01, 0.01, 0.01, 0.5, 0, -0.15), box(0.01, 0.01, 0.01, 30)]
    line = np.array([[(0, 0, 0.4), (0.1, 0.1, 0.1), (0.3, 0.3, -0.5)]])
    found = RECOGNISER.of_mesh(*mesh([*CHAIR, *specks, line], 1))
    assert found.category == "chair"
    assert found.size[2] == pytest.approx(0.9, abs=0.01)


def test_a_chair_has_its_parts_labelled_and_its_front_found():
    found = RECOGNISER.of_mesh(*mesh(CHAIR, 2, (5, 1, 0)))
    [seat], [back] = found["chair"].parts["seat"], found["chair"].parts["back"]
    assert found.category == "chair"
    assert degrees_between(found.front, 2) < 5
    assert seat.spot == pytest.approx((5, 1, 0.45), abs=0.03)
    assert back.spot == pytest.approx((5 - 0.24 * math.cos(2), 1 - 0.24 * math.sin(2), 0.69), abs=0.04)
    assert found["table"].measure < 0.5 and found["stool"].measure < 0.5
    assert repr(found["chair"]) == "<chair 1.00>"
    assert repr(found["bed"]).startswith("<bed 0.00; mattress: its length is 0.44")
    with pytest.raises(KeyError, match="The choices are chair, sofa"):
        found["desk"]


def test_a_table_has_no_front_and_a_bookcase_faces_its_open_side():
    boards = [box(0.3, 0.8, 0.02, z=z) for z in (0.05, 0.4, 0.75, 1.1, 1.45)]
    walls = [box(0.01, 0.8, 1.47, -0.15), box(0.3, 0.02, 1.47, y=0.4), box(0.3, 0.02, 1.47, y=-0.4)]
    bookcase = RECOGNISER.of_mesh(*mesh(boards + walls, -1))
    assert bookcase.category == "shelf"
    assert degrees_between(bookcase.front, -1) < 5
    assert RECOGNISER.of_mesh(*mesh(TABLE)).front is None
    assert functions(*mesh([*boards, *walls, box(0.01, 0.8, 1.47, 0.15)]))["shelf"] == 0


@pytest.mark.parametrize(
    ("parts", "category", "failure"),
    [
        ([*POSTS, SEAT], "chair", "back: it has no back"),
        ([*POSTS[:2], SEAT, BACK], "chair", r"seat: its stability is -[\d.]+ degrees, and should be at least 1"),
        ([*CHAIR, box(0.5, 0.5, 1.2, z=0.75)], "chair", r"seat: its clearance is 0\.(2[89]|3)"),
        ([*POSTS, lathe([(0.15, 0.45), (0.26, 0.45)]), BACK], "chair", "seat: its breadth"),
        ([lathe([(0.04, 0), (0.04, 0.1)])], "container", "hollow: it has no hollow"),
        ([lathe([(0, 0), (0.04, 0), (0.04, 0.1), (0, 0.1)])], "container", "hollow: its (opening|handle) is 0 m"),
    ],
)
def test_it_says_which_requirement_failed(parts, category, failure):
    verdict = RECOGNISER.of_mesh(*mesh(parts))[category]
    assert not verdict.serves
    assert re.match(failure, str(verdict.failed))


def test_an_upturned_bin_serves_as_a_stool():
    assert not RECOGNISER.of_mesh(*mesh(BIN))["stool"].serves
    found = RECOGNISER.of_mesh(*mesh(BIN), turn=True)
    assert found.category == "container"
    assert found["stool"].turn @ (0, 0, 1) == pytest.approx((0, 0, -1), abs=0.01)
    assert not found["chair"].serves
    assert confirm(*mesh(BIN), found["stool"]).is_confirmed


def test_a_seat_of_slats_is_found_once_the_segmentation_is_retuned():
    slatted = mesh([*POSTS, BACK, *(box(0.04, 0.44, 0.03, x, z=0.42) for x in np.linspace(-0.2, 0.2, 6))])
    assert not FunctionRecogniser(retune=False).of_mesh(*slatted)["chair"].serves
    verdict = RECOGNISER.of_mesh(*slatted)["chair"]
    assert verdict.serves and verdict.segmentation.gap > 0.04


def test_a_trial_shows_what_the_shape_does_not():
    verdict = RECOGNISER.of_mesh(*mesh(CHAIR, 1, (3, 2, 1)))["chair"]
    assert confirm(*mesh(CHAIR, 1, (3, 2, 1)), verdict).why == "seat: it bears 75 kg"
    assert confirm(*mesh(CHAIR, 1, (3, 2, 1)), verdict, stiffness=30_000).is_confirmed
    assert confirm(*mesh(CHAIR, 1, (3, 2, 1)), verdict, stiffness=2000).why == "seat: it gives way under 75 kg"

    careless = FunctionRecogniser({"perch": {"needs": {"seat": {"part": "surface", "bears": 75}}}})
    two_legged = mesh([*POSTS[:2], SEAT])
    assert confirm(*two_legged, careless.of_mesh(*two_legged)["perch"]).why == "seat: it tips over under 75 kg"


def test_beads_stay_in_a_bin_and_not_on_the_lid_of_a_jug():
    assert confirm(*mesh(BIN), RECOGNISER.of_mesh(*mesh(BIN))["container"]).why == "hollow: it holds 8 of 8 beads"
    handle = [box(0.05, 0.02, 0.01, 0.08, z=z) for z in (0.05, 0.15)] + [box(0.01, 0.02, 0.11, 0.105, z=0.05)]
    jug = mesh([lathe([(0, 0), (0.06, 0), (0.06, 0.2), (0, 0.2)]), *handle])
    assert confirm(*jug, RECOGNISER.of_mesh(*jug)["container"]).why == "hollow: it holds 0 of 8 beads"


def test_a_users_category_keeps_the_limits_of_its_parent():
    own = FunctionRecogniser({"high chair": {"kind_of": "chair", "needs": {"seat": {"height": {"min": 0.6}}}}})
    assert own.of_mesh(*mesh(CHAIR)).category == "chair"
    assert own.of_mesh(*mesh([each * (1, 1, 1.6) for each in CHAIR])).category == "high chair"
    assert own.of_mesh(*mesh([each * (1, 1, 1.6) for each in [*POSTS, SEAT]]))["high chair"].measure == 0


def top(**entry):
    return {"step": {"needs": {"top": {"part": "surface"} | entry}}}


@pytest.mark.parametrize(
    ("given", "error"),
    [
        (top(hieght={"max": 1}), 'category "step", requirement "top": unknown key "hieght". Did you mean "height"'),
        (top(height=0.2), "height must be a range"),
        (top(height={"max": "20cm"}), "max must be a number above 0, with no unit"),
        (top(height={"min": 2, "max": 1}), "min must be less than max"),
        (top(flatness={"min": 80}), "is a share, from 0 to 1"),
        (top(part="lid"), "The choices are surface, back, hollow"),
        (top(part="back"), "`of` must name an earlier requirement"),
        (top(either={"only": {}}), "two or more named ways"),
        (top(count=0), "count must be a whole number"),
        ({"step": {}}, "requires nothing"),
        ({"step": None}, "must be a mapping"),
        ({"step": {"kind_of": "chiar"}}, 'Did you mean "chair"'),
        ({"chair": {"kind_of": "sofa"}}, "is a kind of itself"),
    ],
)
def test_a_wrong_category_is_refused(given, error):
    with pytest.raises(ValueError, match=re.escape(error)):
        FunctionRecogniser(given)


def test_a_wrong_mesh_is_refused_and_an_odd_one_is_not():
    vertices, faces = mesh(CHAIR)
    for wrong, error in [
        ((vertices * 1000, faces), "in metres"),
        ((vertices, faces + 1), "which count from 0"),
        ((vertices[:, :2], faces), "rows of x, y and z"),
        ((vertices, np.random.default_rng(0).integers(len(vertices), size=(50_000, 3))), "far more area"),
        ((vertices, faces[:0]), "no face with an area"),
    ]:
        with pytest.raises(ValueError, match=error):
            functions(*wrong)
    strays = np.vstack([vertices, [(900, 0, -50), (np.nan, 0, 0)]])
    assert functions(strays.tolist(), [*faces.tolist(), (0, 0, 0), (0, 1, len(strays) - 1)])["chair"] == 1
    assert RECOGNISER.of_mesh([(0, 0, 0), (1, 0, 0), (0, 0, 1)], [(0, 1, 2)], turn=True).category is None


def test_of_a_heap_of_real_things_only_the_bowl_is_a_container():
    depth = cv2.imread(str(data_file("rgbd/test60-depth.png")), cv2.IMREAD_UNCHANGED) / 1000
    [bowl] = [each for each in RECOGNISER.in_view(depth, furniture.CAMERA) if each.category]
    assert bowl.category == "container" and bowl.mask[160, 205]


def test_one_noisy_view_shows_a_chair_at_a_wall_and_a_bowl_on_a_table():
    bowl = [lathe([(0, 0), (0.07, 0), (0.13, 0.12)])]
    room = [mesh(CHAIR, 0.5, (-0.2, -0.8, 0)), mesh(TABLE, 0, (0, 0.6, 0)), mesh(bowl, 0, (0.15, 0.4, 0.75))]
    camera = furniture.projection((2.1, 0.1, 1.8), (0, 0.1, 0.4))
    depth = furniture.noisy(furniture.depth_image(room, camera, wall=-0.6), np.random.default_rng(0))
    found = {each.category: each for each in RECOGNISER.in_view(depth, camera) if each.category}
    assert found.keys() == {"chair", "table", "container"}
    assert found["chair"].place == pytest.approx((-0.2, -0.8, 0), abs=0.08)
    assert found["container"].place == pytest.approx((0.15, 0.4, 0.75), abs=0.04)
    assert degrees_between(found["chair"].front, 0.5) < 15
    assert "seat: its stability is unknown" in map(str, found["chair"]["chair"].unknown)

    [chair] = [each for each in RECOGNISER.in_view(depth, furniture.CAMERA) if each.category == "chair"]
    assert chair.place[:2] == pytest.approx((-0.9, 2.3), abs=0.1)


def test_a_view_parts_two_chairs_and_a_low_table_that_stand_close_together():
    low = [each * (1, 0.6, 0.35) for each in TABLE]
    room = [mesh(CHAIR, 0, (0, -0.7, 0)), mesh(CHAIR, 0, (0, -0.19, 0)), mesh(low, 0, (0, 0.49, 0))]
    camera = furniture.projection((2.3, 0, 1.5), (0, 0, 0.4))
    depth = furniture.noisy(furniture.depth_image(room, camera), np.random.default_rng(0))
    found = sorted(RECOGNISER.in_view(depth, camera), key=lambda each: each.place[1])
    assert [each.category for each in found] == ["chair", "chair", "table"]
    assert [each.place[1] for each in found] == pytest.approx([-0.7, -0.19, 0.49], abs=0.04)
