"""A recording on disk: one MCAP channel for each address."""

import io
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer
from msgspec import Struct

from peis.errors import Error, Invalid
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology
from peis.recording import spelling

FORMAT = 1
_PROFILE = "peis"
_CHANNELS = 65_535
_RECORD_BYTES = 256 << 20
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
    lineage: tuple[str, ...] = ()  # of its type, as it was read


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


class Cut(Error):
    """The file ends, or is damaged, after what has been read."""


def read(path: Path, values: bool = True) -> Iterator[Entry]:
    channels: dict[int, tuple[str, Port | None]] = {}
    lineages: dict[int, tuple[str, ...]] = {}
    is_ours = False
    try:
        with path.open("rb") as file:
            for record in StreamReader(file, record_size_limit=_RECORD_BYTES).records:
                if isinstance(record, records.Header) and not (is_ours := record.profile == _PROFILE):
                    raise Invalid(f"{path} is an MCAP file, but `peis record` did not make it")
                if isinstance(record, records.Metadata) and record.name == _PROFILE:
                    if int(found := record.metadata["format"]) > FORMAT:
                        raise Invalid(f"{path} has format {found}, and this peis reads up to {FORMAT}. Upgrade peis.")
                elif isinstance(record, records.Channel):
                    lineages[record.id] = tuple(record.metadata.get("types", "").split())
                    channels[record.id] = (
                        record.topic,
                        msgspec.json.decode(record.metadata.get("port", "null"), type=Port | None),
                    )
                elif isinstance(record, records.Message):
                    update = msgspec.json.decode(record.data, type=Update) if values else Update("state")
                    update.value = spelling.from_json(update.value)
                    age = max(0, record.log_time - record.publish_time) / 1e9
                    yield Entry(*channels[record.channel_id], record.log_time, age, update, lineages[record.channel_id])
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    except Invalid:
        raise
    except (McapError, struct.error, ValueError, TypeError, LookupError, RecursionError):
        raise (Cut(f"{path} is cut short or damaged") if is_ours else Invalid(f"{path} is not an MCAP file")) from None
