"""Links between frames, as components and tasks see them."""

import asyncio
import itertools
import math

import numpy as np
import pytest
from peis_components.localisation.pose import Pose
from peis_components.localisation.transform import FixedTransform
from scipy.sparse.csgraph import dijkstra

import peis
from peis.configurator.explain.narrate import standing
from peis.configurator.model.settings import Settings
from peis.ecology.file.doubts import doubts
from peis.ecology.file.load import load
from peis.ecology.file.preview import Preview
from peis.testing import in_memory


class Giver(peis.Component):
    def __init__(self, type, first=None, **properties):
        super().__init__()
        self.out, self._first = self.add("out", peis.Output(type, **properties)), first

    async def run(self):
        if self._first:
            self.out.put(self._first)
        await super().run()


class Reader(peis.Component):
    seen = peis.Output("Flag")

    def __init__(self, port):
        super().__init__()
        self.port, self.got = self.add("in", port), []

    async def run(self):
        self.seen.put(True)
        async for t in self.port:
            self.got.append(t)

    @property
    def places(self):
        return [tuple(round(t.value[each], 6) + 0 for each in "xy") for t in self.got]


def pose(x=0, y=0, heading=0, **more):
    return {"x": x, "y": y, "heading": heading, **more}


def shift(x=0, y=0, yaw=0, **more):
    return {"translation": [x, y, 0], "rotation": [0, 0, math.sin(yaw / 2), math.cos(yaw / 2)], **more}


def odometry(robot="r", first=pose(1)):  # noqa: B008
    return Giver("Pose", first, of=robot, frame="odom")


def fixed(robot="r", parent="map", child="odom", **place):
    return FixedTransform(of=robot, parent=parent, child=child, **place)


def moving(first=None):
    return Giver("Transform", first, of="r", parent="map", child="odom")


async def reading(ecology, port=None, state="running"):
    reader = await ecology.add("reader", Reader(port or peis.Input("Pose", of="r")), on_demand=True)
    await ecology.start("job", "Flag")
    report = await ecology.task("job", state)
    await asyncio.sleep(0.1)
    return reader, report


async def reason(ecology, name="reader"):
    return (await ecology.me.get(f"{name}/@status")).value["reason"]


@in_memory
async def test_odometry_is_no_pose_in_the_home_until_a_transform_says_where_it_lies(ecology):
    await ecology.add("base", odometry())
    await ecology.add("elsewhere", fixed("other", x=50))
    await ecology.add("nobodys", Giver("Transform", shift(70), parent="map", child="odom"))
    reader, report = await reading(ecology, state="waiting")
    assert standing(report) == [
        "job is waiting: reader needs Pose(of=r), but base/out is in the frame odom,"
        " and Transform(of=r, parent=map, child=odom) is missing",
        "  base/out   is in the frame odom, so it needs Transform(of=r, parent=map, child=odom), and nothing provides"
        " that. If it is fixed, add {use: transform, with: {of: r, parent: map, child: odom, x: 0, y: 0, yaw: 0}}",
    ]
    await ecology.add("origin", fixed(x=2, y=3, yaw=math.pi / 2))
    report = await ecology.task("job", "running")
    assert report.links == {"reader/in": "base/out", "reader/in/via/map/odom": "origin/transform"}
    assert (report.cost, report.optimal, report.alternatives) == (3, True, [])
    assert [t.value for t in reader.got] == [pytest.approx(pose(2, 4, math.pi / 2, frame="map"))]
    assert (await ecology.me.get("base/out")).value == pose(1, frame="odom")


@in_memory
async def test_a_chain_takes_transforms_either_way_and_names_the_one_in_its_middle(ecology):
    await ecology.add("eye", Giver("Position", {"x": 1, "y": 0}, of="r", frame="eye"))
    await ecology.add("mount", fixed(parent="base_link", child="eye", x=0.2, yaw=math.pi))
    await ecology.add("origin", fixed(x=10))
    await ecology.add("table", FixedTransform(parent="map", child="table/top", y=1))
    reader, report = await reading(ecology, peis.Input("Position", frame="table/top"), "waiting")
    assert report.reason.endswith("Transform(of=r, parent=odom, child=base_link) is missing")
    await ecology.add(
        "wheels", Giver("Transform", shift(y=3, yaw=math.pi / 2), of="r", parent="odom", child="base_link")
    )
    assert len((await ecology.task("job", "running")).links) == 5
    assert reader.places == [(10, 1.2)]


