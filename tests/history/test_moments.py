"""Times as people type them."""

import math
import time
from datetime import datetime

import pytest

from peis import Invalid
from peis.history.moments import instant, moment, span, spell


@pytest.fixture(autouse=True)
def now():
    """A Monday morning in Berlin, the day after the clocks went back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        yield datetime(2030, 10, 28, 7, 30).timestamp()
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("23:00", "2030-10-27 23:00:00", "2030-10-27 23:00:59"),
        ("23.00", "2030-10-27 23:00:00", "2030-10-27 23:00:59"),
        ("23:00 yesterday", "2030-10-27 23:00:00", "2030-10-27 23:00:59"),
        ("midnight", "2030-10-28 00:00:00", "2030-10-28 00:00:59"),
        ("last Friday at noon", "2030-10-25 12:00:00", "2030-10-25 12:00:59"),
        ("last monday", "2030-10-21 00:00:00", "2030-10-21 23:59:59"),
        ("an hour ago", "2030-10-28 06:30:00", "2030-10-28 06:30:00"),
        ("7:30", "2030-10-28 07:30:00", "2030-10-28 07:30:59"),
        ("06:15:20", "2030-10-28 06:15:20", "2030-10-28 06:15:20"),
        (" 11 PM ", "2030-10-27 23:00:00", "2030-10-27 23:00:59"),
        ("Yesterday at 23:00", "2030-10-27 23:00:00", "2030-10-27 23:00:59"),
        ("last night 2:30", "2030-10-28 02:30:00", "2030-10-28 02:30:59"),
        ("last night 22:00", "2030-10-27 22:00:00", "2030-10-27 22:00:59"),
        ("yesterday", "2030-10-27 00:00:00", "2030-10-27 23:59:59"),
        ("fri 23:00", "2030-10-25 23:00:00", "2030-10-25 23:00:59"),
        ("monday 9:00", "2030-10-21 09:00:00", "2030-10-21 09:00:59"),
        ("2030-10-01", "2030-10-01 00:00:00", "2030-10-01 23:59:59"),
        ("2030-10-01T23:00", "2030-10-01 23:00:00", "2030-10-01 23:00:59"),
        ("Tue 2030-10-01 23:00", "2030-10-01 23:00:00", "2030-10-01 23:00:59"),
        ("2030-10-01T21:00:00Z", "2030-10-01 23:00:00", "2030-10-01 23:00:00"),
        ("2030-10-27T02:30:00.250+01:00", "2030-10-27 02:30:00", "2030-10-27 02:30:00"),
        ("90", "2030-10-28 07:28:30", "2030-10-28 07:28:30"),
        ("1h30m", "2030-10-28 06:00:00", "2030-10-28 06:00:00"),
        ("2 days ago", "2030-10-26 08:30:00", "2030-10-26 08:30:00"),
        ("1919399400.5", "2030-10-28 07:30:00", "2030-10-28 07:30:00"),
    ],
)
def test_a_time_is_read_as_it_is_meant(now, typed, first, last):
    assert tuple(map(spell, moment(typed, now))) == (first, last)


@pytest.mark.parametrize(
    "typed", ["", "soon", "25:00", "13 pm", "2030-02-30", "10/11/2030", "last night", "nan", "1e99"]
)
def test_what_is_no_time_is_refused_with_examples(now, typed):
    with pytest.raises(Invalid, match="yesterday 23:00"):
        moment(typed, now)


def test_a_span_may_reach_across_midnight_but_not_run_backwards(now):
    assert tuple(map(spell, span("22:00", "06:00", now))) == ("2030-10-27 22:00:00", "2030-10-28 06:00:59")
    assert tuple(map(spell, span("07:00", "08:00", now))) == ("2030-10-28 07:00:00", "2030-10-28 08:00:59")
    assert tuple(map(spell, span("fri 22:00", "06:00", now))) == ("2030-10-25 22:00:00", "2030-10-26 06:00:59")
    assert tuple(map(spell, span("23:00", "23:00", now))) == ("2030-10-27 23:00:00", "2030-10-27 23:00:59")
    assert tuple(map(spell, span("fri 06:00", "06:00", now))) == ("2030-10-25 06:00:00", "2030-10-26 06:00:59")
    assert span(None, None, now) == (-math.inf, math.inf)
    with pytest.raises(Invalid, match="before it begins"):
        span("1h", "2h", now)


@pytest.mark.parametrize("typed", ["23", "2300"])
def test_an_hour_that_is_asked_about_is_not_taken_for_seconds(typed):
    with pytest.raises(Invalid, match=f"23:00 for the time of day, or {typed}s"):
        instant(typed)
