"""The ecology that uses tools, and the paper's protocol on its workbench."""

import asyncio
import json
import os
import signal

import numpy as np
import pytest
from lab import ROOT, SOAK, pid_of, task_is, until, wait_for
from peis_components.affordances.store import EpisodeStore
from peis_components.affordances.tools import memory
from peis_components.affordances.tools.handling import Babbler, ToolUser
from peis_components.affordances.tools.predictor import ToolTable, as_episode
from peis_components.affordances.tools.sight import Goal, ToolScene
from peis_components.affordances.tools.table import Try
from peis_components.panels.tools import PANELS
from peis_sim.engine.workbench import GOALS, STARTS, TOOLS
from tools import babbled, sixteen

import peis
from peis.panels import Polyline, Source
from peis.testing import in_memory

DEMO = ROOT / "configs" / "tools.yaml"
PULLS = [Try("T-hook", "contract-5", (x, 0.33), (0, -0.105)) for x in (0.075, 0.08, -0.075)]
PUSH = Try("stick", "extend-5", (0, 0.47), (0, 0.11))


async def teach(ecology, *tries):
    for number, tried in enumerate(tries, 1):
        await ecology.me.call("table/record", {"episode": as_episode(tried, "test", number)})


async def is_waiting(ecology, name, words):
    await ecology.until(f"{name}/@status", lambda status: words in status["reason"])


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_the_papers_protocol():
    tools, whole, broken = list(TOOLS) if SOAK else ["T-hook"], [], []
    for seed in range(5 if SOAK else 1):
        table, _ = babbled(seed, tools)
        whole += [each.is_solved for tool in tools for each in sixteen(seed, table, "look-ahead", tool)]
        broken += [each.is_solved for each in sixteen(seed, table, "look-ahead", "T-hook", is_broken=True)]
    assert np.mean(whole) >= 74 / 80
    assert np.mean(broken) >= 15 / 16


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", range(3))
def test_the_demo_learns_five_tools_and_uses_them(lab, seed):
    assert json.loads(lab.peis("demo", "tools", "--check", "--seed", seed, "--json"))["faults"] == []


def test_in_real_processes_it_babbles_keeps_that_through_a_kill_and_fetches(lab):
    lab.write("tools.yaml", DEMO.read_text().replace("tries: 500", "tries: 20").replace("SPEED:-2", "SPEED:-10"))
    up = lab.spawn("up", "tools.yaml")
    wait_for(lambda: "processes are up" in up.output())

    async def run():
        async with peis.join("test", ecology="tools") as me:
            await me.call("world/offer", {"tools": ["T-hook"]})
            await me.tasks.start("babble")
            await task_is(me, "babble", "done")
            for number, tried in enumerate(PULLS, 1):  # which so few strokes may not have found
                await me.call("table/record", {"episode": as_episode(tried, "test", number)})
            killed = await pid_of(me, "table")
            os.kill(killed, signal.SIGKILL)
            await until(me, "table/@member", lambda member: member["pid"] != killed)
            assert (await until(me, "table/predictor"))["tries"] == {"T-hook": 23}
            await me.call("world/lay_out", {"puck": (0.02, 0.7), "goal": GOALS["near"]})
            await me.tasks.start("fetch")
            await task_is(me, "fetch", "done")
            assert (await me.call("world/truth"))["is_solved"]

    asyncio.run(run())


