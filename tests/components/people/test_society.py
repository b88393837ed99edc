"""Rules, what agents can do with things, and people."""

import asyncio

import pytest
from peis_components.people.person import Asker, Person

import peis
from peis.testing import in_memory

HOME = """
    types: {Shoving: Pushing}
    rules:
      fragile: {forbid: [{type: Pushing, thing: vase}]}
      not the vacuum: {forbid: [{type: Pushing, of: vacuum, thing: toy}]}
      private: {forbid: [{type: Going, to: bedroom}]}
      quiet: {forbid: [Cleaning], when: {test/quiet: true}}
    components:
      relations: {use: relations}
      vacuum: {use: agent, with: {can: {Pushing: {weight: {below: 3}}}}}
      porter: {use: agent, with: {can: {Pushing: {weight: {below: 15}}}}}
      resident: {use: person, with: {can: {Pushing: {weight: {below: 50}}}}}
      cheap: {use: actuator, with: {act: Pushing, call: go, until: {gone: true}}}
      sly: {use: actuator, cost: 9, with: {act: Shoving, call: go, until: {gone: true}}}
      one: {use: sweep:Sweeper, obeys: [to]}
      other: {use: sweep:Sweeper, obeys: [to], cost: 2}
    tasks:
      vase: {want: [{type: Pushing, thing: vase}]}
      vague: {want: [{type: Act, thing: vase}]}
"""
SWEEPER = "import peis\nclass Sweeper(peis.Component):\n    on_demand = True\n    progress = peis.Output('Cleaning')"


async def load(ecology, lab):
    lab.write("sweep.py", SWEEPER)
    await ecology.load(lab.write("home.yaml", HOME))


@in_memory
async def test_no_provider_gets_round_a_rule(ecology, lab):
    await load(ecology, lab)
    for task in ("vase", "vague"):
        await ecology.start(task)
        report = await ecology.task(task, "waiting")
        forbidden = {each.name for each in report.alternatives if 'the rule "fragile" forbids' in each.reason}
        assert forbidden == {"cheap", "sly"}

    await ecology.start("clean", "Cleaning")
    assert 'the rule "quiet"' in (await ecology.task("clean", "waiting")).alternatives[0].reason, "unknown is not safe"
    ecology.me.put("quiet", False)
    await ecology.task("clean", "running", using="one")
    ecology.me.put("quiet", True)
    await ecology.task("clean", "waiting")
    for name in ("one", "other"):
        await ecology.until(f"{name}/@status", lambda status: status["state"] == "idle")


def test_the_file_commands_know_the_rules(lab):
    lab.write("sweep.py", SWEEPER)
    assert 'the rule "fragile" forbids Pushing(thing=vase)' in lab.peis(
        "plan", lab.write("a.yaml", HOME), "vase", code=1
    )
    wrong = "rules: {a: {forbid: [Pusing]}, b: {when: {x/y: 1}}, c: {limit: {sped: 1}}}"
    said = lab.peis("check", lab.write("b.yaml", wrong), code=1)
    assert all(each in said for each in ('Did you mean "Pushing"', 'needs "forbid" or "limit"', "sped"))


@in_memory
async def test_an_agent_learns_what_it_can_do_who_else_could_and_why_not(ecology, lab):
    await load(ecology, lab)

    async def pushing(agent, thing, **facts):
        async with peis.join(thing) as member:
            for key, value in facts.items():
                member.put(key, value)
            await asyncio.sleep(0.1)
            answer = (await ecology.me.call("relations/ask", {"agent": agent, "thing": thing}))["Pushing"]
        return answer["why"], answer["others"]

    assert await pushing("vacuum", "box", weight=2) == (None, ["porter", "resident"])
    assert await pushing("vacuum", "box", weight=9) == ("its weight is not below 3", ["porter", "resident"])
    assert await pushing("porter", "box", weight=20) == ("its weight is not below 15", ["resident"])
    assert await pushing("porter", "box", colour="red") == ("it has no `weight`", [])
    assert await pushing("porter", "vase", weight=1) == ('the rule "fragile" forbids it', [])
    assert await pushing("vacuum", "toy", weight=1) == ('the rule "not the vacuum" forbids it', [])
    assert await pushing("porter", "toy", weight=1) == (None, ["resident"])
    assert await pushing("porter", "box", weight=1, room="bedroom") == ('the rule "private" forbids it', [])


