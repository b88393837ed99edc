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


STARTING = """
import gc, weakref
from peis.ecology import garbage

class Knot:
    def __init__(self):
        self.own = self

garbage._SLOW = 1e9
garbage.keep_pauses_short(components=200)
is_there = weakref.ref(Knot())
lasting = [Knot() for _ in range(200 * garbage._OBJECTS_EACH)]
frozen = gc.get_freeze_count()
assert frozen > len(lasting) / 2 and not is_there()
lasting += [Knot() for _ in range(100_000)]
assert gc.get_freeze_count() < frozen + 30_000
"""


def test_what_many_components_make_as_they_start_is_frozen_but_not_their_garbage_nor_what_comes_later():
    subprocess.run([sys.executable, "-c", STARTING], check=True, timeout=60)
