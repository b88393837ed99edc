"""The MQTT bridge beside a real Home Assistant, whose answers `make home-assistant-answers` has recorded."""

import asyncio
import json
import re
from collections import defaultdict
from contextlib import aclosing, suppress

import pytest
from broker import Broker
from differential import TABLE, expressions, load
from differential.cases import IDENTITY, IDLE, OURS_ALONE, cases_of, looked_up
from differential.differences import LEFT_OUT, NEED_REGISTRIES, Mismatch, difference_for
from differential.scripts import FADE, SCRIPTS
from lab import PATIENCE, ROOT, SOAK
from peis_devices.mqtt.templates import Templates
from peis_devices.template_sandbox.dialect import Dialect

import peis

SCHEMAS, ANSWERS, TEMPLATES = load("schemas.jsonl"), load("answers.jsonl"), load("templates.jsonl")
MANUAL = (ROOT / "docs/reference/mqtt-discovery.md").read_text()
# Options with differences that a tenth of the cases might not show.
RARE = {*OURS_ALONE, "switch/idle", "switch/enabled_by_default", "light basic/effect_list", "fan/speed_range_max"}
AT_ONCE = 20


def all_cases():
    mixtures = len({name.split()[-1] for name in ANSWERS if "mixture" in name})
    cases = [case for script in SCRIPTS for case in cases_of(script, SCHEMAS[script], mixtures)]
    for case in cases:
        case.sections = ANSWERS[case.name]["sections"]
        assert case.digest == ANSWERS[case.name]["digest"], "run `make home-assistant-answers`"
    return cases


def is_always_run(case):
    return case.title.startswith(("plain", "by hand")) or f"{case.script}/{case.option}" in RARE


def test_every_option_of_every_platform_is_tried_or_idle_or_left_out():
    assert SCHEMAS.keys() == SCRIPTS.keys() | LEFT_OUT
    cases = all_cases()
    tried = {(each.script, each.option) for each in cases if ANSWERS[each.name]["matters"]}
    # Home Assistant rejects the plain entity without these, so every other case tries them.
    tried |= {
        (each.script, each.option)
        for each in cases
        if each.title.startswith("no ") and not ANSWERS[each.name]["answers"]
    }
    untried = [
        f"{script}: {option}"
        for script in SCRIPTS
        for option in SCHEMAS[script]
        if (script, option) not in tried
        and option not in IDENTITY
        and looked_up(IDLE | OURS_ALONE, script, option) is None
    ]
    assert not untried, "\n".join(untried)
    assert not [script for script, option in tried if option == "idle"], "an idle option has changed an answer"
    assert all(ANSWERS[f"{script}: {title}"]["answers"] for script in SCRIPTS for title in ("plain", "idle"))


class Trial:
    """Takes cases through one bridge. A device's sensor `turn` shows that it has read what came before."""

    def __init__(self, broker, me):
        self.broker, self.me = broker, me
        self.events, self.values, self.turns = defaultdict(list), defaultdict(dict), defaultdict(asyncio.Queue)
        self.sent, self._read = defaultdict(list), 0

    def announce(self, case, abbreviations):
        self.broker.send(*case.announcement(abbreviations), retain=True)
        device = {"identifiers": case.id, "name": case.id}
        self.broker.send(
            f"homeassistant/sensor/{case.id}/turn/config", {"stat_t": f"{case.id}/turn", "dev": device}, True
        )

    async def follow(self, updates):
        async for t in updates:
            part = t.key.partition("/")[2]
            if t.key == "turn":
                self.turns[t.owner].put_nowait(t.value)
            elif t.deleted:
                self.values[t.owner].pop(part, None)
            elif t.is_state:
                self.values[t.owner][part] = t.value
            else:
                self.events[t.owner].append(t.value)

    async def _turn(self, case, number):
        self.broker.post(f"{case.id}/turn", str(number))
        async with asyncio.timeout(PATIENCE):
            while await self.turns[case.id].get() != number:
                pass

    async def _sent(self, case):
        await asyncio.to_thread(self.broker.send, "test/round-trip", "")
        new = self.broker.heard[self._read :]
        self._read += len(new)
        for each in new:
            device, _, topic = each.topic.partition("/")
            assert device == "homeassistant" or not (each.retain or each.qos)
            self.sent[device].append([topic, each.payload.decode("latin-1")])
        return self.sent.pop(case.id, [])

    async def take(self, case, number, step):
        """Return what is known after a step, by part, with the messages sent as `>` and the events as `!`."""
        kind, name, value = step or (None, None, None)
        if kind in ("set", "call"):
            address = f"{case.id}/e/{name}".removesuffix("/")
            with suppress(peis.Refused, peis.Invalid):
                await (self.me.set if kind == "set" else self.me.call)(address, value, timeout=PATIENCE)
            return self.values[case.id] | {">": await self._sent(case)}
        if kind:
            self.broker.post(*case.message(name, value))
        await self._turn(case, number)
        if kind == "fade":
            await asyncio.sleep(FADE)
            await self._turn(case, -1)
        return self.values[case.id] | {"!": self.events.pop(case.id, [])}

    async def mismatches(self, case):
        theirs, ours, found, steps = {}, {}, [], [None, *case.steps]
        for number, (step, change) in enumerate(
            zip(steps, ANSWERS[case.name]["answers"] or [{}] * len(steps), strict=True)
        ):
            before, ours = ours, await self.take(case, number, step)
            theirs = {part: each for part, each in theirs.items() if part not in (">", "!")} | change
            for part in sorted((theirs.keys() | ours.keys()) - {"offline"}):
                mine, other = (None if (each := side.get(part)) == [] else each for side in (ours, theirs))
                is_news = part in change or part in (">", "!") or before.get(part) != mine
                if is_news and (mine != other or isinstance(mine, bool) != isinstance(other, bool)):
                    found.append(Mismatch(case, steps[: number + 1], part, other, mine, before.get(part), theirs))
        return found


