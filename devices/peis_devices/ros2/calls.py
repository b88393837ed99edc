"""Calls a robot's services and actions."""

import asyncio
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import peis
from peis_devices.ros2.interfaces import fill, interface
from peis_devices.ros2.node import Quality
from peis_devices.ros2.session import Session
from peis_devices.ros_messages.plain import to_plain
from peis_devices.ros_messages.topics import key_of

_GOALS = "@goals"
_TICK = 0.05  # seconds
_TO_ACCEPT = 10.0
_TO_ANSWER = 0.5
_TO_STOP = 1.0  # of the 1.5 s that a lost lease leaves us
_DOUBTS = 30  # times that a server must deny a goal which may still be on its way to it
_UNKNOWN_GOAL, _TERMINATED = 2, 3  # of action_msgs/srv/CancelGoal
_SUCCEEDED, _CANCELED = 4, 5  # of action_msgs/msg/GoalStatus


def _request(message: Any, fields: dict[str, Any]) -> Any:
    try:
        return fill(message, fields)
    except peis.Invalid as error:
        raise peis.Refused(str(error)) from None


def _id(goal: str) -> dict[str, Any]:
    return {"goal_id": {"uuid": bytes.fromhex(goal)}}


async def _nothing() -> None:
    pass


def _report(feedback: Any) -> None:
    with suppress(peis.TooLarge):
        peis.progress(to_plain(feedback))


class Service:
    def __init__(self, session: Session, name: str, type: str) -> None:
        self._node, self._name = session.node, name
        self._client = session.node.client(name, interface(type))

    async def call(self, /, **fields: Any) -> Any:
        request = _request(self._client.srv_type.Request(), fields)
        if not self._node.is_served(self._client):
            raise peis.Refused(f"nobody serves {self._name}")
        return to_plain(await self._node.ask(self._client, request))


