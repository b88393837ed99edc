"""Other tools open our recordings, and nothing is lost on the way."""

import json
import math
import os
import subprocess
from contextlib import closing
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from lab import ROOT, missing, need_program
from mcap.reader import make_reader
from odd_values import ODD, exactly

from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.recording import channels
from peis.recording.entry import Entry, Update
from peis.recording.file import Recording
from peis.recording.playback import Playback, read
from peis.space import values

HERE = Path(__file__).parent
START = 1_800_000_000 * 10**9
RECEIVED = [values.decode(*values.encode(each)) for each in ODD]
PIXELS = np.arange(24, dtype="u1").reshape(2, 4, 3)
EXAMPLES = {"number": 1.5, "boolean": True, "text": "é", "list": [{"a": 1}], "array": np.eye(3, 4), "any": {"a": [1]}}
DRAWN = {
    "Image": PIXELS,
    "CameraFrame": {"pixels": PIXELS, "projection": np.eye(3, 4)},
    "DepthFrame": {"depth": np.array([[1.0, 2.0]]), "pixels": PIXELS, "projection": np.eye(3, 4)},
    "PoseFix": {"x": 1, "y": 2.5, "heading": math.pi / 3, "note": "kept"},
    "LaserScan": {"ranges": np.array([1, 2, 3], "f4"), "angle_min": -1, "angle_increment": 0.5, "range_max": 5},
    "PointCloud": {"points": np.array([[1, 2, 3], [4, 5, 6]], "f4")},
    "Path": {"points": np.array([[0, 1], [2, 3]])},
    "Navigability": {"cells": np.array([[0, 100, -1]], "i1"), "x": 1, "y": 2, "resolution": 0.1},
}


def example(type):
    shape = BUILTIN.shape(type)
    plain = EXAMPLES[shape] if isinstance(shape, str) else {k.strip("?"): EXAMPLES[v] for k, v in shape.items()}
    return DRAWN.get(type, plain)


def record(path, updates):
    entries = [
        Entry(address, type and Port(address.partition("/")[2], type, {"of": "astrid"}), START + n, 0.25, update)
        for n, (address, type, update) in enumerate(updates)
    ]
    with closing(Recording(path)) as recording:
        assert recording.write(entries, BUILTIN) == []
    return entries


def same(entries):
    return [(e.address, e.port, e.time, e.age, e.update.kind, exactly(e.update.value)) for e in entries]


def view(path):
    need_program("node")
    if not (modules := ROOT / ".venv/viewer/node_modules").exists():
        missing("the viewer that `make test` installs")
    command = ["node", HERE / "viewer.cjs", path]
    done = subprocess.run(command, env=os.environ | {"NODE_PATH": str(modules)}, capture_output=True, timeout=100)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def every_type(tmp_path_factory):
    """Each type with a good value, a wrong one and a deletion; and values of no type."""
    path = tmp_path_factory.mktemp("viewers") / "all.mcap"
    updates = [
        (f"all/{type}", type, update)
        for type in BUILTIN.types
        for update in (Update("state", example(type)), Update("event", [math.nan, "wrong"], 2), Update("deleted"))
    ]
    updates += [("late/number", "Temperature", Update("state", each)) for each in (math.nan, 20)]
    updates += [("plain/dict", None, Update("state", {"speed": 1, "inner": {"on": True}, "some": [1.5]}))]
    updates += [("plain/odd", None, Update("event", each)) for each in RECEIVED]
    return path, record(path, updates)


@pytest.fixture(scope="module")
def seen(every_type):
    return view(every_type[0])


def test_every_value_comes_back_exactly(every_type):
    path, entries = every_type
    assert same(read(path)) == same(entries)


def test_json_messages_are_valid_under_their_schemas_and_hold_no_array(every_type):
    with every_type[0].open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert {each.compression for each in reader.get_summary().chunk_indexes} == {"zstd"}
        found = [each for each in reader.iter_messages() if each[1].message_encoding == "json"]
    assert len(found) > 2 * len(BUILTIN.types)
    for schema, _, message in found:
        jsonschema.Draft202012Validator(json.loads(schema.data)).validate(json.loads(message.data))
        assert b'{"$array"' not in message.data


def test_the_indexed_reader_and_the_viewer_read_every_message_of_every_type(every_type, seen):
    addresses = [each.address for each in every_type[1]]
    assert seen["indexed"] == addresses
    assert seen["studio"]["problems"] == []
    assert [each["topic"] for each in seen["studio"]["messages"]] == addresses


