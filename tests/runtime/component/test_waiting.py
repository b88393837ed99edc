"""A component that is held up says by what."""

import asyncio
import inspect

from lab import until

import peis
from peis.testing import in_memory


class Courier(peis.Component):
    going = peis.Output("Going")

    async def run(self):
        self.going.put({"state": "driving"})
        self.waiting_for = "the lift"
        await asyncio.sleep(60)
        self.waiting_for = ""
        await super().run()


@in_memory
async def test_it_keeps_its_task_and_its_outputs_and_both_reports_give_the_reason(ecology):
    await ecology.add("courier", Courier(), on_demand=True)
    await ecology.start("go", "Going")
    await asyncio.sleep(59)
    report = await ecology.task("go", "running")
    assert report.reason == "courier is held up: it waits for the lift"
    assert (await ecology.me.get("courier/@status")).value["reason"] == "it waits for the lift"
    assert await ecology.me.find("courier/going")
    await asyncio.sleep(2)
    assert not (await ecology.task("go", "running")).reason


async def test_the_commands_show_it(lab, me):
    lab.write("courier.py", f"import asyncio\nimport peis\n{inspect.getsource(Courier)}")
    file = """
        components: {courier: {use: "courier:Courier"}}
        tasks: {go: {want: [Going], start: true}}
        """
    lab.spawn("up", lab.write("ecology.yaml", file))
    await until(me, "configurator/@task/go", lambda report: "lift" in report["reason"])
    assert "courier is held up: it waits for the lift" in lab.peis("task", "why", "go")
    row = next(line for line in lab.peis("ls").splitlines() if line.startswith("courier"))
    assert "waiting" in row and "it waits for the lift" in row
