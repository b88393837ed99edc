"""A seeded simulation of `peis.space` under faults.

python tests/support/simulation.py 10000        runs that many seeds
python tests/support/simulation.py --seed 17    replays one
"""

import argparse
import functools
import heapq
import itertools
import multiprocessing
import random
import sys
from collections import deque
from dataclasses import dataclass, field
from unittest import mock

from history import History, Violation, require

from peis.errors import NameTaken
from peis.space import limits, values
from peis.space.calls import Ask
from peis.space.space import Space
from peis.space.wire import Card, Outcome

FAULTY, HEALING = 20.0, 5.0  # simulated seconds
NAMES, KEYS = "abcde", ["x", "y", "deep/z"]
PATTERNS = ["**", "*/x", "a/**", "b/y", "*/deep/*", "*/d*p/*"]
# Small, so that a short run fills windows and queues and splits messages.
LIMITS = {"READER_EVENTS": 8, "BATCH_BYTES": 600, "PART_BYTES": 1000, "WINDOW_BYTES": 3000, "FEED_BYTES": 1500}
LIMITS |= {"SLICE": 1, "TURN": 2}


@dataclass(eq=False)
class Process:
    slot: int
    space: Space
    offset: float
    rate: float
    frozen_until: float = 0.0
    timer: float = float("inf")
    readers: list = field(default_factory=list)
    alive: bool = True

    def clock(self, now):
        return self.offset + self.rate * now


@dataclass(eq=False)
class Stream:
    """One direction of a connection. Like TCP, it keeps order, and holds what it carries during a cut."""

    id: bytes
    sender: Process
    receiver: Process
    queue: deque = field(default_factory=deque)
    last_arrival: float = 0.0
    open: bool = True
    pumping: bool = False


