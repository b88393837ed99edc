"""The mapper as a plain class, on a real log and on simulated floors."""

import functools
import math

import buildings
import carmen
import numpy as np
import pytest
from lab import data_file
from peis_components.localisation import Mapper
from peis_components.localisation.mapping.graph import PoseGraph
from peis_components.localisation.pose import Pose

LASER = buildings.Laser(buildings.FLAT, rays=240, view=1.5 * np.pi)
LAP = buildings.route([*buildings.TOUR, buildings.TOUR[0]], step=0.2, turn=0.2)
WHEELS = buildings.odometry(LAP)
SCANS = np.array([LASER.scan(pose) for pose in LAP])


def misses(poses, truth):
    return np.hypot(*(np.array(poses)[:, :2] - truth[:, :2]).T)


def driven(mapper, scans, wheels=WHEELS, ranges=SCANS):
    return [mapper.add(wheels[scan], LASER.angles, ranges[scan]) for scan in scans]


@functools.cache
def saved_flat():
    mapper = Mapper(start=LAP[0])
    driven(mapper, range(len(LAP)))
    return mapper.save()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", ["fr079", pytest.param("intel", marks=pytest.mark.soak)])
def test_a_real_log_is_mapped_to_a_few_centimetres(name):
    log = carmen.read(data_file(f"laser/{name}.relations").parent, name)
    mapper = Mapper()
    for odometry, ranges in zip(log.odometry, log.ranges, strict=True):
        mapper.add(odometry, log.angles, ranges)
    errors = carmen.errors(log, mapper.trajectory())[0]
    assert len(errors) > 1000
    assert errors.mean() < 0.05 < carmen.errors(log, log.odometry)[0].mean()


def test_a_loop_that_closes_corrects_the_poses_before_it():
    """Nothing in a bare corridor tells how far along it one is, so the wheels' error stays until the loop closes."""
    laser = buildings.Laser(buildings.corridors([0, 30], [0, 8], lambda random: 1000), reach=5)
    truth = buildings.route([4j, 0j, 30 + 0j, 30 + 8j, 8j, 0j, 2 + 0j], step=0.3, turn=0.3)
    ways = np.diff(truth, axis=0, prepend=truth[:1])
    wheels = truth[0] + np.cumsum(np.where(ways[:, :1] > 0, [1.06, 1, 1], 1) * ways, axis=0)
    mapper = Mapper()
    live = np.array(
        [mapper.add(each, laser.angles, laser.scan(pose)) for each, pose in zip(wheels, truth, strict=True)]
    )
    far_side = np.argmin(np.hypot(truth[:, 0], truth[:, 1] - 8))
    assert misses(live, truth)[far_side] > 0.6
    assert misses(mapper.trajectory(), truth)[far_side] < 0.15
    assert misses(live, truth)[-1] < 0.15


def spoiled(value):
    return np.where(np.random.default_rng(0).random(SCANS.shape) < 0.2, value, SCANS)


def with_rows(array, rows, value):
    changed = array.copy()
    changed[rows] = value
    return changed


@pytest.mark.parametrize(
    ("wheels", "ranges"),
    [
        pytest.param(WHEELS.tolist(), SCANS.tolist(), id="lists"),
        pytest.param(WHEELS, spoiled(np.resize([np.nan, np.inf, 0, -1, -np.inf, 81.83], 240)), id="failed rays"),
        pytest.param(WHEELS, with_rows(SCANS, [0, 1, 20, 21, 22], np.nan), id="blind scans"),
        pytest.param(WHEELS, np.minimum(SCANS, 3.5), id="the greatest range for no return"),
        pytest.param(with_rows(WHEELS, np.s_[15:], buildings.odometry(LAP[15:])), SCANS, id="odometry is reset"),
        pytest.param(with_rows(WHEELS, np.s_[15:], WHEELS[15:] + np.array([50, 0, 0])), SCANS, id="odometry leaps"),
        pytest.param(with_rows(WHEELS, [0, 10, 11], np.nan), SCANS, id="odometry is unknown at times"),
        pytest.param([None] * len(LAP), SCANS, id="no odometry"),
        pytest.param(0 * WHEELS, SCANS, id="odometry never moves"),
    ],
)
def test_faulty_input_spoils_no_pose(wheels, ranges):
    mapper = Mapper(start=LAP[0])
    driven(mapper, range(60), wheels, ranges)
    assert misses(mapper.trajectory(), LAP[:60]).max() < 0.1
    assert not mapper.doubt


@pytest.mark.parametrize("metres", [3, 8])
def test_odometry_bridges_lost_scans_in_a_corridor_that_looks_the_same_further_on(metres):
    laser = buildings.Laser(buildings.box(-50 - 1j, 100 + 2j), reach=5)
    truth = np.array([(x + metres * (x > 3), 0, 0) for x in np.arange(0, 6, 0.2)])
    mapper = Mapper()
    for pose in truth:
        mapper.add(pose, laser.angles, laser.scan(pose))
    assert misses(mapper.trajectory(), truth).max() < 0.1


def test_a_map_far_from_the_origin_is_as_good():
    shift = np.array([4e6, 6e6, 0])
    mapper = Mapper(start=LAP[0] + shift)
    driven(mapper, range(len(LAP)))
    assert misses(mapper.trajectory() - shift, LAP).max() < 0.03


