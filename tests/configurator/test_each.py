"""Instances for each room or camera, conditions on all outputs of a type, and jobs that keep their robot."""

import asyncio

import pytest
from home_parts import Bridge, Camera, Robot, Sensor, Switch

import peis
from peis.ecology.file.load import load
from peis.testing import in_memory

LIGHTS = """
components:
  lights: {use: "home_parts:Lights", each: EACH, with: {label: the <room>}}
tasks:
  light: {each: room, want: [{type: Flag, room: <room>}], start: true}
"""


async def room(ecology, name):
    sensors = [await ecology.add(f"{peis.escape(name)} motion {n}", Sensor(room=name)) for n in (1, 2)]
    lamps = [await ecology.add(f"{peis.escape(name)} lamp {n}", Switch(type="Light", room=name)) for n in (1, 2)]
    return sensors, lamps


@in_memory
async def test_each_room_gets_its_lights_also_one_that_comes_later(ecology, lab):
    await ecology.load(lab.write("home.yaml", LIGHTS.replace("EACH", "room")))
    assert "a provider for no room yet" in (await ecology.task("light", "waiting")).reason
    await ecology.add("cellar motion", Sensor(room="cellar"))
    rooms = {name: await room(ecology, name) for name in ("bath", "hall (up/down), west")}
    await asyncio.sleep(5)
    reports = await ecology.me.tasks.reports()
    assert {name: each.state for name, each in reports.items()} == {f"light.{peis.escape(n)}": "running" for n in rooms}
    assert (await ecology.me.get("lights.bath/label")).value == ["the bath", "bath"]
    rooms["bath"][0][1].state.put(True)
    await asyncio.sleep(1)
    assert [[lamp.sent[-1][1] for lamp in lamps] for _, lamps in rooms.values()] == [[True, True], [False, False]]


@in_memory
async def test_instances_stop_and_start_together_or_alone_and_that_is_saved(ecology, lab):
    file = lab.write("home.yaml", LIGHTS.replace("EACH", "{room: [bath, hall]}"))
    await ecology.load(file)
    for name in ("bath", "hall", "cellar"):
        await room(ecology, name)

    async def states():
        await asyncio.sleep(5)
        return {name: each.state for name, each in (await ecology.me.tasks.reports()).items()}

    await ecology.task("light.bath", "running")
    await ecology.stop("light.bath")
    await ecology.remove("configurator")
    await ecology.start("light.hall")
    assert await states() == {"light.bath": "stopped", "light.hall": "running"}
    await ecology.stop("light")
    assert set((await states()).values()) == {"stopped"}
    await ecology.start("light")
    assert set((await states()).values()) == {"running"}


@in_memory
async def test_a_detector_for_each_camera_feeds_one_tracker_as_cameras_come_and_go(ecology, lab):
    text = """
    components:
      detector: {use: "home_parts:Detector", each: camera, needs: [{type: Mass, of: <camera>}]}
      tracker: {use: "home_parts:Tracker"}
    tasks:
      track: {want: [Data], start: true}
    """
    await ecology.load(lab.write("lab.yaml", text))
    for name in "abc":
        await ecology.add(f"camera {name}", Camera(of=name))
    await ecology.until("tracker/tracks", ["detector.a/seen", "detector.b/seen", "detector.c/seen"])
    assert (await ecology.me.get("tracker/tracks")).age >= 3
    run = (await ecology.task("track", "running", using="detector.c")).version
    await ecology.remove("camera a")
    await ecology.until("tracker/tracks", ["detector.b/seen", "detector.c/seen"])
    await ecology.add("camera d", Camera(of="d"))
    await ecology.until("tracker/tracks", ["detector.b/seen", "detector.c/seen", "detector.d/seen"])
    assert (await ecology.task("track", "running", using="detector.d")).version == run


@in_memory
async def test_all_any_and_no_with_sensors_that_are_unlisted_offline_and_removed(ecology):
    bridge = await ecology.add("bridge", Bridge())
    for word, value in (("all", False), ("any", True), ("no", True)):
        await ecology.add(word, Sensor(type="Flag", value=True), when={f"{word} Open(room=bath)": value})

    async def holding():
        await asyncio.sleep(0.5)
        return {t.owner for t in await ecology.me.find("*/state")} & {"all", "any", "no"}

    a, b = [await bridge.find(name, Sensor(type="Open", room="bath", value=False)) for name in "ab"]
    await bridge.find("elsewhere", Sensor(type="Open", value=True))
    assert await holding() == set()
    bridge.has_listed = True
    assert await holding() == {"all", "no"}
    a.outage = "offline"
    assert await holding() == {"no"}
    b.state.put(True)
    assert await holding() == {"any"}
    b.state.put(False)
    await bridge.drop("a")
    assert await holding() == {"all", "no"}
    await ecology.remove("bridge")
    assert await holding() == {"no"}


