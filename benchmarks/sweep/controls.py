"""Work whose growth is known, which shows how well the sweep measures. The last row must be over the bound."""

import difflib

from sweep import case


def work(times):
    for _ in range(times):
        assert difflib.SequenceMatcher(None, "kitchen thermostat", "kitchen thermometer").ratio() > 0.8


@case("work in proportion to the size", "Python", 100, "units")
def linear(size, meter):
    with meter:
        work(100 * size)


@case("the same, and a square that adds 5% at n: 14.3 in theory", "Python", 100, "units", is_square=True)
def square(size, meter):
    with meter:
        work(100 * size + size**2 // 20)
