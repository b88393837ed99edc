"""Shape and motion features, on simulated images."""

import numpy as np
import pytest
from peis_components.perception import EFFECT_FEATURES, EmptyScene, LostTrack, effect_features, sight
from peis_sim.drivers.noise import noisy
from peis_sim.engine.table import Tabletop
from peis_sim.scenarios.push import THINGS


def seen(name):
    random = np.random.default_rng(0)
    frame = noisy(Tabletop(THINGS.get(name), random).photograph("depth"), random)
    return frame["depth"], frame["pixels"], frame["projection"]


def video(places):
    background = np.full((60, 200, 3), 120, np.uint8)
    frames = [background.copy() for _ in places]
    for frame, x in zip(frames, places, strict=True):
        if x is not None:
            frame[20:36, x : x + 16] = 200, 30, 30
    return frames, np.arange(len(frames)) / 10, background


def test_shape_features_measure_the_object():
    book, can = sight(*seen("book")), sight(*seen("blue can"))
    assert np.abs(book.features[:2]).max() < 1
    assert can.features[0] == pytest.approx(1 / 0.033, rel=0.35) and abs(can.features[1]) < 2
    assert book.features[2] == pytest.approx(0.13 * 0.19 * (190 / 0.573) ** 2, rel=0.12)
    assert book.position == pytest.approx([0, 0, 0.03], abs=0.015)


def test_an_empty_scene_is_named():
    depth, pixels, projection = seen(None)
    for each in (depth, np.full_like(depth, np.nan), np.zeros_like(depth)):
        with pytest.raises(EmptyScene):
            sight(each, pixels, projection)


def test_motion_features_measure_the_track():
    features = dict(zip(EFFECT_FEATURES, effect_features(*video([10, 10, *range(16, 101, 6), 100, 100])), strict=True))
    assert features["distance_x"] == features["distance"] == pytest.approx(90)
    assert (features["velocity_x"], features["variance_x"], features["final_x"]) == pytest.approx((60, 0, 107.5))


@pytest.mark.parametrize("places", [[None, 10, 20], [10, 16, *[None] * 5, 30], [10, 16, 22, None]])
def test_a_lost_track_is_named(places):
    with pytest.raises(LostTrack):
        effect_features(*video(places))
