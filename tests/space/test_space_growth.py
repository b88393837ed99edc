"""Ten times the keys or subscriptions take about ten times the work, and what is deleted leaves nothing behind."""

import asyncio
import cProfile
import gc
from random import Random
from unittest.mock import Mock

import pytest

from peis.runtime.member.disk import Database
from peis.runtime.member.saving import Saving
from peis.space import address, directory, limits, values
from peis.space.slices import Backlog, in_slices
from peis.space.space import Space
from peis.space.wire import EVENT, Subscribe

SHAPES = ["**/room{}x/*", "*/*/room{}x/temp", "a/house/room{}x*/temp", "**/*m{}x/**", "*/house/**/*om{}x*/*"]


def calls_of(work, *arguments):
    with cProfile.Profile() as profile:
        work(*arguments)
    return sum(entry.callcount for entry in profile.getstats())


def owner_in(space):
    return space.add_owner("a", print, print)


@pytest.mark.parametrize("are_keys_first", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_many_subscriptions_of_one_tuple_each_open_and_close_in_linear_work(shape, are_keys_first):
    def work(size):
        space = Space("e", Random(0), 0)
        owner = owner_in(space)

        def put_all():
            for number in range(size):
                space.store.put(space.store.slot(owner, f"house/room{number}x/temp"), values.encode(1), None, 0)

        if are_keys_first:
            put_all()
        readers = [space.subscribe("", shape.format(number), False, 0) for number in range(size)]
        if not are_keys_first:
            put_all()
        for number, reader in enumerate(readers):
            assert [each.address for each in reader.state()] == [f"a/house/room{number}x/temp"]
            space.unsubscribe(reader)

    assert calls_of(work, 400) < 14 * calls_of(work, 40)


class Pair:
    """An owner's process and a reader's, whose cable can be cut."""

    def __init__(self):
        self.now = 0.0
        self.near, self.far = Space("e", Random(0), 0), Space("e", Random(1), 0)
        self.owner = owner_in(self.near)
        self.readers = [each.subscribe("", "a/seen/*", True, 0) for each in (self.near, self.far)]
        for each in (self.near, self.far):
            each.connect(b"cable", False, 0)
        self.wait(1)

    def wait(self, seconds, is_cut=False):
        for _ in range(10 * seconds):
            self.now += 0.1
            for sender, receiver in ((self.near, self.far), (self.far, self.near)):
                sender.tick(self.now)
                for cable, frames in sender.flush(self.now):
                    if not is_cut:
                        receiver.receive(cable, [bytes(each) for each in frames], self.now)

    def use(self, key, events=1):
        store = self.near.store
        slot = store.slot(self.owner, f"seen/{key}")
        for _ in range(events):
            assert store.emit(slot, values.encode(1), self.now)
        store.end_events(slot)

    def heard(self):
        """Return the events that the far reader got, and those that it was told that it had missed."""
        taken = list(iter(self.readers[1].take, None))
        return sum(record.kind == EVENT for record, _ in taken), sum(missed for _, missed in taken)


@pytest.fixture
def pair(monkeypatch):
    monkeypatch.setattr(limits, "REMEMBERED", 5)
    return Pair()


def fill(pair, size):
    store = pair.near.store
    slots = [store.slot(pair.owner, f"room{number % 7}/t{number}") for number in range(size)]
    for slot in slots:
        store.put(slot, values.encode("old"), None, pair.now)
    return slots


def ask(pair, pattern):
    """Have a subscription arrive at the owner, which has then done nothing for it."""
    reader = pair.far.subscribe("", pattern, False, pair.now)
    [(cable, frames)] = pair.far.flush(pair.now)
    pair.near.receive(cable, frames, pair.now)
    return reader


@pytest.mark.parametrize(("pattern", "matches"), [("a/**", 5000), ("**/t77", 1)])
def test_a_snapshot_for_another_process_gives_the_collector_of_garbage_no_work(pair, pattern, matches):
    fill(pair, 5000)
    gc.collect()
    gc.disable()
    try:
        reader = ask(pair, pattern)
        while pair.near.store.backlog.jobs:
            pair.near.store.backlog.take_turn()
        young = len(gc.get_objects(0))
    finally:
        gc.enable()
    pair.wait(1)
    assert young < 500 and len(reader.state()) == matches


@pytest.mark.parametrize(("pattern", "matches"), [("a/**", 3000), ("**/t77", 1), ("**/*t277*", 11), ("a/*/*9", 300)])
def test_no_turn_of_an_owner_takes_long_whatever_another_process_subscribes_to(pair, monkeypatch, pattern, matches):
    monkeypatch.setattr(limits, "SLICE", 10)
    monkeypatch.setattr(limits, "TURN", 20)
    monkeypatch.setattr(limits, "BATCH_BYTES", 2000)
    monkeypatch.setattr(limits, "WINDOW_BYTES", 2000)
    monkeypatch.setattr(address, "_SCANS", 0)
    slots, turns = fill(pair, 3000), []

    def work_off():
        while pair.near.has_news or pair.far.has_news:
            for cable, frames in pair.far.flush(pair.now):
                turns.append(calls_of(pair.near.receive, cable, frames, pair.now))
            sent = []
            turns.append(calls_of(lambda sent: sent.extend(pair.near.flush(pair.now)), sent))
            for cable, frames in sent:
                pair.far.receive(cable, frames, pair.now)

    reader = pair.far.subscribe("", pattern, True, pair.now)
    work_off()
    assert len(reader.state()) == matches
    pair.far.unsubscribe(reader)
    work_off()
    assert not any(slot.peers for slot in slots)
    assert max(turns) < 1500  # of calls, which is half of one for each key


@pytest.mark.parametrize("turns", range(0, 60, 4))
def test_a_snapshot_is_of_the_moment_that_it_was_asked_for_and_every_later_change_follows(pair, monkeypatch, turns):
    monkeypatch.setattr(limits, "SLICE", 2)
    monkeypatch.setattr(limits, "TURN", 4)
    store, slots = pair.near.store, fill(pair, 30)
    reader = ask(pair, "a/**")
    for _ in range(turns):
        store.backlog.take_turn()
    store.put(slots[20], values.encode("new"), None, pair.now)
    store.delete(slots[3], pair.now)
    store.emit(slots[29], values.encode("rang"), pair.now)
    store.put(store.slot(pair.owner, "room0/late"), values.encode("late"), None, pair.now)
    heard = []
    reader.wake = lambda: heard.extend(iter(reader.take, None))
    pair.wait(8)
    assert [(record.address, record.data and values.decode(record.data, ()), missed) for record, missed in heard] == [
        *((slot.address, "old", 0) for slot in slots),
        (slots[20].address, "new", 0),
        (slots[3].address, b"", 0),
        (slots[29].address, "rang", 0),
        ("a/room0/late", "late", 0),
    ]


def test_nothing_is_sent_for_a_subscription_that_has_ended_though_its_keys_are_not_yet_visited(pair, monkeypatch):
    slots = fill(pair, 30)
    reader = ask(pair, "a/**")
    pair.wait(1)
    monkeypatch.setattr(limits, "SLICE", 1)
    monkeypatch.setattr(limits, "TURN", 1)
    pair.far.unsubscribe(reader)
    [(cable, frames)] = pair.far.flush(pair.now)
    pair.near.receive(cable, frames, pair.now)
    pair.near.store.put(slots[-1], values.encode("secret"), None, pair.now)
    assert not any(b"secret" in frames[0] for _, frames in pair.near.flush(pair.now))


def test_a_short_job_does_not_wait_for_all_the_long_ones_of_another_process(monkeypatch):
    monkeypatch.setattr(limits, "SLICE", 1)
    monkeypatch.setattr(limits, "TURN", 5)
    backlog, done = Backlog(), []
    for number in range(100):
        backlog.add("greedy", number, in_slices(range(1000), done.extend))
    backlog.add("modest", 0, in_slices(["short"], done.extend))
    backlog.take_turn()
    backlog.take_turn()
    assert "short" in done and len(done) <= 10


@pytest.mark.parametrize("ending", ["unsubscribe", "new session"])
def test_subscriptions_that_keep_ending_leave_no_more_work_than_they_have_had(pair, monkeypatch, ending):
    monkeypatch.setattr(limits, "SLICE", 5)
    monkeypatch.setattr(limits, "TURN", 10)
    slots, random = fill(pair, 100), Random(0)

    def turn():
        for sender, receiver in ((pair.far, pair.near), (pair.near, pair.far)):
            for cable, frames in sender.flush(pair.now):
                receiver.receive(cable, frames, pair.now)

    for number in range(60):
        reader = pair.far.subscribe("", "a/" + "**/" * (number % 4) + "*/*", True, pair.now)
        for _ in range(random.choice([1, 1, 1, 50])):
            pair.near.store.put(random.choice(slots), values.encode(1), None, pair.now)
            turn()
        pair.far.unsubscribe(reader)
        if ending == "new session":
            pair.far.start_afresh(pair.far.peers[pair.near.node])
    for _ in range(25):  # twice what it takes to drop one
        turn()
    assert not pair.near.has_news and not any(slot.peers for slot in slots)


def test_a_subscription_holds_on_to_no_key_that_is_deleted(pair):
    for number in range(100):
        pair.use(number)
    [interest] = pair.near.peers[pair.far.node].interests.values()
    assert len(interest.slots) == limits.REMEMBERED


@pytest.mark.parametrize("patterns", [["a/room0/t0"], ["a/room0/*", "a/**"]])
def test_a_key_that_was_refused_and_is_now_allowed_is_noticed_whatever_is_being_gathered(pair, patterns):
    fill(pair, 1)
    peer = pair.near.peers[pair.far.node]
    peer.grant = Mock()
    warden = pair.near.mesh.warden = Mock(**{"refusal.return_value": "no", "may_read.return_value": False})
    for pattern in patterns:
        pair.near.store.backlog.take_turn()
        ask(pair, pattern)
    warden.may_read.return_value = True
    assert pair.near.store.misjudged("a/**") == {peer}  # so that it starts afresh, and is refused no longer


@pytest.mark.parametrize("closed", [{0}, {1}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}])
def test_subscriptions_that_overlap_end_without_touching_each_other(pair, closed):
    store = pair.near.store
    slots = [store.slot(pair.owner, key) for key in ("room/x", "room/y", "hall/x")]
    readers = [pair.far.subscribe("", pattern, True, pair.now) for pattern in ("a/room/*", "a/*/x", "a/room/x")]
    pair.wait(1)
    for index in closed:
        pair.far.unsubscribe(readers[index])
    pair.wait(1)
    for slot in slots:
        store.put(slot, values.encode(1), None, pair.now)
    pair.wait(1)
    wanted = [{"a/room/x", "a/room/y"}, {"a/room/x", "a/hall/x"}, {"a/room/x"}]
    left = sorted({0, 1, 2} - closed)
    assert [{each.address for each in readers[index].state()} for index in left] == [wanted[index] for index in left]
    assert {slot.address for slot in slots if slot.peers} == {each for index in left for each in wanted[index]}


