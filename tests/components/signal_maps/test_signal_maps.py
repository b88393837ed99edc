"""Maps of signals: the plain class on simulated and real signals, and the component in an ecology."""

import asyncio
import math

import numpy as np
import pytest
import signal_maps as cases
from lab import data_file
from lived_in import LivedIn
from peis_components.signal_maps import SignalMap
from peis_components.signal_maps.component import SignalMapper
from peis_components.signal_maps.information import binned, relaxed
from peis_components.signal_maps.sampling import Sampler
from scipy.ndimage import gaussian_filter1d

import peis
from peis.testing import in_memory


def test_the_distance_is_crutchfields():
    first, second = np.tile([0, 0, 1, 1], 25), np.tile([0, 1, 0, 1], 25)
    fitted = SignalMap(bins=4).fit({"a": first, "b": second, "both": 2 * first + second, "recoded": 5 - 3 * first})
    assert fitted.distances_[0] == pytest.approx([0, 1, 0.5, 0], abs=1e-6)


def test_bins_are_equally_full_and_a_rare_state_keeps_its_own():
    skewed, rare = np.exp(np.linspace(0, 20, 400)), np.arange(400) < 3
    assert binned(np.column_stack([skewed, rare]), 4).sum(axis=0).tolist() == [[100] * 4, [397, 3, 0, 0]]


def test_relaxing_recovers_a_flat_figure():
    points = np.random.default_rng(0).random((8, 2))
    wanted = np.linalg.norm(points[:, None] - points, axis=2)
    placed = relaxed(wanted)
    assert np.linalg.norm(placed[:, None] - placed, axis=2) == pytest.approx(wanted, abs=1e-3)


def test_independent_bodies_give_two_clusters():
    fitted = SignalMap().fit(cases.bodies(100))
    assert fitted.groups_ == cases.sides(fitted)
    first, second = np.split(fitted.places_, 2)
    way = second.mean(axis=0) - first.mean(axis=0)
    assert (first @ way).max() < (second @ way).min()


@pytest.mark.parametrize("delay", [2, 17])
def test_imitation_pairs_the_sensors_and_its_delay_is_found(delay):
    fitted = SignalMap(max_delay=20).fit(cases.bodies(100 + delay, delay))
    first, second = cases.sides(fitted)
    assert cases.paired(fitted, delay) == cases.JOINTS
    assert abs(fitted.delay(first, second) - delay) <= 1
    assert abs(fitted.delay(second, first) + delay) <= 1
    assert fitted.clustering_factor(first, second, delay) > fitted.clustering_factor(first, second)


def test_what_only_drifts_or_is_noise_has_no_links_and_exact_rhythms_do():
    random, time = np.random.default_rng(100), np.arange(1000)
    signals = {f"walk {n}": random.normal(size=1000).cumsum() for n in range(6)}
    signals |= {f"ramp {n}": time / 100 + random.normal(0, 0.1, 1000) for n in range(2)}
    signals |= {f"pulse {n}": random.random(1000) < 0.01 for n in range(3)}
    signals |= {f"{w} {n}": np.sin(w * time + n) + random.normal(0, 0.2, 1000) for w in (0.157, 0.093) for n in (0, 1)}
    fitted = SignalMap().fit(signals | {"stuck": np.ones(1000), "dead": time * np.nan})
    assert fitted.groups_ == [["0.157 0", "0.157 1"], ["0.093 0", "0.093 1"]]
    assert (len(fitted.links_), fitted.still_) == (2, ["stuck", "dead"])


def test_a_room_is_suggested_only_on_evidence():
    right, wrong, sensors, alone = cases.suggestions(100)
    assert right >= 0.8 * sensors and wrong == alone == 0


def test_no_room_is_suggested_for_sharing_daylight_or_for_being_elsewhere():
    random = np.random.default_rng(0)
    is_in_hall, daylight = (random.random(100) < 0.5).repeat(20), random.random(200).repeat(10)
    signals = {"hall/motion": is_in_hall, "attic/motion": ~is_in_hall, "plug": 60 * is_in_hall + random.random(2000)}
    fitted = SignalMap().fit(signals | {"hall/light": 300 * daylight, "attic/light": 80 * daylight})
    assert fitted.groups_ == [["hall/motion", "attic/motion", "plug"], ["hall/light", "attic/light"]]
    rooms = {"hall/motion": "hall", "hall/light": "hall"}
    assert fitted.room_of("attic/motion", rooms) is None
    assert fitted.room_of("attic/light", rooms) is None
    assert fitted.room_of("plug", rooms | {"attic/motion": "attic"}) == ("hall", "hall/motion")


