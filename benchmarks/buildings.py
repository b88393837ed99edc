"""Simulated floors for the mapper: walls as line segments, and a robot with a noisy laser and poor wheels.

Places are complex numbers. It shares no code with peis.
"""

import itertools

import numpy as np


def walls(*corners):
    """Return the walls of a closed outline."""
    return list(itertools.pairwise([*corners, corners[0]]))


def box(corner, size):
    return walls(corner, corner + size.real, corner + size, corner + 1j * size.imag)


# Three rooms, 10 by 6 m in all, with furniture. TOUR passes through each.
FLAT = [
    *box(0j, 10 + 6j),
    *box(4 + 0j, 0.1 + 1j),
    *box(4 + 2j, 0.1 + 2.2j),
    *box(4 + 5.2j, 0.1 + 0.8j),
    *box(4.1 + 3j, 3.4 + 0.1j),
    *box(8.5 + 3j, 1.5 + 0.1j),
    *box(0j, 0.6 + 1.9j),
    *box(1.7 + 2.6j, 1 + 0.7j),
    *box(0.5 + 5.4j, 1.6 + 0.6j),
    *box(5.5 + 0j, 2.2 + 0.6j),
    *box(9.3 + 1j, 0.7 + 0.8j),
    *box(9 + 5.2j, 1 + 0.8j),
    *box(5 + 3.1j, 0.9 + 0.5j),
]
TOUR = [1.1 + 1.5j, 8 + 1.5j, 8 + 4.7j, 1.1 + 4.7j]


def corridors(columns, rows, doors, seed=0, width=2.4):
    """Return a grid of corridors whose middles run along some x and y. `doors` draws the metres to the next doorway."""
    random, half = np.random.default_rng(seed), width / 2

    def with_doorways(outline, side):
        corners = []
        for start, end in outline:
            along, length = (end - start) / abs(end - start), abs(end - start)
            corners.append(start)
            way = doors(random)
            while way < length - 2:
                corners += [start + along * (way + step) for step in (0, 0.2j * side, 0.9 + 0.2j * side, 0.9)]
                way += doors(random)
        return walls(*corners)

    found = with_doorways(box(-half * (1 + 1j), complex(columns[-1] + width, rows[-1] + width)), -1)
    for (left, right), (low, high) in itertools.product(itertools.pairwise(columns), itertools.pairwise(rows)):
        found += with_doorways(
            box(complex(left + half, low + half), complex(right - left - width, high - low - width)), 1
        )
    return found


def route(corners, step=0.1, turn=0.15):
    """Return the poses of a robot that drives from corner to corner, and turns on the spot."""
    poses, heading = [], np.angle(corners[1] - corners[0])
    for start, end in itertools.pairwise(corners):
        angle = np.angle((end - start) * np.exp(-1j * heading))
        poses += [(start.real, start.imag, heading + each) for each in np.arange(0, angle, np.copysign(turn, angle))]
        heading += angle
        places = np.linspace(start, end, round(abs(end - start) / step), endpoint=False)
        poses += [(each.real, each.imag, heading) for each in places]
    return np.array(poses)


def after(pose, step):
    place = complex(*pose[:2]) + complex(*step[:2]) * np.exp(1j * pose[2])
    return np.array([place.real, place.imag, pose[2] + step[2]])


def odometry(poses, seed=0, scale=1.02, veer=0.02, noise=0.03):
    """Wheels that overstate the way by `scale`, and veer by so many radians a metre. They start at zero."""
    random = np.random.default_rng(seed)
    places, turns = poses[:, 0] + 1j * poses[:, 1], np.diff(poses[:, 2])
    ways = np.diff(places) * np.exp(-1j * poses[:-1, 2]) * random.normal(scale, noise, len(turns))
    headings = np.r_[0, np.cumsum(turns * random.normal(scale, noise, len(turns)) + veer * np.abs(ways))]
    places = np.r_[0, np.cumsum(ways * np.exp(1j * headings[:-1]))]
    return np.column_stack([places.real, places.imag, np.angle(np.exp(1j * headings))])


class Laser:
    def __init__(self, floor, rays=180, view=np.pi, reach=20.0, noise=0.01, seed=0):
        self.angles = (np.arange(rays) / rays - 0.5) * view
        self.floor, self.reach, self.noise = np.array(floor), reach, noise
        self._random = np.random.default_rng(seed)

    def scan(self, pose, people=()):
        """`pose` may also be three rows, with a column for each ray, as the laser moves while it sweeps."""
        place, rays = np.atleast_1d(pose[0] + 1j * pose[1]), np.exp(1j * (pose[2] + self.angles))
        bodies = [wall for each in people for wall in walls(*each + 0.2 * np.exp(1j * np.arange(6) * np.pi / 3))]
        starts, ends = np.concatenate([self.floor, np.reshape(bodies, (-1, 2))]).T
        is_near = np.abs((starts + ends) / 2 - place[0]) < self.reach + np.abs(ends - starts) / 2
        starts, along = starts[is_near, None] - place, (ends - starts)[is_near, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            slant = (rays.conj() * along).imag
            ranges, shares = (starts.conj() * along).imag / slant, (starts.conj() * rays).imag / slant
        is_hit = (ranges > 0) & (ranges < self.reach) & (shares >= 0) & (shares <= 1)
        return np.where(is_hit, ranges, np.inf).min(axis=0) + self._random.normal(0, self.noise, len(rays))