@pytest.mark.parametrize("is_cut", [False, True])
def test_deleted_event_keys_are_freed_at_the_owner_and_at_its_readers(pair, is_cut):
    for number in range(100):
        pair.near.store.emit(pair.near.store.slot(pair.owner, f"seen/{number}"), values.encode(1), pair.now)
    pair.wait(1)
    pair.wait(3, is_cut)
    for slot in list(pair.owner.slots.values()):
        pair.near.store.end_events(slot)
    pair.wait(3)
    assert pair.heard() == (100, 0)
    assert not pair.owner.slots and len(pair.near.store._slots.select("**")) == 5
    assert all(len(reader.views["a"].counts) <= 10 for reader in pair.readers)


@pytest.mark.parametrize("others", [0, 20])
def test_a_key_that_is_used_again_loses_no_event_and_reports_none(pair, others):
    for key in ["door", *range(others), "door"]:
        pair.use(key, 3)
    pair.wait(1)
    assert pair.heard() == (3 * (others + 2), 0)


def test_events_at_a_key_that_was_deleted_during_a_cut_count_as_missed(pair):
    pair.use("door", 2)
    pair.wait(1)
    pair.wait(3, is_cut=True)
    pair.use("door", 3)
    pair.use("window", 4)
    pair.wait(3)
    assert pair.heard() == (2, 7)


