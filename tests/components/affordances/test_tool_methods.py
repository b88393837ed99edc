"""The affordance table, the two ways to choose from it, and what the camera tells them."""

import math

import numpy as np
import pytest
from peis_components.affordances.tools.babbling import babble
from peis_components.affordances.tools.behaviours import STROKES, Move, Reach
from peis_components.affordances.tools.choice import Plan, best_tool, greedy, look_ahead
from peis_components.affordances.tools.sight import Goal, Paint, Sight, ToolScene
from peis_components.affordances.tools.table import MOST_ROWS, MOVED, Affordance, AffordanceTable, Try
from peis_sim.drivers.noise import noisy
from peis_sim.engine.workbench import GOALS, STARTS, TOOLS, Workbench
from tools import REACH, sight

PUCK = 0, 0.7
NEAR = Goal((0, 0.5), (0.1, 0.1))


def pull(x, y=0.33, **counts):
    return Affordance("contract-5", (x, y), (0, -0.1), **counts)


def test_a_stroke_that_moves_the_puck_makes_a_row_and_one_from_its_place_tests_it():
    table = AffordanceTable()
    table.learn(Try("hook", "contract-5", (0.1, 0.3), (0, -0.012)))
    assert table.rows == {"hook": []}
    for degrees in (0, 39, -39, 41):
        angle = math.radians(degrees)
        table.learn(Try("hook", "contract-5", (0.1, 0.3), (0.1 * math.sin(angle), -0.1 * math.cos(angle))))
    table.learn(Try("hook", "contract-5", (0.1, 0.3), (0, -0.005)))
    table.learn(Try("hook", "contract-2", (0.1, 0.3), (0, -0.03)))
    table.learn(Try("rake", "contract-5", (0.1, 0.3), (0, -0.1)))
    counts = {tool: [(row.succeeded, row.used) for row in rows] for tool, rows in table.rows.items()}
    assert counts == {"hook": [(3, 5), (1, 1)], "rake": [(1, 1)]}


def test_a_row_that_has_worked_for_years_is_doubted_after_a_few_failures():
    table, worked = AffordanceTable(), Try("hook", "contract-5", (0.1, 0.3), (0, -0.1))
    for tried in [worked] * 1000 + [worked._replace(movement=(0, 0))] * 6:
        table.learn(tried)
    assert table.rows["hook"][0].probability <= 0.5
    assert table.tries == {"hook": 1006}


def test_a_full_table_drops_its_least_reliable_row():
    rows = [pull(x / 100) for x in range(MOST_ROWS)]
    rows[7].used += 1
    table = AffordanceTable({"hook": list(rows)})
    table.learn(Try("hook", "left-2", (0, 0.3), (-0.03, 0)))
    assert table.rows["hook"] == [*rows[:7], *rows[8:], Affordance("left-2", (0, 0.3), (-0.03, 0))]


def test_a_row_is_learned_from_where_the_arm_put_its_wrist_and_not_from_where_the_camera_saw_it():
    seen = ToolScene(0, PUCK, (0.02, 0.42), tool="hook")
    placed = Move(wrist=(0, 0.4)).felt(seen, seen)
    slid = Move(stroke="left-2").felt(placed, seen)
    assert Try.seen(slid, Move(stroke="extend-2"), seen).offset == pytest.approx((0.0508, 0.3))


def test_a_puck_that_is_hidden_has_not_lain_still():
    seen = ToolScene(0, PUCK, (0, 0.4), tool="hook")
    assert Try.seen(seen, Move(stroke="left-2"), seen).movement == (0, 0)
    assert Try.seen(seen, Move(stroke="left-2"), ToolScene(1, None, (0, 0.4), tool="hook")) is None


def test_babbling_stays_in_reach_and_uses_every_behaviour_whatever_it_sees():
    random = np.random.default_rng(0)
    for puck in (PUCK, (3, 3), None):
        moves = [babble(ToolScene(0, puck, (0, 0.5)), REACH, random) for _ in range(200)]
        assert all(REACH.allows(each.wrist or (0, 0.5), STROKES.get(each.stroke, (0, 0))) for each in moves)
        assert {each.stroke for each in moves} == ({None, *STROKES} - {"extend-5"} if puck else {None})


def test_greedy_takes_the_nearest_of_the_best_fifth_and_one_failure_rules_a_row_out():
    pushes = [Affordance("extend-2", (0, 0.45), (0, 0.04))] * 8
    best, handy = pull(-0.1), Affordance("contract-5", (0.1, 0.33), (0, -0.05))
    wrist = -0.05, 0.3
    assert greedy([*pushes, best, handy], PUCK, wrist, NEAR, REACH).wrist == pytest.approx((-0.1, 0.37))
    handy.used += 1
    assert greedy([*pushes[:4], best, handy], PUCK, wrist, NEAR, REACH).wrist == pytest.approx((0.1, 0.37))
    assert greedy([handy], PUCK, wrist, NEAR, REACH) is None
    assert greedy([pull(0, y=0.05)], PUCK, wrist, NEAR, REACH) is None


