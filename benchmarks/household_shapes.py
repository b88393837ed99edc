"""Things of a household in the styles that artists give them, one of each. Each faces along x."""

import math

import numpy as np
from furniture import box, cushion, lathe, sheet
from scipy.spatial.transform import Rotation


def rod(start, end, thick=0.025):
    turn = Rotation.align_vectors([np.subtract(end, start)], [(0, 0, 1)])[0].as_matrix()
    return box(thick, thick, math.dist(start, end)) @ turn.T + start


def disc(radius, low, high, x=0, y=0):
    return lathe([(0, low), (radius, low), (radius, high), (0, high)], x, y)


def posts(length, breadth, height, thick=0.04):
    return [box(thick, thick, height, x * length / 2, y * breadth / 2) for x in (-1, 1) for y in (-1, 1)]


def star(radius, height, count=5):
    angles = np.arange(count) * math.tau / count + 0.3
    ends = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    arms = [rod((0, 0, 0.12), (x, y, 0.07), 0.035) for x, y in ends]
    return [*arms, *(disc(0.025, 0, 0.06, x, y) for x, y in ends), disc(0.025, 0.1, height)]


def ribbon(profile, width, sag=0):
    """Sweep rows of x and z along y, lower by `sag` in the middle."""
    across, (x, z) = np.linspace(-1, 1, 9)[:, None], np.transpose(profile)
    return sheet(np.dstack([x + 0 * across, across * width / 2 + 0 * x, z - sag * (1 - across**2)]))


def vessel(profile, wall=0.003, z=0):
    inside = [(radius - wall, max(height, 2 * wall)) for radius, height in profile[::-1]]
    return lathe([(0, 0), *profile, *inside, (0, inside[-1][1])], z=z)


def crate(length, breadth, height, z=0, wall=0.005):
    ends = [box(wall, breadth, height, x * length / 2, z=z) for x in (-1, 1)]
    sides = [box(length, wall, height, y=y * breadth / 2, z=z) for y in (-1, 1)]
    return [box(length, breadth, wall, z=z), *ends, *sides]


def loop(x, low, high, reach, thick=0.01):
    path = [(x, 0, low), (x + reach, 0, low), (x + reach, 0, high), (x, 0, high)]
    return [rod(*path[each : each + 2], thick) for each in range(3)]


def arms(length, width, height, seat):
    rests = [box(length, 0.06, 0.03, y=y * width / 2, z=height) for y in (-1, 1)]
    return rests + [box(0.04, 0.02, height - seat, y=y * width / 2, z=seat) for y in (-1, 1)]


def slats(count, length, height):
    return [box(0.07, length, 0.025, x * 0.09, z=height) for x in np.arange(count) - (count - 1) / 2]


def carcass(depth, width, levels):
    boards = [box(depth, width, 0.02, z=z) for z in levels]
    sides = [box(depth, 0.02, levels[-1], y=y * width / 2) for y in (-1, 1)]
    return [*boards, *sides, box(0.01, width, levels[-1], -depth / 2)]


