"""The two files, written with a clock that the test moves, and read back."""

import csv
import math
import sqlite3
import subprocess
import time
from contextlib import closing

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peis import Error, paths
from peis.history import archive
from peis.history.journal import store as journal_store
from peis.history.journal.queries import Journal
from peis.history.journal.store import Topic
from peis.history.moments import Ago
from peis.history.settings import DAY, Bounds, Keeping
from peis.history.timeline import Clock
from peis.history.values import export, plots, rows
from peis.history.values.queries import History, Sample
from peis.history.values.store import Series, Store
from peis.recording.span import Span
from peis.space import values

START = 1_900_000_000.0


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """On a busy machine, a write would leave some of its trimming to the next."""
    monkeypatch.setattr(archive, "_TRIMMING", math.inf)


class Run:
    """One run of a writer."""

    def __init__(self, store=None, at=START, **keeping):
        paths.private_folder("home")
        self.store, self.steady, self.time = store or Store("home", Keeping(**keeping)), 0.0, at
        self.clock, self.items = Clock(lambda: self.steady, lambda: self.time), []

    def wait(self, seconds):
        self.steady += seconds
        self.time += seconds

    def put(self, address, value, kind=rows.STATE):
        cell = None if kind == rows.DELETED else rows.as_cell(value, values.encode(value))
        self.items.append((self.clock.take(), Series(address), kind, cell))

    def note(self, topic, subject, data):
        self.items.append(journal_store.Item(self.clock.take(), self.time, topic, subject, data))

    def write(self):
        now = self.clock.take()
        self.store.write(self.items, self.clock.eras)
        self.store.tidy(now)
        self.items = []

    def end(self):
        self.write()
        self.store.close()


def kept(pattern="**", *span):
    with History("home") as history:
        return list(history.samples(pattern, *span))


def test_every_sort_of_value_comes_back_as_it_was():
    given = [1, 1.0, True, False, None, "", "1", -(2**63), 2**64 - 1, math.inf, b"\0", [1, "a"], {"x": {"y": 1.5}}]
    run = Run()
    for value in [*given, math.nan, numpy.eye(2, dtype="f4")]:
        run.put("a/b", value)
    run.end()
    *plain, nan, array = (each.value for each in kept())
    assert [(type(each), each) for each in plain] == [(type(each), each) for each in given]
    assert math.isnan(nan) and array.dtype == "f4" and array.tolist() == [[1, 0], [0, 1]]


steps = st.one_of(
    st.tuples(
        st.just("put"), st.sampled_from(["a/x", "a/y"]), st.sampled_from([1, 2.5, True, "on"]), st.integers(1, 9)
    ),
    st.tuples(st.just("wait"), st.sampled_from([0.001, 5, 4000])),
    st.tuples(st.sampled_from(["step", "restart"]), st.sampled_from([-3650 * DAY, -3600, -1, 1, 3650 * DAY])),
    st.tuples(st.just("write")),
)


@settings(max_examples=40)
@given(st.lists(steps, max_size=25))
def test_no_step_of_the_clock_loses_reorders_or_ages_anything(script):
    paths.history("home").unlink(missing_ok=True)
    run, written = Run(keep=2 * DAY, thin_after=2 * DAY), []
    for verb, *arguments in script:
        if verb == "put":
            for _ in range(arguments[2]):
                run.put(*arguments[:2])
                written.append((*arguments[:2], pytest.approx(run.time, abs=0.01)))
        elif verb == "wait":
            run.wait(*arguments)
        elif verb == "write":
            run.write()
        elif verb == "step":
            run.time += arguments[0]
        else:
            run.end()
            run = Run(at=run.time + arguments[0], keep=2 * DAY, thin_after=2 * DAY)
    run.end()
    assert [(each.address, each.value, each.time) for each in kept()] == written
    for address, value, at in written[::5]:
        assert (address, value) in [(each.address, each.value) for each in kept("**", at.expected - 1, at.expected + 1)]


@pytest.mark.parametrize("step", [-3600, 400 * DAY])
def test_the_last_ten_minutes_reach_across_a_step(step):
    run = Run()
    for value in ("old", "before"):
        run.wait(7200)
        run.put("a/b", value)
    run.time += step
    run.wait(60)
    run.put("a/b", "after")
    run.end()
    assert [each.value for each in kept("a/b", Ago(run.time - 600))] == ["before", "after"]