def test_a_key_that_started_again_during_a_cut_is_heard_afterwards(pair):
    pair.use("door", 9)
    pair.wait(1)
    pair.wait(3, is_cut=True)
    for key in [*range(5), "door"]:
        pair.use(key)
    pair.wait(3)
    pair.use("door")
    pair.wait(1)
    assert pair.heard() == (10, 5)  # the first of the five others is beyond what the owner remembers


@pytest.mark.parametrize("events", [1, 2, 5])
def test_all_events_of_a_key_that_started_again_during_a_cut_count_as_missed(pair, events):
    for key in [*range(5), "door", "door"]:
        pair.use(key)
    pair.wait(1)
    pair.wait(3, is_cut=True)
    for key in range(5, 10):
        pair.use(key)
    pair.use("door", events)
    pair.wait(3)
    assert pair.heard() == (7, 4 + events)  # the first of the five others is beyond what the owner remembers
    pair.wait(3, is_cut=True)
    pair.use("door")
    pair.wait(3)
    assert pair.heard() == (0, 1)


def test_a_key_that_was_freed_during_a_cut_counts_from_nothing_after_it(pair):
    pair.use("door", 2)
    pair.wait(1)
    pair.wait(3, is_cut=True)
    for key in range(5):
        pair.use(key)
    pair.wait(3)
    assert pair.heard() == (2, 5)
    pair.near.store.skip(pair.near.store.slot(pair.owner, "seen/door"), 2, pair.now)
    pair.wait(1)
    assert pair.heard() == (0, 2)


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_count_never_goes_back_for_a_reader_of_the_first_release(monkeypatch, is_cut):
    monkeypatch.setattr(limits, "REMEMBERED", 5)
    monkeypatch.setattr(directory, "_subscription", lambda reader: Subscribe(reader.id, reader.pattern, reader.lossy))
    pair = Pair()
    pair.use("door", 3)
    pair.wait(1)
    pair.wait(3, is_cut)
    for key in range(20):
        pair.use(key)
    pair.wait(3)
    pair.use("door")
    pair.wait(1)
    taken = iter(pair.readers[1].take, None)
    assert [record.count for record, _ in taken if record.address == "a/seen/door"] == [1, 2, 3, 4]


