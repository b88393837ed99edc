"""Writes a recording: MCAP in compressed chunks, each with its index and its checksum."""

import io
import os
import struct
from pathlib import Path

from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from peis.errors import Error
from peis.ontology.types import Ontology
from peis.recording.channels import Channels
from peis.recording.entry import Entry

FORMAT = 2
PROFILE = "peis"
# The end of the data, and a footer that points to no summary.
_ENDING = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC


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
        self.kept = 0  # messages that are in the file
        self._count = 0
        self._path, self._pending = path, _Pending()
        self._writer = Writer(self._pending, compression=CompressionType.ZSTD)
        self._writer.start(PROFILE)
        self._writer.add_metadata(PROFILE, {"format": str(FORMAT)})
        self._channels = Channels(self._writer)
        self._is_broken = False
        self._store(_ENDING)

    def write(self, entries: list[Entry], ontology: Ontology) -> list[str]:
        """Add to the open chunk. Return the addresses of the values that are nested too deeply to be written."""
        skipped = []
        for each in entries:
            measured = max(0, each.time - round(each.age * 1e9))
            try:
                channel, data = self._channels.encode(each, ontology, measured)
            except RecursionError:
                skipped.append(each.address)
                continue
            self._writer.add_message(channel, each.time, data, measured)
            self._count += 1
            if self._pending.tell() > self._pending.offset:  # that filled the chunk
                self._store(_ENDING)
        return skipped

    def flush(self) -> None:
        """End the open chunk, so that it outlives us."""
        self._writer.flush()  # type: ignore[no-untyped-call]
        self._store(_ENDING)

    def close(self) -> None:
        with self._file:
            if not self._is_broken:
                self.flush()  # first, as there may be room for this and not for the summary
                self._writer.finish()  # type: ignore[no-untyped-call]
                self._store(b"")

    def _store(self, ending: bytes) -> None:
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
        self.kept = self._count
