"""Stoytchev's trials of tool use, simulated: the demo's own methods, physics and camera, in one process."""

import argparse
import copy
import itertools
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from peis_components.affordances.tools.babbling import TRIES, babble
from peis_components.affordances.tools.behaviours import STROKES, Reach
from peis_components.affordances.tools.choice import MOST_MOVES, best_tool, greedy, look_ahead
from peis_components.affordances.tools.sight import Paint, Sight
from peis_components.affordances.tools.table import AffordanceTable, Try
from peis_sim.drivers.noise import noisy
from peis_sim.engine import workbench
from peis_sim.engine.workbench import GOALS, STARTS, TOOLS, Workbench
from ruamel.yaml import YAML

REACH = Reach(*workbench.REACH)
PAINTS = YAML(typ="safe").load(Path(__file__).parents[1] / "configs" / "tools.yaml")["components"]["tracker"]["with"]


def sight():
    return Sight(*(msgspec.convert(PAINTS[each], Paint) for each in ("puck", "wrist", "goal")), PAINTS["tools"])


def planned(rows, scene):
    plan = look_ahead(rows, scene.puck, scene.goal, REACH)
    return plan.move if plan else None


METHODS = {
    "greedy": lambda rows, scene: greedy(rows, scene.puck, scene.wrist, scene.goal, REACH),
    "greedy, with the best row": lambda rows, scene: greedy(rows, scene.puck, scene.wrist, scene.goal, REACH, share=0),
    "look-ahead": planned,
}


class Outcome(NamedTuple):
    is_solved: bool  # by the true place of the puck
    moves: int
    has_given_up: bool  # for want of a move to make


class Robot:
    """It knows the bench only through the camera."""

    def __init__(self, bench, table, random):
        self._bench, self._table, self._random = bench, table, random
        self._sight = sight()
        self.seconds = 0
        self._look()

    def _look(self):
        self.scene = self._sight.look(noisy(self._bench.photograph(), self._random) | {"time": self.seconds})

    def grasp(self, tool):
        if tool != self.scene.tool:
            self.seconds += sum(self._bench.grasp(tool))
            self._look()

    def make(self, move, learns=True):
        before = self.scene
        if move.wrist:
            self.seconds += sum(self._bench.position(move.wrist))
        if move.stroke:
            self.seconds += sum(self._bench.slide(STROKES[move.stroke]))
        self._look()
        self.scene = move.felt(before, self.scene)
        tried = Try.seen(before, move, self.scene)
        if tried and learns:
            self._table.learn(tried)
        return tried


def babbled(seed, tools=TOOLS, tries=TRIES):
    """Return the table, and the simulated seconds for which the arm moved."""
    random, table = np.random.default_rng([seed, 2]), AffordanceTable()
    robot = Robot(Workbench(seed), table, random)
    for tool in tools:
        robot.grasp(tool)
        for _ in range(tries):
            while not robot.make(babble(robot.scene, REACH, random)):
                pass
    return table, robot.seconds


def trial(seed, table, method, tool, goal, start, is_broken=False, adapts=True, may_change=False):
    """Each trial starts from the table as babbling left it."""
    occasion = list(TOOLS).index(tool), list(GOALS).index(goal), STARTS.index(start)
    bench, table = Workbench(seed, *occasion), copy.deepcopy(table)
    bench.tool, bench.broken = tool, {tool} if is_broken else set()
    bench.lay_out(start, GOALS[goal])
    robot = Robot(bench, table, np.random.default_rng([seed, 3, *occasion]))
    for moves in range(MOST_MOVES + 1):
        scene = robot.scene
        if not (scene.puck and scene.goal):
            break
        if scene.goal.holds(scene.puck) or moves == MOST_MOVES:
            return Outcome(bench.is_solved, moves, False)
        if may_change:
            plans = {each: look_ahead(rows, scene.puck, scene.goal, REACH) for each, rows in table.rows.items()}
            robot.grasp(best_tool(plans, scene.tool) or scene.tool)
        move = METHODS[method](table.rows[robot.scene.tool], robot.scene)
        if move is None:
            break
        robot.make(move, adapts)
    return Outcome(bench.is_solved, moves, True)


def sixteen(seed, table, method, tool, **options):
    return [trial(seed, table, method, tool, *each, **options) for each in itertools.product(GOALS, STARTS)]


def report(name, outcomes):
    """The outcomes are by seed, and then by trial."""
    solved, moves, given_up = np.moveaxis(np.array(outcomes, int), -1, 0)
    failed = solved == 0
    print(
        f"{name}: {solved.sum(axis=1).mean():.1f} of {solved.shape[1]} {solved.sum(axis=1).tolist()},",
        f"{moves[~failed].mean():.1f} moves for each that was solved.",
        f"Of {failed.sum()} failures, {given_up[failed].sum()} had no move left,",
        f"and {(moves[failed] == MOST_MOVES).sum()} took {MOST_MOVES} moves.",
        flush=True,
    )
    return solved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--tries", type=int, default=TRIES, help="strokes of babbling with each tool")
    options = parser.parse_args()
    tables = {}
    for seed in options.seeds:
        tables[seed], seconds = babbled(seed, tries=options.tries)
        rows = {tool: len(each) for tool, each in tables[seed].rows.items()}
        print(f"seed {seed}: {seconds / 60 / len(TOOLS):.0f} simulated minutes a tool gave the rows {rows}", flush=True)

    def run(method, tools, **how):
        return [[o for tool in tools for o in sixteen(*each, method, tool, **how)] for each in tables.items()]

    whole = {}
    for method in METHODS:
        whole[method] = report(method, run(method, TOOLS))
        solved = whole[method].reshape(-1, len(TOOLS), len(GOALS), len(STARTS))
        for tool, counts in zip(TOOLS, solved.sum(axis=3).mean(axis=0), strict=True):
            print(f"  {tool:8}", *(f"{goal} {count:.1f}" for goal, count in zip(GOALS, counts, strict=True)))
    broken = {each: report(f"{each}, broken T-hook", run(each, ["T-hook"], is_broken=True)) for each in METHODS}
    report("look-ahead, broken T-hook, not adapting", run("look-ahead", ["T-hook"], is_broken=True, adapts=False))
    report("look-ahead, any tool, the stick in hand", run("look-ahead", ["stick"], may_change=True))
    print(f"{time.process_time():.0f} s of processor time")
    if whole["look-ahead"].mean() < 74 / 80 or broken["look-ahead"].mean() < 15 / 16:
        raise SystemExit("looking ahead has missed a target")


if __name__ == "__main__":
    main()