@pytest.mark.parametrize("known", [30, 200, 400])
def test_sensors_that_came_late_are_not_linked_for_that(known):
    rows = gaussian_filter1d(np.random.default_rng(0).normal(size=(6, 2880)), 1)
    rows[5] = rows[0]
    rows[1:, :-known] = np.nan
    links = SignalMap(max_delay=5).fit({str(n): row for n, row in enumerate(rows)}).links_
    assert [(link.leader, link.follower) for link in links] == ([("0", "5")] if known > 50 else [])


def test_signals_that_stay_still_do_not_count_against_the_limit():
    motion = np.random.default_rng(0).random(200) < 0.5
    fitted = SignalMap().fit({"motion": motion, "lamp": motion} | {f"battery {n}": [90] * 200 for n in range(300)})
    assert (fitted.groups_, len(fitted.still_)) == ([["motion", "lamp"]], 300)


def test_real_signals_of_separate_recordings_part():
    data_file("hands")
    hands, noses = list(cases.hands().values()), list(cases.noses().values())
    fitted = SignalMap().fit(cases.side_by_side(*hands[:2]))
    assert fitted.groups_ == cases.sides(fitted)
    rows = np.array([cases.parting(SignalMap().fit(cases.side_by_side(*noses[n::15]))) for n in range(15)])
    assert rows[:, 3].sum() > 20 * max(1, rows[:, 4].sum())  # links within recordings, and across them


@pytest.mark.parametrize(
    ("signals", "words"),
    [
        ({}, "at least one"),
        ({str(n): range(60) for n in range(129)}, "up to 128 signals that change, and there are 129"),
        ({"a": range(10)}, "50 or more"),
        ({"a": range(60), "b": range(61)}, '"b" has 61 samples'),
        ({"a": ["on"] * 60}, "numbers or booleans"),
    ],
)
def test_bad_signals_are_named(signals, words):
    with pytest.raises(ValueError, match=words):
        SignalMap().fit(signals)


def test_samples_hold_a_state_keep_a_pulse_and_end_with_a_loss():
    sampler = Sampler(period=10, length=4, start=0)
    for source, value, time in [
        *[("door", False, -500), ("door", True, 21), ("door", False, 22), ("name", "text", 0)],
        *[("hand", {"x": 1, "time": 3}, 11), ("hand", {"x": 3, "time": 4}, 12), ("hand", None, 35)],
    ]:
        sampler.note(source, value, time)
    table = sampler.samples(55)
    assert list(table) == ["door", "hand.x"]
    assert table["door"][1].tolist() == [0, 1, 0, 0]
    assert table["hand.x"][1].tolist() == pytest.approx([2, 3, 3, math.nan], nan_ok=True)
    assert list(sampler.samples(500)) == ["door"]


@in_memory
async def test_in_a_home_it_suggests_a_room_and_says_who_follows(ecology):
    await ecology.add("home", LivedIn(period=0.2))
    await ecology.add("signals", SignalMapper(period=0.2, window=1000, max_delay=1))
    await ecology.start("watch", "SignalMap")
    await asyncio.sleep(215)
    value = (await ecology.me.get("signals/map")).value
    assert [(each["signal"], each["room"]) for each in value["suggestions"]] == [("home/bath/sound", "bath")]
    delays = {(each["leader"], each["follower"]): each["delay"] for each in value["links"]}
    assert delays["home/hall/sound", "home/hall/lamp"] == 0.2
    assert not any("home/cellar/air" in pair for pair in delays)


@pytest.mark.parametrize("settings", [{"period": 0}, {"period": 1}, {"max_delay": 86400}])
@in_memory
async def test_a_window_or_a_delay_that_it_cannot_keep_is_refused(ecology, settings):
    with pytest.raises(peis.Invalid, match="times period"):
        await ecology.add("signals", SignalMapper(**settings))
