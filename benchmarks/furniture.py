"""Generated furniture and dishes, and what a depth camera sees of a room with them. Each faces along x."""

import math

import numpy as np
from peis_components.perception.function_from_shape.mesh import covering
from scipy import ndimage
from scipy.spatial.transform import Rotation

SIGNS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
CAMERA = np.array([[525, 0, 319.5], [0, 525, 239.5], [0, 0, 1]])


def split(quads):
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def box(length, breadth, height, x=0, y=0, z=0, lean=0):
    """Its underside's middle is at x, y and z, about which it leans back by some degrees."""
    corners = (SIGNS + np.array([0, 0, 1])) * (length, breadth, height) / 2
    return split((Rotation.from_euler("y", -lean, degrees=True).apply(corners) + np.array([x, y, z]))[SIDES])


def sheet(grid):
    return split(np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2).reshape(-1, 4, 3))


def lathe(profile, x=0, y=0, z=0, arc=(0, math.tau)):
    """Turn rows of radius and height about z."""
    angles, (radii, heights) = np.linspace(*arc, 25)[:, None], np.transpose(profile)
    return sheet(np.dstack([radii * np.cos(angles) + x, radii * np.sin(angles) + y, heights + z + 0 * angles]))


def cushion(length, breadth, height, x=0, y=0, z=0, lean=0, plump=0.35):
    around, up = np.meshgrid(np.linspace(0, math.tau, 33), np.linspace(-math.pi / 2, math.pi / 2, 17))
    ball = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    grid = (np.sign(ball) * np.abs(ball) ** plump + np.array([0, 0, 1])) * (length, breadth, height) / 2
    return sheet(grid @ Rotation.from_euler("y", -lean, degrees=True).as_matrix().T + (x, y, z))


def legs(r, length, breadth, height):
    thick, style = r.uniform(0.02, 0.06), r.integers(3)
    if style == 0 and length < 1.3 * breadth < 1.7 * length:
        foot = 0.4 * min(length, breadth)
        return [lathe([(0, 0), (foot, 0), (foot, 0.02), (thick, 0.04), (thick, height)])]
    sides = [sign * (breadth - thick) / 2 for sign in (-1, 1)]
    if style == 1:
        return [box(length, thick, height, y=y) for y in sides]
    return [box(thick, thick, height, sign * (length - thick) / 2, y) for y in sides for sign in (-1, 1)]


def board(r, length, breadth, top):
    if r.random() < 0.25:
        count = max(3, round(length / r.uniform(0.06, 0.1)))
        slat = r.uniform(0.6, 0.85) * length / count
        return [box(slat, breadth, 0.02, x, z=top - 0.02) for x in np.linspace(slat - length, length - slat, count) / 2]
    return [box(length, breadth, 0.03, z=top - 0.03)]


def chair(r):
    depth, width, height, back, lean = r.uniform((0.36, 0.36, 0.4, 0.28, 0), (0.52, 0.55, 0.5, 0.65, 20))
    height = r.uniform(0.62, 0.8) if r.random() < 0.15 else height
    parts = legs(r, depth, width, height - 0.03)
    parts += board(r, depth, width, height) if r.random() < 0.6 else [cushion(depth, width, 0.08, z=height - 0.06)]
    top, style = (
        (-depth / 2 - back * math.sin(math.radians(lean)), height + back * math.cos(math.radians(lean))),
        r.integers(4),
    )
    if style == 0:
        parts.append(box(0.03, width, back, -depth / 2, z=height, lean=lean))
    elif style == 1:
        parts.append(lathe([(depth / 2, 0), (depth / 2 + 0.05, back)], z=height, arc=(1.8, math.tau - 1.8)))
    else:  # a rail, on two posts or on spindles
        posts = np.linspace(-width / 2, width / 2, 2 if style == 2 else 6)
        parts += [box(0.02, 0.02, back, -depth / 2, y, height, lean) for y in posts]
        parts.append(box(0.02, width, 0.08, top[0], z=top[1] - 0.08))
    for y in (-width / 2, width / 2) if r.random() < 0.3 else ():
        parts += [box(depth, 0.05, 0.03, y=y, z=height + 0.2), box(0.03, 0.03, 0.2, depth / 2 - 0.02, y, height)]
    return parts


