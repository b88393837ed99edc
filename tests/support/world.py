"""Simulated processes on one virtual clock. Each has an event loop of its own, in which real peis code runs."""

import asyncio
import itertools
import logging
import math
import random
from collections import deque
from contextlib import contextmanager
from unittest import mock

from peis.errors import Error
from peis.runtime.member.disk import Memory
from peis.runtime.member.node import Node


class FaultyDisk(Memory):
    def __init__(self, world):
        super().__init__()
        self._world = world
        self.full_until = 0.0

    async def write(self, owner, changes):
        if self._world.now < self.full_until or not self._world.current.is_alive:
            raise Error("the disk is full")
        await super().write(owner, changes)
        await asyncio.sleep(self._world.random.uniform(0, 0.01))


class SimulatedNode(Node):
    def __init__(self, process):
        world = process.world
        super().__init__("default", random.Random(world.random.random()), process.time, world.disks[process.machine])
        self._process = process

    async def connect(self):
        await asyncio.sleep(0.05)  # for the greetings
        await self.settle()

    def is_local(self, node):
        neighbours = (each for each in self._process.world.processes if each.machine == self._process.machine)
        return any(each.node and each.node.space.node == node for each in neighbours)

    def _transmit(self, now):
        for connection, frames in self.space.flush(now):
            self._process.world.send(self._process, connection, [bytes(frame) for frame in frames])


class Process(asyncio.BaseEventLoop):
    def __init__(self, world, name, machine, main):
        super().__init__()
        self.world, self.name, self.machine, self.main = world, name, machine, main
        self.pid = next(world.pids)
        self.node = None
        self.is_alive = True
        self.paused_until = 0.0
        self.pause_after = None  # turns of its loop, and then seconds
        self.inboxes = {}  # by connection: the other end, and what is on its way from there
        self._selector = self
        self._clock_resolution = 1e-9
        self.task = self.create_task(main())
        self.set_exception_handler(lambda _, context: self.is_alive and world.errors.append(context))

    def time(self):
        return self.world.now

    def create_peis_node(self, ecology):
        self.node = SimulatedNode(self)
        for other in self.world.processes:
            if other is not self and other.node:
                connection = f"{self.pid}-{other.pid}".encode()
                for here, there in ((self, other), (other, self)):
                    here.inboxes[connection] = there, deque([(self.world.now, "connect")])
        return self.node

    def run_in_executor(self, executor, function, *arguments):
        """A thread's work is done at once, and takes a while to come back."""
        future, result = self.create_future(), function(*arguments)
        seconds = self.world.random.choice(self.world.thread_delays)
        self.call_later(seconds, lambda: future.done() or future.set_result(result))
        return future

    def due(self):
        moments = [self.world.now] if self._ready else [each.when() for each in self._scheduled[:1]]
        moments += [max(queue[0][0], self.world.heals(self, other)) for other, queue in self.inboxes.values() if queue]
        return max(self.paused_until, min(moments, default=math.inf))

    def turn(self):
        self.world.current = self
        asyncio._set_running_loop(self)
        try:
            self._run_once()
        finally:
            asyncio._set_running_loop(None)
        if self.pause_after:
            turns, seconds = self.pause_after
            self.pause_after = (turns - 1, seconds) if turns else None
            if not turns:
                self.world.pause(self, seconds)

    def select(self, timeout):
        return []

    def _process_events(self, events):
        """As in a real loop, what has arrived comes after the callbacks that are ready, and before the timers."""
        now = self.world.now
        for connection, (other, queue) in self.inboxes.items():
            while queue and max(queue[0][0], self.world.heals(self, other)) <= now:
                self.call_soon(self._receive, connection, other, queue.popleft()[1])

    def _receive(self, connection, other, message):
        space, now = self.node.space, self.world.now
        if message == "connect":
            space.connect(connection, other.machine != self.machine, now)
        elif message == "disconnect":
            space.disconnect(connection, now)
            del self.inboxes[connection]
        else:
            space.receive(connection, message, now)
        self.node.heard()

    def _write_to_self(self):
        pass


class World:
    thread_delays = (0.001, 0.001, 0.02, 0.3)

    def __init__(self, seed, machines):
        self.random = random.Random(seed)
        self.now = 0.0
        self.pids = itertools.count(100)
        self.disks = {machine: FaultyDisk(self) for machine in machines}
        self.processes = []
        self._dead = []
        self.current = None
        self.errors = []
        self.pauses = []  # each process, from when and until when
        self.cut_until = -math.inf

    def start(self, name, machine, main):
        self.processes.append(Process(self, name, machine, main))
        return self.processes[-1]

    def named(self, name):
        return next((each for each in self.processes if each.name == name), None)

    def pause(self, process, seconds):
        process.paused_until = max(process.paused_until, self.now + seconds)
        self.pauses.append((process, self.now, process.paused_until))

    def kill(self, process):
        """Nothing that it does from here on reaches anyone."""
        process.is_alive = False
        self.processes.remove(process)
        for connection in process.inboxes:
            self.send(process, connection, "disconnect")
        process.inboxes = {}
        self._dead.append(process)

    def heals(self, one, other):
        return self.cut_until if one.machine != other.machine else -math.inf

    def send(self, sender, connection, message):
        other, _ = sender.inboxes.get(connection, (None, None))
        if other and connection in other.inboxes:
            queue = other.inboxes[connection][1]
            queue.append((max(queue[-1][0] if queue else 0, self.now + self.random.uniform(1e-4, 3e-3)), message))

    def run(self, seconds, until=lambda: False):
        """Return whether the condition came to hold, which is tested twice a second."""
        end = self.now + seconds
        while self.now < end:
            stop = min(end, self.now + 0.5)
            while (step := min((each.due(), each.pid, each) for each in self.processes))[0] <= stop:
                self.now = max(self.now, step[0])
                step[2].turn()
            self.now = stop
            if until():
                return True
        return False

    @contextmanager
    def playing(self, replay):
        """Make a run repeatable, and end it. `replay` is the command that a failure names."""

        def note(_, *said, **how):
            self.errors.append({"said": said} | how)

        with (
            mock.patch("os.getpid", lambda: self.current.pid if self.current else 1),
            mock.patch("secrets.token_hex", lambda size: self.random.randbytes(size).hex()),
            mock.patch.object(logging.Logger, "warning"),
            mock.patch.object(logging.Logger, "error", note),
        ):
            try:
                yield
            except Exception as error:
                error.add_note(f"replay it with: {replay}")
                raise
            finally:
                self.close()

    def close(self):
        for process in list(self.processes):
            self.kill(process)
        for process in self._dead:
            while tasks := asyncio.all_tasks(process):
                for task in tasks:
                    task.cancel()
                process.turn()
            process.close()