@in_memory
async def test_it_waits_for_a_tool_that_affords_the_goal_takes_it_and_adapts_when_it_has_broken(ecology):
    await ecology.load(DEMO)
    await ecology.me.call("world/offer", {"tools": list(TOOLS), "broken": ["T-hook"]})
    await ecology.me.call("world/grasp", "stick", timeout=60)
    await ecology.me.tasks.start("fetch")
    await is_waiting(ecology, "user", "a sight of the puck and the goal")
    await ecology.me.call("world/lay_out", {"puck": (0.02, 0.7), "goal": GOALS["near"]})
    await is_waiting(ecology, "user", "Babbling")
    await ecology.me.tasks.stop("fetch")
    await teach(ecology, PUSH, *PULLS)
    await ecology.me.tasks.start("fetch")
    await ecology.task("fetch", "done")
    truth = await ecology.me.call("world/truth")
    assert truth["is_solved"] and truth["moves"] == ["T-hook"] * 3
    (forecasts,) = await ecology.me.call("table/forecast", {"things": [{"tool": "T-hook"}]})
    assert [(each["probability"], each["episodes"]) for each in forecasts] == [(0.5, 2), (1, 1), (1, 3)]

    await ecology.me.call("world/lay_out", {"puck": STARTS[0], "goal": GOALS["right"]})
    await ecology.me.tasks.start("fetch")
    await is_waiting(ecology, "user", "a tool that affords the goal")
    assert (await ecology.me.call("world/truth"))["moves"] == []


@in_memory
async def test_babbling_goes_on_where_it_was_cut_short_and_books_the_arm(ecology):
    await ecology.load(DEMO)
    await ecology.remove("babbler")
    await ecology.add("babbler", Babbler(tries=30))
    await ecology.me.call("world/offer", {"tools": ["stick", "T-hook"]})
    await ecology.me.tasks.start("babble")
    await ecology.until("table/predictor", lambda table: table["tries"].get("stick", 0) >= 10)
    await ecology.start("urgent", {"type": "Fetching", "at": "table"}, priority=10)
    await ecology.task("babble", "waiting")
    tries = (await ecology.me.get("table/predictor")).value["tries"]
    await asyncio.sleep(2)
    assert (await ecology.me.get("table/predictor")).value["tries"] == tries
    await ecology.stop("urgent")
    await ecology.task("babble", "done")
    assert (await ecology.me.get("table/predictor")).value["tries"] == {"stick": 30, "T-hook": 30}
    await ecology.until("table/rows", lambda rows: rows.get("T-hook"))


class ClumsyArm(peis.Component):
    """It has no clock, moves nothing, and hides the puck after each stroke."""

    arm = peis.Output("ToolArm", at="table")
    scene = peis.Output(ToolScene, at="table")

    def setup(self):
        self.actions, self.wrist = [None], None

    async def run(self):
        self.arm.put({"reach": {"least": 0.1, "most": 0.6}, "tools": ["T-hook"]})
        while True:
            puck = None if self.actions[-1] == "slide" else (0, 0.7)
            self.scene.put(ToolScene(0, puck, self.wrist, Goal((0, 0.5), (0.1, 0.1)), "T-hook"))
            await asyncio.sleep(0.1)

    @peis.action
    async def perform(self, action: str, place: list[float] | None = None, by: list[float] | None = None):
        await asyncio.sleep(1)
        self.actions.append(action)


@pytest.mark.parametrize("method", ["look-ahead", "greedy"])
@in_memory
async def test_it_moves_an_arm_that_hides_the_puck_aside_and_stops_after_its_moves(ecology, method):
    arm = await ecology.add("arm", ClumsyArm())
    await ecology.add("table", ToolTable())
    await ecology.add("user", ToolUser(method=method, moves=2))
    await teach(ecology, *PULLS)
    await ecology.start("fetch", {"type": "Fetching", "at": "table"})
    await is_waiting(ecology, "user", "2 moves have not brought")
    await asyncio.sleep(10)
    assert arm.actions[1:] == ["position", "slide", "position"] * 2
    assert (await ecology.me.get("table/predictor")).value["tries"] == {"T-hook": len(PULLS)}


@in_memory
async def test_it_stops_if_the_camera_sees_the_wrist_where_the_arm_has_not_put_it(ecology):
    arm = await ecology.add("arm", ClumsyArm())
    arm.wrist = 0.3, 0
    await ecology.add("table", ToolTable())
    await ecology.add("babbler", Babbler())
    await ecology.start("babble", {"type": "Babbling", "at": "table"})
    await is_waiting(ecology, "babbler", "but is seen at [0.3, 0.0]. Check the camera's calibration")
    await asyncio.sleep(10)
    assert len(arm.actions[1:]) == 1
    assert (await ecology.me.get("table/predictor")).value["tries"] == {}