@in_memory
async def test_a_measurement_is_placed_at_its_own_time_and_waits_for_its_transform(ecology):
    base, mapper = await ecology.add("base", odometry(first=pose(1, time=10))), moving(shift(time=10))
    await ecology.add("mapper", mapper)
    reader, _ = await reading(ecology)
    base.out.put(pose(1, time=10.25))
    await asyncio.sleep(0.1)
    base.out.put(pose(1, time=11.5))
    await asyncio.sleep(0.4)
    assert reader.places == [(1, 0)]
    mapper.out.put(shift(4, yaw=math.radians(120), time=11))
    await asyncio.sleep(0.01)
    assert reader.places[1:] == [(round(1 + math.sqrt(0.75), 6), 0.5)]
    assert reader.got[1].age == pytest.approx(0.51, abs=0.01)
    assert reader.port.latest.value["time"] == 10.25


@in_memory
async def test_a_reader_whose_transform_falls_behind_stops_and_says_so_and_then_resumes(ecology):
    base, mapper = await ecology.add("base", odometry(first=pose(1, time=0))), moving(shift(5, time=0))
    await ecology.add("mapper", mapper)
    reader, _ = await reading(ecology)
    for time in range(1, 21):
        base.out.put(pose(2, time=time / 5))
        await asyncio.sleep(0.2)
    assert reader.places == [(6, 0)] and reader.port.latest is None
    assert await reason(ecology) == (
        "base/out waits for Transform(of=r, parent=map, child=odom):"
        " mapper/out has not reached the time of the measurement"
    )
    assert "parent=map, child=odom" in (await ecology.task("job", "waiting")).reason
    mapper.out.put(shift(7, time=4))  # too long after the last to say what lay between
    await ecology.task("job", "running")
    assert reader.places == [(6, 0), (9, 0)]


@pytest.mark.parametrize("fault", ["lost", "stalled", "another clock", "nonsense"])
@in_memory
async def test_a_transform_that_fails_is_replaced_with_no_value_misplaced(ecology, fault):
    base, mapper = await ecology.add("base", odometry()), await ecology.add("mapper", moving(shift(5, time=0)))
    await ecology.add("spare", fixed(x=7), cost=3, on_demand=True)
    reader, report = await reading(ecology, peis.Input("Pose", of="r", max_age=1))
    assert "spare" not in report.components
    if fault == "lost":
        await ecology.remove("mapper")
    for step in range(1, 16):
        base.out.put(pose(1, time=step / 5))
        if fault == "another clock":
            mapper.out.put(shift(100, time=1e9 + step / 5))
        elif fault == "nonsense":
            mapper.out.put({"translation": [100, 0, 0], "rotation": [0, 0, 0, 0], "time": step / 5})
        await asyncio.sleep(0.2)
    assert {*reader.places} == {(6, 0), (8, 0)}


@in_memory
async def test_a_pose_in_the_right_frame_replaces_a_route_and_gives_way_to_it_again(ecology):
    await ecology.add("base", odometry(), cost=5)
    await ecology.add("origin", fixed(x=2), on_demand=True)
    reader, _ = await reading(ecology)
    await ecology.add("tracker", Giver("PoseFix", pose(20), of="r"))
    assert (await ecology.task("job", "running", using="tracker")).links == {"reader/in": "tracker/out"}
    await ecology.remove("tracker")
    await ecology.task("job", "running", using="origin")
    assert reader.places == [(3, 0), (20, 0), (3, 0)]


@in_memory
async def test_a_transform_is_booked_like_any_provider(ecology):
    await ecology.add("base", odometry())
    await ecology.add("origin", fixed(), uses=["theodolite"], on_demand=True)
    await ecology.add("surveyor", Giver("Text", "busy"), uses=["theodolite"], on_demand=True)
    await ecology.start("survey", "Text", priority=1)
    _, report = await reading(ecology, state="waiting")
    assert str(report.alternatives[0].why).endswith("and surveyor holds theodolite for survey")
    await ecology.stop("survey")
    await ecology.task("job", "running", using="origin")