def chairs():
    seat, frame = box(0.44, 0.44, 0.03, z=0.42), posts(0.4, 0.4, 0.42)
    office = [*star(0.32, 0.43), cushion(0.48, 0.5, 0.08, z=0.43), rod((-0.26, 0, 0.42), (-0.31, 0, 0.8), 0.05)]
    rails = [box(0.025, 1.6, 0.07, -0.24 - z / 5, z=0.45 + z) for z in (0.12, 0.23, 0.34)]
    stiles = [box(0.04, 0.04, 0.44, -0.27, y, 0.42, 10) for y in (-0.75, 0.75)]
    runner = [(x, 0.45 * x * x) for x in np.linspace(-0.5, 0.42, 12)]
    rockers = [ribbon(runner, 0.04) + np.array([0, y, 0]) for y in (-0.22, 0.22)]
    shell = [(0.24, 0.43), (0.18, 0.46), (0, 0.43), (-0.14, 0.44), (-0.22, 0.52), (-0.26, 0.68), (-0.3, 0.84)]
    sling = [(0.45, 0.36), (0.25, 0.26), (0.05, 0.22), (-0.12, 0.28), (-0.3, 0.5), (-0.55, 0.92)]
    wave = [(0.85, 0.25), (0.4, 0.45), (0.2, 0.38), (-0.05, 0.26), (-0.25, 0.34), (-0.75, 0.8)]
    crossed = [rod((0.5, y, 0), (-0.55, y, 0.92)) for y in (-0.3, 0.3)]
    crossed += [rod((-0.5, y, 0), (0.45, y, 0.36)) for y in (-0.3, 0.3)]
    tub = lathe([(0.38, 0.05), (0.4, 0.72), (0.3, 0.72), (0.29, 0.3)], arc=(0.8, math.tau - 0.8))
    wings = [cushion(0.3, 0.08, 0.5, -0.25, y, 0.6) for y in (-0.33, 0.33)]
    sides = [cushion(0.85, 0.22, 0.62, y=y) for y in (-0.4, 0.4)]
    club = [box(0.8, 0.6, 0.3), cushion(0.62, 0.6, 0.16, 0.1, z=0.29), cushion(0.22, 0.95, 0.85, -0.33), *sides]
    corner = [box(0.9, 2.6, 0.42), box(0.9, 0.8, 0.42, 0.85, 0.9), cushion(0.25, 2.6, 0.8, -0.4)]
    return {
        "office chair": [*office, cushion(0.07, 0.46, 0.55, -0.26, z=0.58, lean=10), *arms(0.28, 0.58, 0.68, 0.45)],
        "typist's chair": [*office, cushion(0.05, 0.34, 0.22, -0.28, z=0.7, lean=5, plump=0.7)],
        "park bench": [*posts(0.4, 1.5, 0.42), *slats(5, 1.6, 0.42), *rails, *stiles],
        "rocking chair": [
            *rockers,
            *(each + np.array([0, 0, 0.02]) for each in [*frame, seat]),
            box(0.03, 0.44, 0.65, -0.21, z=0.45, lean=15),
        ],
        "shell chair": [*posts(0.42, 0.42, 0.42, 0.015), ribbon(shell, 0.47, 0.04)],
        "deck chair": [*crossed, ribbon(sling, 0.5, 0.03)],
        "chaise longue": [*posts(0.9, 0.45, 0.27), ribbon(wave, 0.55)],
        "tub chair": [disc(0.34, 0, 0.3), cushion(0.58, 0.56, 0.14, 0.04, z=0.3, plump=0.6), tub],
        "club chair": club,
        "wing chair": [*club, *wings, cushion(0.15, 0.7, 0.6, -0.35, z=0.55)],
        "armchair with a pillow": [*club, cushion(0.18, 0.45, 0.42, -0.02, z=0.44, lean=25, plump=0.7)],
        "corner sofa": corner,
        "splat-back chair": [*frame, seat, box(0.02, 0.12, 0.5, -0.21, z=0.45, lean=6)],
        "hoop-back chair": [
            *frame,
            disc(0.21, 0.42, 0.45),
            rod((-0.15, -0.17, 0.45), (-0.22, -0.17, 0.8)),
            rod((-0.15, 0.17, 0.45), (-0.22, 0.17, 0.8)),
            rod((-0.22, -0.17, 0.8), (-0.27, 0, 0.88)),
            rod((-0.22, 0.17, 0.8), (-0.27, 0, 0.88)),
        ],
        "ball chair": [
            disc(0.3, 0, 0.03),
            disc(0.05, 0, 0.2),
            disc(0.4, 0.3, 0.42),
            lathe(
                [(0.52 * math.sin(a), 0.68 - 0.52 * math.cos(a)) for a in np.linspace(0, math.pi, 12)],
                arc=(1.1, math.tau - 1.1),
            ),
        ],
        "bowl chair": [
            lathe([(0.35, 0), (0.28, 0.27)]),
            lathe([(0, 0), (0.2, 0.03), (0.38, 0.13), (0.52, 0.3)])
            @ Rotation.from_euler("y", 25, degrees=True).as_matrix().T
            + (0, 0, 0.3),
        ],
        "high chair": [
            *posts(0.45, 0.45, 0.55),
            box(0.3, 0.34, 0.03, z=0.55),
            box(0.03, 0.34, 0.4, -0.15, z=0.58, lean=8),
            *arms(0.3, 0.36, 0.72, 0.55),
            box(0.22, 0.42, 0.02, 0.2, z=0.75),
        ],
        "child's chair": [each * 0.6 for each in [*frame, seat, box(0.03, 0.44, 0.42, -0.21, z=0.45)]],
        "lecture chair": [
            *frame,
            seat,
            box(0.03, 0.44, 0.4, -0.21, z=0.45),
            box(0.3, 0.35, 0.02, 0.2, 0.12, 0.7),
            box(0.02, 0.02, 0.28, 0.2, 0.22, 0.42),
        ],
        "Adirondack chair": [
            *posts(0.6, 0.55, 0.25),
            box(0.55, 0.52, 0.02, z=0.28, lean=17),
            box(0.02, 0.55, 0.85, -0.26, z=0.2, lean=28),
            *arms(0.7, 0.66, 0.52, 0.2),
        ],
        "chair with one short leg": [
            *frame[:3],
            box(0.04, 0.04, 0.41, 0.2, 0.2, 0.01),
            seat,
            box(0.03, 0.44, 0.42, -0.21, z=0.45),
        ],
    }


