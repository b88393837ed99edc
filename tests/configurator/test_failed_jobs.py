"""What a component failed at for one task is not held against the next."""

import asyncio

import pytest

import peis
from peis.testing import in_memory


class Driver(peis.Component):
    going = peis.Output("Going", to="<to>")

    async def run(self):
        if self.bound["to"] == "closet":
            raise peis.Error("there is no way to closet")
        await super().run()


@pytest.mark.parametrize("second", ["first", "second"])
@in_memory
async def test_a_new_job_is_not_blamed_for_the_last_ones_failure(ecology, second):
    await ecology.add("goto", Driver())
    await ecology.start("first", {"type": "Going", "to": "closet"})
    await asyncio.sleep(5)
    assert "no way to closet" in str((await ecology.task("first", "failed")).obstacle)
    await ecology.stop("first")
    await ecology.start(second, {"type": "Going", "to": "kitchen"})
    await asyncio.sleep(0.5)
    report = (await ecology.me.get(f"configurator/@task/{second}")).value
    assert report["state"] == "waiting" and "no way" not in str(report)
    assert "pauses after failing at another job (to=closet)" in str(report)
    await ecology.task(second, "running", using="goto")
