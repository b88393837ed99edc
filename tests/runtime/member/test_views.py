"""`me.view` and `me.tasks`."""

import asyncio
import json
from unittest import mock

import numpy as np
import pytest
from parts import Thermometer

import peis
from peis.reasons import _SENTENCES, because
from peis.space import limits
from peis.testing import in_memory


@in_memory
async def test_a_view_has_the_latest_values_that_fit(ecology):
    me = ecology.me
    me.put("a", 1)
    async with peis.join("other") as other, me.view("*/a", "test/**", type=int) as view:
        other.put("a", 2)
        me.put("b/c", 3)
        await me.emit("event", 4)
        assert dict(view) == {"test/a": 1, "other/a": 2, "test/b/c": 3}
        assert view.latest["other/a"].owner == "other"
        me.put("a", "no number")
        me.delete("b/c")
        assert view.by_owner() == {"other": 2}
        await other.leave()
        assert not view


@in_memory
async def test_a_loop_over_a_view_misses_no_change_that_came_while_it_was_busy(ecology):
    seen = []
    async with ecology.me.view("test/n") as view, asyncio.timeout(10):
        async for _ in view:
            seen.append(view.get("test/n"))
            if len(seen) == 3:
                break
            ecology.me.put("n", len(seen))
            await asyncio.sleep(1)
        asyncio.get_running_loop().call_later(1, ecology.me.put, "n", 9)
        assert await view.until(lambda: view["test/n"] > 5)
    assert seen == [None, 1, 2]


class Scale(peis.Component):
    mass = peis.Output("Mass", of="<thing>")

    async def run(self):
        await asyncio.sleep(1)
        if self.bound["thing"] == "piano":
            raise OSError("overloaded")
        self.mass.put(1)


@in_memory
async def test_tasks_are_started_awaited_and_stopped(ecology):
    tasks = ecology.me.tasks
    with pytest.raises(peis.Error, match="no configurator is running"):
        await tasks.start("measure", "Temperature")
    await ecology.add("wall", Thermometer())
    await ecology.start("measure", "Temperature(room=kitchen)")
    assert (await tasks.wait("measure")).components == ["wall"]
    assert await tasks.stop("measure") is None
    assert (await tasks.wait("measure")).state == "stopped"
    with pytest.raises(peis.Timeout, match="it is stopped"):
        await tasks.wait("measure", "running", timeout=5)
    with pytest.raises(peis.Invalid, match='Did you mean "measure"'):
        await tasks.wait("maesure")


@in_memory
async def test_a_task_that_is_run_ends_with_its_reason_as_data_and_is_removed(ecology):
    await ecology.add("scale", Scale())
    await ecology.start("other", "Distance")
    tasks = ecology.me.tasks
    steps = [{"want": [{"type": "Mass", "of": thing}]} for thing in ("cup", "plate")]
    assert (await tasks.run("weigh", steps=steps)).state == "done"
    failed = await tasks.run("weigh", "Mass(of=piano)")
    assert (failed.state, failed.obstacle.kind) == ("failed", peis.Kind.FAILED)
    assert failed.obstacle.facts == {"name": "scale", "detail": "OSError: overloaded"}
    assert (await tasks.run("weigh", "Smoke")).obstacle.kind is peis.Kind.NOTHING_PROVIDES
    await asyncio.sleep(1)
    assert list(await tasks.reports()) == ["other"]


def test_every_kind_of_reason_has_a_sentence_and_facts_stay_text():
    assert set(_SENTENCES) == set(peis.Kind)
    assert str(because(peis.Kind.RAISED, detail="{name} {0.__class__}")) == "{name} {0.__class__}"
    with pytest.raises(ValueError, match="lacks the fact"):
        peis.Reason(peis.Kind.ABSENT)


async def test_no_odd_value_keeps_a_command_from_showing_the_others(lab, me):
    me.put("long", np.ones(2, np.longdouble))
    me.put("empty", np.zeros((10**12, 0)))
    me.put("plain", 1)
    with mock.patch.object(limits, "DEPTH", 1000):  # as an older peis, or a client in another language, may
        me.put("deep", json.loads("[" * 800 + "]" * 800))
    shown = {each["key"]: each["value"] for each in await asyncio.to_thread(lab.json, "get", "probe/*")}
    assert (shown["long"], shown["empty"], shown["plain"]) == ([1, 1], [], 1)
    assert "nested too deeply" in await asyncio.to_thread(lab.peis, "get", "probe/*")
