"""Which side places which frame. In tf a frame has one parent, and every listener hears its own broadcasts."""

import math
from collections import deque
from typing import Any

_SILENCE = 5.0  # seconds after which a moving frame is free again
_ON_THEIR_WAY = 200  # transforms of one frame that we have sent and may yet hear
_FRAMES = 4000  # in each table. Those of things that a camera sees come and go.


class Tree:
    """Its frames have ROS's names, and are told apart by the key of their topic."""

    def __init__(self) -> None:
        self._sent: dict[tuple[str, str], deque[tuple[int, int]]] = {}
        self._heard: dict[tuple[str, str], float] = {}
        self._fixed: dict[tuple[str, str], float] = {}  # apart, so that moving ones never crowd them out

    def note_sent(self, topic: str, child: str, stamp: tuple[int, int]) -> None:
        stamps = self._sent.get(_frame(topic, child)) or deque(maxlen=_ON_THEIR_WAY)
        stamps.append(stamp)
        _note(self._sent, _frame(topic, child), stamps)

    def is_echo(self, topic: str, child: str, stamp: tuple[int, int]) -> bool:
        return stamp in self._sent.get(_frame(topic, child), ())

    def note_heard(self, topic: str, child: str, now: float) -> None:
        _note(self._fixed if topic.endswith("_static") else self._heard, _frame(topic, child), now)

    def is_placed_by_ros(self, topic: str, child: str, now: float) -> bool:
        frame = _frame(topic, child)
        return frame in self._fixed or now < self._heard.get(frame, -math.inf) + _SILENCE


def _note(table: dict[tuple[str, str], Any], frame: tuple[str, str], value: Any) -> None:
    """The frame that has been silent longest makes room."""
    table.pop(frame, None)
    table[frame] = value
    if len(table) > _FRAMES:
        del table[next(iter(table))]


def _frame(topic: str, child: str) -> tuple[str, str]:
    return topic.removesuffix("_static"), child.lstrip("/")
