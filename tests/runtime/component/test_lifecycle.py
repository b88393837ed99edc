"""The pure lifecycle, under any sequence of facts."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from peis.reasons import Kind, because
from peis.runtime.component.lifecycle import MOVES, Effect, Ending, Facts, Leases, Life, Supply, step
from peis.runtime.system import Assignment, State

WHY = because(Kind.ABSENT, address="window/open")


def mostly(usual, *others):
    return st.sampled_from([usual] * 5 + list(others))


def task(round):
    return Assignment(["t"], rounds={"t": round})


CHANGES = st.fixed_dictionaries(
    {
        "assignment": mostly(task("1"), task("2"), Assignment(), Assignment(["t"], prepare=True)),
        "bound": mostly({}, {"room": "hall"}),
        "interlock": mostly(None, WHY),
        "claim": mostly(None, WHY),
        "is_halted": mostly(False, True),
        "restarts": mostly(0, 1),
        "waiting": mostly(0, 1),
        "admitted": mostly(0, 1),
    }
)
ENDINGS = mostly(None, Ending(), Ending(WHY), Ending(was_cancelled=True))
MOMENTS = st.tuples(st.sampled_from([0, 0.3, 5]), CHANGES, mostly(1, -1), mostly(2, -0.5, -math.inf), ENDINGS)


@settings(max_examples=300)
@given(st.booleans(), st.lists(MOMENTS, min_size=5, max_size=25))
def test_it_runs_only_when_it_may_and_holds_its_leases_until_it_has_ended(runs_unasked, moments):
    life, now, is_under_way = Life(), 0.0, False
    for seconds, changes, lease, freshness, ending in moments:
        now += seconds
        given = changes | {
            "runs_unasked": runs_unasked,
            "supplies": (Supply("temperature", "wall/reading", now + freshness, 2, grace=1),),
            "resources": ("boiler",),
            "leases": Leases(life.booked, now + lease),
        }
        facts = Facts(**given, ending=ending if is_under_way else None)
        life, effects, next_step = step(life, facts, now)
        is_under_way = is_under_way and not facts.ending
        if Effect.START in effects:
            assert not is_under_way
            assert freshness > 0
            is_under_way = True
        assert life.is_busy == is_under_way
        assert life.booked or not is_under_way
        if life.state == "running":
            assert lease > 0
            assert facts.leases.resources
            assert facts.is_wanted
            assert not facts.interlock
        # Time alone changes nothing before the moment that it names, so no wake-up can be missed.
        assert next_step > now
        assert step(life, Facts(**given), min(next_step - 1e-6, now + 1e6))[:2] == (life, [])


def test_every_state_can_be_left_and_entered():
    assert set(MOVES) == {*State.__args__, "veiled"} == {state for moves in MOVES.values() for _, state, _ in moves}
    assert all(any(to != state for _, to, _ in moves) for state, moves in MOVES.items())