def test_wrong_shapes_are_named_and_change_nothing():
    mapper = Mapper()
    assert mapper.trajectory().shape == (0, 3)
    with pytest.raises(ValueError, match="one angle for each range"):
        mapper.add((0, 0, 0), LASER.angles, SCANS[0][1:])
    with pytest.raises(ValueError, match="odometry is three numbers"):
        mapper.add((0, 0), LASER.angles, SCANS[0])
    with pytest.raises(ValueError, match=r"numpy\.load returns, and not a str"):
        Mapper(saved="map.npz")
    assert mapper.add((1, 2, 3), [], []) == (1, 2, 3)
    assert mapper.doubt
    assert mapper.trajectory().tolist() == [pytest.approx([1, 2, 3])]


def test_the_grid_shows_walls_floor_and_what_was_never_seen():
    grid = Mapper(saved=saved_flat()).grid()

    def around(x, y):
        row, column = int((y - grid["y"]) / grid["resolution"]), int((x - grid["x"]) / grid["resolution"])
        return grid["cells"][row - 1 : row + 2, column - 1 : column + 2]

    assert all(around(*wall).max() == 100 for wall in [(2, 0), (10, 4), (6, 6), (4, 3)])
    assert all((around(*floor) == 0).all() for floor in [(2, 1), (4.05, 1.5), (7, 4)])
    assert (around(-0.5, 3) == -1).all()


@pytest.mark.parametrize("start", [20, 60, 100])
def test_after_a_restart_it_finds_itself_and_trusts_no_pose_before(start, tmp_path):
    np.savez(tmp_path / "map.npz", **saved_flat())
    with np.load(tmp_path / "map.npz") as file:
        mapper = Mapper(saved=dict(file))
    wheels = buildings.odometry(LAP[start:], seed=1)
    for scan in range(15):
        pose = mapper.add(wheels[scan], LASER.angles, LASER.scan(LAP[start + scan]))
        assert mapper.doubt or math.dist(pose[:2], LAP[start + scan, :2]) < 0.1
    assert not mapper.doubt


def test_a_carried_robot_doubts_at_once_and_finds_itself_again():
    mapper = Mapper(saved=saved_flat())
    driven(mapper, range(15))
    assert not mapper.doubt
    for step, true in zip(buildings.odometry(LAP[70:95]), LAP[70:95], strict=True):
        pose = mapper.add(buildings.after(WHEELS[14], step), LASER.angles, LASER.scan(true))
        assert mapper.doubt or math.dist(pose[:2], true[:2]) < 0.1
    assert not mapper.doubt
    assert len(mapper.save()["poses"]) < 1.2 * len(saved_flat()["poses"])


def test_between_two_places_that_look_alike_it_waits_to_be_told():
    laser, here = buildings.Laser(buildings.box(0j, 6 + 4j), view=math.tau), (1.5, 1.0, 0.0)
    truth = buildings.route([1.5 + 1j, 4.5 + 1j, 4.5 + 3j, 1.5 + 3j], step=0.3, turn=0.3)
    mapper = Mapper()
    for pose in truth:
        mapper.add(pose, laser.angles, laser.scan(pose))
    mapper = Mapper(saved=mapper.save())
    for _ in range(10):
        mapper.add((0, 0, 0), laser.angles, laser.scan(here))
        assert mapper.is_lost
    mapper.suggest((2, 1.3, 0.3))
    assert mapper.add((0, 0, 0), laser.angles, laser.scan(here)) == pytest.approx(here, abs=0.05)
    assert not mapper.doubt


def test_more_laps_make_no_larger_map():
    mapper, sizes = Mapper(keep_trajectory=False), []
    wheels = buildings.odometry(buildings.route([*buildings.TOUR * 4, buildings.TOUR[0]], step=0.4, turn=0.4))
    for count, pose in enumerate(buildings.route([*buildings.TOUR * 4, buildings.TOUR[0]], step=0.4, turn=0.4), 1):
        mapper.add(wheels[count - 1], LASER.angles, LASER.scan(pose))
        if count in (len(wheels) // 2, len(wheels)):
            sizes.append(len(mapper.save()["poses"]))
    assert sizes[1] < 1.15 * sizes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2, and this peis reads up to 1"),
        ({"format": "new"}, "damaged"),
        ({"points": np.zeros((3, 2))}, '"points" has the wrong shape'),
        ({"poses": None}, '"poses" has the wrong shape'),
        ({"recent": [10_000]}, "damaged"),
    ],
)
def test_a_damaged_or_newer_map_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Mapper(saved=saved_flat() | change)


def test_keyframes_that_hang_on_nothing_cost_only_themselves():
    saved = saved_flat()
    is_kept = (saved["ends"] != len(saved["poses"]) - 1).all(axis=1)
    mapper = Mapper(saved=saved | {key: saved[key][is_kept] for key in ("ends", "steps", "covariances")})
    assert math.dist(driven(mapper, range(15))[-1][:2], LAP[14, :2]) < 0.05
    assert not mapper.doubt


def test_the_graph_finds_the_poses_that_its_edges_describe():
    random, graph = np.random.default_rng(0), PoseGraph()
    truth = [Pose(*each) for each in LAP[::6].tolist()]
    for index, pose in enumerate(truth):
        graph.add(pose.then(Pose(*random.normal(0, 0.2, 3))) if index else pose)
    for start in range(len(truth)):
        end = (start + 1) % len(truth)
        graph.link(start, end, truth[start].inverse().then(truth[end]), np.eye(3) * 0.01)
    for _ in range(10):
        graph.improve()
    assert misses(graph.poses, np.array(truth)).max() < 1e-4
