"""A daemon's full collections stay short, and what it freezes is not kept for ever."""

import subprocess
import sys

PROGRAM = """
import gc, time, weakref
from peis.ecology import garbage

class Knot:
    def __init__(self):
        self.own = self

freezer = garbage.Freezer()
gc.callbacks.append(freezer)
garbage._SLOW = 1e9
gc.collect()
assert not gc.get_freeze_count(), "a quick collection freezes nothing"

garbage._SLOW = -1
knot = Knot()
is_there = weakref.ref(knot)
gc.collect()
gc.callbacks.clear()
del knot
gc.collect()
later = time.monotonic() + 1e4
freezer.freeze(later)
assert is_there()

heap = [Knot() for _ in range(500_000)]
freezer.freeze(later)
gc.collect()
assert not is_there()
"""


def test_survivors_of_a_slow_collection_are_frozen_until_the_heap_has_doubled():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True, timeout=60)
