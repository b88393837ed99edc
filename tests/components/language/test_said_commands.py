"""Commands in words, through the real configurator."""

import asyncio
from contextlib import nullcontext

import pytest
from lab import eventually

import peis
from peis.ecology.file.load import load
from peis.testing import in_memory

PARTS = """
import asyncio
import peis

class Doer(peis.Component):
    robot: str
    obeys = ["to", "room"]
    uses = ["<robot>-wheels"]
    going = peis.Output("Going", of="<robot>", to="<to>")

class Pusher(peis.Component):
    obeys = ["room"]
    done = peis.Output("Pushing", of="vacuum", thing="<thing>")

class Lamp(peis.Component):
    room: str
    is_stuck: bool = False
    state = peis.Output("Light", room="<room>", writable=True)

    async def run(self):
        self.state.put(False)
        await super().run()

    @state.accept
    async def switch(self, on: bool):
        self.state.put(on and not self.is_stuck)

class Standing(peis.Component):
    who: str
    at: list[float]
    pose = peis.Output("Pose", of="<who>")

    async def run(self):
        while True:
            self.pose.put(dict(zip(("x", "y", "heading"), self.at)))
            await asyncio.sleep(1)
"""
HOME = """
    components:
      words: {use: interpreter, with: {robots: [vacuum, porter], people: [resident], places: [dock]}}
      anchoring: {use: anchoring}
      rooms:
        use: rooms
        with: {outlines: {living: [[-1, -3], [5, 3]], bedroom: [[5, -3], [9, 3]], hall: [[-4, -3], [-1, 3]]}}
      resident: {use: person}
      vacuum-goto: {use: "doers:Doer", with: {robot: vacuum}}
      porter-goto: {use: "doers:Doer", with: {robot: porter}}
      pusher: {use: "doers:Pusher"}
      vacuum-pose: {use: "doers:Standing", with: {who: vacuum, at: [0, 0, 0]}}
      porter-pose: {use: "doers:Standing", with: {who: porter, at: [4.6, 0, 3.14]}}
      resident-pose: {use: "doers:Standing", with: {who: resident, at: [-2, 0, 0]}}
      ceiling: {use: "doers:Lamp", with: {room: living}}
      reading: {use: "doers:Lamp", with: {room: living}}
      bedside: {use: "doers:Lamp", with: {room: bedroom}}
      hall-lamp: {use: "doers:Lamp", with: {room: hall, is_stuck: true}}
    tasks:
      meet-guests: {want: [{type: Going, of: vacuum, to: hall}]}
      patrol: {want: [{type: Going, of: porter, to: living}], priority: 5}
    rules:
      private: {forbid: [{type: Going, to: bedroom}, {type: Light, room: bedroom}]}
      fragile: {forbid: [{type: Pushing, thing: vase}], when: {test/careful: true}}
    roles:
      guest: {command: [words/say, resident/say, ceiling/state], tasks: [meet-guests], read: [Rooms]}
      student: {command: [words/say, resident/say], read: [Anchors, Pose, Rooms]}
"""


def percept(shape, colour, x, y):
    return {"shape": shape, "colour": colour, "size": [0.4, 0.4, 0.4], "place": [x, y]}


SEEN = [
    percept("chair", [120, 80, 40], 3, 0),
    percept("box", [200, 30, 30], 3, 1),
    percept("box", [30, 60, 200], 3, -1),
    percept("bin", [128, 128, 128], 7, 0),
]


async def home(ecology, lab, file=HOME):
    lab.write("doers.py", PARTS)
    ecology.me.put("careful", False)
    await ecology.load(lab.write("home.yaml", file))
    ecology.me.put("percepts", {"seen": SEEN})
    await asyncio.sleep(2)

    async def say(text, **more):
        return await ecology.me.call("words/say", {"text": text, **more}, timeout=30)

    return say


async def wanted(ecology, task="words-vacuum"):
    (want,) = (await ecology.me.tasks.report(task)).wants
    return want


async def goal(ecology, task="words-vacuum"):
    return [float(each) for each in (await wanted(ecology, task)).partition("to=")[2].split(",")[0].strip('")').split()]


async def said_tasks(ecology):
    return [name for name in await ecology.me.tasks.reports() if name.startswith("words")]


