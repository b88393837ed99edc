import re
from collections import Counter

import pytest
from history import Violation
from lab import SOAK
from simulation import simulate, violation, violations

from peis.space import clock, directory, peer, reader, space, wire


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_the_guarantees_hold_under_faults():
    assert violations(range(10_000 if SOAK else 200)) == []


def test_a_seed_replays_exactly_and_the_runs_meet_every_case():
    histories = [simulate(seed) for seed in range(15)]
    assert simulate(7).tally == histories[7].tally
    faults = {"break", "one-way", "two-way", "isolate", "freeze", "restart", "step", "sleep", "rival"}
    assert set().union(*(history.faults for history in histories)) == faults
    tally = sum((history.tally for history in histories), Counter())
    assert min(tally[each] for each in ("state", "deleted", "lost", "events", "notices", "calls", "relayed")) > 20


def around(owner, name, replacement):
    original = getattr(owner, name)
    return owner, name, lambda *arguments: replacement(original, *arguments)


def ignore_gaps(sequence, self, peer, batch, *rest):
    if batch.session == peer.session:
        peer.expected = batch.number
    sequence(self, peer, batch, *rest)


def keep_place(replace, self, key, record):
    order = list(self._data)
    replace(self, key, record)
    for later in order[order.index(key) + 1 :] if key in order else ():
        self._data.move_to_end(later)


def forget_transit(sample, self, *arguments):
    sample(self, *arguments)
    self.most = self.least


BUGS = {
    "deletions during a cut are not swept": ("convergence", (reader.Reader, "sweep", lambda *_: None)),
    "a gap is ignored": ("convergence|no silent loss|no ghosts", around(space.Space, "_sequence", ignore_gaps)),
    "newer state jumps the queue": ("order", around(peer.Peer, "_replace", keep_place)),
    "a lost owner's tuples stay": ("convergence|order", (directory.Directory, "_withdraw", lambda *_, **__: None)),
    "counts are forgotten in a cut": ("no silent loss", (reader, "remember", lambda *_: None)),
    "a deadline is never reached": ("at most once", (clock.PeerClock, "theirs", lambda *_: 1e18)),
    "a request is sent twice": (
        "at most once",
        around(peer.Peer, "tell", lambda tell, self, m: [tell(self, m) for _ in range(1 + (type(m) is wire.Request))]),
    ),
    "age leaves transit out": ("no wall clock", around(clock.PeerClock, "sample", forget_transit)),
    "both holders of a name stay": ("no ghosts|order", (space.Space, "remove_owner", lambda *_: None)),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_checker_catches_a_planted_bug_and_prints_the_seed(monkeypatch, bug):
    guarantee, patch = BUGS[bug]
    monkeypatch.setattr(*patch)
    seed = next(seed for seed in range(200) if re.match(f"({guarantee}): ", violation(seed) or ""))
    with pytest.raises(Violation, match=f"(?s)^({guarantee}): .*--seed {seed}$"):
        simulate(seed)
