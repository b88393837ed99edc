"""Outputs that a component adds while it runs."""

import asyncio

import pytest

import peis
from peis.testing import in_memory


class Driver(peis.Component):
    fixed = peis.Output("Switch", writable=True)


class Reader(peis.Component):
    reading = peis.Input("Temperature", room="hall")
    seen = peis.Output("Text")

    async def run(self):
        async for t in self.reading:
            self.seen.put(f"{t.value} from {t.address}")


@in_memory
async def test_a_late_output_is_linked_and_unlinked_as_its_properties_change(ecology):
    driver = await ecology.add("driver", Driver())
    await ecology.add("reader", Reader())
    await ecology.start("read", "Text")
    await asyncio.sleep(1)
    driver.add("a", peis.Output("Temperature", room="hall")).put(20)
    await ecology.until("reader/seen", "20 from driver/a")
    moved = driver.add("a", peis.Output("Temperature", room="attic"))
    assert await ecology.me.find("driver/a") == []
    moved.put(5)
    events = driver.add("b", peis.Output("Temperature", room="hall", event=True))
    await asyncio.sleep(5)
    await events.emit(21)
    await ecology.until("reader/seen", "21 from driver/b")


@in_memory
async def test_other_ports_must_be_added_in_setup(ecology):
    driver = await ecology.add("driver", Driver())
    for key, port in (
        ("a", peis.Input("Text")),
        ("a", peis.Output("Text", writable=True)),
        ("fixed", peis.Output("Text")),
    ):
        with pytest.raises(peis.Invalid, match="in `setup`"):
            driver.add(key, port)
    with pytest.raises(peis.Invalid, match="unknown type"):
        driver.add("a", peis.Output("Txet"))