@in_memory
async def test_a_sentence_becomes_a_task_from_the_view_of_the_robot_that_is_spoken_to(ecology, lab):
    say = await home(ecology, lab)
    reply = await say("Go to the box left of the chair.")
    assert reply["text"] == "Understood: vacuum goes to the red box. The task words-vacuum is running."
    assert await goal(ecology) == pytest.approx([2.35, 0.9], abs=0.3)
    assert "the blue box" in (await say("Porter, go to the box left of the chair"))["text"]
    await say("go to the dock")
    assert await wanted(ecology) == "Going(to=dock, of=vacuum)"
    await say("vacuum, stop")
    await ecology.task("words-vacuum", "stopped")
    await ecology.task("words-porter", "running")
    await say("stop!")
    await ecology.task("words-porter", "stopped")
    await say("move the blue box out of the way")
    assert await wanted(ecology) == "Pushing(thing=3.00 -1.00, of=vacuum)"
    await say("start meet guests")
    await ecology.task("meet-guests", "running")
    await say("stop the meet-guests task")
    await ecology.task("meet-guests", "stopped")


@in_memory
async def test_a_question_is_for_its_speaker_alone_and_lapses(ecology, lab):
    say = await home(ecology, lab)
    asked = await say("go to the box")
    assert (asked["outcome"], asked["options"]) == ("asked", ["the red box", "the blue box"])
    assert not await said_tasks(ecology)
    with pytest.raises(peis.Refused, match="no question is open"):
        await say("2", speaker="resident")
    with pytest.raises(peis.Refused, match="no longer open"):
        await say("2", question="another")
    assert "the blue box" in (await say("the right one", question=asked["question"]))["text"]
    await say("go to the box")
    await asyncio.sleep(121)
    with pytest.raises(peis.Refused, match="no question is open"):
        await say("1")


@in_memory
async def test_what_cannot_or_may_not_be_done_leaves_no_task(ecology, lab):
    say = await home(ecology, lab)
    ecology.me.put("careful", True)
    await ecology.start("patrol")
    await ecology.task("patrol", "running")
    for text, why in {
        "go to the bedroom": 'the rule "private"',
        "go to the bin": 'the rule "private"',
        "turn on the bedroom light": 'the rule "private"',
        "move the red box": 'the rule "fragile"',  # it may be the vase
        "fetch the red box": "I don't know where you are",
        "bring the red box to the hall": "nothing in this ecology provides Bringing",
        "porter, go to the hall": "patrol",
        "go to the box left of the sofa": 'nothing that fits "the sofa"',
        "turn on the light": "which room",
        "stop": "nothing that was asked in words",
    }.items():
        with pytest.raises(peis.Refused, match=why):
            await say(text)
    assert not await said_tasks(ecology)
    assert (await ecology.me.get("bedside/state")).value is False


@in_memory
async def test_a_rooms_lamps_are_switched_and_one_that_does_not_follow_is_named(ecology, lab):
    say = await home(ecology, lab)
    for text, is_on in (("Switch on the lights in the living room", True), ("living room light off", False)):
        await say(text)
        assert [(await ecology.me.get(f"{each}/state")).value for each in ("ceiling", "reading")] == [is_on] * 2
    with pytest.raises(peis.Refused, match="hall-lamp/state was told, but has not shown"):
        await say("turn the light on", speaker="resident")


@pytest.mark.parametrize("exempt", ["", "bedside"])
@in_memory
async def test_a_rule_binds_a_lamp_that_is_linked_by_hand_unless_it_exempts_it(ecology, lab, exempt):
    file = HOME.replace("room: bedroom}]}", f"room: bedroom}}], exempt: [{exempt}]}}")
    say = await home(ecology, lab, file + "    links: {words/lamps: [bedside/state]}\n")
    with nullcontext() if exempt else pytest.raises(peis.Refused, match='the rule "private"'):
        await say("turn on the bedroom light")
    assert (await ecology.me.get("bedside/state")).value is bool(exempt)


