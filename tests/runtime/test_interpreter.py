"""Two things that peis learns from CPython's internals, which change between its versions."""

import asyncio

import numpy as np
import pytest

from peis import blocks
from peis.runtime.component.cancelling import cancel_gently

SIZE = 3 * blocks.SMALL


@pytest.fixture
def empty_pool(monkeypatch):
    monkeypatch.setattr(blocks, "_pool", [])


@pytest.mark.parametrize("hold", [lambda view: view, lambda view: np.frombuffer(view.toreadonly())[5:]])
def test_a_buffer_is_reused_when_nothing_holds_it_and_not_before(empty_pool, hold):
    for _ in range(300):  # enough for the interpreter to specialise the code
        view = blocks.allocate(SIZE)
        first, held = view.obj.id, hold(view)
        del view
        assert blocks.allocate(SIZE).obj.id != first
        del held
        assert blocks.allocate(SIZE).obj.id == first


def test_a_full_pool_gives_up_only_the_buffers_that_nothing_holds(empty_pool):
    views = [blocks.allocate(SIZE) for _ in range(blocks._MOST)]
    del views[1:]
    other = blocks.allocate(2 * SIZE)
    assert {views[0].obj.id, other.obj.id} <= blocks.pooled()
    assert len(blocks.pooled()) < blocks._MOST


@pytest.mark.parametrize("failing", [True, False])
async def test_cancelling_waits_for_a_finally_that_an_error_began_and_for_nothing_else(monkeypatch, failing):
    monkeypatch.setattr("peis.runtime.component.cancelling.CLEANUP", 60)
    waiting, go_on = asyncio.Event(), asyncio.Event()

    async def inner():
        try:
            if failing:
                raise OSError("the fault")
        finally:
            waiting.set()
            await go_on.wait()

    async def outer():
        await inner()

    task = asyncio.create_task(outer())
    await waiting.wait()
    cancel_gently(task)
    go_on.set()
    await asyncio.wait([task])
    assert isinstance(task.exception(), OSError) if failing else task.cancelled()
