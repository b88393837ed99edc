"""Which side places which frame. In tf a frame has one parent, and every listener hears its own broadcasts."""

import math
from collections import defaultdict, deque

_SILENCE = 5.0  # seconds after which a moving frame is free again
_ON_THEIR_WAY = 200  # transforms of one frame that we have sent and may yet hear


class Tree:
    """Its frames have ROS's names, and are told apart by the key of their topic."""

    def __init__(self) -> None:
        self._sent: defaultdict[tuple[str, str], deque[tuple[int, int]]]
        self._sent = defaultdict(lambda: deque(maxlen=_ON_THEIR_WAY))
        self._placed_until: dict[tuple[str, str], float] = {}

    def note_sent(self, topic: str, child: str, stamp: tuple[int, int]) -> None:
        self._sent[_frame(topic, child)].append(stamp)

    def is_echo(self, topic: str, child: str, stamp: tuple[int, int]) -> bool:
        return stamp in self._sent.get(_frame(topic, child), ())

    def note_heard(self, topic: str, child: str, now: float) -> None:
        self._placed_until[_frame(topic, child)] = math.inf if topic.endswith("_static") else now + _SILENCE

    def is_placed_by_ros(self, topic: str, child: str, now: float) -> bool:
        return now < self._placed_until.get(_frame(topic, child), -math.inf)


def _frame(topic: str, child: str) -> tuple[str, str]:
    return topic.removesuffix("_static"), child.lstrip("/")
