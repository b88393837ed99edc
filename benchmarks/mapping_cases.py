"""Harder logs for the mapper: the real ones made worse, and simulated corridors."""

import itertools

import buildings
import carmen
import numpy as np


def only(log, scans):
    """Only the relations between two scans that are left can be scored."""
    return log._replace(times=log.times[scans], odometry=log.odometry[scans], ranges=log.ranges[scans])


def far_apart(log):
    """Keep a scan only after half a metre or half a radian, as older logs do."""
    kept = [0]
    for scan in range(len(log.times)):
        x, y, turn = carmen.steps(log.odometry[kept[-1:]], log.odometry[[scan]])[0]
        if max(np.hypot(x, y), abs(turn)) > 0.5:
            kept.append(scan)
    return only(log, kept)


def with_gaps(log):
    """Keep every second scan, and then lose 40 in a row of each 500."""
    log = only(log, np.s_[::2])
    return only(log, (np.arange(len(log.times)) - 200) % 500 >= 40)


def biased_odometry(log):
    """It overstates each step and turn by 10%, with 10% of noise, and veers by 5° a metre."""
    poses = np.column_stack([log.odometry[:, :2], np.unwrap(log.odometry[:, 2])])
    return log._replace(odometry=buildings.odometry(poses, scale=1.1, veer=np.radians(5), noise=0.1))


def with_resets(log):
    """Odometry starts again from zero after every 500 scans."""
    starts = np.arange(len(log.times)) // 500 * 500
    return log._replace(odometry=carmen.steps(log.odometry[starts], log.odometry))


def rays(log, chosen):
    return log._replace(angles=log.angles[chosen], ranges=log.ranges[:, chosen])


def short_sight(log):
    """As a cheap laser: 5 m, with 2 cm of added noise and a tenth of its rays lost."""
    random = np.random.default_rng(0)
    ranges = np.where(log.ranges < 5, log.ranges + random.normal(0, 0.02, log.ranges.shape), np.inf)
    return log._replace(ranges=np.where(random.random(ranges.shape) < 0.1, np.nan, ranges))


DEGRADED = {
    "backwards": lambda log: only(log, np.s_[::-1]),
    "every third scan": lambda log: only(log, np.s_[::3]),
    "a scan each 0.5 m": far_apart,
    "gaps": with_gaps,
    "poor odometry": biased_odometry,
    "odometry is reset": with_resets,
    "no odometry": lambda log: log._replace(odometry=0 * log.odometry),
    "a ray each 2°": lambda log: rays(log, np.s_[:: len(log.angles) // 90]),
    "a view of 120°": lambda log: rays(log, np.abs(log.angles) < np.pi / 3),
    "a cheap laser": short_sight,
    "angles 0.5% off": lambda log: log._replace(angles=log.angles * 1.005),
    "three at once": lambda log: rays(biased_odometry(only(log, np.s_[::3])), np.s_[::2]),
}

# The corridors' middles, the metres from one doorway to the next, and the route.
_EIGHT = [5 + 0j, 60 + 0j, 60 + 50j, 50j, 0j, 130 + 0j, 130 + 50j, 60 + 50j, 60 + 0j, 20 + 0j]
CORRIDORS = {
    "irregular": ([0, 60, 130], [0, 50], lambda random: random.uniform(2, 12), _EIGHT),
    "regular": ([0, 60, 130], [0, 50], lambda random: 4, _EIGHT),
    "bare": ([0, 60, 130], [0, 50], lambda random: 1000, _EIGHT),
    "long": (
        [0, 200],
        [0, 100],
        lambda random: random.uniform(2, 25),
        [5 + 0j, 200 + 0j, 200 + 100j, 100j, 0j, 80 + 0j],
    ),
}


def simulated(name, seed=0):
    """Return a log whose relations are like the real ones': of poses 2 m apart, and of each return to a place."""
    columns, rows, doors, corners = CORRIDORS[name]
    random = np.random.default_rng(seed)
    truth = buildings.route(corners, step=0.2, turn=0.2)
    truth[:, 2] += 0.05 * np.sin(np.arange(len(truth)) / 7)
    laser = buildings.Laser(buildings.corridors(columns, rows, doors, seed), noise=0.015, seed=seed)
    places = truth[:, 0] + 1j * truth[:, 1]
    # Someone walks the route the other way, and someone else overtakes the robot, every 40 m or so.
    beside = places + 0.7j * np.exp(1j * truth[:, 2])
    meetings = random.choice(len(truth), (len(truth) // 200, 2))
    walkers = [(at, pace) for pair in meetings for at, pace in zip(pair, (-1.0, 1.5), strict=True)]

    def people(scan):
        spots = [round(at + pace * (scan - at)) for at, pace in walkers if abs(scan - at) < 60]
        return [beside[each] for each in spots if 0 <= each < len(truth)]

    ranges = np.array([laser.scan(pose, people(scan)) for scan, pose in enumerate(truth)])
    chosen = np.arange(0, len(truth), 10)
    pairs = list(itertools.pairwise(chosen))
    for scan in chosen[chosen > 100]:
        gaps = np.abs(places[: scan - 100] - places[scan])
        pairs += [(gaps.argmin(), scan)] * bool(gaps.min() < 1)
    starts, ends = np.array(pairs).T
    relations = np.zeros((len(pairs), 8))
    relations[:, :2], relations[:, [2, 3, 7]] = pairs, carmen.steps(truth[starts], truth[ends])
    return carmen.Log(
        np.arange(len(truth), dtype=float), buildings.odometry(truth, seed), laser.angles, ranges, relations
    )