@in_memory
async def test_a_mapper_never_feeds_itself_through_its_own_transform(ecology):
    class Mapper(peis.Component):
        odometry = peis.Input("Pose", of="r", frame="odom")
        fix = peis.Output("PoseFix", of="r")
        transform = peis.Output("Transform", of="r", parent="map", child="odom")

        async def run(self):
            async for t in self.odometry:
                self.transform.put(shift(5))
                self.fix.put(pose(t.value["x"] + 5))

    await ecology.add("mapper", Mapper())
    reader, _ = await reading(ecology, state="waiting")
    await ecology.add("base", odometry(), cost=100)
    report = await ecology.task("job", "running")
    assert report.links == {"mapper/odometry": "base/out", "reader/in": "mapper/fix"}
    assert reader.places == [(6, 0)]


@in_memory
async def test_one_output_can_feed_two_inputs_in_different_frames(ecology):
    await ecology.add("base", odometry())
    await ecology.add("origin", fixed(x=2))
    reader = Reader(peis.Input("Pose", of="r"))
    raw = reader.add("raw", peis.Input("Pose", of="r", frame="odom"))
    await ecology.add("reader", reader)
    await ecology.start("job", "Flag", {"type": "Pose", "of": "r"})
    await ecology.task("job", "running")
    assert (reader.places, raw.latest.value["x"]) == ([(3, 0)], 1)


@pytest.mark.parametrize("in_a_task", [True, False])
@in_memory
async def test_many_sources_each_come_through_their_own_robots_transform(ecology, in_a_task):
    for robot in "abc":
        await ecology.add(robot, odometry(robot))
    await ecology.add("origin-a", fixed("a", x=10))
    await ecology.add("origin-b", fixed("b", x=20))
    await ecology.add("tracker", Giver("PoseFix", pose(30), of="d"))
    reader = await ecology.add("reader", Reader(peis.Inputs("Pose", at_least=int(in_a_task))))
    await ecology.start("job", "Flag" if in_a_task else "PoseFix")
    await asyncio.sleep(1)
    assert {source: t.value["x"] for source, t in reader.port.latest.items()} == {
        "a/out": 11,
        "b/out": 21,
        "tracker/out": 30,
    }
    await ecology.remove("origin-b")
    await asyncio.sleep(3)
    assert list(reader.port.latest) == ["a/out", "tracker/out"]


@in_memory
async def test_an_optional_input_takes_a_route_whose_parts_run_anyway(ecology):
    await ecology.add("base", odometry())
    reader, _ = await reading(ecology, peis.Input("Pose", of="r", optional=True))
    assert reader.port.source is None
    await ecology.add("origin", fixed(x=2))
    await asyncio.sleep(1)
    assert reader.places == [(3, 0)]


@in_memory
async def test_a_link_by_hand_delivers_nothing_until_there_is_a_transform(ecology):
    await ecology.add("base", odometry())
    await ecology.add("other", odometry("other"))
    reader = await ecology.add("reader", Reader(peis.Input("Pose", of="r")), links={"in": "base/out"})
    await asyncio.sleep(1)
    assert await reason(ecology) == (
        "base/out is in the frame odom, and to bring it into map takes Transform(of=r, parent=map, child=odom)"
    )
    await ecology.add("origin", fixed(x=2))
    await ecology.start("job", "Transform")
    await asyncio.sleep(1)
    await ecology.me.set("reader/@link/in", "other/out")
    await asyncio.sleep(3)
    assert reader.places == [(3, 0)]
    assert "Transform(of=other," in await reason(ecology)