def three_days(**keeping):
    """Each hour is 10 degrees for 50 minutes with a reading each 10, and then 22 with a reading each minute."""
    run = Run(**keeping)
    run.put("stat/target", 21)
    for _ in range(72):
        for value, seconds in [(10, 600)] * 5 + [(22, 60)] * 10:
            run.put("wall/reading", value)
            run.put("stat/heating", value < 21)
            run.wait(seconds)
        run.put("button/press", 1, rows.EVENT)
        run.write()
    run.end()
    return run


def test_old_numbers_are_thinned_to_minimum_mean_over_time_and_maximum():
    run = three_days(thin_after=DAY)
    assert [each.kind for each in kept("wall/reading", run.time - DAY + 1)] == ["state"] * (24 * 15 - 1)
    summary, last = kept("wall/reading", START + 7199, START + 3 * 3600 - 1)
    assert (summary.kind, summary.summary, last.value) == ("thinned", (10, 22, 14), 22)
    assert summary.value == pytest.approx((10 * 50 + 22 * 9) / 59)
    assert sum(each.summary[2] if each.summary else 1 for each in kept("wall/reading")) == 72 * 15
    assert [each.value for each in kept("stat/heating", START + 7199, START + 3 * 3600 - 1)] == [
        True,
        True,
        False,
        False,
    ]
    assert len(kept("button/press")) == 72
    with History("home") as history:
        plot = history.plots("wall/reading", points=3)["wall/reading"]
        assert [(each.min, each.max) for each in plot] == [(10, 22)] * 3
        assert [each.mean for each in plot] == pytest.approx([12] * 3, abs=0.01)
        assert plots.overall(history.plots("stat/heating")["stat/heating"]) == pytest.approx((0, 5 / 6, 1), abs=0.001)
        state = {each.address: each.value for each in history.state("**", run.time - 1800)}
        assert state == {"stat/target": 21, "stat/heating": True, "wall/reading": 10}
        assert history.state("**", run.time + 60) == []


def test_what_is_older_than_keep_goes_unless_it_still_stands():
    run = three_days(keep=DAY)
    assert run.time - DAY - 3600 <= kept("wall/reading")[0].time <= run.time - DAY + 1
    assert [each.value for each in kept("stat/target")] == [21]
    later = Run(at=run.time, keep=DAY)
    later.wait(DAY + 1)
    later.end()
    with History("home") as history:
        assert history.series() == []


def test_a_talkative_address_pays_for_the_size_and_the_door_keeps_its_past():
    run = Run(size="1MB")
    for round in range(12):
        run.put("door/locked", round % 2 == 0)
        for number in range(500):
            run.put("robot/pose", f"{round} {number}" + "." * 400)
        run.write()
    run.end()
    assert paths.history("home").stat().st_size <= 10**6
    assert (len(kept("door/locked")), run.store.trimmed) == (12, {"robot"})
    assert kept("robot/pose")[-1].value.startswith("11 499") and len(kept("robot/pose")) > 1000


def test_an_owner_of_ever_new_addresses_pays_for_them():
    run = Run(size="1MB")
    for round in range(8):
        run.put("door/locked", round % 2 == 0)
        for number in range(2500):
            run.put(f"tracker/seen/{round}/{number}", number)
        run.write()
    run.end()
    assert paths.history("home").stat().st_size <= 10**6
    assert (len(kept("door/locked")), run.store.trimmed) == (8, {"tracker"})
    assert (len(kept("tracker/seen/0/*")), len(kept("tracker/seen/7/*"))) == (0, 2500)


def test_ever_new_members_never_push_the_door_out_of_the_journal():
    run = Run(journal_store.Store("home", Bounds(size="1MB")))
    for round in range(8):
        run.note(Topic.LOG, "door", f'"{"." * 300}"')
        for number in range(1000):
            run.note(Topic.MEMBER, f"script-{round}-{number}", f'"{"." * 200}"')
        run.write()
    run.end()
    assert paths.journal("home").stat().st_size <= 10**6
    with Journal("home") as journal:
        assert len(list(journal.entries(Topic.LOG))) == 8
        assert {each.split("-")[1] for each in journal.subjects(Topic.MEMBER)} <= set("4567")


@pytest.mark.parametrize("reader", ["a replay", "a pager"])
def test_a_reader_that_takes_its_time_does_not_make_the_files_grow(lab, reader):
    run = Run(at=time.time() - 60)
    for number in range(5000):
        run.put("a/b", number)
    run.write()
    if reader == "a replay":
        next(lab.cleanups.enter_context(closing(Span("home", 0, math.inf, print).entries())))
    else:
        command = subprocess.Popen(["peis", "history", "a/b", "--csv"], stdout=subprocess.PIPE)
        lab.cleanups.enter_context(command).stdout.readline()
    for number in range(1000):
        run.put("a/b", number)
        run.write()
    assert paths.history("home").with_suffix(".db-wal").stat().st_size < 5 << 20
    run.end()