async def robots(ecology, **uses):
    log = []

    async def follow(updates):
        async for t in updates:
            log.append(t.value)

    for cost, name in enumerate(("near", "far"), 1):
        await ecology.add(name, Robot(of=name, places=[]), cost=cost, uses=uses.get(name, [name]))
    return log, asyncio.create_task(follow(await ecology.me.subscribe("*/log").__aenter__()))


@pytest.mark.parametrize("preempt", [True, False])
@in_memory
async def test_no_priority_takes_a_resource_that_cannot_be_preempted(ecology, lab, preempt):
    log, _ = await robots(ecology, near=["near", "corridor"], far=["far", "corridor"])
    await ecology.load(lab.write("lab.yaml", f"resources: {{corridor: {{preempt: {preempt}}}}}"))
    await ecology.start("slow", "Going(of=far, to=a)")
    await asyncio.sleep(50)
    await ecology.start("urgent", "Going(to=b)", priority=9)
    if not preempt:
        assert "far holds corridor for slow" in (await ecology.task("urgent", "waiting")).alternatives[-1].reason
    await ecology.task("urgent", "done", timeout=200)
    first = ["far leaves for a"] + ["far is at a"] * (not preempt)
    assert log[: len(first) + 2] == [*first, "near leaves for b", "near is at b"]


@in_memory
async def test_a_job_with_same_never_changes_robot(ecology, lab):
    log, _ = await robots(ecology)
    steps = "[{want: [{type: Going, to: a}]}, {want: [{type: Going, to: b}]}]"
    file = lab.write("lab.yaml", f"tasks: {{job: {{same: [of], start: true, steps: {steps}}}}}")
    await ecology.load(file)
    await asyncio.sleep(50)
    await ecology.me.set("near/@cost", 50, force=True)
    await ecology.start("urgent", "Going(of=near, to=c)", priority=9)
    await asyncio.sleep(20)
    await ecology.remove("configurator")
    await ecology.load(file)
    await ecology.task("job", "done", timeout=500)
    assert [line for line in log if " at " in line] == ["near is at c", "near is at a", "near is at b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks: {t: {at: '25:00', set: {a/b: 1}}}", "no time to start at"),
        ("tasks: {t: {at: '0 0 30 2 *', set: {a/b: 1}}}", "no time to start at"),
        ("tasks: {t: {at: '7:00', start: true, set: {a/b: 1}}}", "starts by itself"),
        ("tasks: {t: {set: {a/b: 1}, within: soon}}", "no length of time"),
        ("tasks: {t: {set: {a/b: 1}, else: tel}, tell: {call: {a/b: 1}}}", 'Did you mean "tell"'),
        ("tasks: {t: {set: {a/b: 1}, else: u}, u: {call: {a/b: 1}, else: t}}", "in a circle"),
        (
            "tasks: {t: {each: {r: [a, b]}, set: {a/b: 1}, else: u}, u: {each: {r: [a]}, set: {a/b: 1}}}",
            'does not list "b"',
        ),
        ("tasks: {t: {set: {door: true}}}", "needs an owner and a key"),
        ("tasks: {t: {set: {a/b: null}}}", "say what to set"),
        ("tasks: {t: {set: {<room>/b: 1}}}", "nothing gives a value to <room>"),
        ("tasks: {t: {at: '7:00'}}", '"want" is missing'),
        ("tasks: {t: {each: room, want: [Light]}}", "no want has <room>"),
        ("tasks: {t: {each: {room: []}, want: [Light]}}", "names one variable"),
        ("tasks: {t: {same: [off], want: [Going]}}", 'Did you mean "of"'),
        ("tasks: {t: {while: {any Leek: true}, call: {a/b: 1}}}", 'Did you mean "Leak"'),
        ("tasks: {t: {while: {every Leak: true}, call: {a/b: 1}}}", "write all, any or no"),
        ("tasks: {t: {while: {any Leak: wet}, call: {a/b: 1}}}", "a Leak must be"),
        ("tasks: {t: {while: {any Leak: {for: 1h}}, call: {a/b: 1}}}", "the condition is empty"),
        ("tasks: {t: {while: {any Leak: {is: true, for: 1 fortnight}}, call: {a/b: 1}}}", "no length of time"),
        ("components: {l: {use: 'home_parts:Lights', each: rom}}", "none of its required ports has <rom>"),
        ("components: {l: {use: 'home_parts:Sensor', each: {room: [a]}, with: {room: b}}}", "leave that out"),
        ("components: {p: {run: [sleep], needs: [{type: Light, safe: false}]}}", "needs `command: true`"),
        ("{components: {c: {use: person}}, tasks: {t: {call: {c/tel: hello}}}}", 'Did you mean "tell"'),
        ("{components: {c: {use: person}}, tasks: {t: {call: {c/tell: {txt: hello}}}}}", 'unknown argument "txt"'),
        ("resources: {corridor: {premept: false}}", 'Did you mean "preempt"'),
    ],
)
def test_a_mistake_is_found_at_its_line(lab, text, message):
    with pytest.raises(peis.Invalid, match=f"bad.yaml:1: .*{message}"):
        load(lab.write("bad.yaml", text))
