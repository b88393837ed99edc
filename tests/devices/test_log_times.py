"""Logs with the times and gaps that real loggers write."""

import asyncio
import random
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from peis_components.tables import packed
from peis_devices.replay import Replay

import peis
from peis.testing import in_memory


@in_memory
async def play(ecology, folder, rows, type="Temperature", **settings):
    """Play rows of a time, a sensor and a value, and return the values with the minutes at which they came."""
    (folder / "log.csv").write_text("".join(f"{a};{b};{c}\n" for a, b, c in [("time", "room", "v"), *rows]))
    outputs = [{"type": type, "column": "v", "by": "room", "event": True}]
    played = []
    async with ecology.me.subscribe("log/**") as updates:
        await ecology.add("log", Replay(file=folder / "log.csv", outputs=outputs, speed=6000, **settings))
        try:
            async with asyncio.timeout(60):
                async for t in updates:
                    played.append((round(ecology.now * 100, 2), t.value))
        except TimeoutError:
            return played


CHANGES = {
    "America/New_York": datetime(2023, 11, 5, 6, tzinfo=UTC),
    "Europe/Berlin": datetime(2023, 10, 29, 1, tzinfo=UTC),
    "Europe/London": datetime(2005, 10, 30, 1, tzinfo=UTC),
    "Australia/Sydney": datetime(2024, 4, 6, 16, tzinfo=UTC),
    "America/Santiago": datetime(2024, 4, 7, 3, tzinfo=UTC),  # the hour before midnight
}


def night(zone, every, sensors="a", spelling="%Y-%m-%d %H:%M:%S", change=None):
    """Return the rows of six hours around the change, and how they should play."""
    start = (change or CHANGES[zone]) - timedelta(hours=3)
    readings = [(minute, sensor) for minute in range(0, 360, every) for sensor in sensors]
    rows = [
        ((start + timedelta(minutes=minute)).astimezone(ZoneInfo(zone)).strftime(spelling), sensor, number)
        for number, (minute, sensor) in enumerate(readings)
    ]
    return rows, [(minute, number) for number, (minute, _) in enumerate(readings)]


@pytest.mark.parametrize("zone", CHANGES)
@pytest.mark.parametrize(("every", "sensors"), [(20, "a"), (60, "a"), (60, "abc"), (7, "ab"), (45, "a")])
@pytest.mark.parametrize("direction", [1, -1], ids=["oldest first", "newest first"])
def test_the_repeated_hour_is_refused_without_a_zone_and_right_with_one(tmp_path, zone, every, sensors, direction):
    rows, truth = night(zone, every, sensors)
    assert play(tmp_path, rows[::direction], timezone=zone) == truth
    again = next(n for n in range(len(sensors), len(rows)) if rows[n][0] <= rows[n - len(sensors)][0])
    with pytest.raises(peis.Invalid, match=rf"log.csv:{2 + range(len(rows))[::direction].index(again)}: .*`timezone`"):
        play(tmp_path, rows[::direction])


@pytest.mark.parametrize("every", [20, 60])
@pytest.mark.parametrize("column", [0, 1], ids=["by local time", "by sensor"])
def test_a_log_that_was_sorted_still_plays_in_order(tmp_path, every, column):
    rows, truth = night("Europe/Berlin", every, "ab")
    rows.sort(key=lambda row: row[column])
    assert play(tmp_path, rows, timezone="europe/berlin") == truth
    with pytest.raises(peis.Invalid, match="`timezone`"):
        play(tmp_path, rows)


@pytest.mark.parametrize("late", [50, 150, 210, 239])
def test_a_row_that_was_logged_late_is_no_change_of_the_clock(tmp_path, late):
    rows, truth = night("Europe/Berlin", 1)
    rows[late], rows[late + 1] = rows[late + 1], rows[late]
    assert play(tmp_path, rows, timezone="Europe/Berlin") == truth


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H.%M.%S %z", "%a %b %d %Y %H:%M:%S GMT%z (Local)"]
)
def test_offsets_need_no_zone_and_no_order(tmp_path, spelling):
    rows, truth = night("Europe/Berlin", 20, spelling=spelling)
    random.Random(0).shuffle(rows)
    assert play(tmp_path, rows) == truth