class Action:
    """A server goes on with a goal whose client has gone, so each goal that we leave is owed a cancellation.

    It uses the action's three services directly, as rclpy's client can cancel only a goal whose handle it holds.
    """

    def __init__(self, session: Session, name: str, type: str) -> None:
        self.name, self.interface = name, type
        self._node, self._bridge = session.node, session.bridge
        self._type, self._marks = interface(type), f"{_GOALS}/{key_of(name)}"
        self._send, self._result, self._cancel = (
            session.node.client(f"{name}/_action/{verb}", service)
            for verb, service in (
                ("send_goal", self._type.Impl.SendGoalService),
                ("get_result", self._type.Impl.GetResultService),
                ("cancel_goal", self._type.Impl.CancelGoalService),
            )
        )
        self._under_way: dict[str, deque[Any]] = {}  # each with its unread feedback
        self._owed: dict[str, int] = {}  # each with how many more denials it takes
        session.node.subscribe(
            f"{name}/_action/feedback", self._type.Impl.FeedbackMessage, Quality(depth=10), self._hear
        )

    def _hear(self, arrival: Any) -> None:
        if self._under_way:
            message = arrival.message()
            if (unread := self._under_way.get(bytes(message.goal_id.uuid).hex())) is not None:
                unread.append(message.feedback)

    @property
    def is_served(self) -> bool:
        return all(map(self._node.is_served, (self._send, self._result, self._cancel)))

    @property
    def is_owed_a_stop(self) -> bool:
        return bool(self._owed)

    async def call(self, /, **fields: Any) -> Any:
        """Send a goal, report its feedback as progress, and return its result. Cancelling the call cancels the goal."""
        return await self.run(fields)

    async def run(
        self,
        fields: dict[str, Any],
        hear: Callable[[Any], None] = _report,
        check: Callable[[], Awaitable[None]] = _nothing,
    ) -> Any:
        """`check` is awaited 20 times a second. If it raises, the goal is cancelled."""
        goal, doubts = uuid.uuid4().hex, _DOUBTS
        request = fill(self._send.srv_type.Request(), _id(goal))
        request.goal = _request(self._type.Goal(), fields)
        if not self.is_served:
            raise peis.Refused(f"nobody serves {self.name}")
        self._under_way[goal] = deque(maxlen=100)
        try:
            await self._bridge.me.save(f"{self._marks}/{goal}", {"format": 1})
            acceptance = await self._offer(request, goal, hear, check)
            doubts = 1
            ending = await self._follow(self._ask_result(goal), goal, hear, check) if acceptance.accepted else None
            self._forget(goal)
        finally:
            if self._under_way.pop(goal, None) is not None:
                self._owed[goal] = doubts
                await self._stop(goal)
        if ending is None:
            raise peis.Refused(f"{self.name} rejected the goal")
        result = to_plain(ending.result)
        if ending.status != _SUCCEEDED:
            how = "cancelled" if ending.status == _CANCELED else "aborted"
            said = ", ".join(
                f"{key}={value}" for key, value in result.items() if isinstance(value, str | int) and value
            )
            raise peis.Error(f"{self.name} {how} the goal" + (f": {said}" if said else ""))
        return result

    async def _offer(
        self, request: Any, goal: str, hear: Callable[[Any], None], check: Callable[[], Awaitable[None]]
    ) -> Any:
        """A server whose answer is lost may be under way all the same."""
        try:
            async with asyncio.timeout(_TO_ACCEPT):
                return await self._follow(self._node.ask(self._send, request), goal, hear, check)
        except TimeoutError:
            raise peis.OutcomeUnknown(f"{self.name} did not answer in {_TO_ACCEPT:g} s") from None

    def _ask_result(self, goal: str) -> "asyncio.Future[Any]":
        return self._node.ask(self._result, fill(self._result.srv_type.Request(), _id(goal)))

    async def _follow(
        self, reply: "asyncio.Future[Any]", goal: str, hear: Callable[[Any], None], check: Callable[[], Awaitable[None]]
    ) -> Any:
        unread = self._under_way[goal]
        try:
            while True:
                await asyncio.wait([reply], timeout=_TICK)
                while unread:
                    hear(unread.popleft())
                if reply.done():
                    return reply.result()
                if not self.is_served:
                    raise peis.OutcomeUnknown(f"the server of {self.name} has gone")
                await check()
        finally:
            reply.cancel()

    def _forget(self, goal: str) -> None:
        self._under_way.pop(goal, None)
        self._owed.pop(goal, None)
        self._bridge.me.delete(f"{self._marks}/{goal}")

    async def _stop(self, goal: str) -> None:
        """Wait a little for the goal to end, so that whoever drives next has the wheels alone."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_TO_STOP):
                while goal in self._owed and self._node.is_open:
                    await self._ask_to_cancel(goal)
                if self._node.is_open:
                    await self._ask_result(goal)

    async def _ask_to_cancel(self, goal: str) -> None:
        request = fill(self._cancel.srv_type.Request(), {"goal_info": _id(goal)})
        with suppress(TimeoutError):
            reply = await asyncio.wait_for(self._node.ask(self._cancel, request), _TO_ANSWER)
            if goal in self._owed and reply.return_code == _UNKNOWN_GOAL:
                self._owed[goal] -= 1
            if reply.goals_canceling or reply.return_code == _TERMINATED or not self._owed.get(goal):
                self._forget(goal)
                return
        await asyncio.sleep(2 * _TICK)

    async def keep_cancelling(self) -> None:
        """Repeat what is owed through a cut link or after a crash."""
        for mark in await self._bridge.me.find(f"{self._bridge.name}/{self._marks}/*"):
            if (goal := mark.key.rpartition("/")[2]) not in self._under_way:
                self._owed[goal] = _DOUBTS
        try:
            while True:
                for goal in list(self._owed) if self._owed and self.is_served else ():
                    await self._ask_to_cancel(goal)
                await asyncio.sleep(2 * _TICK)
        finally:
            # The bridge is stopping, and its node is about to close.
            left = {*self._under_way, *self._owed}
            self._owed = dict.fromkeys(left, _DOUBTS) | self._owed
            await asyncio.gather(*map(self._stop, left))
