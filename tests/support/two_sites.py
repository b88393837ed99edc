"""Ecologies in memory, joined by `use: site` over a simulated NATS whose packets can be cut, delayed and lost."""

import asyncio
import functools
import inspect
import json
import random
from contextlib import AsyncExitStack

import peis_devices.site

import peis
from peis.ecology.file.load import load
from peis.runtime import system
from peis.runtime.component.host import Host
from peis.runtime.rights.role import Policy
from peis.testing import Ecology, in_memory


class Wire:
    def __init__(self, stack, lab):
        self.delay, self.loss, self.is_cut, self.carried = 0.01, 0.0, False, []
        self.held = None  # a list: packets wait in it, as they do in a socket while the link is out
        self._stack, self._lab, self._ears, self._random = stack, lab, {}, random.Random(1)
        self._last = 0.0

    async def site(self, name, roles=None, **settings):
        """Start an ecology with a site of its name."""
        me = await self._stack.enter_async_context(peis.join("test", ecology=name, listed=False))
        ecology = Ecology(me, await self._stack.enter_async_context(Host(name)))
        self._stack.push_async_callback(ecology._close)
        await self.set_roles(ecology, roles or {})
        await ecology.add("site", peis_devices.site.Site(server="nats.test", name=name, **settings))
        return ecology

    async def set_roles(self, ecology, roles):
        file = self._lab.write("roles.json", json.dumps({"components": {}, "roles": roles}))
        ecology.me.put(system.ROLES, Policy(load(file).roles))

    def send(self, subject, data):
        self.carried.append((subject, data))
        if self.held is not None:
            self.held.append((subject, data))
        elif not self.is_cut and self._random.random() >= self.loss:
            loop = asyncio.get_running_loop()
            self._last = max(self._last + 1e-5, loop.time() + self.delay)
            loop.call_at(self._last, self._arrive, subject, data)

    def release(self):
        held, self.held = self.held, None
        for each in held:
            self.send(*each)

    def _arrive(self, subject, data):
        for hear in self._ears.get(subject.split(".")[2], ()):
            hear(subject, data)

    def client(wire, urls, name, login, tls):
        class Client:
            problem, hindrance, largest = "", "", 1 << 20

            async def publish(self, subject, data):
                wire.send(subject, data)

            async def keep(self, subject, hear, changed):
                wire._ears.setdefault(name, []).append(hear)
                try:
                    await asyncio.Future()
                finally:
                    wire._ears[name].remove(hear)

        return Client()


def wired(test):
    """As `in_memory`, for a test that takes a `Wire`. It fails if a site's component does."""

    @in_memory
    async def run(_, monkeypatch, lab, caplog, **arguments):
        async with asyncio.timeout(3000), AsyncExitStack() as stack:
            wire = Wire(stack, lab)
            monkeypatch.setattr(peis_devices.site, "Server", wire.client)
            await test(wire, **arguments)
        errors = [each for each in caplog.records if each.levelname == "ERROR"]
        assert [each.getMessage() for each in errors if each.name in ("site", "peis", "asyncio", "configurator")] == []

    own = list(inspect.signature(test).parameters.values())[1:]
    fixtures = list(inspect.signature(run).parameters.values())[:3]
    signature = inspect.Signature([*fixtures, *own])
    functools.update_wrapper(run, test)
    del run.__wrapped__
    run.__signature__ = signature
    return run