@pytest.mark.long
@pytest.mark.timeout(600)
async def test_the_bridge_differs_from_home_assistant_only_as_the_manual_says(lab, me):
    trial = Trial(Broker(lab), me)
    cases = [each for each in all_cases() if ANSWERS[each.name]["answers"] or "by hand" in each.title]
    cases = [each for number, each in enumerate(cases) if SOAK or number % 10 == 0 or is_always_run(each)]
    abbreviations = json.loads(TABLE.read_text())["abbreviations"]
    for case in cases:
        trial.announce(case, abbreviations)
    up = await asyncio.to_thread(trial.broker.up)
    waiting, mismatches = iter(cases), []

    async def work():
        for case in waiting:
            async with me.subscribe(f"{case.id}/**") as updates:
                following = asyncio.create_task(trial.follow(updates))
                mismatches.extend(await trial.mismatches(case))
                following.cancel()

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    explained = defaultdict(list)
    for each in mismatches:
        explained[difference_for(each)].append(each)
    assert not explained[None], "\n".join(map(str, explained[None][:50]))
    assert "Traceback" not in up.output()
    table = MANUAL.partition("## Differences from Home Assistant")[2].partition("\n## ")[0]
    for option, name in OURS_ALONE.items():
        assert option in {f"{each.case.script}/{each.case.option}" for each in explained[name]}
    assert explained.keys() - {None} == set(re.findall(r"^\| \*\*(.+?)\*\*", table, re.MULTILINE))


async def test_templates_give_what_home_assistant_gives(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    variables = {"value": expressions.PAYLOAD, "value_json": json.loads(expressions.PAYLOAD)}
    ours = {}
    async with aclosing(Templates()) as templates:
        for each in expressions.TEMPLATES:
            ours[each] = None
            with suppress(peis.Invalid):
                ours[each] = await templates.render(each, variables)
    assert {each: (ours[each], TEMPLATES[each]) for each in ours if ours[each] != TEMPLATES[each]} == {}


async def test_each_name_in_its_dialect_is_tried_or_is_named_as_lacking():
    ours, tried = Dialect(), {name for each in expressions.TEMPLATES for name in re.findall(r"\w+", each)}
    of_this = {"states", "is_state", "state_attr", "is_state_attr", "has_value"}  # tried with whole entities
    async with aclosing(Templates()) as templates:
        for kind, use in (("globals", "{}(1)"), ("filters", "1 | {}"), ("tests", "1 is {}")):
            for name in TEMPLATES["dialect"][kind]:
                if name in getattr(ours, kind):
                    assert name in tried | of_this
                    continue
                assert NEED_REGISTRIES.fullmatch(name)
                with pytest.raises(peis.Invalid, match=name):
                    await templates.render("{{ " + use.format(name) + " }}", {})