@pytest.mark.parametrize("is_cut_short", [False, True])
@in_memory
async def test_the_table_saves_any_number_of_strokes_in_bounded_space(ecology, monkeypatch, is_cut_short):
    async def restart():
        await ecology.remove("table")
        await ecology.add("table", ToolTable())

    async def crash(store):
        raise peis.Error("the power has failed")

    monkeypatch.setattr(memory, "RECENT", 4)
    monkeypatch.setattr("peis_components.affordances.store.MOST", 5)
    tries = [PUSH, *PULLS, PULLS[0]._replace(movement=(0, 0)), PULLS[2], PUSH, PUSH]
    await ecology.add("table", ToolTable())
    if is_cut_short:  # between saving the table and discarding its episodes
        with monkeypatch.context() as patch, pytest.raises(peis.Error, match="power"):
            patch.setattr(EpisodeStore, "forget", crash)
            await teach(ecology, *tries)
        await restart()
    for _ in range(2):
        await teach(ecology, *tries, *[PULLS[1]] * 2)
        await restart()
    await ecology.until("table/predictor", lambda table: table["tries"] == {"stick": 3, "T-hook": 7})
    (forecasts,) = await ecology.me.call("table/forecast", {"things": [{"tool": "T-hook"}]})
    assert [(each["probability"], each["episodes"]) for each in forecasts] == [(0.5, 2), (1, 3), (1, 2)]


@in_memory
async def test_the_table_answers_from_what_it_saved_before_it_has_run(ecology):
    await ecology.add("table", ToolTable())
    await teach(ecology, *PULLS)
    await ecology.remove("table")
    await ecology.add("table", ToolTable(), on_demand=True)
    [forecasts] = await ecology.me.call("table/forecast", {"things": [{"tool": "T-hook"}]})
    assert forecasts


@in_memory
async def test_the_table_answers_any_question_outlasts_a_restart_and_forgets_one_tool(ecology):
    await ecology.add("table", ToolTable())
    for _ in range(2):
        await teach(ecology, PUSH, *PULLS, PULLS[0]._replace(movement=(0, 0)))
    await ecology.remove("table")
    await ecology.add("table", ToolTable())

    things = [{"tool": "T-hook", "x": x, "y": 0.33} for x in (0.07, 0.3)] + [{"weight": 2}]
    goals = {"nearer": {"dy": {"below": -0.05}}, "farther": {"dy": {"above": 0}}, "lifted": {"rise": {"above": 0}}}
    near, far, other = await ecology.me.call("table/forecast", {"things": things, "goals": goals})
    assert {each["act"]: each["probability"] for each in near} == {"Moving": 0.5, "nearer": 0.5, "farther": 0}
    assert far == other == []

    values = {"predictor": (await ecology.me.get("table/predictor")).value}
    values["rows"] = await ecology.until("table/rows", bool)
    _, card = PANELS[1].draw(Source("table", "predictor", values.get))
    arrows = [each for each in card.figures[0].marks if isinstance(each, Polyline) and each.colour != "faint"]
    assert [each.colour for each in arrows] == ["bad", "accent", "accent"]
    assert all(each.points[1][1] > each.points[0][1] for each in arrows)  # down the page, to the robot

    await ecology.me.call("table/forget", "T-hook")
    await ecology.until("table/predictor", lambda table: table["tries"] == {"stick": 1})
    with pytest.raises(peis.Refused, match="only stick"):
        await ecology.me.call("table/forget", "rake")
    for bad, complaint in (
        (PUSH._replace(stroke="lift"), 'no stroke "lift"'),
        (PUSH._replace(offset=(0, 470)), "metres"),
        (PUSH._replace(movement=(0, np.nan)), "metres"),
        (PUSH._replace(tool=None), "must have tool"),
    ):
        with pytest.raises(peis.Refused, match=complaint):
            await teach(ecology, bad)
