"""Our components find each other through ports, so the configurator knows what depends on what."""

import asyncio

import pytest
from lab import ROOT
from peis_components.people.relations import Agent

import peis
from peis.testing import in_memory

CAN = {"shape": "cylinder", "colour": [60, 60, 200], "size": [0.08, 0.08, 0.12], "place": [1, 1]}


def weak_points(lab, demo, task):
    return lab.json("plan", ROOT / "configs" / f"{demo}.yaml", task, "--weak-points")


def test_weak_points_see_abilities_rooms_and_observers(lab):
    assert "rover" in weak_points(lab, "arena", "explore")["weak_points"]
    plan = weak_points(lab, "parcel", "visit")
    assert {"rooms", "anchoring", "relations", "porter", "resident", "porter-sight"} <= set(plan["optional_sources"])
    assert set(plan["weak_points"]).isdisjoint(plan["optional_sources"])


class Eye(peis.Component):
    key: str

    def setup(self):
        self.seen = self.add(self.key, peis.Output("Percepts"))


@pytest.mark.parametrize(("observers", "counted"), [('["*"]', "abc"), ("[a, c]", "ac"), ("[b]", "b")])
@in_memory
async def test_each_look_counts_once_from_a_port_of_any_name_or_from_a_script(ecology, lab, observers, counted):
    text = f"components: {{anchoring: {{use: anchoring, with: {{observers: {observers}}}}}}}"
    await ecology.load(lab.write("home.yaml", text))
    eyes = [await ecology.add("a", Eye(key="percepts")), await ecology.add("b", Eye(key="objects"))]
    async with peis.join("c") as script:
        await asyncio.sleep(1)
        for _ in range(5):
            for eye in eyes:
                eye.seen.put({"seen": [CAN]})
            script.put("percepts", {"seen": [CAN]})
            await asyncio.sleep(0.2)
    assert (await ecology.me.get("anchoring/anchors")).value["looks"] == dict.fromkeys(counted, 5)


@in_memory
async def test_agents_come_and_go_with_no_task_and_a_key_alone_makes_none(ecology, lab):
    ecology.me.put("abilities", {"can": {}})
    await ecology.load(lab.write("home.yaml", "components: {relations: {use: relations}, ann: {use: person}}"))
    await ecology.until("relations/agents", ["ann"])
    await ecology.add("porter", Agent())
    await ecology.until("relations/agents", ["ann", "porter"])
    await ecology.remove("ann")
    await ecology.until("relations/agents", ["porter"])
