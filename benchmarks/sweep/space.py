"""The tuple space: keys, subscriptions and saved tuples."""

import asyncio

import peis
from sweep import case


@case("saving tuples", "Python", 1000, "tuples")
async def save(size, meter):
    async with peis.join("a") as me:
        with meter:
            await asyncio.gather(*(me.save(f"k/{number}", number) for number in range(size)))
        assert len(await me.find("a/k/*")) == size
