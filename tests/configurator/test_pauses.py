"""Whatever is paused, and for however long, all that was asked for comes about."""

import math
import re

import pytest
from boiler_room import simulate
from history import Violation
from lab import SOAK
from simulation import violation, violations

from peis.configurator.component import Configurator
from peis.runtime.component import interlock, keeper
from peis.runtime.member import calls


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_leases_conditions_and_stops_hold_under_faults():
    assert violations(range(400 if SOAK else 4), simulate) == []


def test_a_seed_replays_exactly_and_the_runs_meet_every_case():
    met = simulate(8).tally
    assert simulate(8).tally == met
    cases = {"hall", "bath", "pump", "valve", "fan", "fenced", "stops", "calls", "pause", "kill", "cut", "disk"}
    for seed in range(9, 40):  # any change in timing deals the cases out anew
        if cases <= set(+met):
            break
        met += simulate(seed).tally
    assert cases <= set(+met)


async def nothing(*_):
    return False


BUGS = {
    "a blocked holder is not stopped": ("one driver", (keeper._Keeper, "_fence", nothing)),
    "only the configurator reads conditions": ("interlock|convergence", (interlock.Interlock, "failure", None)),
    "a paused configurator sets no alarm": ("convergence", (Configurator, "_catch_up", lambda _: math.inf)),
    "a call goes into a dead session": ("first call", (calls, "_reach", nothing)),
}


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.parametrize("bug", BUGS if SOAK else ["only the configurator reads conditions"])
def test_the_judge_catches_a_planted_bug(monkeypatch, bug):
    guarantee, patch = BUGS[bug]
    monkeypatch.setattr(*patch)
    seed = next(seed for seed in range(40) if re.match(guarantee, violation(seed, simulate) or ""))
    with pytest.raises(Violation, match=f"(?s)^({guarantee}): .*--seed {seed}$"):
        simulate(seed)
