"""Which MCAP channel, and which schema, each update is written with."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from mcap.writer import Writer

from peis.ontology.types import Ontology
from peis.recording import protobuf, spelling
from peis.recording.drawings import draw, kind_of_drawing
from peis.recording.entry import Entry, Track, Update
from peis.recording.outlines import Outline, fits, json_schema, outline_of

OVERFLOW = "@overflow"  # the topic of the addresses for which no channel is left
_CHANNELS = 65_000  # of MCAP's 65,535


class Written(Update, omit_defaults=True):
    track: Track | None = None  # on the overflow's channels, which do not say it themselves


@dataclass
class _Topic:
    track: Track
    outline: Outline
    unit: str | None
    channels: dict[Any, int] = field(default_factory=dict)  # by form

    @property
    def type(self) -> str:
        return self.track.port.type if self.track.port else "Data"


# A message's form is one of these, or a protobuf class.
_OUTLINED, _LOOSE = "outlined", "loose"


class Channels:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._topics: dict[str, _Topic] = {}
        self._overflow = _Topic(Track(OVERFLOW, None, []), None, None)
        self._schemas: dict[bytes, int] = {}
        self._names: dict[str, int] = {}  # how many schemas have asked for each
        self._count = 0

    def encode(self, entry: Entry, ontology: Ontology, measured: int) -> tuple[int, bytes]:
        """Return an entry's channel and its message."""
        buffers: list[bytes] = []
        update = entry.update
        written = Written(update.kind, spelling.to_json(update.value, buffers), update.missed, update.steady)
        topic = self._topics.get(entry.address)
        if topic is None or topic.track.port != entry.port:
            topic = self._topics[entry.address] = self._begin(entry, ontology, bool(buffers))
        drawing = draw(update.value, topic.track, measured)
        form: Any
        if drawing or buffers:
            form = type(drawing) if drawing else protobuf.Packed
        else:
            form = (
                _OUTLINED if topic.outline and (update.value is None or fits(written.value, topic.outline)) else _LOOSE
            )
        if form not in topic.channels and self._count >= _CHANNELS:
            written.track, topic, form, drawing = topic.track, self._overflow, protobuf.Packed, None
        data = msgspec.json.encode(written)
        return self._channel(topic, form), data if isinstance(form, str) else protobuf.pack(data, buffers, drawing)

    def _begin(self, entry: Entry, ontology: Ontology, is_binary: bool) -> _Topic:
        type = entry.port.type if entry.port else "Data"
        track = Track(entry.address, entry.port, list(ontology.lineage(type)) if entry.port else [])
        topic = _Topic(track, outline_of(ontology.shape(type), entry.update.value), ontology.unit(type))
        # A viewer goes by a topic's first channel, which must not be that of an odd first value.
        usual = kind_of_drawing(track.lineage) or (_OUTLINED if topic.outline and not is_binary else None)
        if usual and self._count < _CHANNELS:
            self._channel(topic, usual)
        return topic

    def _channel(self, topic: _Topic, form: Any) -> int:
        if form not in topic.channels:
            if isinstance(form, str):
                outline = topic.outline if form == _OUTLINED else None
                definition = msgspec.json.encode(json_schema(topic.type, outline, topic.unit))
                encoding, schema = "json", self._schema(f"peis.{topic.type}", "jsonschema", definition)
            else:
                definition = protobuf.schema(form.DESCRIPTOR)
                encoding, schema = "protobuf", self._schema(form.DESCRIPTOR.full_name, "protobuf", definition)
            track = topic.track
            metadata = {"port": msgspec.json.encode(track.port).decode(), "types": " ".join(track.lineage)}
            topic.channels[form] = self._writer.register_channel(
                track.address, encoding, schema, metadata if track.port else {}
            )
            self._count += 1
        return topic.channels[form]

    def _schema(self, name: str, encoding: str, definition: bytes) -> int:
        if definition not in self._schemas:
            # A viewer keeps one definition for each name.
            self._names[name] = number = self._names.get(name, 0) + 1
            name += f"_{number}" if number > 1 and encoding == "jsonschema" else ""
            self._schemas[definition] = self._writer.register_schema(name, encoding, definition)
        return self._schemas[definition]