@pytest.mark.parametrize("event", [False, True])
@in_memory
async def test_a_frame_that_only_the_port_or_only_the_value_names_is_enough_to_hold_it_back(ecology, event):
    port, plain = (Giver("Pose", event=event, **more) for more in ({"frame": "odom"}, {}))
    readers = []
    for name, giver, value in (("a", port, pose(1)), ("b", plain, pose(1, frame="odom"))):
        await ecology.add(name, giver)
        readers.append(await ecology.add(f"{name}-reader", Reader(peis.Input("Pose")), links={"in": f"{name}/out"}))
        await asyncio.sleep(0.1)
        await giver.me.emit("out", value) if event else giver.me.put("out", value)
    await asyncio.sleep(1)
    assert [(each.got, each.port.latest) for each in readers] == [([], None)] * 2
    assert "is in the frame odom" in await reason(ecology, "a-reader")


@in_memory
async def test_events_keep_their_order_and_those_that_cannot_be_placed_count_as_missed(ecology):
    eye = await ecology.add("eye", Giver("Position", event=True, of="r", frame="odom"))
    mapper = await ecology.add("mapper", moving(shift(time=10)))
    await eye.out.emit({"x": -1, "y": 0, "time": 10})
    reader, _ = await reading(ecology, peis.Input("Position"))
    for x, time in enumerate([10.5, 3, math.nan, 11, 10.75]):
        await eye.out.emit({"x": x, "y": 0, "time": time})
    await asyncio.sleep(0.5)
    mapper.out.put(shift(y=1, time=11))
    await asyncio.sleep(0.5)
    assert reader.places == [(0, 0.5), (3, 1), (4, 0.75)]
    assert [t.missed for t in reader.got] == [0, 2, 0]


@in_memory
async def test_a_state_moves_with_a_fixed_transform_and_a_clock_may_start_again(ecology):
    base, mapper = await ecology.add("base", odometry()), await ecology.add("mapper", moving(shift(1)))
    reader, _ = await reading(ecology)
    for transform, time in ((shift(2), None), (shift(3, time=500), 500), (shift(4, time=0), 0)):
        mapper.out.put(transform)
        if time is not None:
            base.out.put(pose(1, time=time))
        await asyncio.sleep(0.1)
    assert reader.places == [(2, 0), (3, 0), (4, 0), (5, 0)]


@in_memory
async def test_a_laser_that_is_backwards_and_upside_down_keeps_its_ranges(ecology):
    scan = {"ranges": np.array([1, np.nan, np.inf]), "angle_min": -1, "angle_increment": 1, "range_max": 8, "time": 5}
    await ecology.add("laser", Giver("LaserScan", scan, of="r", frame="laser"))
    reader, report = await reading(ecology, peis.Input("LaserScan", of="r"), "waiting")
    assert report.reason.endswith("Transform(of=r, parent=base_link, child=laser) is missing")
    await ecology.add("mount", fixed(parent="base_link", child="laser", x=-0.1, y=0.05, roll=math.pi, yaw=3))
    await ecology.task("job", "running")
    got = reader.got[0].value
    np.testing.assert_array_equal(got["ranges"], scan["ranges"])
    assert (got["angle_min"], got["angle_increment"], got["origin"]) == (1, -1, pytest.approx([-0.1, 0.05, 3]))
    await ecology.remove("mount")
    await ecology.add("mount", fixed(parent="base_link", child="laser", pitch=0.5))
    await asyncio.sleep(3)
    assert "tilted by 29°" in await reason(ecology)


def test_a_fixed_transform_refuses_degrees_and_an_odom_of_nobody():
    with pytest.raises(peis.Invalid, match=r"90° would be 1\.5708"):
        fixed(yaw=90)
    with pytest.raises(peis.Invalid, match="each robot has its own odom"):
        fixed("")


@pytest.mark.parametrize("seed", range(8))
@in_memory
async def test_in_any_web_of_frames_the_cheapest_chain_gives_the_true_place(ecology, seed):
    rng = np.random.default_rng(seed)
    truth = [Pose(0, 0, 0), *(Pose(*each) for each in rng.uniform(-3, 3, (5, 3)).tolist())]
    names, costs = ["map", *"abcde"], np.zeros((6, 6))
    for pair in rng.permutation(list(itertools.combinations(range(6), 2)))[:7]:
        parent, child = rng.permutation(pair)
        x, y, yaw = truth[parent].inverse().then(truth[child])
        costs[parent, child] = cost = int(rng.integers(1, 9))
        transform = fixed("r", names[parent], names[child], x=x, y=y, yaw=yaw)
        await ecology.add(f"t{parent}{child}", transform, cost=cost, on_demand=True)
    await ecology.add("eye", Giver("Pose", pose(), of="r", frame="e"))
    least = dijkstra(costs, directed=False, indices=0)[5]
    reader, report = await reading(ecology, state="running" if least < math.inf else "waiting")
    if least < math.inf:
        assert report.cost == least + 2
        assert Pose.of(reader.got[-1].value) == pytest.approx(truth[5])


