"""A recording on disk: one MCAP channel for each address."""

import io
import itertools
import os
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from mcap import records
from mcap.writer import MCAP0_MAGIC, Writer
from msgspec import Struct

from peis.errors import Error, Invalid
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology
from peis.recording import spelling
from peis.recording.salvage import Damage, salvage
from peis.space.address import check_address

FORMAT = 1
_PROFILE = "peis"
_CHANNELS = 65_535
_LOSSES_SHOWN = 10
# The end of the data, and a footer that points to no summary.
_ENDING = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC


class Update(Struct, omit_defaults=True):
    kind: Literal["state", "event", "deleted"]
    value: Any = None
    missed: int = 0


@dataclass
class Entry:
    address: str
    port: Port | None
    time: int  # nanoseconds since 1970
    age: float
    update: Update


class _Pending(io.BytesIO):
    """What the writer has made since the last flush, at its place in the file."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()


class Recording:
    """Every write ends with a footer, which the next overwrites. So the file is whole whenever we are killed."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise Error(f"{path} exists already. Give another name.") from None
        except OSError as error:
            raise Error(f"cannot write {path}: {error.strerror}") from None
        self._path, self._pending = path, _Pending()
        self._writer = Writer(self._pending, use_chunking=False)
        self._writer.start(_PROFILE)
        self._writer.add_metadata(_PROFILE, {"format": str(FORMAT)})
        self._schemas: dict[str, int] = {}
        self._channels: dict[tuple[str, bytes], int] = {}
        self._is_broken = False
        self._flush(_ENDING)

    def write(self, entries: list[Entry], ontology: Ontology) -> list[str]:
        """Return the addresses of the values that are nested too deeply to be written."""
        skipped = []
        try:
            for each in entries:
                try:
                    data = msgspec.json.encode(
                        Update(each.update.kind, spelling.to_json(each.update.value), each.update.missed)
                    )
                except RecursionError:
                    skipped.append(each.address)
                    continue
                self._writer.add_message(
                    self._channel(each, ontology), each.time, data, max(0, each.time - int(each.age * 1e9))
                )
        finally:
            self._flush(_ENDING)
        return skipped

    def close(self) -> None:
        with self._file:
            if not self._is_broken:
                self._writer.finish()  # type: ignore[no-untyped-call]
                self._flush(b"")

    def _channel(self, entry: Entry, ontology: Ontology) -> int:
        key = entry.address, msgspec.json.encode(entry.port)
        if key not in self._channels:
            if len(self._channels) == _CHANNELS:
                raise Error(f"an MCAP file holds at most {_CHANNELS:,} addresses. Record fewer, with patterns.")
            type = entry.port.type if entry.port else "Data"
            if type not in self._schemas:
                schema = msgspec.json.encode(spelling.schema(type, ontology.shape(type), ontology.unit(type)))
                self._schemas[type] = self._writer.register_schema(f"peis.{type}", "jsonschema", schema)
            metadata = {"port": key[1].decode(), "types": " ".join(ontology.lineage(type))} if entry.port else {}
            self._channels[key] = self._writer.register_channel(entry.address, "json", self._schemas[type], metadata)
        return self._channels[key]

    def _flush(self, ending: bytes) -> None:
        data, start, descriptor = self._pending.getvalue(), self._pending.offset, self._file.fileno()
        try:
            # A kill can cut a long write short. So first a footer goes at the new end, and the old one goes last.
            whole, size = data + ending, len(_ENDING)
            parts = [
                (len(whole) - size, _ENDING),
                (size, whole[size:-size]),
                (0, whole[:size]),
                (len(whole) - size, whole[-size:]),
            ]
            for place, part in parts if len(whole) >= 2 * size else [(0, whole)]:
                if os.pwrite(descriptor, part, start + place) < len(part):
                    raise OSError(0, "the disk is full")
        except OSError as error:
            self._is_broken = True
            os.ftruncate(descriptor, start)
            os.pwrite(descriptor, _ENDING if start else b"", start)
            raise Error(f"cannot write to {self._path}: {error.strerror}. What was recorded so far is kept.") from None
        self._pending.offset += len(data)
        self._pending.seek(0)
        self._pending.truncate()


@dataclass
class Channel:
    address: str
    port: Port | None
    lineage: list[str]  # of its type


class _Envelope(Struct):
    """An update whose value is only checked to be JSON, which is quick."""

    kind: Literal["state", "event", "deleted"]


class Playback:
    """Looks through the whole file first: if an address was defined in a damaged part, the summary repeats it."""

    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self._path, self._say = path, say
        defined: dict[int, Channel] = {}
        counts: Counter[int] = Counter()
        losses: list[str] = []
        for record in self._records():
            match record:
                case records.Header() if record.profile != _PROFILE:
                    raise Invalid(f"{path} is an MCAP file, but `peis record` did not make it")
                case records.Metadata() if record.name == _PROFILE and int(found := record.metadata["format"]) > FORMAT:
                    raise Invalid(f"{path} has format {found}, and this peis reads up to {FORMAT}. Upgrade peis.")
                case records.Channel():
                    defined[record.id] = _channel(record)
                case records.Message():
                    counts[record.channel_id] += 1
                case Damage(start, end):
                    where = f"bytes {start:,} to {end:,}" if end else f"all from byte {start:,}"
                    problem = "is damaged" if end else "is cut short or damaged"
                    losses.append(f"{path} {problem}: skipping {where}, after {counts.total():,} good messages")
        for line in losses[:_LOSSES_SHOWN]:
            say(line)
        if more := len(losses[_LOSSES_SHOWN:]):
            say(f"{path} is damaged in {more:,} more places")
        if nameless := sum(count for id, count in counts.items() if id not in defined):
            say(f"{path} is damaged: skipping {nameless:,} messages whose address was lost")
        self.channels = {id: defined[id] for id in counts if id in defined}

    def entries(self) -> Iterator[Entry]:
        messages = (each for each in self._records() if isinstance(each, records.Message))
        for message, following in itertools.pairwise(itertools.chain(messages, [None])):
            if message and (channel := self.channels.get(message.channel_id)):
                try:
                    update = msgspec.json.decode(message.data, type=Update)
                    update.value = spelling.from_json(update.value)
                except (ValueError, TypeError, RecursionError):
                    self._say(f"{self._path} is damaged: skipping a value of {channel.address}")
                    continue
                time = min(message.log_time, (following or message).log_time)  # a damaged one may be years ahead
                yield Entry(channel.address, channel.port, time, max(0, time - message.publish_time) / 1e9, update)

    def _records(self) -> Iterator[records.McapRecord | Damage]:
        try:
            with self._path.open("rb") as file:
                start = file.read(len(MCAP0_MAGIC))
                file.seek(max(0, file.seek(0, io.SEEK_END) - len(MCAP0_MAGIC)))
                if MCAP0_MAGIC not in (start, file.read()):
                    raise Invalid(f"{self._path} is not an MCAP file")
                yield from salvage(file, _check)
        except OSError as error:
            raise Invalid(f"cannot read {self._path}: {error.strerror or error}") from None


def _channel(record: records.Channel) -> Channel:
    check_address(record.topic)
    port = msgspec.json.decode(record.metadata.get("port", "null"), type=Port | None)
    return Channel(record.topic, port, record.metadata.get("types", "").split())


def _check(record: records.McapRecord) -> None:
    match record:
        case records.Message():
            msgspec.json.decode(record.data, type=_Envelope)
        case records.Channel():
            _channel(record)
        case records.Metadata() if record.name == _PROFILE:
            int(record.metadata["format"])