def test_the_viewer_gets_what_it_draws(seen):
    studio = seen["studio"]
    first = {each["topic"].removeprefix("all/"): each["message"] for each in reversed(studio["messages"])}
    schemas = {each["name"].removeprefix("all/"): each["schemaName"] for each in studio["topics"]}
    names = "RawImage RawImage RawImage PoseInFrame LaserScan PointCloud PosesInFrame Grid"
    assert [schemas[type] for type in DRAWN] == [f"foxglove.{name}" for name in names.split()]
    image = {"width": 4, "height": 2, "encoding": "rgb8", "step": 12, "data": list(range(24)), "frame_id": "astrid"}
    assert image.items() <= first["Image"].items() and image.items() <= first["CameraFrame"].items()
    assert first["DepthFrame"]["encoding"] == "32FC1"
    assert np.frombuffer(bytes(first["DepthFrame"]["data"]), "<f4").tolist() == [1, 2]
    assert first["PoseFix"]["pose"]["position"] == {"x": 1, "y": 2.5, "z": 0}
    assert first["PoseFix"]["pose"]["orientation"] == pytest.approx({"x": 0, "y": 0, "z": 0.5, "w": 0.75**0.5})
    assert first["PoseFix"]["timestamp"]["nsec"] == pytest.approx(0.75e9, abs=1000)
    assert [first["LaserScan"][key] for key in ("start_angle", "end_angle", "ranges")] == [-1, 0, [1, 2, 3]]
    assert [(each["name"], each["offset"]) for each in first["PointCloud"]["fields"]] == [("x", 0), ("y", 4), ("z", 8)]
    assert [each["position"]["y"] for each in first["Path"]["poses"]] == [1, 3]
    assert [first["Navigability"][key] for key in ("column_count", "data")] == [3, [0, 100, 255]]


def test_the_viewer_knows_the_fields_to_plot(seen):
    def fields(name):
        return {each["name"]: each["type"] for each in seen["studio"]["datatypes"][name]["definitions"]}

    schemas = {each["name"]: each["schemaName"] for each in seen["studio"]["topics"]}
    assert fields(schemas["late/number"])["value"] == "float64"  # though its first value was none
    assert fields(fields(schemas["all/Velocity"])["value"])["linear"] == "float64"
    assert fields(fields(schemas["plain/dict"])["value"]).keys() == {"speed", "inner", "some"}


def test_the_viewer_opens_a_recording_that_was_never_closed(tmp_path):
    with closing(Recording(tmp_path / "a.mcap")) as recording:
        recording.write([Entry("a/b", Port("b", "Image"), START, 0, Update("state", PIXELS))], BUILTIN)
        recording.flush()
        studio = view(tmp_path / "a.mcap")["studio"]
    assert [each["message"]["width"] for each in studio["messages"]] == [4]


@pytest.mark.parametrize("type", ["Image", None])
def test_an_array_takes_its_own_size_once(tmp_path, type):
    noise = np.random.default_rng(0).integers(0, 256, (1200, 1600, 3), "u1")
    record(tmp_path / "a.mcap", [("camera/image", type, Update("state", noise))])
    assert (tmp_path / "a.mcap").stat().st_size < noise.nbytes + 5000


def test_there_may_be_more_addresses_than_channels(tmp_path, monkeypatch):
    monkeypatch.setattr(channels, "_CHANNELS", 3)
    updates = [(f"a/{type}", type, Update("state", example(type))) for type in ("Mass", "Text", "Flag", *DRAWN, "Hour")]
    entries = record(tmp_path / "a.mcap", updates * 2)
    playback = Playback(tmp_path / "a.mcap", pytest.fail)
    assert same(playback.entries()) == same(entries)
    assert [each.address for each in playback.tracks] == [each[0] for each in updates]
    with (tmp_path / "a.mcap").open("rb") as file:
        assert len(make_reader(file).get_summary().channels) == 4


def test_a_recording_that_the_first_release_wrote_plays_whole(lab):
    entries = list(read(HERE / "format-1.mcap"))
    poses = [{"x": n, "y": 0.5, "heading": -1.0} for n in range(3)]
    odd = [*RECEIVED[:-2], b"\x00\xff"]
    assert exactly([each.update.value for each in entries]) == exactly([*poses, PIXELS, *odd, None])
    assert entries[0].port == Port("pose", "Pose", {"of": "astrid"}) and entries[-1].update.kind == "deleted"
    assert lab.json("replay", HERE / "format-1.mcap", "--speed", "inf", "--delay", "0") == {"messages": len(entries)}