def tables():
    dining = [*posts(0.8, 1.5, 0.72), box(0.9, 1.6, 0.03, z=0.72)]
    desk = [box(0.7, 1.5, 0.03, z=0.72), *(box(0.66, 0.42, 0.72, y=y) for y in (-0.53, 0.53))]
    rim = [box(0.02, 0.6, 0.04, x, z=0.5) for x in (-0.2, 0.2)] + [
        box(0.4, 0.02, 0.04, y=y, z=0.5) for y in (-0.3, 0.3)
    ]
    seats = [box(0.26, 1.8, 0.04, x, z=0.42) for x in (-0.62, 0.62)]
    lamp = [disc(0.07, 0.55, 0.57), disc(0.015, 0.55, 0.85), lathe([(0.15, 0.78), (0.09, 0.98)])]
    return {
        "desk with drawers": [*desk, box(0.02, 0.7, 0.6, -0.3, z=0.12), box(0.6, 0.7, 0.1, z=0.62)],
        "desk with a monitor": [
            *desk,
            box(0.04, 0.6, 0.38, -0.2, z=0.85),
            box(0.15, 0.2, 0.1, -0.2, z=0.75),
            box(0.15, 0.45, 0.02, 0.1, z=0.75),
        ],
        "corner desk": [
            *posts(0.55, 1.55, 0.72),
            box(0.6, 1.6, 0.03, z=0.72),
            box(1, 0.6, 0.03, 0.8, 0.5, 0.72),
            box(0.03, 0.6, 0.72, 1.28, 0.5),
        ],
        "child's desk": [*posts(0.45, 0.75, 0.54), box(0.5, 0.8, 0.03, z=0.54), box(0.02, 0.8, 0.1, -0.24, z=0.57)],
        "drawing table": [*posts(0.6, 1, 0.78), box(0.75, 1.1, 0.03, z=0.85, lean=-15)],
        "round table": [*star(0.35, 0.72, 3), disc(0.55, 0.72, 0.75)],
        "banquet table": [*posts(1, 3.8, 0.72), box(1.1, 4, 0.03, z=0.72)],
        "laid table": [
            *dining,
            *(disc(0.12, 0.75, 0.77, x, y) for x in (-0.28, 0.28) for y in (-0.5, 0, 0.5)),
            disc(0.05, 0.75, 1.05),
        ],
        "table under a cloth": [*dining, lathe([(0, 0.76), (0.95, 0.76), (1, 0.4)])],
        "picnic table": [*posts(1.3, 1.3, 0.42), *posts(0.5, 1.3, 0.72), *slats(8, 1.8, 0.72), *seats],
        "console table": [*posts(0.24, 1.1, 0.78), box(0.28, 1.2, 0.03, z=0.78)],
        "coffee table with a shelf": [
            *posts(0.55, 1.05, 0.4),
            box(0.6, 1.1, 0.03, z=0.4),
            box(0.55, 1.05, 0.02, z=0.15),
        ],
        "low table": [*posts(0.7, 0.7, 0.22), box(0.8, 0.8, 0.04, z=0.22)],
        "side table": [disc(0.14, 0, 0.02), disc(0.015, 0, 0.55), disc(0.19, 0.55, 0.57)],
        "tray table": [*posts(0.36, 0.56, 0.48, 0.02), box(0.4, 0.6, 0.02, z=0.48), *rim],
        "bedside table": [*posts(0.3, 0.36, 0.15), box(0.34, 0.4, 0.4, z=0.15)],
        "bedside table with a lamp": [box(0.4, 0.45, 0.55), *lamp],
        "table of one sheet": [*posts(0.8, 1.3, 0.74), ribbon([(-0.45, 0.74), (0.45, 0.74)], 1.4)],
        "table with a parasol": [
            *posts(0.7, 0.7, 0.7),
            disc(0.55, 0.7, 0.73),
            disc(0.02, 0, 2.3),
            lathe([(1.2, 2), (0, 2.3)]),
        ],
        "table with a sunken top": [*posts(0.55, 1.05, 0.42), *crate(0.6, 1.1, 0.025, 0.42, 0.01)],
        "bar table": [disc(0.22, 0, 0.02), disc(0.03, 0, 1.05), disc(0.3, 1.05, 1.08)],
    }


