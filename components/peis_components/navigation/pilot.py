"""Drives a robot for a component that knows where it should go. Only this gives commands."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import numpy as np

import peis
from peis_components.localisation.pose import Pose, wrap
from peis_components.navigation import controller
from peis_components.navigation.closed_areas import ClosedAreas, borders_of
from peis_components.navigation.controller import STOP, Lag, Surroundings, Velocity
from peis_components.navigation.grid import Array
from peis_components.navigation.routes import Floor, Point
from peis_components.navigation.senses import Senses

T = TypeVar("T")
Touchable = Callable[[Array], Array]  # tells which of some points on the map the robot may touch

_BLIND_FOR = 30.0  # seconds for which a blind robot stands and waits, before its task is told
_WORTH_SAYING = 1.0  # seconds of waiting
_HEADWAY = 0.05  # metres
_BACKING = 1 / 3  # of its speed
_DRIFTED = 0.5  # metres between the map's pose and the source's, at which the source is known to drift


class Pilot:
    """Each of its moves gives one command, and returns when the next is due.

    While the robot cannot see, or does not know where it is, it stands, and no move returns. `now` leaves that time
    out, so that it is not held against the robot.
    """

    def __init__(
        self,
        component: peis.Component,
        senses: Senses,
        command: peis.Output,
        areas: ClosedAreas,
        speed: float,
        report: Callable[[str], None],
    ) -> None:
        self._component = component
        self._senses = senses
        self._command = command
        self._areas = areas
        self._speed = speed
        self._report = report  # takes "blind: …" or "waiting: …", and "" when that is over
        self._lag = Lag()
        self._velocity = STOP
        self._elapsed = 0.0  # since the last command
        self._errand = ""
        self._drifts_since = -1  # the count of its source's jumps when it was seen to drift
        self.needs_the_map: Callable[[], bool] = lambda: False  # even where no rule closes a room
        self.now = 0.0
        self.here = Pose(0, 0, 0)  # where it will be when the next command takes effect
        self.blocked_for = 0.0  # seconds for which it has faced something that bars its way
        self.expect_headway()

    @asynccontextmanager
    async def driving(self) -> AsyncIterator[None]:
        async with self._senses.listening():
            await self._await_turn()
            self.expect_headway()
            yield
            while self._velocity != STOP:
                await self.stand()
            self._send(STOP)

    # What it knows

    @property
    def map(self) -> dict[str, Any]:
        return self._senses.map

    @property
    def frame(self) -> str:
        return self._senses.frame

    @property
    def stalled_for(self) -> float:
        """The seconds for which it has got nowhere."""
        return self.now - self._headway_at

    def expect_headway(self) -> None:
        self._got_to = self.here[:2]
        self._headway_at = self.now
        self.blocked_for = 0.0

    def floor(self, *places: Point) -> Floor:
        return Floor(self.map, self.here[:2], *places, closed=self._outlines)

    # Moves

    async def follow(self, path: Array, may_touch: Touchable | None = None) -> None:
        around, period = self._surroundings(may_touch), self._senses.trajectory.period
        await self._move(controller.pursue(self.here.inverse().placed(path), around, self._limit, period), around)

    async def face(self, heading: float) -> None:
        """Turn on the spot, until that is done or plainly does not work."""
        until = self.now + 5
        while abs(error := wrap(heading - self.here.heading)) > 0.1 and self.now < until:
            await self._move(Velocity(0, controller.turn(error, self._senses.trajectory.period)))

    async def back(self, seconds: float) -> None:
        until = self.now + seconds
        while self.now < until:
            await self._move(Velocity(-_BACKING * self._speed, 0))

    async def stand(self, seconds: float = 0) -> None:
        until = self.now + seconds
        await self._move(STOP)
        while self.now < until:
            await self._move(STOP)

    async def meanwhile(self, work: Awaitable[T], awaited: str) -> T:
        """Stand until some work is done. A drive stops a robot that gives no commands, so go on giving them."""
        task = asyncio.ensure_future(work)
        try:
            async with self.awaiting(awaited):
                while not task.done():
                    await self.stand()
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])

    @asynccontextmanager
    async def awaiting(self, awaited: str) -> AsyncIterator[None]:
        """Have the component's status say what it stands still for."""
        self._errand = self._component.waiting_for = awaited
        try:
            yield
        finally:
            self._errand = self._component.waiting_for = ""

    async def _move(self, wish: Velocity, around: Surroundings | None = None) -> None:
        velocity = controller.ramped(self._velocity, wish, self._elapsed)
        if velocity.linear:
            around = around or self._surroundings()
            velocity = controller.guarded(velocity, around, self._limit, self._senses.trajectory.period)
        is_blocked = wish.linear > 0 and velocity.linear < min(0.01, wish.linear / 2)
        self._send(velocity)
        await self._await_turn()
        if is_blocked:
            self.blocked_for += self._elapsed
        if math.dist(self._got_to, self.here[:2]) >= _HEADWAY:
            self.expect_headway()

    def _send(self, velocity: Velocity) -> None:
        self._velocity = Velocity(float(velocity.linear), float(velocity.angular))
        self._lag.command(self._senses.trajectory.now, velocity)
        self._command.put({**self._velocity._asdict(), "time": self._senses.stamp})

    # Between two commands

    async def _await_turn(self) -> None:
        senses = self._senses
        before, since, said = senses.trajectory.now, None, ""
        while True:
            await senses.news(is_moving=self._velocity != STOP)
            rules = await self._component.me.rules.current()
            if not (lack := senses.lack() or self._lack_of_the_map(rules)):
                break
            self._send(STOP)
            before = senses.trajectory.now
            since = since or (asyncio.get_running_loop().time(), before)
            waited = max(asyncio.get_running_loop().time() - since[0], before - since[1])
            if senses.blindness and waited > _BLIND_FOR:
                raise peis.Error(f"it is blind: {senses.blindness}")
            if lack != said and (senses.blindness or waited >= _WORTH_SAYING):
                said = self._component.waiting_for = lack
                self._report(f"blind: {senses.blindness}" if senses.blindness else f"waiting: it needs {lack}")
        if said:
            self._component.waiting_for = self._errand
            self._report("")
        self._elapsed = min(senses.trajectory.now - before, 0.3)
        self.now += senses.trajectory.now - before
        self._lag.observe(senses.trajectory.now, senses.trajectory.latest.heading)
        self.here = senses.pose.then(self._lag.owed())
        self._heed(rules)

    def _lack_of_the_map(self, rules: peis.Rules) -> str:
        """Odometry will do for a robot that has nothing to do with rooms."""
        lack = self._senses.lack_of_the_map()
        return lack if lack and (self.needs_the_map() or self._areas.outlines(rules)) else ""

    def _heed(self, rules: peis.Rules) -> None:
        self._limit = rules.limited("speed", self._speed)
        self.closed = self._areas.outlines(rules)  # each under the reason that it is closed
        self._outlines = [np.array(each) for each in self.closed.values()]
        # The source may be right where the map says otherwise, so keep out by both. Only dead reckoning that has
        # plainly drifted is overruled.
        senses, trajectory = self._senses, self._senses.trajectory
        claimed = trajectory.frame.then(trajectory.latest)
        apart = math.hypot(*np.subtract(claimed, senses.pose)[:2], 3 * wrap(claimed.heading - senses.pose.heading))
        if apart > _DRIFTED and trajectory.drifts:
            self._drifts_since = trajectory.jumps
        if apart > _HEADWAY and self._drifts_since != trajectory.jumps:
            self._outlines += [senses.pose.then(claimed.inverse()).placed(each) for each in self._outlines]

    def _surroundings(self, may_touch: Touchable | None = None) -> Surroundings:
        radius, back = self.map.get("radius", 0), self.here.inverse()
        hits = self._senses.hits
        hits = back.placed(hits[~may_touch(hits)] if may_touch else hits)
        hits = hits[np.hypot(*hits.T) - radius < 1 + 2 * self._limit**2]
        borders = borders_of([back.placed(each) for each in self._outlines], within=radius + 1 + self._limit**2)
        return Surroundings(hits, borders, max(radius, 0.02), self.map.get("reach", math.inf))