@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York"])
def test_the_name_of_a_zone_is_not_taken_for_an_offset(tmp_path, zone):
    rows, truth = night(zone, 20, spelling="%d %b %Y %H:%M %Z")
    assert play(tmp_path, rows, timezone=zone) == truth
    with pytest.raises(peis.Invalid, match="`timezone`"):
        play(tmp_path, rows)


def test_with_a_zone_the_start_of_summer_time_leaves_no_gap(tmp_path):
    rows, truth = night("Europe/Berlin", 20, change=datetime(2023, 3, 26, 1, tzinfo=UTC))
    assert play(tmp_path, rows, timezone="Europe/Berlin") == truth


@pytest.mark.parametrize(("day", "settings"), [(29, {"timezone": "UTC"}), (11, {})])
def test_a_shuffled_log_with_no_change_is_sorted(tmp_path, day, settings):
    rows, truth = night("UTC", 5, change=datetime(2023, 10, day, 3, tzinfo=UTC))
    random.Random(0).shuffle(rows)
    assert play(tmp_path, rows, **settings) == truth


def test_what_no_zone_can_settle_is_refused(tmp_path):
    with pytest.raises(peis.Invalid, match=r":11: .*Add full dates"):
        play(tmp_path, night("America/New_York", 20, spelling="%b %d %H:%M")[0], timezone="America/New_York")
    rows = [(f"2023-10-29 02:{minute}", "a", 1) for minute in (10, 50, 20, 55, 30, 40)]
    with pytest.raises(peis.Invalid, match=r":6: .*goes back twice"):
        play(tmp_path, rows, timezone="Europe/Berlin")
    with pytest.raises(peis.Invalid, match='no `timezone` "Berlin"'):
        play(tmp_path, rows, timezone="Berlin")


@pytest.mark.parametrize("direction", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    "spelling",
    [
        *("%d/%m/%Y %H.%M.%S", "%d.%m.%Y %H.%M.%S", "%d.%m.%y %H.%M.%S", "%d.%m.%y %H.%M", "%d.%m.%Y kl. %H.%M"),
        *("%Y-%m-%d %H.%M.%S", "%Y-%m-%d %H.%M", "%Y-%m-%dT%H.%M.%S.000", "%Y-%m-%d_%H-%M-%S", "%Y-%m-%d %H-%M-%S"),
        *("%m/%d/%Y %I.%M.%S %p", "%d-%b-%y %I.%M.%S.000000 %p", "%d %B %Y, %H.%M", "%d.%m.%Y %H:%M Uhr"),
        *("%d/%m/%Y %Hh%M", "%Y:%m:%d %H:%M:%S", "%Y.%m.%d %H:%M", "%Y.%m.%d. %H:%M", "%d/%b/%Y:%H:%M:%S +0100"),
        *("%Y%m%d%H%M%S", "%Y%m%d %H%M%S", "%Y%m%d_%H%M%S", "%Y-%m-%d %H:%M:%S,000", "%Y-%m-%d %H:%M:%S:000"),
        *("%H.%M.%S %d/%m/%Y", "%H:%M:%S.%f %d.%m.%Y", "%H.%M %d %b %Y", "%b %d %H.%M", "%Y%m%d %H.%M"),
        *("%H.%M.%S", "%H.%M.%S,0", "%I.%M.%S %p", "%H:%M", "%Hh%M", "%m/%d/%y %-I:%M%p", "%d.%m.%Y %-H:%M:%S.%f"),
    ],
)
def test_a_time_is_read_however_it_is_spelt(tmp_path, spelling, direction):
    rows, truth = night("UTC", 25, spelling=spelling, change=datetime(2004, 3, 14, tzinfo=UTC))
    assert play(tmp_path, rows[::direction]) == truth


