"""How an action is started, and what it may return."""

import asyncio
import gc

import pytest

import peis


@pytest.mark.parametrize("lookup", [dict.get, dict.__getitem__])
async def test_an_action_may_return_a_dict_whose_keys_are_its_attributes(lookup):
    dotted = type("Dotted", (dict,), {"__getattr__": lookup})
    async with peis.join("robot") as me:
        me.serve("where", lambda: dotted(x=1))
        assert await me.call("robot/where") == {"x": 1}


@pytest.mark.skipif(not hasattr(asyncio, "eager_task_factory"), reason="eager tasks came with Python 3.12")
async def test_actions_are_served_on_a_loop_with_eager_tasks(caplog):
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    async with peis.join("robot") as me:
        me.serve("count", lambda: 1)
        assert await me.call("robot/count") == 1
    gc.collect()  # which is when a task that has failed says so
    assert not caplog.records
