"""A component that cannot obey a rule is not chosen, and rules that are about something else cost nothing."""

import asyncio
import sys

import pytest

import peis
from peis.testing import in_memory


class Vacuum(peis.Component):
    cleaning = peis.Output("Cleaning", of="robi")
    on_demand = True


class Heedful(Vacuum):
    obeys = ["speed", "to", "room"]


async def clean(ecology, lab, rule, **components):
    await ecology.load(lab.write("home.yaml", f"rules: {{house: {rule}}}"))
    for cost, (name, component) in enumerate(components.items()):
        await ecology.add(name, component, cost=cost)
    await ecology.start("clean", "Cleaning")


BINDING = {
    "{limit: {speed: 0.1}}": "limits speed",
    "{forbid: [{type: Going, to: bedroom}]}": "forbids Going(to=bedroom)",
    "{forbid: [{type: Going, to: bedroom, of: robi}]}": "forbids Going(to=bedroom, of=robi)",
    "{forbid: [{type: Cleaning, room: bedroom}]}": "forbids Cleaning(room=bedroom)",
}


@pytest.mark.parametrize("rule", BINDING)
@in_memory
async def test_a_vacuum_that_knows_no_rules_is_not_chosen_and_one_that_obeys_is(ecology, lab, rule):
    await clean(ecology, lab, rule, vacuum=Vacuum())
    (vacuum,) = (await ecology.task("clean", "waiting")).alternatives
    assert f'the rule "house" {BINDING[rule]}, which vacuum cannot obey' in vacuum.reason
    await ecology.add("heedful", Heedful(), cost=9)
    await ecology.task("clean", "running", using="heedful")


@pytest.mark.parametrize(
    "rule",
    [
        *(rule[:-1] + ", exempt: [vacuum]}" for rule in BINDING),
        "{forbid: [Cleaning], exempt: [vacuum]}",
        "{forbid: [{type: Going, to: bedroom, of: pippi}]}",
        "{forbid: [{type: Opening, room: bedroom}]}",
    ],
)
@in_memory
async def test_a_rule_that_exempts_it_or_is_about_another_lets_it_run(ecology, lab, rule):
    await clean(ecology, lab, rule, vacuum=Vacuum())
    await ecology.task("clean", "running")


@in_memory
async def test_it_is_released_when_a_rule_comes_into_force(ecology, lab):
    ecology.me.put("night", False)
    await clean(ecology, lab, "{limit: {speed: 0.1}, when: {test/night: true}}", vacuum=Vacuum())
    await ecology.task("clean", "running")
    ecology.me.put("night", True)
    await ecology.until("vacuum/@status", lambda status: status["state"] == "idle", timeout=0.1)


@in_memory
async def test_a_component_knows_the_rules_that_bind_it_even_once_the_configurator_is_gone(ecology, lab):
    free, bound = Heedful(), Heedful()
    await clean(ecology, lab, "{limit: {speed: 0.1}, forbid: [Act], exempt: [free]}", free=free, bound=bound)
    await ecology.remove("configurator")
    for component, speed, rule in ((free, 0.5, None), (bound, 0.1, "house")):
        rules = await component.me.rules.current()
        assert (rules.limited("speed", 0.5), rules.forbidding("Opening", thing="door")) == (speed, rule)


def test_plan_gives_the_reason_and_a_program_can_say_that_it_obeys(lab):
    text = """
        rules: {quiet: {limit: {speed: 0.1}}}
        components: {v: {provides: [Cleaning]}}
        tasks: {clean: {want: [Cleaning]}}
    """
    assert "v cannot obey" in lab.peis("plan", lab.write("home.yaml", text), "clean", code=1)
    lab.peis("plan", lab.write("home.yaml", text.replace("{provides", "{obeys: [speed], provides")), "clean")


class Steady(peis.Component):
    room: str
    reading = peis.Output("Temperature", room="<room>")

    async def run(self):
        self.reading.put(19)
        await asyncio.Future()


@pytest.mark.parametrize(
    "rule",
    [
        "{forbid: [{type: Cleaning, room: rN}, {type: Going, to: rN}], limit: {speed: 1.N}}",
        "{forbid: [{type: Heating, room: xN}], when: {test/xN: true}}",
    ],
)
def test_unrelated_rules_add_no_work_to_a_repair(lab, rule):
    """Work is counted as calls of functions on the event loop, which no load on the machine changes."""

    @in_memory
    async def calls(ecology, rules):
        lines = ["components:", "  spare: {use: test_obedience:Steady, with: {room: r0}, cost: 5}"]
        for room in range(100):
            lines += [f"  t{room}: {{use: test_obedience:Steady, with: {{room: r{room}}}}}"]
            lines += [f"  s{room}: {{use: parts:Thermostat}}"]
        lines += ["tasks: {warm: {want: [{type: Heating, room: r0}], start: true}}", "rules:"]
        lines += [f"  x{number}: {rule.replace('N', str(number))}" for number in range(rules)]
        await ecology.load(lab.write("home.yaml", "\n".join(lines)))
        await ecology.task("warm", "running", using="t0")
        counted = []
        sys.setprofile(lambda *_: counted.append(None))
        try:
            await ecology.remove("t0")
            await ecology.task("warm", "running", using="spare")
        finally:
            sys.setprofile(None)
        return len(counted)

    assert calls(rules=300) < 2 * calls(rules=0)
