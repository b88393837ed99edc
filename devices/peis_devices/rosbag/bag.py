"""Opens a bag of either ROS, and names the cause when it cannot."""

import copy
import functools
import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.typesys import Stores, get_typestore

import peis
from peis_devices.ros_messages.kinds import TF_MESSAGE

_RENAMED = {"tf/msg/tfMessage": TF_MESSAGE}
_ROS1, _MCAP, _SQLITE = b"#ROSBAG V", b"\x89MCAP", b"SQLite format 3"

Record = tuple[Connection, int, bytes]


class _Ros1Reader(rosbag1.Reader):
    """The library's reader keeps an entry for every message. This one reads a chunk's entries as it gets there."""

    def read_index_data(self, pos: int, indexes: Any) -> None:
        pass

    def messages(
        self, connections: Collection[Connection] = (), start: int | None = None, stop: int | None = None
    ) -> Generator[Record, None, None]:
        wanted = {each.id for each in connections}
        chunks = sorted(
            (x for x in self.chunk_infos if wanted & x.connection_counts.keys()), key=lambda x: x.start_time
        )
        waiting: list[tuple[int, int, Record]] = []  # chunks may overlap in time
        count = 0
        for chunk in chunks:
            while waiting and waiting[0][0] <= chunk.start_time:
                yield heapq.heappop(waiting)[2]
            for record in self._in_chunk(chunk, connections):
                count += 1
                heapq.heappush(waiting, (record[1], count, record))
        while waiting:
            yield heapq.heappop(waiting)[2]

    def _in_chunk(self, chunk: Any, connections: Collection[Connection]) -> Iterator[Record]:
        assert self.bio
        self.bio.seek(self.chunks[chunk.pos].datapos + self.chunks[chunk.pos].datasize)
        self.indexes = defaultdict(list)
        for _ in chunk.connection_counts:
            super().read_index_data(chunk.pos, self.indexes)
        return super().messages(connections)


class Bag:
    def __init__(self, path: Path) -> None:
        self._path = path = path.parent if path.name == "metadata.yaml" else path
        is_ros1 = _is_ros1(path)
        try:
            self._reader = _open(path, is_ros1)
        except Exception as error:  # what a damaged file raises depends on where it is damaged
            raise peis.Invalid(f"cannot read {path}: {_cause(error)}. {_remedy(path, is_ros1)}") from None
        self.topics: dict[str, str] = {}
        """The message of each topic that can be played."""
        self.unreadable: dict[str, str] = {}
        """Why each of the others cannot."""
        self._connections: list[Connection] = []
        for each in self._reader.connections:
            try:
                self._reader.decoder(each)
            except Exception as error:  # the library has several for a definition that it cannot use
                self.unreadable.setdefault(_name(each), f"cannot read its {_message(each)}: {_cause(error)}")
            else:
                if self.topics.setdefault(_name(each), _message(each)) == _message(each):
                    self._connections.append(each)
        self.unreadable = {name: why for name, why in self.unreadable.items() if name not in self.topics}
        self.duration = max(0, self._reader.duration) / 1e9

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.close()

    def messages(self, names: Collection[str]) -> Iterator[tuple[float, str, Callable[[], Any]]]:
        """Yield the seconds into the bag, the topic, and a function that decodes the message."""
        reader, offset = self._reader, 0.0
        wanted = [each for each in self._connections if _name(each) in names]
        try:
            start = reader.start_time
            for connection, time, data in reader.messages(wanted):
                offset = min(max(0, (time - start) / 1e9), self.duration)
                yield offset, _name(connection), functools.partial(reader.decoder(connection), data)
        except Exception as error:
            raise peis.Error(f"{self._path} is damaged after {offset:.1f} s: {_cause(error)}") from None


def _name(connection: Connection) -> str:
    return f"/{connection.topic.lstrip('/')}"


def _message(connection: Connection) -> str:
    return _RENAMED.get(connection.msgtype, connection.msgtype)


def _is_ros1(path: Path) -> bool:
    """Go by the contents: a recorder that was cut short leaves a `.bag.active`."""
    try:
        if path.is_dir():
            return False
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise peis.Invalid(f"cannot read {path}: {error.strerror}") from None
    if not start.startswith((_ROS1, _MCAP, _SQLITE)):
        raise peis.Invalid(
            f"{path} is {'no bag' if start else 'empty'}. Give a .bag, .mcap or .db3, or a bag's folder."
        )
    return start.startswith(_ROS1)


class _Part(nullcontext[None]):
    """Stands for a bag that is open, and has one connection."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.connections = [connection]


class _AnyReader(AnyReader):
    """The library reads all definitions as one, so that one which it cannot use would refuse the whole bag."""

    def _open(self) -> None:
        assert self.stack
        for reader in self.readers:
            self.stack.enter_context(reader)
        self.connections = [each for reader in self.readers for each in reader.connections]
        self._parts: dict[object, AnyReader] = {}

    def decoder(self, connection: Connection) -> Callable[[bytes], Any]:
        is_defined = connection.msgdef.format != MessageDefinitionFormat.NONE
        definition = (connection.msgtype, connection.msgdef, connection.digest) if is_defined else None
        if definition not in self._parts:
            part: Any = copy.copy(self)
            part.readers = [_Part(connection)]
            AnyReader._open(part)
            self._parts[definition] = part
        if connection.msgtype not in self._parts[definition].typestore.fielddefs:
            raise peis.Invalid("the bag does not define it")
        return functools.partial(self._parts[definition].deserialize, typ=connection.msgtype)


class _AnyRos1Reader(_AnyReader):
    def __init__(self, path: Path) -> None:
        """The library's own goes by a file's name."""
        self.paths, self.readers, self.is2 = [path], [_Ros1Reader(path)], False
        self.stack, self.connections = None, []
        self.default_typestore, self.typestore = None, get_typestore(Stores.EMPTY)


def _open(path: Path, is_ros1: bool) -> _AnyReader:
    # A bag of ROS 2 has held its own definitions since the release after Humble.
    reader = (
        _AnyRos1Reader(path) if is_ros1 else _AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
    )
    reader.open()
    return reader


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or "a record is not as its index says"


def _remedy(path: Path, is_ros1: bool) -> str:
    if is_ros1:
        return "If its recording was cut short, `rosbag reindex` may mend it."
    if path.is_dir() and not (path / "metadata.yaml").exists():
        return "Give the .mcap or .db3 file itself, or run `ros2 bag reindex`."
    return "If its recording was cut short, `mcap recover` or `ros2 bag reindex` may mend it."
