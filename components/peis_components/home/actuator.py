"""Lets a task do something to a thing that has an action for it."""

import asyncio
from typing import Annotated, Any

from msgspec import Meta

import peis


class Actuator(peis.Component):
    """It is done when the thing's own tuples say so. It calls nothing if they do already."""

    act: str
    call: str
    until: Annotated[dict[str, Any], Meta(min_length=1)]
    timeout: Annotated[float, Meta(gt=0)] = 30
    on_demand = True
    obeys = ["room", "of"]  # it goes by the thing's room, and acts for no robot

    def setup(self) -> None:
        peis.unmet(self.until, {})
        self._done = self.add("done", peis.Output(self.act, thing="<thing>"))

    async def run(self) -> None:
        thing = self.bound["thing"]
        tests = {f"{thing}/{key}": test for key, test in self.until.items()}
        self._done.put(False)
        async with self.me.view(*tests) as facts:
            if peis.unmet(tests, facts):
                room = next((t.value for t in await self.me.find(f"{thing}/room") if isinstance(t.value, str)), None)
                rules = await self.me.rules.current()
                if rule := rules.forbidding(self.act, thing=thing, room=room):
                    why = f", as {thing} has no `room`" if room is None else ""
                    raise peis.Error(f'the rule "{rule}" forbids it{why}')
                await self.me.call(f"{thing}/{self.call}", timeout=self.timeout)
                try:
                    await asyncio.wait_for(facts.until(lambda: not peis.unmet(tests, facts)), self.timeout)
                except TimeoutError:
                    failure = peis.unmet(tests, facts)
                    raise peis.Error(f"{self.timeout:g} s after {self.call}, {failure}") from None
        self._done.put(True)