def sofa(r):
    seats, (depth, each, height, back, arm) = (
        r.integers(1, 4),
        r.uniform((0.5, 0.5, 0.36, 0.3, 0.1), (0.7, 0.7, 0.48, 0.55, 0.3)),
    )
    width, lean = seats * each, r.uniform(0, 20)
    parts = [box(depth + 0.2, width, height - 0.2, -0.1, z=0.06), *legs(r, depth, width, 0.06)]
    for y in (np.arange(seats) - (seats - 1) / 2) * each:
        parts += [
            cushion(depth, each, 0.16, y=y, z=height - 0.16),
            cushion(0.2, each, back + 0.1, -depth / 2 - 0.08, y, height - 0.1, lean),
        ]
        if r.random() < 0.3:
            parts.append(cushion(0.14, 0.4, 0.4, 0.16 - depth / 2, y, height, 25, plump=0.7))
    return parts + [cushion(depth + 0.2, 0.18, height + arm, -0.1, side * (width / 2 + 0.08)) for side in (-1, 1)]


def lounger(r):
    length, width, height, lean = r.uniform((0.5, 0.5, 0.25, 25), (1.3, 0.68, 0.38, 55))
    return [
        *legs(r, length, width, height - 0.02),
        *board(r, length, width, height),
        box(0.03, width, 0.75, -length / 2, z=height - 0.02, lean=lean),
    ]


def stool(r):
    width, height = r.uniform((0.26, 0.35), (0.37, 0.8))
    top = lathe([(0, height - 0.04), (width / 2, height - 0.04), (width / 2, height), (0, height)])
    return [
        *legs(r, 0.8 * width, 0.8 * width, height - 0.04),
        top if r.random() < 0.6 else cushion(width, width, 0.08, z=height - 0.06),
    ]


def table(r):
    low, high = [
        ((0.6, 0.7, 0.7), (1.1, 2.4, 0.78)),
        ((0.45, 0.5, 0.3), (0.8, 1.4, 0.55)),
        ((0.55, 0.55, 0.95), (0.8, 1.2, 1.1)),
    ][r.integers(3)]
    length, breadth, height = r.uniform(low, high)
    top = board(r, length, breadth, height)
    if r.random() < 0.3:
        top = [lathe([(0, height - 0.03), (0.5, height - 0.03), (0.5, height), (0, height)]) * (length, breadth, 1)]
    if r.random() < 0.3:
        top.append(lathe([(0.05, 0), (0.08, 0.1), (0.03, 0.25), (0, 0.25)], *r.uniform(-0.12, 0.12, 2), height))
    return top + legs(r, 0.7 * length, 0.7 * breadth, height - 0.03)


def desk(r):
    depth, width, height = r.uniform((0.5, 1, 0.72), (0.8, 1.8, 0.78))
    parts = [
        box(depth, width, 0.03, z=height - 0.03),
        box(depth, 0.03, height, y=0.02 - width / 2),
        box(depth, 0.4, height - 0.03, y=width / 2 - 0.2),
    ]
    if r.random() < 0.5:
        parts += [box(0.02, width, 0.5, -depth / 2, z=height), box(0.22, width, 0.02, 0.11 - depth / 2, z=height + 0.4)]
    return parts


def bed(r):
    length, width, height = r.uniform((1.9, 0.85, 0.3), (2.15, 1.9, 0.62))
    parts = [
        *legs(r, length, width, height - 0.2),
        cushion(length, width, 0.22, z=height - 0.22, plump=r.uniform(0.1, 0.3)),
    ]
    for y in (0,) if width < 1.3 else (-width / 4, width / 4):
        parts.append(cushion(0.45, 0.65, r.uniform(0.08, 0.18), 0.26 - length / 2, y, height - 0.01, plump=0.6))
    return parts + ([box(0.05, width, height + r.uniform(0.2, 0.6), -length / 2)] if r.random() < 0.7 else [])


def shelf(r):
    depth, width, spacing = r.uniform((0.22, 0.4, 0.25), (0.45, 1.2, 0.4))
    levels = 0.05 + spacing * np.arange(r.integers(3, 6))
    parts = [box(depth, width, 0.02, z=z) for z in levels] + [
        box(depth, 0.02, levels[-1], y=y) for y in (-width / 2, width / 2)
    ]
    return parts + ([box(0.01, width, levels[-1], -depth / 2)] if r.random() < 0.7 else [])


def container(r):
    foot, belly, mouth, height = r.uniform(0.8, 1.3) * np.array(
        [(0.03, 0.038, 0.04, 0.09), (0.04, 0.085, 0.1, 0.07), (0.05, 0.09, 0.03, 0.28), (0.11, 0.125, 0.14, 0.32)][
            r.integers(4)
        ]
    )
    outside = [(0, 0), (foot, 0), (belly, height / 2), (mouth, height)]
    inside = [(mouth - 0.003, height), (belly - 0.003, height / 2), (foot - 0.003, 0.006), (0, 0.006)]
    return [lathe(outside + (inside if r.random() < 0.7 else []))]


