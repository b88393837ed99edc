import asyncio
from random import Random

import pytest

import peis
from peis.runtime.component import leases as bookings
from peis.runtime.component.keeper import keep
from peis.space import limits
from peis.space.space import Space
from peis.testing import in_memory


class Arm(peis.Component):
    grip = peis.Output("Switch", of="arm")
    speed = peis.Writable(float, default=1)
    uses = ["arm"]
    on_demand = True

    async def run(self):
        try:
            self.grip.put(True)
            self.me.put("lease", self.leases["arm"])
            await asyncio.Future()
        finally:
            self.me.put("lease", None)

    @peis.action
    async def wave(self):
        return "waved"


class Operator(peis.Component):
    grip = peis.Input("Switch", of="arm")
    said = peis.Output("Button")

    async def run(self):
        self.said.put(await self.me.call("arm/wave"))
        await asyncio.Future()


@in_memory
async def test_a_booked_component_obeys_only_its_task_or_force(ecology):
    me = ecology.me
    await ecology.add("arm", Arm())
    await ecology.add("operator", Operator())
    assert await me.call("arm/wave") == "waved"
    await ecology.start("greet", "Button")
    await ecology.until("operator/said", "waved")
    for request in (me.call("arm/wave"), me.set("arm/speed", 2)):
        with pytest.raises(peis.Refused, match="the task greet has booked"):
            await request
    assert await me.call("arm/wave", force=True) == "waved"
    await me.set("arm/speed", 2, force=True)
    await ecology.stop("greet")
    await ecology.task("greet", "stopped")
    assert await me.call("arm/wave") == "waved"


@in_memory
async def test_with_no_keeper_the_holder_stops_by_itself_and_the_task_waits(ecology):
    await ecology.add("arm", Arm())
    await ecology.start("hold", "Switch")
    await ecology.until("arm/lease", 1)
    await ecology.remove("configurator")
    await ecology.remove("arm@keeper")
    gone = ecology.now
    await ecology.until("arm/lease", None)
    assert ecology.now - gone <= bookings.VALID + 0.01
    await ecology.start("hold")
    assert "keeper of arm is out of reach" in (await ecology.task("hold", "waiting")).alternatives[0].reason
    keeper = asyncio.create_task(keep("arm@keeper"))
    await ecology.until("arm/lease", 2)
    await ecology.remove("arm")
    keeper.cancel()


@in_memory
async def test_a_keeper_waits_out_a_lease_even_across_its_own_restart(ecology):
    async def book(holder):
        request = {"resource": "arm", "holder": str(holder), "incarnation": holder, "process": None, "number": None}
        return await ecology.me.call("arm@keeper/book", request)

    keeper = asyncio.create_task(keep("arm@keeper"))
    assert await book(1) == 1
    keeper.cancel()
    await asyncio.wait([keeper])
    keeper = asyncio.create_task(keep("arm@keeper"))
    await asyncio.sleep(bookings.TERM - 0.1)
    with pytest.raises(peis.Refused, match="1 holds it"):
        await book(2)
    await asyncio.sleep(0.2)
    assert await book(2) == 2
    keeper.cancel()


@in_memory
async def test_a_component_wired_by_hand_books_too(ecology):
    await ecology.add("arm", Arm())
    await ecology.start("hold", "Switch")
    await ecology.task("hold", "running")
    await ecology.add("operator", Operator(), links={"grip": "arm/grip"}, uses=("arm",))
    await ecology.until("operator/@status", lambda status: status["reason"] == "it cannot book arm: arm holds it")


def test_a_resource_and_a_template_that_it_fits_have_one_keeper():
    templates = ["hall-boiler", "<room>-boiler", "<place>-boiler"]
    names = {each: bookings.keeper_name(each, templates) for each in (*templates, "bath-boiler", "boiler")}
    assert names["bath-boiler"] == names["<room>-boiler"] == names["<place>-boiler"]
    assert len(set(names.values())) == 3


@in_memory
@pytest.mark.parametrize(("has_left", "others"), [(True, 0), (False, 0), (False, limits.REMEMBERED)])
async def test_a_keeper_waits_for_a_silent_process_to_end_only_if_its_keeper_never_left(ecology, has_left, others):
    node = ecology.me.node
    far = Space(node.space.ecology, Random(1), node.now())

    def exchange():
        for sender, receiver in [(far, node.space), (node.space, far)] * 3:
            for cable, frames in sender.flush(node.now()):
                receiver.receive(cable, frames, node.now())

    owners = [far.add_owner(name, print, print) for name in ["arm@keeper", *map(str, range(others))]]
    for space in (far, node.space):
        space.connect(b"cable", False, node.now())
    exchange()
    living = {far.node}
    node.is_local = living.__contains__
    keeper = asyncio.create_task(keep("arm@keeper"))
    await asyncio.sleep(0.1)
    if has_left:
        far.remove_owner(owners[0])
        exchange()
    node.space.disconnect(b"cable", node.now())
    node.poke()
    await asyncio.sleep(bookings.TERM)
    assert ("arm@keeper" in node.space.owners) == has_left
    living.clear()
    await ecology.me.get("arm@keeper/@member")
    keeper.cancel()


async def test_a_process_that_waits_for_its_disk_as_it_leaves_no_longer_counts_as_there():
    async with peis.join("slow") as me:
        node, seen = me.node, []
        close = node.disk.close
        node.disk.close = lambda: (seen.append(node.is_local(node.space.node)), close())
        assert node.is_local(node.space.node)
    assert seen == [False]


@in_memory
async def test_a_keeper_takes_over_from_one_on_its_own_machine(ecology):
    first = asyncio.create_task(keep("arm@keeper"))
    await ecology.me.get("arm@keeper/@member")
    await ecology.add("arm", Arm())
    await ecology.start("hold", "Switch")
    await ecology.until("arm/lease", 1)
    first.cancel()
    await asyncio.sleep(60)
    await ecology.task("hold", "running")
