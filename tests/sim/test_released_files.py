"""The ecology files of release 0.1.0, of which `released/` holds copies, are still valid and still run."""

from pathlib import Path

import pytest
from demos import judged
from lab import SOAK, task_is, until

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("path", sorted(RELEASED.rglob("*.yaml")), ids=lambda path: path.stem)
def test_a_released_file_is_valid(lab, path):
    assert "is valid" in lab.peis("check", path)


@pytest.mark.long
@pytest.mark.timeout(400)
@pytest.mark.parametrize("name", ["evening", *(["parcel", "odour", "aisles", "flat", "push", "arena"] if SOAK else [])])
async def test_a_released_demo_passes(lab, name):
    assert (await judged(lab, name, (RELEASED / f"{name}.yaml").read_text()))["faults"] == []


@pytest.mark.parametrize(
    ("name", "task", "address", "key"),
    [
        ("flat", "clean", "navigator/progress", "area"),
        ("push", "learn", "learner/models", "models"),
        ("arena", "explore", "curiosity/progress", "tried"),
    ],
)
async def test_a_long_released_demo_gets_going(lab, me, monkeypatch, name, task, address, key):
    monkeypatch.setenv("PEIS_DEMO_SPEED", "20")
    lab.spawn("up", RELEASED / f"{name}.yaml", "--ecology", "default")
    await until(me, "configurator/@types")
    await me.call("configurator/start", task)
    await task_is(me, task, "running")
    await until(me, address, lambda progress: progress[key])