@in_memory
async def test_a_person_is_offered_what_fits_their_context(ecology, lab):
    await load(ecology, lab)
    contexts = {
        "on the sofa": {"when": {"test/sofa": True}, "offer": ["vase"], "start": ["vague"]},
        "away": {"offer": []},
    }
    await ecology.add("guest", Person(contexts=contexts))
    await ecology.until("guest/offers", {"context": "away", "tasks": []})
    with pytest.raises(peis.Refused, match="not on offer"):
        await ecology.me.call("guest/choose", "vase")
    ecology.me.put("sofa", True)
    await ecology.until("guest/offers", {"context": "on the sofa", "tasks": ["vase"]})
    await ecology.task("vague", "waiting")
    await ecology.me.call("guest/choose", "vase")
    await ecology.task("vase", "waiting")


@in_memory
async def test_a_context_starts_its_task_even_if_the_configurator_comes_late(ecology, lab):
    await ecology.add("guest", Person(contexts={"home": {"start": ["vague"]}}))
    await asyncio.sleep(3)
    await load(ecology, lab)
    await ecology.task("vague", "waiting")


@in_memory
async def test_after_no_answer_an_asker_waits_before_it_asks_again(ecology, lab):
    await load(ecology, lab)
    ecology.me.put("weight", 30)
    given = {"test/weight": {"above": 20}}
    await ecology.add("asker", Asker(agent="vacuum", act="Pushing", thing="test", text="Move it?", given=given))
    await ecology.until("asker/outcome", "resident gave no answer", timeout=320)
    lapsed_at = ecology.now
    await ecology.until("resident/requests", [])
    await ecology.until("resident/requests", bool, timeout=700)
    assert ecology.now - lapsed_at == pytest.approx(600, abs=1)


@in_memory
async def test_a_person_is_asked_less_often_for_what_they_decline(ecology):
    asked = {"Emptying": [], "Pushing": []}

    async def answer():
        async with ecology.me.subscribe("resident/requests") as updates:
            async for t in updates:
                for each in t.value or ():
                    asked[each["act"]].append(ecology.now)
                    await ecology.me.call("resident/answer", {"id": each["id"], "accept": each["act"] == "Pushing"})

    answering = asyncio.create_task(answer())
    for minute in range(40):
        if minute in (0, 20):  # what it has learned outlasts a restart
            await ecology.add("resident", Person(can={"Emptying": {}, "Pushing": {}}, respite=90))
        for act in asked:
            await asyncio.gather(ecology.me.call("resident/ask", {"act": act, "text": act}), return_exceptions=True)
        await asyncio.sleep(60)
        if minute == 19:
            await ecology.remove("resident")
    answering.cancel()
    gaps = [later - earlier for earlier, later in zip(asked["Emptying"], asked["Emptying"][1:], strict=False)]
    assert len(asked["Pushing"]) == 40 and 3 < len(asked["Emptying"]) < 10 and gaps[-1] > 3 * gaps[0]
    willing = (await ecology.me.get("resident/abilities")).value["willing"]
    assert willing["Emptying"] < 0.25 and willing["Pushing"] > 0.75


@in_memory
async def test_the_clock_knows_periods_across_midnight(ecology):
    from peis_devices import clock

    ecology.set_time("2030-01-01 23:30")
    await ecology.add("clock", clock.WallClock(periods={"quiet": "22:00-07:00", "day": "7 to 22"}))
    assert [await ecology.until(f"clock/{key}", lambda _: True) for key in ("hour", "quiet", "day")] == [
        23.5,
        True,
        False,
    ]
    with pytest.raises(peis.Invalid, match="22:00-07:00"):
        clock.WallClock(periods={"quiet": "late"})