class Simulation:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = 0.0
        self.history = History()
        self._agenda, self._order = [], itertools.count()
        self._size = self.random.choice([2, 3, 4])
        self._delay = self.random.choice([0.001, 0.02, 0.2])
        # Two that never reach each other, and so depend on a relay.
        self._apart = {0, 1} if self._size > 2 and self.random.random() < 0.4 else set()
        self._cuts = {}
        self._streams = {}
        self.processes = [self._start(slot) for slot in range(self._size)]

    def run(self):
        for every, action in ((0.04, self._use), (1.2, self._fault)):
            moment = 0
            while (moment := moment + self.random.expovariate(1 / every)) < FAULTY:
                self._at(moment, action)
        self._at(0, self._dial)
        self._at(FAULTY, self._heal)
        self._run_until(FAULTY + HEALING)
        for process in self.processes:
            require(not process.space.store.backlog.jobs, "convergence", "a job is left in the backlog")
            for reader in process.readers:
                self._read(process, reader, sys.maxsize)
        self.history.check_end([(process.space, process.readers) for process in self.processes])
        return self.history

    def _at(self, moment, action, *arguments):
        heapq.heappush(self._agenda, (moment, next(self._order), action, arguments))

    def _run_until(self, end):
        while self._agenda and self._agenda[0][0] <= end:
            self.now, _, action, arguments = heapq.heappop(self._agenda)
            action(*arguments)

    # Processes

    def _start(self, slot):
        offset, rate = self.random.uniform(0, 1e6), 1 + self.random.uniform(-0.4, 0.4) * limits.DRIFT
        now = offset + rate * self.now
        space = Space("simulated", random.Random(self.random.random()), now)
        space.mesh.announce(Card(space.node, "host", ("address",), False), now)
        return Process(slot, space, offset, rate)

    def _step(self, process, action, *arguments):
        """Let a process do something, once it is awake, and send what comes of it."""
        if not process.alive:
            return
        if self.now < process.frozen_until:
            self._at(process.frozen_until, self._step, process, action, *arguments)
            return
        now = process.clock(self.now)
        action(*arguments, now)
        for id, frames in process.space.flush(now):
            self._send(self._streams.get((id, process)), [bytes(frame) for frame in frames])
        due = self.now + max(0.001, (process.space.next_timer - now) / process.rate + 1e-6)
        if due < process.timer:
            process.timer = due
            self._at(due, self._tick, process, due)

    def _tick(self, process, due):
        def tick(now):
            if process.timer == due:
                process.timer = float("inf")
                process.space.tick(now)

        self._step(process, tick)

    # The network

    def _is_cut(self, sender, receiver):
        return self._cuts.get((sender.slot, receiver.slot), 0) > self.now

    def _dial(self):
        joined = {(stream.sender, stream.receiver) for stream in self._streams.values() if stream.open}
        for a, b in itertools.combinations(self.processes, 2):
            blocked = {a.slot, b.slot} == self._apart or self._is_cut(a, b) or self._is_cut(b, a)
            awake = max(a.frozen_until, b.frozen_until) <= self.now
            twice = self.now < FAULTY and self.random.random() < 0.01
            if awake and not blocked and ((a, b) not in joined or twice):
                id = str(next(self._order)).encode()
                self._streams |= {(id, a): Stream(id, a, b), (id, b): Stream(id, b, a)}
                for end in (a, b):
                    self._step(end, end.space.connect, id, True)
        self._at(self.now + self.random.uniform(0.1, 0.8), self._dial)

    def _send(self, stream, frames):
        overflow = self.now < FAULTY and self.random.random() < 0.002 and stream and stream.last_arrival
        if stream and stream.open and not overflow:
            stream.last_arrival = max(stream.last_arrival, self.now + self.random.uniform(0, self._delay))
            stream.queue.append((stream.last_arrival, frames))
            if not stream.pumping:
                stream.pumping = True
                self._at(stream.last_arrival, self._pump, stream)

    def _pump(self, stream):
        receiver = stream.receiver
        while stream.queue and receiver.alive:
            arrival = stream.queue[0][0]
            if self._is_cut(stream.sender, receiver) and stream.open and self.now > arrival + 4:
                self._break(stream)
            if self._is_cut(stream.sender, receiver) or self.now < max(arrival, receiver.frozen_until):
                self._at(arrival if arrival > self.now else self.now + 0.2, self._pump, stream)
                return
            frames = stream.queue.popleft()[1]
            if stream.id in receiver.space.mesh.connections:
                self._step(receiver, receiver.space.receive, stream.id, frames)
        stream.pumping = False

    def _break(self, stream):
        """Each end learns of it in its own time, and gets only some of what was on its way."""
        for each in (stream, self._streams[stream.id, stream.receiver]):
            if each.open:
                each.open = False
                each.queue = deque(list(each.queue)[: self.random.randint(0, len(each.queue))])
                late = self.random.choice([0, 0, 0.3, 2.5]) if self.now < FAULTY - 2.5 else 0
                self._at(self.now + late, self._step, each.receiver, each.receiver.space.disconnect, each.id)

    def _fault(self):
        rng = self.random
        process, other = rng.sample(self.processes, 2)
        until = min(FAULTY, self.now + rng.choice([0.3, 1.5, 2.2, 5, 7]))
        fault = rng.choice(["break", "one-way", "two-way", "isolate", "freeze", "restart", "step", "sleep"])
        self.history.faults.add(fault)
        streams = [stream for stream in self._streams.values() if stream.open and stream.sender is process]
        if fault == "break" and streams:
            self._break(rng.choice(streams))
        elif fault in ("one-way", "two-way", "isolate"):
            for each in self.processes if fault == "isolate" else [other]:
                self._cuts[process.slot, each.slot] = until
                if fault != "one-way":
                    self._cuts[each.slot, process.slot] = until
        elif fault == "restart":
            process.alive = False
            for stream in streams:
                self._break(stream)
            self.processes[process.slot] = self._start(process.slot)
        elif fault == "step":
            process.offset += rng.choice([0.5, 1.9, 86400])
            self.history.stepped(process.space.node, self.now)
        elif fault in ("freeze", "sleep") and process.frozen_until <= self.now:
            process.frozen_until = until
            if fault == "sleep":  # its clock stands still too
                process.offset -= (until - self.now) * process.rate
                self.history.stepped(process.space.node, until)

    def _heal(self):
        self._cuts.clear()

    # Members

    def _use(self):
        process = self.random.choice(self.processes)
        if process.frozen_until <= self.now:
            self._step(process, self._act, process)

    def _act(self, process, now):
        rng, space, history = self.random, process.space, self.history
        act = rng.choices(
            ["join", "leave", "put", "delete", "emit", "follow", "read", "call"], [2, 0.3, 8, 3, 5, 2, 8, 3]
        )[0]
        owner = rng.choice(list(space.owners.values())) if space.owners else None
        if act == "join" and len(space.owners) < 2:
            self._join(process, rng.choice(NAMES))
        elif act == "follow" and len(process.readers) < 3:
            process.readers.append(space.subscribe("", rng.choice(PATTERNS), rng.random() < 0.3, now))
            history.subscribed(process.readers[-1], space.node)
        elif act == "follow" and rng.random() < 0.2:
            space.unsubscribe(process.readers.pop(rng.randrange(3)))
        elif act == "read" and process.readers:
            self._read(process, rng.choice(process.readers), rng.choice([1, 5, 100]))
        elif act == "call" and space.directory.holders:
            self._call(process, now)
        elif owner and act == "leave":
            space.remove_owner(owner)
        elif owner and act == "delete" and (slot := owner.slots.get(rng.choice(KEYS))):
            space.store.delete(slot, now)
            space.store.end_events(slot)
        elif owner and act in ("put", "emit"):
            key = rng.choice(KEYS)
            for _ in range(rng.choice([1, 1, 1, 15])):
                key = rng.choice([key, key, *KEYS])
                slot = space.store.slot(owner, key)
                value = [next(self._order), bytes(rng.choice([0, 0, 0, 200, 2500]))]
                if act == "put":
                    space.store.put(slot, values.encode(value), rng.choice([None, None, 0.5]), now)
                elif not space.store.emit(slot, values.encode(value), now):
                    continue
                history.wrote(space.node, owner, slot.address, value, act == "emit", self.now)

    def _join(self, process, name):
        def serve(call):
            self.history.started(values.decode(call.request.data, ())[0], process.space.node, self.now)
            answer = lambda now: call.answer(Outcome.DONE, values.NOTHING)  # noqa: E731
            self._at(self.now + self.random.choice([0, 0.5]), self._step, process, answer)

        try:
            process.space.add_owner(name, serve, evicted=lambda: self.history.faults.add("rival"))
        except NameTaken:
            return

    def _call(self, process, now):
        id, timeout = next(self._order), self.random.choice([0.05, 0.5, 1.5, 3])
        name, holder = self.random.choice(sorted(process.space.directory.holders.items(), key=lambda item: item[0]))
        self.history.called(id, process.space.node, self.now, self.now + timeout / process.rate)
        payload = values.encode([id, bytes(self.random.choice([0, 0, 2500]))])
        ask = Ask(f"{name}/act", payload, now + timeout, False, None, None)
        process.space.calls.send(holder, ask, lambda outcome, _: self.history.answered(id, outcome), now)

    def _read(self, process, reader, most):
        now = process.clock(self.now)
        for record, missed in itertools.islice(iter(reader.take, None), most):
            if reader.behind:
                process.space.directory.progressed(reader, now)
            self.history.read(reader, record, missed, (now - record.stamp) / process.rate, self.now)


def simulate(seed):
    with mock.patch.multiple(limits, **LIMITS):
        try:
            return Simulation(seed).run()
        except Exception as error:
            error.add_note(f"replay it with: python tests/support/simulation.py --seed {seed}")
            raise


def violation(seed, simulate=simulate):
    try:
        simulate(seed)
    except Exception as error:
        return f"{'' if isinstance(error, Violation) else type(error).__name__}{error}; {error.__notes__[-1]}"
    return None


def violations(seeds, simulate=simulate):
    with multiprocessing.get_context("spawn").Pool() as pool:
        found = pool.imap(functools.partial(violation, simulate=simulate), seeds, chunksize=10)
        return list(filter(None, found))


def command(description, simulate):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int, nargs="?", default=200)
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    if options.seed is not None:
        print(run.tally if (run := simulate(options.seed)) else "no violation")
    else:
        found = violations(range(options.count), simulate)
        print(*found[:20], f"{options.count} seeds, {len(found)} violations", sep="\n")
        sys.exit(bool(found))


if __name__ == "__main__":
    command(__doc__, simulate)