def test_looking_ahead_passes_over_the_nearest_place_if_nothing_reaches_it_there():
    goal = Goal((0, 0.9), (0.04, 0.04))
    overshoot, short = Affordance("extend-5", (0, 0.4), (0, 0.25)), Affordance("extend-5", (0, 0.41), (0, 0.1))
    assert greedy([overshoot, short], PUCK, None, goal, REACH).wrist == pytest.approx((0, 0.3))
    assert look_ahead([overshoot, short], PUCK, goal, REACH).move.wrist == pytest.approx((0, 0.29))
    assert look_ahead([overshoot, short], PUCK, goal, REACH, moves=1) is None
    assert look_ahead([overshoot, short], PUCK, NEAR, REACH) is None
    assert look_ahead([short], (0, 700), Goal((380, 900), (100, 100)), REACH) is None  # calibrated in millimetres


def test_one_failure_casts_doubt_on_the_rows_of_the_same_part():
    rows = [pull(0.08), pull(0.09), pull(-0.08)]
    assert look_ahead(rows, PUCK, NEAR, REACH).move.wrist[0] == pytest.approx(-0.08)
    rows[0].used += 1
    assert look_ahead(rows, PUCK, NEAR, REACH).move.wrist[0] == pytest.approx(0.08)


def test_the_tool_in_hand_is_kept_unless_another_is_clearly_better():
    def plans(**worths):
        return {tool: Plan(Move(), worth) if worth else None for tool, worth in worths.items()}

    assert best_tool(plans(stick=0.7, hook=0.75), "stick") == "stick"
    assert best_tool(plans(stick=0.5, hook=0.75), "stick") == "hook"
    assert best_tool(plans(stick=0), "stick") is None


@pytest.mark.parametrize(("seed", "tool"), list(enumerate(TOOLS)))
def test_the_camera_finds_the_puck_also_under_the_tool_and_the_goal_also_under_the_puck(seed, tool):
    bench, eye, random = Workbench(seed), sight(), np.random.default_rng(0)
    bench.tool = tool

    def error(seen, true):
        """Leave out the calibration's own error, which no tracker can know."""
        return math.dist((bench.miscalibration @ [*seen, 0, 1])[:2], true)

    for puck in (STARTS[0], GOALS["near"] + np.array([0.06, 0.02])):
        bench.lay_out(puck, GOALS["near"])
        sum(bench.position(np.subtract(puck, (0.02, 0.2))))
        scene = eye.look(noisy(bench.photograph(), random) | {"time": 0})
        assert scene.tool == tool
        assert error(scene.puck, bench.puck) < MOVED  # or being covered would count as being moved
        assert error(scene.wrist, bench.wrist) < 0.01
        assert error(scene.goal.centre, GOALS["near"]) < 0.007
    bench.lay_out(STARTS[0], None)
    assert eye.look(noisy(bench.photograph(), random) | {"time": 0}).goal is None


@pytest.mark.parametrize("light", [0.6, 1, 1.3])
def test_the_puck_is_found_in_any_light_and_is_not_mistaken_for_a_larger_or_smaller_thing_of_its_colour(light):
    red = 200, 40, 50
    eye = Sight(Paint(red, 0.06), Paint((40, 180, 70), 0.04), Paint((40, 60, 190), 0.1), {"rake": (210, 200, 40)})
    camera = np.array([[500, 0, 0, 0], [0, 500, 0, 0], [0, 0, 0, 1]])
    pixels = np.full((480, 640, 3), 150.0)
    pixels[:100, :150] = pixels[400:410, 600:610] = red

    def look():
        frame = {"pixels": (light * pixels).clip(0, 255), "projection": camera, "time": 0}
        return eye.look(noisy(frame, np.random.default_rng(0)))

    assert look() == ToolScene(0)
    rows, columns = np.indices(pixels.shape[:2])
    pixels[np.hypot(columns - 300, rows - 350) <= 15] = red
    assert look().puck == pytest.approx((0.6, 0.7), abs=0.002)


def test_colours_that_cannot_be_told_apart_and_an_empty_reach_are_refused():
    paints = [Paint(each, 0.1) for each in ((250, 100, 0), (250, 250, 250), (0, 0, 0))]
    for colour in ((220, 60, 30), (130, 52, 0)):
        with pytest.raises(ValueError, match="the puck and rake are too alike"):
            Sight(*paints, {"rake": colour})
    with pytest.raises(ValueError, match="less than"):
        Reach(0.5, 0.5)


def test_a_stroke_is_compared_only_with_the_rows_beside_it(monkeypatch):
    table, compared, dist = AffordanceTable({"hook": [pull(x / 100) for x in range(500)]}), [], math.dist
    monkeypatch.setattr(math, "dist", lambda *points: compared.append(points) or dist(*points))
    for x, y in (0.0009, 0), (-0.0009, 0), (0, 0.0009), (0, -0.0009), (0.0009, 0.0009):
        table.learn(Try("hook", "contract-5", (0.1 + x, 0.33 + y), (0, -0.1)))
    assert (table.rows["hook"][10].used, len(table.rows["hook"])) == (5, 501)
    assert len(compared) == 5
