"""Checks what happened in a simulation against the guarantees, from the simulation's own true record."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from peis.space import values
from peis.space.wire import COUNT, DELETED, EVENT, LOST, STATE, Outcome

SETTLING = 5.0  # after a monotonic clock jumps, which no working one does, times are not judged for this long


class Violation(AssertionError):
    pass


def require(holds, guarantee, detail):
    if not holds:
        raise Violation(f"{guarantee}: {detail}")


class Write(NamedTuple):
    node: str
    address: str
    value: list
    number: int  # which event at its address, or 0 for state
    time: float


@dataclass
class Picture:
    """What one reader's user would believe."""

    node: str
    earlier: Counter  # events before it subscribed
    state: dict = field(default_factory=dict)
    last_seq: dict = field(default_factory=dict)
    newest: dict = field(default_factory=dict)
    accounted: dict = field(default_factory=dict)


def matches(pattern, address):
    return re.fullmatch(pattern.replace("**", ".+").replace("*", "[^/]+"), address)


class History:
    def __init__(self):
        self.faults = set()
        self.tally = Counter()
        self._writes = {}
        self._events = Counter()
        self._pictures = {}
        self._calls = {}
        self._starts = Counter()
        self._refused = set()
        self._steps = defaultdict(list)

    def stepped(self, node, time):
        self._steps[node].append(time)

    def _clocks_were_sound(self, nodes, since):
        return all(step < since - SETTLING for node in nodes for step in self._steps[node])

    def wrote(self, node, owner, address, value, is_event, time):
        self._events[address, owner.incarnation] += is_event
        number = self._events[address, owner.incarnation] if is_event else 0
        self._writes[owner.incarnation, owner.seq] = Write(node, address, value, number, time)

    def subscribed(self, reader, node):
        self._pictures[reader] = Picture(node, self._events.copy())

    def read(self, reader, record, missed, age, time):
        picture, address, incarnation = self._pictures[reader], record.address, record.incarnation
        self.tally[("state", "deleted", "events", "notices", "lost")[record.kind]] += 1
        require(matches(reader.pattern, address), "order", f"{reader.pattern} got {address}")
        if record.kind in (DELETED, LOST):
            picture.state.pop(address, None)
            return
        write = self._writes[incarnation, record.seq]
        if record.kind in (EVENT, COUNT):
            self._account(picture, (address, incarnation), write, missed + (record.kind == EVENT))
        if record.kind == COUNT:
            return

        value = values.decode(record.data, record.buffers)
        require((address, value) == (write.address, write.value), "order", f"{address} is not what was written")
        # State that returns after its owner was lost is a snapshot, so it may be older than events already seen.
        restored = record.kind == STATE and address not in picture.state
        require(restored or record.seq > picture.last_seq.get(incarnation, 0), "order", f"{address} came late or twice")
        picture.last_seq[incarnation] = max(record.seq, picture.last_seq.get(incarnation, 0))
        if record.kind == STATE:
            require(record.seq >= picture.newest.get((address, incarnation), 0), "order", f"{address} went back")
            picture.newest[address, incarnation] = record.seq
            owner = address.partition("/")[0]
            others = {each for held, (each, _) in picture.state.items() if held.startswith(f"{owner}/")}
            require(others <= {incarnation}, "order", f"two incarnations of {owner} mix")
            picture.state[address] = incarnation, record.seq
        if self._clocks_were_sound((picture.node, write.node), write.time):
            true_age = time - write.time
            require(age > 0.998 * true_age - 0.005, "no wall clock", f"{address} seems {age} s old, and is {true_age}")

    def _account(self, picture, key, write, covered):
        number = write.number
        if key in picture.accounted:
            require(number - covered == picture.accounted[key], "no silent loss", f"{key[0]} is miscounted")
        elif self._clocks_were_sound((picture.node, write.node), since=0):  # they say which of the two came first
            require(number - covered >= picture.earlier[key], "no silent loss", f"{key[0]} counts old events")
        picture.accounted[key] = number

    def called(self, id, node, time, deadline):
        self._calls[id] = node, time, deadline

    def started(self, id, node, time):
        caller, asked, deadline = self._calls[id]
        self._starts[id] += 1
        self.tally["calls"] += 1
        require(self._starts[id] == 1 and id not in self._refused, "at most once", f"call {id} started again")
        if self._clocks_were_sound((caller, node), asked):
            require(time <= deadline, "at most once", f"call {id} started {time - deadline} s late")

    def answered(self, id, outcome):
        if outcome in (Outcome.REFUSED, Outcome.TIMEOUT):
            self._refused.add(id)
        if outcome is not Outcome.UNKNOWN:
            require(self._starts[id] == (outcome is Outcome.DONE), "at most once", f"call {id} got a false answer")

    def check_end(self, processes):
        owners = [owner for space, _ in processes for owner in space.owners.values()]
        holders = {owner.name: owner.incarnation for owner in owners}
        require(len(holders) == len(owners), "no ghosts", "a name has two holders")
        slots = [slot for owner in owners for slot in (*owner.slots.values(), *owner.deleted.values())]
        for space, readers in processes:
            self.tally["relayed"] += space.counters.relayed
            believed = {name: holder.incarnation for name, holder in space.directory.holders.items()}
            require(believed == holders, "no ghosts", f"{space.node} believes in {believed}, not {holders}")
            for reader in readers:
                picture, ours = self._pictures[reader], [s for s in slots if matches(reader.pattern, s.address)]
                state = {s.address: (s.owner.incarnation, s.state.seq) for s in ours if s.state}
                require(picture.state == state, "convergence", f"{reader.pattern} holds {picture.state}, not {state}")
                for key in {(s.address, s.owner.incarnation) for s in ours} & picture.accounted.keys():
                    require(picture.accounted[key] == self._events[key], "no silent loss", f"{key[0]} ends short")
