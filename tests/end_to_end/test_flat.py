import asyncio
import json
import os
import signal

import pytest
from lab import ROOT, SOAK, pid_of, task_is, until


@pytest.mark.long
@pytest.mark.timeout(400)
@pytest.mark.parametrize("seed", range(1, 11 if SOAK else 2))
def test_the_demo_cleans_the_flat(lab, seed):
    verdict = json.loads(lab.peis("demo", "--check", "--seed", seed, "--json"))
    assert verdict["faults"] == []
    assert verdict["position_error"]["tracker"] < verdict["position_error"]["odometry"]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_the_drive_stops_by_itself_without_its_navigator(lab, me, fault):
    lab.spawn("up", str(ROOT / "configs" / "flat.yaml"), "--ecology", "default")
    await task_is(me, "clean", "running")
    await until(me, "drive/velocity", lambda velocity: velocity["linear"] > 0.2)
    for name in ("configurator", "navigator"):  # so that nobody else can have stopped it
        os.kill(await pid_of(me, name), signal.SIGSTOP if name == "configurator" else fault)
    status = await until(me, "drive/@status", lambda status: status["state"] == "waiting")
    assert "navigator/command is" in status["reason"]
    assert not (await me.call("world/truth"))["powered"]
    while (await me.call("world/truth"))["speeds"]["vacuum"] > 0.001:
        await asyncio.sleep(0.05)
