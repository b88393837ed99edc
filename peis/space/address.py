"""Names, addresses and the patterns that match them."""

import re
from collections.abc import Hashable
from typing import Generic, TypeVar

from peis.errors import Invalid, TooLarge
from peis.space import limits

T = TypeVar("T", bound=Hashable)

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_RESERVED = re.compile("[/*%\x00-\x1f\x7f-\x9f]|^@")


def escape(name: str) -> str:
    """Turn a name from outside into one level of an address. Two names never give the same level."""
    return _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", name)


def _levels(text: str, what: str) -> list[str]:
    if not isinstance(text, str):
        raise Invalid(f"{what} must be text, not {text!r}")
    levels = text.split("/")
    if len(text) > limits.ADDRESS_LENGTH or len(levels) > limits.ADDRESS_LEVELS:
        raise TooLarge(
            f'{what} "{text[:40]}..." is over {limits.ADDRESS_LENGTH} characters or {limits.ADDRESS_LEVELS} levels'
        )
    if _UNPRINTABLE.search(text):
        raise Invalid(f"{what} {text!r} holds a control character")
    if "" in levels:
        raise Invalid(f'{what} "{text}" has an empty level' if text else f"{what} is empty")
    return levels


def check_name(name: str, what: str = "the name") -> None:
    if len(_levels(name, what)) > 1 or "*" in name or name.startswith("@"):
        raise Invalid(f'{what} "{name}" may not hold / or *, or start with @. Write it as "{escape(name)}".')


def check_address(address: str) -> None:
    if len(_levels(address, "the address")) < 2:
        raise Invalid(f'the address "{address}" needs an owner and a key, as in "{address}/temperature"')
    if "*" in address:
        raise Invalid(f'the address "{address}" holds *, which only a pattern may')


def check_pattern(pattern: str) -> None:
    levels = _levels(pattern, "the pattern")
    for level in filter(_is_partial, levels):
        if "**" in level:
            raise Invalid(f'in the pattern "{pattern}", ** must stand for whole levels')
        if level.startswith("@"):
            raise Invalid(f'in the pattern "{pattern}", a level that starts with @ must be written in full')
    if len(levels) < 2 and pattern != "**":
        raise Invalid(f'the pattern "{pattern}" needs an owner and a key, as in "{pattern}/**"')


def widened(pattern: str) -> str:
    """Return a pattern with * for each level such as `kitchen*`, as every peer understands it."""
    return "/".join("*" if _is_partial(level) else level for level in pattern.split("/"))


def _is_partial(level: str) -> bool:
    return "*" in level and level not in ("*", "**")


def _fits(level: str, partial: str) -> bool:
    """Take each piece between stars at its first place, which never needs backtracking."""
    first, *middle, last = partial.split("*")
    start, end = len(first), len(level) - len(last)
    if start > end or not (level.startswith(first) and level.endswith(last)):
        return False
    for piece in middle:
        found = level.find(piece, start, end)
        if found < 0:
            return False
        start = found + len(piece)
    return True


class Trie(Generic[T]):
    """Items filed by level, under either addresses or patterns.

    A wildcard never matches a level that starts with @: those hold what the ecology knows of itself.
    Both searches visit each pair of node and level once, so no run of ** can blow up.
    """

    __slots__ = ("_children", "_items", "_partial")

    def __init__(self) -> None:
        self._children: dict[str, Trie[T]] = {}
        self._items: dict[T, None] = {}
        self._partial: tuple[str, ...] = ()  # the children's levels that are like `kitchen*`

    def add(self, path: str, item: T) -> None:
        node = self
        for level in path.split("/"):
            if level not in node._children:
                node._children[level] = Trie()
                if _is_partial(level):
                    node._partial += (level,)
            node = node._children[level]
        node._items[item] = None

    def remove(self, path: str, item: T) -> None:
        level, deeper, rest = path.partition("/")
        child = self._children[level]
        if deeper:
            child.remove(rest, item)
        else:
            del child._items[item]
        if not child._items and not child._children:
            del self._children[level]
            if _is_partial(level):
                self._partial = tuple(each for each in self._partial if each != level)

    def covering(self, address: str) -> list[T]:
        """Return the items whose pattern matches this address."""
        if not self._children:
            return []
        nodes = self._with_empty_runs({self: False})
        for level in address.split("/"):
            wild = not level.startswith("@")
            following: dict[Trie[T], bool] = {}
            for node, is_run in nodes.items():
                if child := node._children.get(level):
                    following[child] = False
                if wild and (child := node._children.get("*")):
                    following[child] = False
                for partial in node._partial:
                    if wild and _fits(level, partial):
                        following[node._children[partial]] = False
                if wild and is_run:
                    following[node] = True
            nodes = self._with_empty_runs(following)
        return [item for node in nodes for item in node._items]

    @staticmethod
    def _with_empty_runs(nodes: "dict[Trie[T], bool]") -> "dict[Trie[T], bool]":
        for node in list(nodes):
            while run := node._children.get("**"):
                nodes[run] = True
                node = run
        return nodes

    def select(self, pattern: str) -> list[T]:
        """Return the items whose address this pattern matches."""
        nodes = [self]
        for level in pattern.split("/"):
            if level == "**":
                seen = set(nodes)
                for node in nodes:  # grows as it goes
                    below = [child for child in node._visible() if child not in seen]
                    seen.update(below)
                    nodes += below
            elif level == "*":
                nodes = [child for node in nodes for child in node._visible()]
            elif "*" in level:
                named = (each for node in nodes for each in node._children.items())
                nodes = [child for name, child in named if not name.startswith("@") and _fits(name, level)]
            else:
                nodes = [node._children[level] for node in nodes if level in node._children]
        return [item for node in nodes for item in node._items]

    def _visible(self) -> "list[Trie[T]]":
        return [child for level, child in self._children.items() if not level.startswith("@")]