@pytest.mark.parametrize(
    ("times", "minutes", "settings"),
    [
        (["2024-03-01 23:00", "2024-03-01 24:00", "2024-03-02 00:24:00"], [0, 60, 84], {}),
        (["23:00:00", "24:00:00", "01:00:00"], [0, 60, 120], {}),
        (["10.05.00", "10.05.30", "10.06.00"], [0, 0.5, 1], {}),
        (["10.05.24", "11.05.24", "12.05.24"], [0, 1440, 2880], {}),
        (["45228.0625", "45228.10416667", "45228.09375"], [0, 60, 105], {"time_unit": "d", "timezone": "Europe/Rome"}),
    ],
)
def test_times_that_look_like_something_else(tmp_path, times, minutes, settings):
    played = play(tmp_path, [(time, "a", n) for n, time in enumerate(times)], **settings)
    assert played == list(zip(minutes, range(3), strict=True))


def test_a_column_that_may_hold_dates_or_times_is_refused(tmp_path):
    with pytest.raises(peis.Invalid, match="may be a date or a time"):
        play(tmp_path, [("01.01.24", "a", 1), ("01.02.24", "a", 2)])


@pytest.mark.parametrize(
    "mark", ["?", "??", "--", "\u2014", ".", "n.a.", "N/D", "<NA>", "-nan", "\\N", "#DIV/0!", "#VALUE!", "Missing"]
)
@pytest.mark.parametrize("type", ["Temperature", "Open"])
def test_a_gap_is_skipped(tmp_path, mark, type):
    assert play(tmp_path, [(0, "a", 1), (60, "a", mark), (120, "a", 0)], type) == [(0, 1), (2, 0)]


@pytest.mark.parametrize(
    ("yes", "no", "error"),
    [
        ("WAHR", "FALSCH", "#NV"),
        ("VRAI", "FAUX", "#VALEUR!"),
        ("VERDADERO", "FALSO", "#¿NOMBRE?"),
        ("WAAR", "ONWAAR", "#N/B"),
        ("TOSI", "EPÄTOSI", "#JAKO/0!"),
    ],
)
def test_a_spreadsheet_may_write_truths_and_errors_in_its_own_language(tmp_path, yes, no, error):
    assert play(tmp_path, [(0, "a", yes), (60, "a", error), (120, "a", no)], "Open") == [(0, True), (2, False)]


def test_a_loggers_own_marks_can_be_named_and_text_keeps_its_words(tmp_path):
    rows = [(0, "a", "1,5"), (60, "a", "-200,0"), (120, "a", "ERR"), (180, "a", "-20")]
    assert play(tmp_path, rows, missing=[-200, "err"]) == [(0, 1.5), (3, -20)]
    assert play(tmp_path, [(0, "a", "missing")], "Text") == [(0, "missing")]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(packed, "_RUN", 600)


def test_a_long_log_in_any_order_plays_in_order_of_time(tmp_path, small_blocks):
    rows = [(second, "ab"[second % 2], second) for second in range(1500)]
    random.Random(0).shuffle(rows)
    assert [value for _, value in play(tmp_path, rows)] == list(range(1500))


def test_a_log_is_not_held_row_by_row(tmp_path, small_blocks):
    def sizes(count):
        times = (f"{datetime(2024, 1, 1) + timedelta(minutes=row // 4):%Y-%m-%d %H:%M:%S}" for row in range(count))
        text = "time,room,v\n" + "".join(f"{time},r{row % 4},{row % 997 / 10}\n" for row, time in enumerate(times))
        (tmp_path / "log.csv").write_text(text)
        tracemalloc.start()
        Replay(file=tmp_path / "log.csv", outputs=[{"type": "Temperature", "column": "v", "by": "room"}])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return len(text), peak

    sizes(10)
    (small_text, small), (large_text, large) = sizes(2048), sizes(5120)
    assert large - small < 6 * (large_text - small_text)  # rows as objects take 30 times their text