FILE = """
ecology: lab
components:
  base: {provides: [{type: Pose, key: odom, of: r, frame: odom}]}
  origin: {use: transform, with: {of: r, parent: map, child: odom}}
  script: {needs: [{type: Pose, key: pose, of: r}], provides: [Flag]}
tasks:
  job: {want: [Flag]}
"""


def test_a_program_reads_for_itself_and_so_is_never_linked_across_frames(tmp_path):
    (path := tmp_path / "lab.yaml").write_text(FILE)
    (step,) = Preview(load(path), Settings()).plan("job")
    assert "A program gets nothing through a transform" in str(step.report.alternatives[0].why)
    path.write_text(FILE + "links:\n  script/pose: base/odom\n")
    with pytest.raises(peis.Error, match="base/odom is in the frame odom, and the input needs map"):
        load(path)


@in_memory
async def test_an_input_makes_do_with_another_frame_only_if_nothing_could_give_its_own(ecology):
    await ecology.add("base", Giver("Pose", pose(1), of="r", frame="wheels"))
    await ecology.add("synonym", fixed(parent="odom", child="wheels", x=10))
    reader, _ = await reading(ecology, peis.Input("Pose", of="r", or_frame="odom"))
    await ecology.add("origin", fixed(x=100))
    await ecology.task("job", "running", using="origin")
    await asyncio.sleep(0.1)
    assert [(t.value["x"], t.value["frame"]) for t in reader.got] == [(11, "odom"), (111, "map")]
    await ecology.remove("origin")
    await ecology.add("localiser", moving())  # which has not found itself
    await ecology.task("job", "waiting")


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ("parent: map, child: odom", []),
        ("parent: base_footprint, child: camera_link", []),
        ("parent: odom, child: map", ["origin gives the pose of map in odom. Are its parent and child swapped?"]),
        (
            "parent: base_lnk, child: laser",
            ['origin names the frame "base_lnk", which no value is in. Did you mean "base_link"?'],
        ),
    ],
)
def test_check_doubts_a_transform_that_is_misspelt_or_the_wrong_way_round(tmp_path, frames, expected):
    (path := tmp_path / "lab.yaml").write_text(FILE.replace("parent: map, child: odom", frames))
    assert doubts(load(path)) == expected


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("of: r, x: 0", None),
        ("of: r, x: 7", "origin and second both give Transform(of=r, parent=map, child=odom), but differ in x."),
        ("of: other, x: 7", None),
        ("of: R", 'second is a transform of "R", which has no values to place. Did you mean "r"?'),
    ],
)
def test_check_doubts_transforms_that_disagree_or_misspell_their_robot(tmp_path, second, expected):
    entry = f"  second: {{use: transform, with: {{parent: map, child: odom, {second}}}}}\n"
    (path := tmp_path / "lab.yaml").write_text(FILE.replace("tasks:", entry + "tasks:"))
    assert [each[: len(expected or each)] for each in doubts(load(path))] == ([expected] if expected else [])


@in_memory
async def test_a_frame_that_only_the_values_name_is_asked_for_on_the_port(ecology):
    await ecology.add("base", Giver("Pose", pose(1, frame="odom"), of="r"))
    await ecology.add("origin", fixed(x=2))
    await ecology.add("reader", Reader(peis.Input("Pose", of="r")), on_demand=True)
    await ecology.start("job", "Flag")
    advice = 'base/out has values in the frame odom, but its port says map. Write frame="odom" on the port'
    await ecology.until("configurator/@task/job", lambda report: advice in report["reason"])
