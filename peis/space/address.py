"""Names, addresses and the patterns that match them."""

import re
from collections.abc import Collection, Hashable
from typing import Generic, TypeVar

from peis.errors import Invalid, TooLarge
from peis.space import limits
from peis.space.partial import Partials, Trigrams, fits, is_partial
from peis.space.slices import Work, at_once, in_slices

T = TypeVar("T", bound=Hashable)

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_RESERVED = re.compile("[/*%\x00-\x1f\x7f-\x9f]|^@")
_SHORT_WALK = 100  # nodes, which are not worth an index
_CHECK = 10  # steps of a walk that it costs to check a path which the index gave
_SCANS = 10  # of all names, which cost as much as filing them by trigram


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
    for level in filter(is_partial, levels):
        if "**" in level:
            raise Invalid(f'in the pattern "{pattern}", ** must stand for whole levels')
        if level.startswith("@"):
            raise Invalid(f'in the pattern "{pattern}", a level that starts with @ must be written in full')
    if len(levels) < 2 and pattern != "**":
        raise Invalid(f'the pattern "{pattern}" needs an owner and a key, as in "{pattern}/**"')


def widened(pattern: str) -> str:
    """Return a pattern with * for each level such as `kitchen*`, as every peer understands it."""
    return "/".join("*" if is_partial(level) else level for level in pattern.split("/"))


class _Node(Generic[T]):
    __slots__ = ("children", "items", "level", "parent", "partials", "size")

    def __init__(self, parent: "_Node[T] | None", level: str) -> None:
        self.parent, self.level = parent, level
        self.children: dict[str, _Node[T]] = {}
        self.items: dict[T, None] = {}
        self.partials: Partials | None = None  # the children's levels that are like `kitchen*`
        self.size = 0  # items here and below

    def path(self) -> str:
        return f"{self.parent.path()}/{self.level}" if self.parent and self.parent.parent else self.level


class _Index(Generic[T]):
    """The nodes of a trie by their own level, wherever they are. Each search that needs it helps to fill it."""

    def __init__(self, root: _Node[T]) -> None:
        # Most levels have one node. A dict for each of a million would set off a full collection of garbage.
        self._nodes: dict[str, _Node[T] | dict[_Node[T], None]] = {}
        self._trigrams: Trigrams | None = None
        self._scanned = 0
        self._filling = self._file_nodes(root)

    def add(self, node: _Node[T]) -> None:
        if self._trigrams and node.level not in self._nodes:
            self._trigrams.add(node.level)
        filed = self._nodes.setdefault(node.level, node)
        if isinstance(filed, dict):
            filed[node] = None
        elif filed is not node:
            self._nodes[node.level] = {filed: None, node: None}

    def remove(self, node: _Node[T]) -> None:
        filed = self._nodes.get(node.level)
        if isinstance(filed, dict):
            filed.pop(node, None)
        if filed is node or filed == {}:
            del self._nodes[node.level]
            if self._trigrams:
                self._trigrams.remove(node.level)

    def nodes(self, level: str, fewer_than: int) -> Work[list[_Node[T]] | None]:
        """Return the nodes that a level of a pattern matches, unless they are too many or would take a scan."""
        yield from self._filled()
        if "*" not in level:
            found = self._at(level)
            return list(found) if len(found) < fewer_than else None
        if not is_partial(level):
            return None
        if not self._trigrams:
            self._scanned += fewer_than * _CHECK
            if self._scanned < _SCANS * len(self._nodes):
                return None
            self._trigrams = Trigrams()
            self._filling = self._file_names(self._trigrams)
            yield from self._filled()
        names = self._trigrams.likely(level)
        if names is None or len(names) >= fewer_than or sum(len(self._at(name)) for name in names) >= fewer_than:
            return None
        return [node for name in sorted(names) if fits(name, level) for node in self._at(name)]

    def _at(self, level: str) -> Collection[_Node[T]]:
        filed = self._nodes.get(level, {})
        return filed if isinstance(filed, dict) else (filed,)

    def _filled(self) -> Work[None]:
        """`yield from` would end the filling with a search that is given up."""
        while (handled := next(self._filling, None)) is not None:
            yield handled

    def _file_nodes(self, root: _Node[T]) -> Work[None]:
        def file(nodes: list[_Node[T]]) -> None:
            for node in nodes:
                if node.size:  # else it has been removed meanwhile
                    self.add(node)

        nodes = [root]
        while nodes := (yield from _children(nodes)):
            yield from in_slices(nodes, file)

    def _file_names(self, trigrams: Trigrams) -> Work[None]:
        def file(names: list[str]) -> None:
            for name in names:
                if name in self._nodes:
                    trigrams.add(name)

        yield from in_slices(list(self._nodes), file)


