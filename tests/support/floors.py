"""A round robot among boxes, with no physics engine, for the virtual clock. Its sensors are late and its wheels uneven.

It shares no geometry with the code that it tests.
"""

import asyncio
import bisect
import math
import random
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

import peis

RADIUS, TRACK = 0.16, 0.24
_LOOK = 0.05  # seconds between two readings of the wheels
_MOTORS = 0.05  # seconds before they obey

ROOMS = {"hall": (0, 0, 2.6, 2.8), "kitchen": (2.7, 0, 4.3, 1.4), "bedroom": (2.7, 1.5, 4.3, 2.8)}
WALLS = [
    *((-0.1, y, 4.4, y + 0.1) for y in (-0.1, 2.8)),
    *((x, 0, x + 0.1, 2.8) for x in (-0.1, 4.3)),
    *((2.6, low, 2.7, high) for low, high in ((0, 0.3), (1.1, 1.8), (2.6, 2.8))),
    (2.7, 1.4, 4.3, 1.5),
]


def room(length, breadth):
    return [
        (-1, -1, length + 1, 0),
        (-1, breadth, length + 1, breadth + 1),
        (-1, 0, 0, breadth),
        (length, 0, length + 1, breadth),
    ]


def ranges_to(boxes, x, y, angles):
    x0, y0, x1, y1 = np.transpose(boxes)[..., None]
    cos, sin = np.cos(angles) + 1e-12, np.sin(angles) + 1e-12
    xs, ys = ((x0 - x) / cos, (x1 - x) / cos), ((y0 - y) / sin, (y1 - y) / sin)
    enter, leave = np.maximum(np.minimum(*xs), np.minimum(*ys)), np.minimum(np.maximum(*xs), np.maximum(*ys))
    return np.where((enter > 0) & (enter <= leave), enter, np.inf).min(axis=0)


def gaps_to(boxes, places):
    x0, y0, x1, y1 = np.transpose(boxes)[..., None]
    x, y = np.transpose(places)[:2]
    return np.hypot(np.maximum(np.maximum(x0 - x, x - x1), 0), np.maximum(np.maximum(y0 - y, y - y1), 0)).min(axis=0)


@dataclass
class Laser:
    rate: float = 5.5
    latency: float = 0.1  # at most, after the sweep has ended; the wheels' is half of it
    origin: tuple = (0, 0, 0)
    direction: int = 1
    view: float = math.tau
    beams: int = 240
    dropped: float = 0.03
    skew: float = 0  # of its clock, from the wheels'
    is_on: bool = True
    is_blind: bool = False


class Body:
    """The true state. Each wheel is off its size, by 1 to 2% from the other, and slips by turns."""

    def __init__(self, boxes, start, seed=0, epoch=100.0):
        self.boxes, self.start, self.epoch = list(boxes), start, epoch
        self.random = random.Random(seed)
        self.noise = np.random.default_rng(seed)
        difference = self.random.choice([-1, 1]) * self.random.uniform(0.01, 0.02)
        self._sizes = 1 + difference / 2, 1 - difference / 2
        self.times, self.states = [-1.0], [(*start, 0, 0)]  # x, y, heading, and the two totals
        self.commands = []  # with the time at which each was given
        self.velocity = 0, 0

    @property
    def pose(self):
        return self.states[-1][:3]

    @property
    def track(self):
        return np.array(self.states)[:, :2]

    def advance(self):
        now = asyncio.get_running_loop().time()
        seconds, (x, y, heading, left, right) = now - self.times[-1], self.states[-1]
        if seconds > 0:
            turned = [seconds * (self.velocity[0] + side * self.velocity[1] * TRACK / 2) for side in (-1, 1)]
            went = [
                each * size * (1 - self.random.expovariate(100)) for each, size in zip(turned, self._sizes, strict=True)
            ]
            length, turn = sum(went) / 2, (went[1] - went[0]) / TRACK
            x, y = x + length * math.cos(heading + turn / 2), y + length * math.sin(heading + turn / 2)
            self.times.append(now)
            self.states.append((x, y, heading + turn, left + turned[0], right + turned[1]))
        return now

    def drive(self, linear, angular):
        self.advance()
        self.velocity = linear, angular

    def carry(self, pose):
        self.advance()
        self.states[-1] = (*pose, *self.states[-1][3:])

    def scan(self, laser):
        """Return the sweep that has just ended."""
        sweep = 1 / laser.rate
        start = self.advance() - sweep
        first = max(0, bisect.bisect(self.times, start) - 1)
        steps = np.arange(laser.beams)
        moments = start + sweep * laser.view / math.tau * steps / laser.beams
        x, y, heading = (np.interp(moments, self.times[first:], each) for each in np.transpose(self.states[first:])[:3])
        ahead, left, turn = laser.origin
        x, y = (
            x + ahead * np.cos(heading) - left * np.sin(heading),
            y + ahead * np.sin(heading) + left * np.cos(heading),
        )
        least, increment = -laser.direction * laser.view / 2, laser.direction * laser.view / laser.beams
        ranges = ranges_to(self.boxes, x, y, heading + turn + least + increment * steps)
        ranges = np.where(ranges > 6, np.inf, ranges + self.noise.normal(0, 0.007, laser.beams))
        scan = {"angle_min": least, "angle_increment": increment, "range_max": 6, "origin": list(laser.origin)}
        times = {"time": self.epoch + laser.skew + start, "time_increment": moments[1] - moments[0]}
        return scan | times | {"ranges": ranges * (math.nan if laser.is_blind else 1)}

    def covered(self, rooms, brush=1.25 * RADIUS):
        """Return the share of the floor that it fits on which its brushes have passed over, as the demos count it."""
        cells = np.vstack(
            [np.mgrid[a + 0.025 : c : 0.05, b + 0.025 : d : 0.05].reshape(2, -1).T for a, b, c, d in rooms]
        )
        return float(np.mean(KDTree(self.track).query(cells[gaps_to(self.boxes, cells) >= RADIUS])[0] <= brush))

    def clearance(self, boxes=None):
        """Return how near its rim has ever come to some boxes, which by default are those that are there."""
        return float(gaps_to(boxes or self.boxes, self.track).min()) - RADIUS


