"""Reads the records of an MCAP file, and finds its way back after damage, where MCAP's own readers give up."""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

_HEAD = struct.Struct("<BQ")  # of each record: its opcode and its length
_LIKELY_HEAD = re.compile(rb"[\x01-\x0f](?!\0{4}).{4}\0{4}", re.DOTALL)
_FOOTER = struct.Struct("<BQQQI")  # its head, where the summary and its offsets start, and the summary's checksum
_BLOCK = 1 << 16
_KINDS: dict[int, Any] = {each: getattr(records, each.name.title().replace("_", "")) for each in Opcode}


class Damage(NamedTuple):
    start: int
    end: int | None  # None if nothing after it is whole


def salvage(
    file: IO[bytes], check: Callable[[records.McapRecord], None], until: int | None = None
) -> Iterator[records.McapRecord | Damage]:
    """Yield each whole record, those in chunks too, up to the footer or the record that starts at `until`.

    `check` raises for a record, with no checksum, that makes no sense.
    """
    size, place, damaged = file.seek(0, io.SEEK_END), len(MCAP0_MAGIC), None
    while place < size:
        record, end = None, place
        try:
            record, end = _record_at(file, place, size)
            found = breakup_chunk(record, validate_crc=True) if isinstance(record, records.Chunk) else [record]
            for each in () if getattr(record, "uncompressed_crc", 0) else found:
                check(each)
        except OSError:
            raise
        except Exception:  # the parser and each decompressor have errors of their own
            damaged = damaged or place
            # A chunk states its length twice, so its end is certain, and what failed its checksum must stay unread.
            place = end if isinstance(record, records.Chunk) else _next_head(file, place + 1, size)
            continue
        if damaged:
            yield Damage(damaged, place)
        if isinstance(record, records.Footer) or place == until:
            return
        yield from found
        place, damaged = end, None
    yield Damage(damaged or size, None)


def summary_start(file: IO[bytes]) -> int | None:
    """Return where the file's summary starts, if its checksum shows it to be whole."""
    end = _footer_start(file)
    if end < 0:
        return None
    file.seek(end)
    opcode, _, start, _, checksum = _FOOTER.unpack(footer := file.read(_FOOTER.size))
    if opcode != Opcode.FOOTER or not 0 < start < end:
        return None
    file.seek(start)
    return start if zlib.crc32(footer[:-4], zlib.crc32(file.read(end - start))) == checksum else None


def summary(file: IO[bytes], start: int) -> Iterator[records.McapRecord]:
    """Yield the schemas, the channels and the statistics."""
    end = _footer_start(file)
    while start < end:
        file.seek(start)
        opcode, length = _HEAD.unpack(file.read(_HEAD.size))
        if opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.STATISTICS):
            yield _record_at(file, start, end)[0]
        start += _HEAD.size + length


def _footer_start(file: IO[bytes]) -> int:
    return file.seek(0, io.SEEK_END) - len(MCAP0_MAGIC) - _FOOTER.size


def _record_at(file: IO[bytes], place: int, size: int) -> tuple[records.McapRecord, int]:
    file.seek(place)
    opcode, length = _HEAD.unpack(file.read(_HEAD.size))
    kind, end = _KINDS[opcode], place + _HEAD.size + length
    if end > size:
        raise EOFError
    stream = ReadDataStream(io.BytesIO(file.read(length) + b"\0"))  # a byte more, to notice a field that overruns
    record = kind.read(stream, length) if kind is records.Message else kind.read(stream)
    if stream.count != length or (kind is records.Footer and file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC):
        raise ValueError("the record does not end where it says")
    return record, end


def _next_head(file: IO[bytes], start: int, size: int) -> int:
    for place in range(start, size, _BLOCK):
        file.seek(place)
        if found := _LIKELY_HEAD.search(file.read(_BLOCK + _HEAD.size)):
            return place + found.start()
    return size
