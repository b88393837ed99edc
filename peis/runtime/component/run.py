"""One call of a component's `run`, from its start to its ending."""

import asyncio
import contextvars
import logging
from collections.abc import Callable
from contextlib import suppress

from peis.errors import Error, describe
from peis.reasons import Kind, because
from peis.runtime.commands.channels import Channels
from peis.runtime.component.cancelling import cancel_gently
from peis.runtime.component.component import Component
from peis.runtime.component.lifecycle import Ending

_LAST_COMMANDS = 0.7


class Run:
    def __init__(self, component: Component, awaits_readers: bool, changed: Callable[[], None]) -> None:
        """`changed` is called when it first waits, and when it has ended."""
        self._component, self._loop = component, component.me.node.loop
        self._making_safe: asyncio.Task[None] | None = None
        component._threads.is_stopping = False
        # In a context of its own: if an action has set this off, `run` must not report to its caller.
        self._task = self._loop.create_task(self._call(awaits_readers), context=contextvars.Context())
        self._task.add_done_callback(lambda _: changed())
        self._loop.call_soon(changed)

    @property
    def ending(self) -> Ending | None:
        if not self._task.done():
            return None
        return Ending(was_cancelled=True) if self._task.cancelled() else self._task.result()

    def cancel(self, channels: list[Channels]) -> None:
        """Send the safe values first. Once a driver or a bridge has stopped, nobody can switch its heaters off."""
        if owing := [each for each in channels if each.has_debts]:
            self._making_safe = self._loop.create_task(self._cancel_once_safe(owing))
        else:
            self._cancel()

    async def _cancel_once_safe(self, owing: list[Channels]) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(each.make_safe() for each in owing)), _LAST_COMMANDS)
        if not self._task.done():
            self._cancel()

    def _cancel(self) -> None:
        self._component._threads.is_stopping = True
        cancel_gently(self._task)

    async def _call(self, awaits_readers: bool) -> Ending:
        component = self._component
        if awaits_readers:
            # Its consumers have subscribed, but the word to start may have overtaken their subscriptions.
            await component.me.node.settle()
        try:
            await component.run()
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:  # also those that would end the whole daemon
            detail = f"it called exit({error.code!r})" if isinstance(error, SystemExit) else describe(error)
            has_traceback = not isinstance(error, Error | SystemExit)
            logging.getLogger(component.me.name).error("failed: %s", detail, exc_info=error if has_traceback else None)
            return Ending(because(Kind.RAISED, detail=detail))
        finally:
            await component._threads.drained()
            component._threads.is_stopping = False
        return Ending()