def containers():
    mug = [vessel([(0.04, 0), (0.04, 0.095)]), *loop(0.04, 0.02, 0.08, 0.03)]
    stem = lathe([(0, 0), (0.035, 0), (0.004, 0.006), (0.004, 0.1)])
    bail = [rod((0.15, 0, 0.28), (0, 0, 0.43), 0.006), rod((-0.15, 0, 0.28), (0, 0, 0.43), 0.006)]
    pot = vessel([(0.11, 0), (0.11, 0.12)])
    staves = [
        rod((0.11 * math.cos(a), 0.11 * math.sin(a), 0), (0.14 * math.cos(a), 0.14 * math.sin(a), 0.3), 0.004)
        for a in np.linspace(0, math.tau, 48)
    ]
    scan = lathe([(0, 0), *((0.04, z) for z in np.linspace(0, 0.1, 30))])
    return {
        "mug": mug,
        "full mug": [*mug, disc(0.038, 0.08, 0.085)],
        "scanned cup with holes": [scan[np.random.default_rng(0).random(len(scan)) > 0.03]],
        "scanned cup with no underside": [lathe([(0.035, 0), (0.04, 0.1), (0.036, 0.1), (0.03, 0.01), (0, 0.01)])],
        "cup on a saucer": [
            vessel([(0.04, 0), (0.075, 0.015)]),
            vessel([(0.02, 0), (0.035, 0.02), (0.042, 0.055)], z=0.006),
            *loop(0.036, 0.025, 0.05, 0.02, 0.005),
        ],
        "wine glass": [stem, vessel([(0.005, 0), (0.04, 0.04), (0.03, 0.11)], 0.001, 0.1)],
        "cocktail glass": [stem, lathe([(0, 0.1), (0.055, 0.16)])],
        "shallow bowl": [vessel([(0.05, 0), (0.12, 0.025), (0.16, 0.05)])],
        "oval dish": [vessel([(0.06, 0), (0.1, 0.06)]) * (2, 1, 1)],
        "bowl with a round bottom": [
            lathe([(0.1 * math.sin(a), 0.1 - 0.1 * math.cos(a)) for a in np.linspace(0, 1.5, 10)])
        ],
        "bud vase": [vessel([(0.03, 0), (0.045, 0.05), (0.01, 0.15), (0.008, 0.28)])],
        "floor vase": [vessel([(0.1, 0), (0.2, 0.4), (0.04, 0.85), (0.05, 1)], 0.008)],
        "square vase": crate(0.08, 0.08, 0.3),
        "vase with a shallow mouth": [
            lathe([(0, 0), (0.05, 0), (0.1, 0.12), (0.03, 0.26), (0.04, 0.3), (0.033, 0.3), (0.025, 0.26), (0, 0.26)])
        ],
        "vase of flowers": [
            vessel([(0.05, 0), (0.07, 0.1), (0.04, 0.22)]),
            *(rod((0, 0, 0.01), (x, y, 0.5), 0.005) for x in (-0.06, 0.06) for y in (-0.06, 0.06)),
            *(cushion(0.13, 0.13, 0.06, x, y, 0.5, plump=1) for x in (-0.06, 0.06) for y in (-0.06, 0.06)),
        ],
        "bucket": [vessel([(0.11, 0), (0.15, 0.28)]), *bail],
        "saucepan": [vessel([(0.08, 0), (0.08, 0.08)]), rod((0.08, 0, 0.07), (0.27, 0, 0.09), 0.02)],
        "frying pan": [vessel([(0.11, 0), (0.14, 0.045)]), rod((0.14, 0, 0.04), (0.34, 0, 0.07), 0.02)],
        "pot with a lid": [
            pot,
            lathe([(0.11, 0.12), (0, 0.14)]),
            disc(0.015, 0.14, 0.16),
            box(0.3, 0.06, 0.008, z=0.1),
        ],
        "teapot": [
            lathe([(0, 0), (0.05, 0), (0.08, 0.05), (0.05, 0.11), (0, 0.13)]),
            *loop(0.065, 0.03, 0.09, 0.05),
            rod((-0.07, 0, 0.04), (-0.13, 0, 0.11), 0.015),
        ],
        "open box": crate(0.4, 0.3, 0.25),
        "wire basket": [disc(0.11, 0, 0.005), *staves, lathe([(0.14, 0.29), (0.14, 0.3)])],
        "flowerpot with a drain": [
            lathe([(0.008, 0), (0.06, 0), (0.09, 0.16), (0.082, 0.16), (0.055, 0.01), (0.008, 0.01)])
        ],
    }