@pytest.mark.parametrize("door", ["words/say", "resident/say"])
@in_memory
async def test_it_has_the_speakers_rights_and_never_its_own(ecology, lab, door):
    await home(ecology, lab)
    rights = load(lab.write("home.yaml", HOME)).roles

    async def say(role, text):
        with peis.on_behalf_of(peis.Caller(role, peis.Role(role, (rights[role],)))):
            return await ecology.me.call(door, {"text": text}, timeout=30)

    for role, text, why in [
        ("student", "go to the red box", "that needs a new task"),
        ("student", "start patrol", "lacks the right `tasks`"),
        ("student", "stop patrol", "lacks the right `tasks`"),
        ("student", "turn on the living room light", "lacks the right `command`"),
        ("guest", "go to the box", "may not read Anchors"),
        ("guest", "go to the living room", "that needs a new task"),
    ]:
        with pytest.raises(peis.Refused, match=why):
            await say(role, text)
    assert {each.state for each in (await ecology.me.tasks.reports()).values()} == {"stopped"}
    assert (await ecology.me.get("ceiling/state")).value is False
    await say("guest", "go to the hall")
    await ecology.task("meet-guests", "running")
    await say("guest", "stop")
    await ecology.task("meet-guests", "stopped")
    await say("guest", "go to the hall")
    await ecology.me.call("words/say", "go to the red box")
    await ecology.task("meet-guests", "stopped")
    with pytest.raises(peis.Refused, match="words-vacuum"):
        await say("guest", "go to the hall")
    await ecology.task("meet-guests", "stopped")
    await ecology.task("words-vacuum", "running")


@in_memory
async def test_a_person_speaks_and_answers_through_their_own_component(ecology, lab):
    await home(ecology, lab)
    await ecology.me.call("resident/say", "go to the box")
    turn = (await ecology.me.get("resident/conversation")).value
    await ecology.me.call("resident/say", {"text": "2", "question": turn["question"]})
    await ecology.until("resident/conversation", lambda now: "goes to the blue box" in now["reply"])
    await ecology.me.call("resident/say", "come here")
    assert await goal(ecology) == pytest.approx([-1.4, 0], abs=0.1)


class Anchored(peis.Component):
    anchors = peis.Output("Anchors")


@in_memory
async def test_an_anchors_category_and_front_count_and_a_misshapen_one_costs_only_itself(ecology, lab):
    say = await home(ecology, lab)
    await ecology.remove("anchoring")
    other = await ecology.add("other", Anchored())
    seat = percept("box", [120, 80, 40], 3, 0) | {"category": "chair", "front": 1.57}
    balls = [percept("ball", [200, 30, 30], 3, 1), percept("ball", [30, 60, 200], 3, -1)]
    broken = [percept("ball", [0, 0, 0], float("nan"), 0), percept("ball", "red", 1, 1)]
    other.anchors.put({"anchors": [each | {"id": id} for id, each in enumerate([seat, *balls, *broken])] + [7]})
    await asyncio.sleep(1)
    assert "the blue ball" in (await say("go to the ball behind the chair"))["text"]


KEYED = """
    network: {listen: 127.0.0.1, mdns: false}
    components:
      words: {use: interpreter, device: hub}
      resident: {use: person, device: hub}
      ceiling: {use: "doers:Lamp", with: {room: living}, device: hub}
      bedside: {use: "doers:Lamp", with: {room: bedroom}, device: hub}
    tasks:
      lit: {want: [{type: Light, room: bedroom}], start: true}
    roles:
      guest: {command: [words/say, resident/say, "Light(room=living)"]}
"""


async def test_a_granted_key_switches_only_its_own_lights_by_peis_say_and_by_a_card(lab, monkeypatch):
    lab.write("doers.py", PARTS)
    lab.write("home.yaml", KEYED)
    lab.peis("key", "new", "--ecology", "default")
    lab.peis("key", "grant", "pad", "--role", "guest", "--to", "pad.key", "--file", "home.yaml")
    up = lab.spawn("up", "home.yaml")
    await eventually(lambda: "lit is running" in up.output())
    with monkeypatch.context() as patch:
        patch.setenv("PEIS_KEY", str(lab.folder / "pad.key"))
        assert lab.peis("say", "living room light on") == "Understood: switch the light in living on.\n"
        async with peis.join("pad") as pad:
            for door in ("words/say", "resident/say"):
                with pytest.raises(peis.Refused, match="lacks the right `command` for bedside/state"):
                    await pad.call(door, "turn on the bedroom light", timeout=30)
    async with peis.join("probe") as me:
        assert [(await me.get(f"{each}/state")).value for each in ("ceiling", "bedside")] == [True, False]
