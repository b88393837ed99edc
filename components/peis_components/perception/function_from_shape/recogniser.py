"""What a thing can serve as, from a mesh or from a depth view."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape import categories as definitions
from peis_components.perception.function_from_shape.mesh import other_poses, triangles_of
from peis_components.perception.function_from_shape.parts import SEGMENTATIONS
from peis_components.perception.function_from_shape.scene import Scene
from peis_components.perception.function_from_shape.space import Space
from peis_components.perception.function_from_shape.verdicts import Segmented, Verdict

_NEAR = -0.1, 0.22  # metres above a surface, between which a thing must be in the image
_CONVINCING = 0.75  # a measure that needs no other segmentation


@dataclass
class Assessment:
    """One thing, with a verdict for each category."""

    verdicts: dict[str, Verdict]
    place: tuple[float, float, float]  # the middle of its underside
    size: tuple[float, float, float]  # along its heading, across it, and up
    heading: float
    points: Array = field(repr=False)  # on its surface
    cut: Array = field(default_factory=lambda: np.zeros(0), repr=False)  # heights at which it runs out of the image
    mask: Array | None = field(default=None, repr=False)  # its pixels

    def __getitem__(self, category: str) -> Verdict:
        if category not in self.verdicts:
            raise KeyError(f'unknown category "{category}". The choices are {", ".join(self.verdicts)}.')
        return self.verdicts[category]

    @property
    def measures(self) -> dict[str, float]:
        return {name: verdict.measure for name, verdict in self.verdicts.items()}

    @property
    def category(self) -> str | None:
        """What it serves best as, without being turned. A sofa is called a sofa, though it serves as a chair too."""
        served = [each for each in self.verdicts.values() if each.serves and each.turn is None]
        parents = {each.category.kind_of for each in served}
        named = [each for each in served if each.category.name not in parents]
        return max(named, key=lambda each: each.measure).category.name if named else None

    @property
    def is_whole(self) -> bool:
        return not len(self.cut)

    @property
    def is_certain(self) -> bool:
        """Whether enough is in the image to go by its category. Legs may be cut off, or the top of a back.

        But the corner of a bed looks like a table, and so does a seat whose back is out of the image.
        """
        if not self.category:
            return False
        [part, *_], *_ = self[self.category].parts.values()
        rise = self.cut - part.spot[2]
        return not ((rise > _NEAR[0]) & (rise < _NEAR[1])).any()

    @property
    def front(self) -> float | None:
        return self[self.category].front if self.category else None


class FunctionRecogniser:
    """`categories` adds to those that ship. With `retune`, a low measure is tried again with coarser segmentations."""

    def __init__(self, categories: Mapping[str, Any] | None = None, *, retune: bool = True) -> None:
        self.categories = definitions.categories(categories)
        self.retune = retune

    def of_mesh(self, vertices: ArrayLike, faces: ArrayLike, *, turn: bool = False) -> Assessment:
        """Assess a shape in metres with z up. With `turn`, what it fails as is also tried on its other sides."""
        triangles = triangles_of(vertices, faces)
        assessment = self._assess(Space(triangles))
        failed = [name for name, verdict in assessment.verdicts.items() if not verdict.serves]
        for rotation in other_poses(triangles) if turn else ():
            turned = self._assess(Space(triangles @ rotation.T))
            for name in failed:
                if turned[name].serves and turned[name].measure > assessment[name].measure:
                    assessment.verdicts[name] = replace(turned[name], turn=rotation)
        return assessment

    def in_view(self, depth: ArrayLike, camera: ArrayLike) -> list[Assessment]:
        """Assess each thing in a depth image, the largest in the image first. Depths are in metres, or NaN.

        `camera` is the 3 by 4 projection from a frame in which the floor is at a z of 0. Given only the 3 by 3
        intrinsics, it takes the support plane for the floor, with x to the right and y ahead of the camera.
        """
        return self.in_scene(Scene(depth, camera))

    def in_scene(self, scene: Scene) -> list[Assessment]:
        return [
            replace(self._assess(Space(seen.triangles, seen.viewing)), cut=seen.cut, mask=seen.mask)
            for seen in scene.things()
        ]

    def _assess(self, space: Space) -> Assessment:
        finest, *coarser = (Segmented(space, each) for each in SEGMENTATIONS)
        verdicts = {}
        for name, category in self.categories.items():
            tried = [finest.verdict(category)]
            for segmented in coarser if self.retune else ():
                if tried[-1].measure >= _CONVINCING:
                    break
                tried.append(segmented.verdict(category))
            verdicts[name] = max(tried, key=lambda each: (each.measure, len(each.parts)))
        points = space.placed(np.argwhere(space.solid))
        return Assessment(verdicts, tuple(space.foot.tolist()), tuple(space.size.tolist()), space.heading, points)


def functions(vertices: ArrayLike, faces: ArrayLike) -> dict[str, float]:
    """Return a measure from 0 to 1 for each category, for a shape in metres with z up. From 0.5, it serves as one."""
    return FunctionRecogniser().of_mesh(vertices, faces).measures