class Trie(Generic[T]):
    """Items filed by level, under either addresses or patterns.

    A wildcard never matches a level that starts with @: those hold what the ecology knows of itself.
    Both searches visit each pair of node and level once, so no run of ** can blow up.
    """

    __slots__ = ("_index", "_root")

    def __init__(self) -> None:
        self._root: _Node[T] = _Node(None, "")
        self._index: _Index[T] | None = None  # made when a search first needs it

    def add(self, path: str, item: T) -> None:
        node = self._root
        node.size += 1
        for level in path.split("/"):
            node = node.children.get(level) or self._branch(node, level)
            node.size += 1
        node.items[item] = None

    def _branch(self, parent: _Node[T], level: str) -> _Node[T]:
        node = parent.children[level] = _Node(parent, level)
        if is_partial(level):
            parent.partials = parent.partials or Partials()
            parent.partials.add(level)
        if self._index:
            self._index.add(node)
        return node

    def remove(self, path: str, item: T) -> None:
        node = self._root
        for level in path.split("/"):
            node = node.children[level]
        del node.items[item]
        node.size -= 1
        while parent := node.parent:
            if not node.items and not node.children:
                del parent.children[node.level]
                if parent.partials and is_partial(node.level):
                    parent.partials.remove(node.level)
                if self._index:
                    self._index.remove(node)
            parent.size -= 1
            node = parent

    def covering(self, address: str) -> list[T]:
        """Return the items whose pattern matches this address."""
        if not self._root.children:
            return []
        nodes = self._with_empty_runs({self._root: False})
        for level in address.split("/"):
            wild = not level.startswith("@")
            following: dict[_Node[T], bool] = {}
            for node, is_run in nodes.items():
                if child := node.children.get(level):
                    following[child] = False
                if wild and (child := node.children.get("*")):
                    following[child] = False
                for partial in node.partials.fitted_by(level) if node.partials else ():
                    following[node.children[partial]] = False
                if wild and is_run:
                    following[node] = True
            nodes = self._with_empty_runs(following)
        return [item for node in nodes for item in node.items]

    @staticmethod
    def _with_empty_runs(nodes: dict[_Node[T], bool]) -> dict[_Node[T], bool]:
        for node in list(nodes):
            while run := node.children.get("**"):
                nodes[run] = True
                node = run
        return nodes

    def select(self, pattern: str) -> list[T]:
        """Return the items whose address this pattern matches."""
        return at_once(self.search(pattern))

    def search(self, pattern: str) -> Work[list[T]]:
        """As `select`. It finds all that is there throughout, and perhaps some of what comes or goes meanwhile."""
        levels, nodes, done = pattern.split("/"), [self._root], 0
        while nodes and done < len(levels):
            level = levels[done]
            if len(nodes) == 1 and "*" not in level:  # as in most patterns
                nodes, done = _named(nodes, level), done + 1
            elif leap := (yield from self._leap(nodes, levels, done)):
                nodes, done = leap
            else:
                nodes, done = (yield from _step(nodes, level)), done + 1
        return (yield from in_slices(nodes, lambda some: [item for node in some for item in node.items]))

    def _leap(self, nodes: list[_Node[T]], levels: list[str], done: int) -> Work[tuple[list[_Node[T]], int] | None]:
        """Where a wildcard would open many nodes, go straight to those of the rarest level to come."""
        if "*" not in levels[done] or all(level in ("*", "**") for level in levels[done:]):
            return None
        is_run = levels[done] == "**"
        walk = sum((yield from in_slices(nodes, lambda some: [n.size if is_run else len(n.children) for n in some])))
        if walk <= _SHORT_WALK:
            return None
        self._index = self._index or _Index(self._root)
        rarest, most, reached = None, walk // _CHECK, done
        for position in range(done, len(levels)):
            if (found := (yield from self._index.nodes(levels[position], most))) is not None:
                rarest, most, reached = found, len(found), position + 1
        if rarest is None:
            return None
        head: Trie[bool] = Trie()
        head.add("/".join(levels[:reached]), True)
        return (yield from in_slices(rarest, lambda some: [n for n in some if head.covering(n.path())])), reached


def _step(nodes: list[_Node[T]], level: str) -> Work[list[_Node[T]]]:
    if "*" not in level:
        return (yield from in_slices(nodes, lambda some: _named(some, level)))
    if level != "**":
        return (yield from in_slices((yield from _children(nodes)), lambda some: _fitting(some, level)))
    given, below = set(nodes), nodes  # one that is given may lie below another
    while below:
        children = yield from _children(below)
        below = yield from in_slices(children, lambda some: [n for n in _fitting(some, "*") if n not in given])
        nodes += below
    return nodes


def _children(nodes: list[_Node[T]]) -> Work[list[_Node[T]]]:
    return in_slices(nodes, lambda some: [child for node in some if node.children for child in node.children.values()])


def _named(nodes: list[_Node[T]], level: str) -> list[_Node[T]]:
    return [node.children[level] for node in nodes if level in node.children]


def _fitting(nodes: list[_Node[T]], level: str) -> list[_Node[T]]:
    if level == "*":
        return [node for node in nodes if node.level[:1] != "@"]
    return [node for node in nodes if fits(node.level, level)]