def test_a_slow_link_counts_every_event_of_keys_that_come_and_go(pair, monkeypatch):
    monkeypatch.setattr(limits, "FEED_BYTES", 500)
    for number in range(60):
        pair.use(number % 10, 2)
    pair.wait(1)
    events, missed = pair.heard()
    assert missed and events + missed == 120


async def test_a_member_that_deletes_an_event_key_owns_nothing_more(me):
    before = set(me.owner.slots)
    async with me.subscribe(f"{me.name}/seen") as updates:
        for _ in range(2):
            await me.emit("seen")
            assert await me.find(f"{me.name}/@emits/seen")
            me.delete("seen")
            assert not {key for key in me.owner.slots.keys() - before if key.endswith("seen")}
        assert [(each.is_event, each.missed) for each in iter(updates.take, None)] == [(True, 0)] * 2


async def test_saves_share_commits_and_write_each_key_a_few_times_at_most(tmp_path, monkeypatch):
    disk, commits = Database(tmp_path / "saved.db"), []
    commit = disk._commit
    monkeypatch.setattr(disk, "_commit", lambda group: (commits.append(group), commit(group)))
    saving, keys = Saving(disk, "a", print), [f"k/{number}" for number in range(200)]
    for key in keys:
        saving.keep(key, None)
    await asyncio.gather(*(saving.write(key, values.encode(key)) for key in keys))
    await saving.close()
    assert await disk.load("a") == {key: values.encode(key) for key in keys}
    disk.close()
    assert len(commits) < len(keys)
    assert sum(len(each.changes) for group in commits for each in group) <= 3 * len(keys)
