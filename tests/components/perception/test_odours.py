import asyncio
import itertools

import numpy as np
import pytest
from lab import ROOT, data_file
from peis_components.perception.odours.classifier import FAULT, OdourClassifier, described
from peis_components.perception.odours.component import Odour, read_recordings

import peis
from peis.testing import in_memory

CHANNELS = ["NO2", "C2H5OH", "VOC", "CO", "Alcohol", "LPG"]


def test_real_smells_with_and_without_context():
    train, test = (read_recordings(data_file(f"smellnet/{part}"), CHANNELS) for part in ("train", "test"))
    classifier = OdourClassifier().fit(train)
    windows = [
        (kind, rows[start : start + 50]) for kind, (rows,) in test.items() for start in range(0, len(rows) - 49, 50)
    ]
    alone = np.mean([next(iter(classifier.chances(rows))) == kind for kind, rows in windows])
    pairs = [(kind, rows, other) for (kind, rows), other in itertools.product(windows, test) if other != kind]
    of_two = np.mean([next(iter(classifier.chances(rows, [kind, other]))) == kind for kind, rows, other in pairs])
    assert of_two >= 0.9
    manual = " ".join((ROOT / "docs/reference/results/homes-and-robots.md").read_text().split())
    assert f"in {alone:.0%} of {len(windows)} windows among all five, and in {of_two:.0%} with two present" in manual


@pytest.mark.parametrize(
    ("content", "remedy"),
    [("CO;NO2\n1;2 µg\n".encode("cp1252"), "Save it as UTF-8."), (b"CO;NO2\n1,234;2\n", "without commas.")],
)
def test_an_unreadable_recording_gets_a_remedy_that_needs_no_setting(tmp_path, content, remedy):
    (tmp_path / "lemon.csv").write_bytes(content)
    with pytest.raises(peis.Invalid) as raised:
        read_recordings(tmp_path, ["CO", "NO2"])
    assert str(raised.value).endswith(remedy)


def test_a_failed_reading_is_passed_over_and_a_failed_channel_is_named():
    rows = np.full((50, 2), 7.0)
    faulty = rows.copy()
    faulty[3, 0], faulty[4, 1] = FAULT, np.nan
    assert (described(faulty) == described(rows)).all()
    faulty[:, 1] = FAULT
    with pytest.raises(ValueError, match="channel 1 has failed"):
        described(faulty)


@in_memory
async def test_recordings_that_are_taught_at_once_are_all_kept_and_a_stray_tag_does_not_overrule_the_nose(ecology):
    await ecology.add("odour", Odour())
    random = np.random.default_rng(0)
    recordings = {kind: [random.normal(9 * level, 1, (100, 2))] for level, kind in enumerate("abcd")}
    lessons = [{"kind": kind, "rows": rows.tolist()} for kind, (rows,) in recordings.items()]
    await asyncio.gather(*(ecology.me.call("odour/teach", each) for each in lessons))
    assert sorted((await ecology.me.get("odour/@recordings")).value["kinds"]) == list("abcd")
    assert next(iter(OdourClassifier().fit(recordings).chances(recordings["a"][0][:50], ["d"]))) == "a"
