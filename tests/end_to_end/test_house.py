"""`peis demo house`, and the guide's file with its real times."""

import asyncio
import subprocess
import sys
import time

import pytest
from demos import changed, judged, run
from lab import ROOT, SOAK
from manual import blocks
from ruamel.yaml import YAML

from peis.testing import in_memory


def guides_file():
    text = blocks(ROOT / "docs" / "how-to" / "run-a-whole-home.md")[0].body
    return YAML(typ="safe").load(text)


@pytest.mark.long
@pytest.mark.timeout(200)
@pytest.mark.parametrize("seed", range(10) if SOAK else [1])
def test_the_demo_passes(lab, seed):
    verdict = run(lab, "house", "--seed", seed)
    assert verdict["faults"] == []
    assert len(verdict["heater_off_after"]) == 3
    assert verdict["door_locked"] == (seed % 2 == 0)


@pytest.mark.long
@pytest.mark.timeout(200)
def test_the_judge_misses_nothing_that_is_left_out(lab):
    faults = "; ".join(run(lab, "house", *(f"--without={each}" for each in ("lights", "lock-up", "leak")))["faults"])
    for fault in ("did not light", "did not lock at 23:00", "told of the leak 0 times"):
        assert fault in faults
    assert "heater" not in faults


@pytest.mark.long
@pytest.mark.timeout(200)
@pytest.mark.skipif(not SOAK, reason="it takes another minute")
async def test_the_judge_fails_a_careless_file(lab):
    text = changed(
        "house",
        ("linger: 1s", "linger: 0.1s, dark: 1000"),
        ("target: 21,", "target: 21, outlier: 50,"),
        ('when: {"all Open(room=<room>)": false}', ""),
        ("for: 10s", "for: 4s"),
    )
    faults = "; ".join((await judged(lab, "house", text))["faults"])
    for fault in ("did not linger", "in daylight", "the living room", "in spite of an open window", "too early"):
        assert fault in faults


def test_the_demo_imports_no_extra():
    modules = "peis_sim.judges.house, peis_components.home.lighting, peis_components.home.thermostat"
    code = f"import sys, {modules}, peis_components.people.person; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"mujoco", "aiomqtt", "apprise", "sklearn", "skimage", "cv2"} & set(loaded)


def test_the_demos_file_is_the_guides_with_shorter_times():
    text = changed(
        "house",
        ("linger: 1s", "linger: 2m"),
        (", least_time: 0.5s", ""),
        ('"*/20 * * * * *"', '"23:00"'),
        ("within: 3s", "within: 10m"),
        ("for: 10s", "for: 12h"),
    )
    demo, guide = YAML(typ="safe").load(text), guides_file()
    assert demo["tasks"] == guide["tasks"]
    assert all(demo["components"][name] == guide["components"][name] for name in ("lights", "heat"))


@pytest.mark.parametrize("is_offline", [False, True])
@in_memory
async def test_a_night_at_its_real_length(ecology, lab, is_offline):
    file = guides_file()
    file["components"]["home"] = {"use": "sim-house", "with": {"pace": 0.001}}
    YAML(typ="safe").dump(file, lab.folder / "flat.yaml")
    ecology.set_time("2027-01-15 22:50")
    began = time.time()
    await ecology.load(lab.folder / "flat.yaml")

    async def until(minutes):
        """Return the devices' states and what the carer was told, that long after 22:50."""
        await asyncio.sleep(began + 60 * minutes - time.time())
        messages = (await ecology.me.get("carer/messages")).value
        return (await ecology.me.call("home/truth"))["states"], [each["text"] for each in messages]

    await until(2)
    await ecology.me.call("home/handle", {"device": "front door", "state": False})
    if is_offline:
        await ecology.me.call("home/fail", {"device": "front door"})
    for minute, is_moving in ((3, True), (4, False)):
        await until(minute)
        await ecology.me.call("home/handle", {"device": "hall motion", "state": is_moving})
    assert (await until(5.9))[0]["hall lamp"]
    assert not (await until(6.1))[0]["hall lamp"]
    assert not (await until(9.9))[0]["front door"]
    assert (await until(10.1))[0]["front door"] != is_offline
    assert (await until(19.9))[1] == []
    told = ["The front door did not lock."] if is_offline else []
    assert (await until(20.1))[1] == told
    await ecology.me.call("home/mend", {"device": "front door"})
    states, messages = await until(4 + 12 * 60 - 1)
    assert (states["front door"], messages) == (not is_offline, told)
    assert (await until(4 + 12 * 60 + 1))[1] == [*told, "No movement for 12 hours."]
