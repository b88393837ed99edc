"""Reads a recording of any format, and says what is lost where it is damaged."""

import functools
import io
import itertools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
from google.protobuf.message import DecodeError
from mcap import records
from mcap.writer import MCAP0_MAGIC
from msgspec import Struct

from peis.errors import Invalid
from peis.ontology.functionality import Port
from peis.recording import protobuf, spelling
from peis.recording.channels import OVERFLOW, Written
from peis.recording.drawings import DRAWINGS
from peis.recording.entry import Entry, Track, Update, UpdateKind
from peis.recording.file import FORMAT, PROFILE
from peis.recording.salvage import Damage, salvage, summary, summary_start
from peis.space.address import check_address

_LOSSES_SHOWN = 10
_PORT: msgspec.json.Decoder[Port | None] = msgspec.json.Decoder(Port | None)
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, DecodeError)


def read(path: str | Path) -> Iterator[Entry]:
    """Yield what a recording holds, in order. Damage is logged as warnings."""
    return Playback(Path(path), logging.getLogger("peis").warning).entries()


class _Envelope(Struct):
    """An update whose value is only checked to be JSON, which is quick."""

    kind: UpdateKind


class _Channel(Struct, gc=False):
    track: Track
    is_protobuf: bool
    schema: int


class Playback:
    """A whole summary names all addresses at once. Without one, the whole file is looked through first."""

    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self.name, self._path, self._say = str(path), path, say
        self._channels: dict[int, _Channel] = {}
        self._drawings: dict[int, object] = {}  # by schema
        self.start = self._last = 0
        with self._open() as file:
            self._survey(itertools.islice(salvage(file, _check), 2))  # the header and the format
            self._summary_start = start = summary_start(file)
            if start:
                self._survey(summary(file, start))
            if not self._channels:
                self._survey(salvage(file, _check))
        self.length = max(0, self._last - self.start) / 1e9

    @functools.cached_property
    def tracks(self) -> list[Track]:
        tracks = [channel.track for channel in self._channels.values()]
        if any(track.address == OVERFLOW for track in tracks):  # then some addresses are named only by their updates
            return list({track.address: track for track, _, _ in self._updates(lambda _: None)}.values())
        return tracks

    def entries(self) -> Generator[Entry, None, None]:
        for found, following in itertools.pairwise(itertools.chain(self._updates(self._say), [None])):
            if found:
                track, message, update = found
                time = min(message.log_time, (following or found)[1].log_time)  # a damaged one may be years ahead
                yield Entry(track.address, track.port, time, max(0, time - message.publish_time) / 1e9, update)

    def _survey(self, found: Iterable[records.McapRecord | Damage]) -> None:
        path = self._path
        for record in found:
            match record:
                case records.Header() if record.profile != PROFILE:
                    raise Invalid(f"{path} is an MCAP file, but `peis record` did not make it")
                case records.Metadata() if record.name == PROFILE and int(record.metadata["format"]) > FORMAT:
                    format = record.metadata["format"]
                    raise Invalid(f"{path} has format {format}, and this peis reads up to {FORMAT}. Upgrade peis.")
                case records.Schema():
                    self._drawings[record.id] = DRAWINGS.get(record.name)
                case records.Channel():
                    is_protobuf = record.message_encoding == "protobuf"
                    try:
                        self._channels[record.id] = _Channel(_track(record), is_protobuf, record.schema_id)
                    except ValueError as error:
                        self._say(f"{path}: leaving out {record.topic!r:.80}: {error}")
                case records.Statistics():
                    self.start, self._last = record.message_start_time, record.message_end_time
                case records.Message():
                    self.start, self._last = self.start or record.log_time, record.log_time

    def _updates(self, say: Callable[[str], None]) -> Iterator[tuple[Track, records.Message, Update]]:
        path, good, nameless, losses = self._path, 0, 0, 0
        with self._open() as file:
            for record in salvage(file, _check, self._summary_start):
                if isinstance(record, Damage):
                    losses += 1
                    if losses <= _LOSSES_SHOWN:
                        say(f"{path} {_loss(record)}, after {good:,} good messages")
                elif isinstance(record, records.Message) and record.channel_id not in self._channels:
                    nameless += 1
                elif isinstance(record, records.Message):
                    channel = self._channels[record.channel_id]
                    try:
                        update = self._decode(record, channel)
                    except _UNREADABLE:
                        say(f"{path} is damaged: skipping a value of {channel.track.address}")
                        continue
                    good += 1
                    yield update.track or channel.track, record, update
        if losses > _LOSSES_SHOWN:
            say(f"{path} is damaged in {losses - _LOSSES_SHOWN:,} more places")
        if nameless:
            say(f"{path} is damaged: skipping {nameless:,} messages whose address was lost")

    def _decode(self, message: records.Message, channel: _Channel) -> Written:
        json: str | bytes = message.data
        buffers: list[bytes] = []
        if channel.is_protobuf:
            json, buffers = protobuf.unpack(message.data, self._drawings.get(channel.schema))
        update = msgspec.json.decode(json, type=Written)
        update.value = spelling.from_json(update.value, buffers)
        return update

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self._path.open("rb") as file:
                start = file.read(len(MCAP0_MAGIC))
                file.seek(max(0, file.seek(0, io.SEEK_END) - len(MCAP0_MAGIC)))
                if MCAP0_MAGIC not in (start, file.read()):
                    raise Invalid(f"{self._path} is not an MCAP file")
                yield file
        except OSError as error:
            raise Invalid(f"cannot read {self._path}: {error.strerror or error}") from None


def _loss(damage: Damage) -> str:
    if damage.end:
        return f"is damaged: skipping bytes {damage.start:,} to {damage.end:,}"
    return f"is cut short or damaged: skipping all from byte {damage.start:,}"


def _track(record: records.Channel) -> Track:
    if record.topic != OVERFLOW:
        check_address(record.topic)
    port = _PORT.decode(record.metadata.get("port", "null"))
    return Track(record.topic, port, record.metadata.get("types", "").split())


def _check(record: records.McapRecord) -> None:
    match record:
        case records.Message():
            is_json = record.data.startswith(b"{")
            msgspec.json.decode(
                record.data if is_json else protobuf.Packed.FromString(record.data).json, type=_Envelope
            )
        case records.Channel():
            _track(record)
        case records.Metadata() if record.name == PROFILE:
            int(record.metadata["format"])