def test_the_journal_is_bounded_by_age_and_size_and_spares_the_quiet():
    run = Run(journal_store.Store("home", Bounds(keep=DAY, size="1MB")))
    run.note(Topic.LOG, "door", '"too old"')
    run.note(Topic.COMPONENT, "door", '{"state": "running"}')
    run.wait(DAY + 1)
    run.note(Topic.LOG, "door", '"unlocked"')
    for _ in range(6):
        for _ in range(2000):
            run.note(Topic.LOG, "robot", f'"{"." * 200}"')
        run.write()
    run.end()
    assert paths.journal("home").stat().st_size <= 10**6
    with Journal("home") as journal:
        assert [each.data for each in journal.entries(Topic.LOG, subjects=["door"])] == ["unlocked"]
        assert journal.state(Topic.COMPONENT, run.time)["door"].state == "running"


def test_nothing_is_claimed_of_the_time_since_a_file_could_last_be_written():
    run = Run()
    run.put("door/locked", True)
    run.end()
    with archive.take_turn(paths.history("home")):
        for is_stalled, known in ((True, []), (False, [True])):
            archive.mark_stalled(paths.history("home"), is_stalled)
            with History("home") as history:
                assert [each.value for each in history.state("**", run.time + 3600)] == known


def test_a_file_of_a_later_format_or_a_damaged_one_is_named_and_left_alone():
    Run().end()
    with sqlite3.connect(paths.history("home")) as database:
        database.execute("PRAGMA user_version = 2")
    database.close()
    for words in ("has format 2", "damaged"):
        before = paths.history("home").read_bytes()
        for attempt in (kept, Run().end):
            with pytest.raises(Error, match=words):
                attempt()
        assert paths.history("home").read_bytes() == before
        paths.history("home").write_bytes(b"nonsense" * 1000)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_text_in_a_csv_file_is_a_formula(separator):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "a;=1", "a\n=1", 'a;"=1', '",=1', "\uff1d1"]
    samples = [Sample(START, 0, "=cmd/x", "state", each) for each in [*texts, *([each] for each in texts), -1.5]]
    lines = "".join(export.as_csv(samples)).splitlines(keepends=True)
    cells = [cell.strip() for row in csv.reader(lines, delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\uff1d")) and cell != "-1.5"] == []
    table = list(csv.DictReader(lines))
    assert (len(table), table[0]["value"], table[-1]["value"]) == (len(samples), "'=1+1", "-1.5")


def test_restarts_add_no_queries():
    def queries():
        asked = []
        with History("home") as history:
            history._database.set_trace_callback(asked.append)
            found = [each.value for each in history.samples()]
            counts = [sum(point.count for point in plot) for plot in history.plots("**").values()]
            assert not history.skipped()
        return found, counts, len(asked)

    answers = []
    for day in range(8):
        run = Run(at=START + day * DAY)
        run.wait(60)
        run.put("hall/temperature", day)
        run.end()
        answers.append(queries())
    assert answers[-1] == (list(range(8)), [8], answers[0][2])


def test_the_last_requests_are_read_without_the_rest():
    run = Run(journal_store.Store("home", Bounds()))
    for number in range(50):
        run.note(Topic.AUDIT, "lamp/level", f'{{"who":"anna","verb":"set","address":"lamp/level","value":{number}}}')
    run.end()
    read = []
    with Journal("home", lambda _, __, act: read.append(act) or act.value != 48) as journal:
        assert [each["value"] for each in journal.audit(last=2)] == [47, 49]
    assert len(read) == 3


@pytest.mark.parametrize("order", ["samples", "latest"])
def test_many_addresses_are_read_in_order_with_no_query_left_open(order):
    run = Run()
    for number in range(400):
        run.put(f"sensor{number % 10}/reading", number)
        run.wait(1)
        if number == 200:
            run.write()
    run.end()
    with History("home") as history:
        found = getattr(history, order)()
        first = next(found)
        history._database.execute("CREATE TEMP TABLE spare (x)")
        history._database.execute("DROP TABLE spare")  # which SQLite refuses while a query is open
        values = [first.value, *(each.value for each in found)]
    assert values == sorted(range(400), reverse=order == "latest")