def others():
    shade = lathe([(0.16, 0.3), (0.1, 0.5)])
    basin = [
        box(0.6, 1.2, 0.7),
        *crate(0.4, 0.4, 0.18, 0.7),
        box(0.6, 0.4, 0.18, y=0.4, z=0.7),
        box(0.6, 0.4, 0.18, y=-0.4, z=0.7),
    ]
    bed = [box(2, 1.5, 0.3), cushion(2, 1.5, 0.22, z=0.3, plump=0.15), box(0.06, 1.5, 1.1, -1.03)]
    return {
        "closed box": [box(0.3, 0.2, 0.15)],
        "packing case": [box(0.4, 0.5, 0.35)],
        "tin": [
            lathe([(0, 0.003), (0.036, 0.003), (0.037, 0), (0.037, 0.11), (0.035, 0.11), (0.035, 0.106), (0, 0.106)])
        ],
        "capped bottle": [lathe([(0, 0), (0.04, 0), (0.04, 0.18), (0.013, 0.25), (0.013, 0.3), (0, 0.3)])],
        "plate": [vessel([(0.08, 0), (0.13, 0.018)])],
        "table lamp": [lathe([(0, 0), (0.06, 0), (0.1, 0.12), (0.02, 0.28), (0, 0.36)]), shade],
        "uplighter": [disc(0.14, 0, 0.03), disc(0.012, 0, 1.7), lathe([(0, 1.7), (0.1, 1.73), (0.16, 1.8)])],
        "drum lamp": [disc(0.16, 0, 0.03), disc(0.012, 0, 1.3), disc(0.22, 1.25, 1.5)],
        "pendant lamp": [lathe([(0.2, 0), (0.15, 0.12), (0, 0.2)]), disc(0.004, 0.2, 0.9)],
        "ceiling bowl lamp": [lathe([(0, 0), (0.12, 0.03), (0.2, 0.1)]), disc(0.01, 0, 0.6), disc(0.06, 0.6, 0.63)],
        "candlestick": [lathe([(0, 0), (0.05, 0), (0.01, 0.03), (0.016, 0.2), (0.012, 0.2), (0.012, 0.17), (0, 0.17)])],
        "microwave": [box(0.38, 0.5, 0.28, z=0.01), *posts(0.3, 0.42, 0.01, 0.02)],
        "printer": [box(0.42, 0.48, 0.22), box(0.02, 0.3, 0.18, -0.2, z=0.22, lean=20)],
        "washing machine": [box(0.6, 0.6, 0.85)],
        "cooker": [box(0.6, 0.6, 0.88), box(0.05, 0.6, 0.18, -0.28, z=0.88)],
        "wide cooker": [box(0.74, 0.9, 0.9)],
        "fridge": [box(0.65, 0.6, 1.8), *loop(0.32, 0.9, 1.3, 0.05)],
        "loudspeaker": [box(0.35, 0.3, 0.6)],
        "toaster": [
            box(0.28, 0.17, 0.06),
            *(box(0.28, 0.035, 0.13, y=y, z=0.06) for y in (-0.067, 0, 0.067)),
            *(box(0.04, 0.17, 0.13, x, z=0.06) for x in (-0.12, 0.12)),
        ],
        "laptop": [box(0.24, 0.34, 0.02), box(0.008, 0.34, 0.23, -0.12, lean=15)],
        "piano": [box(0.35, 1.5, 1.25, -0.15), box(0.28, 1.5, 0.12, 0.16, z=0.6), *posts(0.55, 1.45, 0.6)],
        "kitchen sink": basin,
        "chest of drawers": [box(0.45, 0.9, 0.7, z=0.1), *posts(0.4, 0.85, 0.1)],
        "television cabinet": [*carcass(0.42, 1.5, (0.05, 0.25, 0.45))],
        "bookcase": carcass(0.3, 0.8, (0.05, 0.4, 0.75, 1.1, 1.45, 1.8)),
        "open rack": [*posts(0.4, 0.9, 1.1), *(box(0.4, 0.9, 0.02, z=z) for z in (0.1, 0.6, 1.1))],
        "bed": [*bed, *(cushion(0.45, 0.65, 0.14, -0.75, y, 0.5, 0, 0.6) for y in (-0.37, 0.37))],
        "cot": [
            *posts(0.65, 1.25, 0.95),
            box(0.65, 1.25, 0.1, z=0.3),
            *(box(0.02, 0.02, 0.65, x, y, 0.3) for x in (-0.32, 0.32) for y in np.linspace(-0.6, 0.6, 14)),
            *(box(0.65, 0.02, 0.65, y=y, z=0.3) for y in (-0.62, 0.62)),
            *(box(0.03, 1.25, 0.03, x, z=0.92) for x in (-0.32, 0.32)),
        ],
        "stairs": [box(0.27, 0.9, 0.18 * step, -0.27 * step) for step in range(1, 9)],
        "stepladder": [
            *posts(0.6, 0.42, 0.25),
            *(box(0.2, 0.42, 0.02, 0.45 - z * 0.8, z=z) for z in (0.25, 0.5, 0.75)),
        ],
        "square stool": [*posts(0.32, 0.32, 0.42), box(0.36, 0.36, 0.03, z=0.42)],
        "bar stool": [disc(0.2, 0, 0.02), disc(0.03, 0, 0.72), cushion(0.38, 0.38, 0.08, z=0.72)],
        "pouffe": [cushion(0.6, 0.6, 0.4, plump=0.3)],
        "bench": [*posts(0.3, 1.4, 0.42), box(0.36, 1.5, 0.04, z=0.42)],
        "potted plant": [
            lathe([(0, 0), (0.12, 0), (0.16, 0.3), (0.145, 0.3), (0.145, 0.27), (0, 0.27)]),
            disc(0.015, 0.27, 0.8),
            cushion(0.6, 0.6, 0.6, z=0.7, plump=1),
        ],
    }


KINDS = {"chair": chairs, "table": tables, "container": containers, "": others}