class Base(peis.Component):
    wheels = peis.Output("WheelTravel", of="r")
    scan = peis.Output("LaserScan", of="r", frame="laser")

    async def run(self):
        self._due = {}
        await asyncio.gather(self._count(), self._sweep())

    def _send(self, port, value, latency):
        loop, chance = asyncio.get_running_loop(), self.body.random
        if chance.random() >= self.laser.dropped:
            due = max(loop.time() + latency * chance.uniform(0.7, 1), self._due.get(port, 0) + 1e-4)
            self._due[port] = due
            loop.call_at(due, lambda: self.me.present and port.put(value))

    async def _count(self):
        body = self.body
        while True:
            time = body.advance()
            *pose, left, right = body.states[-1]
            value = {"left": left, "right": right, "docked": tuple(pose) == body.start, "time": body.epoch + time}
            self._send(self.wheels, value, self.laser.latency / 2)
            await asyncio.sleep(_LOOK)

    async def _sweep(self):
        while True:
            await asyncio.sleep(1 / self.laser.rate)
            if self.laser.is_on:
                scan = self.body.scan(self.laser)
                del scan["origin"]  # only a transform tells where the laser is
                self._send(self.scan, scan, self.laser.latency)


class Drive(peis.Component):
    """It has no watchdog of its own that would stop the robot in time."""

    command = peis.Input("VelocityCommand", of="r", max_age=5)
    velocity = peis.Output("Velocity", of="r")

    async def run(self):
        loop = asyncio.get_running_loop()
        try:
            async for t in self.command:
                self.body.commands.append((loop.time(), t.value["linear"], t.value["angular"]))
                loop.call_later(_MOTORS, self.body.drive, t.value["linear"], t.value["angular"])
                self.velocity.put(t.value)
        finally:
            loop.call_later(_MOTORS + 1e-4, self.body.drive, 0, 0)  # timers of one moment run in any order


async def add_robot(ecology, folder, body, laser, speed=0.35, rules="{}", odometry=True):
    """Load a home with a navigator and a goto, whose only source of poses is the real `odometry`."""
    outlines = {name: [[a, b], [c, d]] for name, (a, b, c, d) in ROOMS.items()}
    mounting = {"of": "r", "parent": "base_link", "child": "laser"}
    mounting |= {name: round(each, 4) for name, each in zip(("x", "y", "yaw"), laser.origin, strict=True)}
    lines = [
        f"rules: {rules}",
        "components:",
        f"  rooms: {{use: rooms, with: {{outlines: {outlines}}}}}",
        f"  mounting: {{use: transform, with: {mounting}}}",
        f"  navigator: {{use: navigator, with: {{robot: r, radius: {RADIUS}, speed: {speed}}}}}",
        f"  map: {{use: scan-navigability, with: {{robot: r, radius: {RADIUS}}}}}",
        f"  goto: {{use: goto, with: {{robot: r, speed: {speed}}}}}",
    ]
    if odometry:
        lines.append(f"  odometry: {{use: odometry, with: {{robot: r, track: {TRACK}, dock: {list(body.start)}}}}}")
    (folder / "home.yaml").write_text("\n".join(lines))
    await ecology.load(folder / "home.yaml")
    base, drive = Base(), Drive()
    base.body = drive.body = body
    base.laser = laser
    await ecology.add("base", base)
    await ecology.add("drive", drive)