def cabinet(r):
    depth, width, height = r.uniform((0.35, 0.5, 0.8), (0.65, 1.6, 2))
    return [box(depth, width, height - 0.06, z=0.06), *legs(r, depth, width, 0.06)]


def lamp(r):
    height, shade = r.uniform((0.4, 0.1), (1.7, 0.25))
    return [
        lathe([(0, 0), (shade, 0), (shade, 0.02), (0.015, 0.03), (0.015, height)]),
        lathe([(shade, height - 0.2), (shade / 2, height)]),
    ]


def screen(r):
    width = r.uniform(0.5, 1.3)
    return [box(0.22, width / 2, 0.02), box(0.04, 0.08, 0.15), box(0.05, width, 0.58 * width, z=0.1)]


def lump(r):
    return [cushion(*r.uniform(0.05, 0.3, 3), plump=r.uniform(0.1, 1))]


MAKERS = {
    chair: "chair", sofa: "chair", lounger: "chair", stool: "stool", table: "table", desk: "table", bed: "bed",
    shelf: "shelf", container: "container", cabinet: "", lamp: "", screen: "", lump: "",
}  # fmt: skip


def mesh(parts, heading=0, place=(0, 0, 0)):
    vertices = Rotation.from_euler("z", heading).apply(np.concatenate(parts).reshape(-1, 3)) + place
    return vertices, np.arange(len(vertices)).reshape(-1, 3)


def spoilt(vertices, faces, r):
    """Flip half of the faces, and move every corner apart from its neighbours, so that no seam is shut."""
    flipped = np.where(r.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    return vertices + r.normal(0, 0.0004 * np.ptp(vertices, axis=0).max(), vertices.shape), flipped


def projection(eye, target, camera=CAMERA):
    ahead = np.subtract(target, eye) / math.dist(target, eye)
    right = np.cross(ahead, (0, 0, 1)) / math.hypot(*ahead[:2])
    return camera @ np.array([right, np.cross(ahead, right), ahead]) @ np.column_stack([np.eye(3), np.negative(eye)])


def depth_image(meshes, matrix, wall=None):
    """Draw meshes on an endless floor, and perhaps a wall at an x. Depths beyond 8 m are unknown."""
    shape = round(2 * CAMERA[1, 2] + 1), round(2 * CAMERA[0, 2] + 1)
    inverse = np.linalg.inv(matrix[:, :3])
    eye, rays = -inverse @ matrix[:, 3], np.dstack([*np.indices(shape)[::-1], np.ones(shape)]) @ inverse.T
    depth = np.full(shape, 8.0)
    for axis, at in [(2, 0)] + ([] if wall is None else [(0, wall)]):
        along = (at - eye[axis]) / rays[..., axis]
        depth = np.where(along > 0, np.minimum(depth, along), depth)
    for vertices, faces in meshes:
        nearest = max(0.3, (vertices @ matrix[2, :3] + matrix[2, 3]).min())
        for points in covering(vertices[faces].astype(float), 0.9 * nearest / CAMERA[0, 0]):
            column, row, along = matrix[:, :3] @ points.T + matrix[:, 3:]
            row, column = np.rint(row / along).astype(int), np.rint(column / along).astype(int)
            is_inside = (along > 0) & (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
            np.minimum.at(depth.reshape(-1), (row * shape[1] + column)[is_inside], along[is_inside])
    return np.where(depth < 8, depth, np.nan)


def noisy(depth, r):
    """As from a Kinect: ragged edges, blotchy noise and steps that grow with the square of depth, holes and strays."""
    rows, columns = np.indices(depth.shape) + np.rint(r.normal(0, 0.6, (2, *depth.shape))).astype(int)
    inverse = 1 / depth[rows.clip(0, depth.shape[0] - 1), columns.clip(0, depth.shape[1] - 1)]
    blotches = ndimage.gaussian_filter(r.normal(size=depth.shape), 2)
    inverse = np.round((inverse + 0.0015 * blotches / blotches.std()) / 0.0028) * 0.0028
    luck = r.random(depth.shape)
    is_lost = (luck < 0.03) | ((luck < 0.5) & (np.hypot(*np.gradient(depth)) > 0.02 * depth))
    return np.where(is_lost, np.nan, np.where(luck > 0.995, r.uniform(0.6, 1.2, depth.shape), 1) / inverse)
