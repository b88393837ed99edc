"""Cuts one movement of a hand out of a stream of frames."""

import math

from peis_components.people.intentions.features import Frame, Tabletop

_PAUSE = 0.3  # seconds of stillness that end it
_MARGIN = 0.1  # seconds kept before and after
_SHORTEST = 0.04  # metres; less is a tremor


class Demonstration:
    def __init__(self) -> None:
        self._table = Tabletop()
        self._frames: list[Frame] = []
        self._moving: list[float] = []  # the moments at which the hand did

    def add(self, frame: Frame) -> list[Frame] | None:
        """Return the movement's frames once the hand has come to rest."""
        if not (seen := self._table.add(frame)):
            return None
        self._frames.append(frame)
        if seen.moving > 0.5:
            self._moving.append(seen.time)
        if not self._moving or seen.time - self._moving[-1] < _PAUSE:
            return None
        start, end = self._moving[0] - _MARGIN, self._moving[-1] + _MARGIN
        self._moving.clear()
        frames = [each for each in self._frames if start <= each.time <= end]
        return frames if any(math.dist(each.hand, frames[0].hand) > _SHORTEST for each in frames) else None
