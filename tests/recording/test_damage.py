"""Damage to a recording costs the damaged part alone, and the user is told."""

import io
import json
import struct
from contextlib import closing

import msgspec
import pytest
from lab import eventually
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from odd_values import ODD

import peis
from peis.ontology.builtin import BUILTIN
from peis.recording.entry import Entry, Update
from peis.recording.file import Recording
from peis.recording.playback import Playback, read

COUNT = 60
CHUNK_HEAD = 9 + 8 + 8  # the opcode, the length and two times; then come its unpacked size and its checksum


def packed(compression):
    """Return a recording as `mcap compress` leaves it, and its chunks with their values."""
    writer = Writer(file := io.BytesIO(), compression=compression, chunk_size=500)
    writer.start("peis")
    channel = writer.register_channel("probe/n", "json", writer.register_schema("peis.Data", "jsonschema", b"{}"))
    for n in range(COUNT):
        writer.add_message(channel, n, json.dumps({"kind": "event", "value": n}).encode(), n)
    writer.finish()
    chunks = make_reader(io.BytesIO(file.getvalue())).get_summary().chunk_indexes
    return bytearray(file.getvalue()), chunks


def values_in(chunk):
    return range(chunk.message_start_time, chunk.message_end_time + 1)


def played(tmp_path, data):
    (tmp_path / "a.mcap").unlink(missing_ok=True)  # overwriting waits for the disk
    (tmp_path / "a.mcap").write_bytes(data)
    playback = Playback(tmp_path / "a.mcap", (said := []).append)
    return [each.update.value for each in playback.entries()], said


def overwrite(data, place, new):
    data[place : place + len(new)] = new


DAMAGES = {
    "zeros": lambda data, start, end: overwrite(data, start, bytes(end - start)),
    "contents": lambda data, start, end: overwrite(data, end - 30, b"\xff" * 20),
    "checksum": lambda data, start, end: overwrite(data, start + CHUNK_HEAD + 8, b"1234"),
    "opcode": lambda data, start, end: overwrite(data, start, b"\x86"),
    "short length": lambda data, start, end: overwrite(data, start + 1, struct.pack("<Q", 60)),
    "long length": lambda data, start, end: overwrite(data, start + 1, struct.pack("<Q", end - start + 700)),
    "huge length": lambda data, start, end: overwrite(data, start + 1, b"\xff" * 8),
}


@pytest.mark.parametrize("which", [0, 2, -1], ids=["first, with the channel", "middle", "last"])
@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("compression", CompressionType)
def test_a_damaged_chunk_costs_no_other(tmp_path, compression, damage, which):
    data, chunks = packed(compression)
    assert played(tmp_path, data) == (list(range(COUNT)), [])
    start = chunks[which].chunk_start_offset
    DAMAGES[damage](data, start, start + chunks[which].chunk_length)
    values, said = played(tmp_path, data)
    # Where only its head is damaged, an uncompressed chunk's messages are found one by one.
    is_found = compression is CompressionType.NONE and ("length" in damage or damage == "opcode")
    assert values == [n for n in range(COUNT) if is_found or n not in values_in(chunks[which])]
    assert len(said) == 1
    assert f"skipping bytes {start:,} to " in said[0]


def test_a_digit_that_changed_in_a_chunk_is_never_played(tmp_path):
    data, chunks = packed(CompressionType.NONE)
    values, _ = played(tmp_path, data.replace(b'"value": 31', b'"value": 91'))
    assert values == [n for chunk in chunks if 31 not in values_in(chunk) for n in values_in(chunk)]


def test_messages_whose_address_is_lost_for_good_are_counted(tmp_path):
    data, chunks = packed(CompressionType.ZSTD)
    overwrite(data, chunks[0].chunk_start_offset + 60, bytes(20))
    values, said = played(tmp_path, data[: chunks[-1].chunk_start_offset])
    assert values == []
    assert "cut short" in said[1]
    assert f"skipping {sum(len(values_in(each)) for each in chunks[1:-1])} messages whose address was lost" in said[2]


def plain():
    """Return a recording of format 1, which has no chunks and no checksums."""
    writer = Writer(file := io.BytesIO(), use_chunking=False)
    writer.start("peis")
    writer.add_metadata("peis", {"format": "1"})
    channel = writer.register_channel("probe/n", "json", writer.register_schema("peis.Data", "jsonschema", b"{}"))
    for n in range(COUNT):
        writer.add_message(channel, 10**9 + n, b'{"kind":"event","value":%d}' % n, 10**9 + n)
    writer.finish()
    return file.getvalue()


def test_a_changed_bit_anywhere_in_our_own_recording_costs_one_chunk_at_most(tmp_path):
    with closing(Recording(tmp_path / "own.mcap")) as recording:
        for n in range(9):
            recording.write([Entry("probe/n", None, 10**9 + n, 0, Update("event", n))], BUILTIN)
            if n % 3 == 2:
                recording.flush()
    whole = (tmp_path / "own.mcap").read_bytes()
    for place in range(whole.index(b"zstd") - 41, len(whole)):  # from the first chunk on
        overwrite(data := bytearray(whole), place, bytes([whole[place] ^ 4]))
        values, said = played(tmp_path, data)
        assert values in ([*range(9)], [*range(3, 9)], [0, 1, 2, 6, 7, 8], [*range(6)]), place
        assert said or len(values) == 9


def test_zeros_anywhere_in_a_recording_of_format_1_cost_the_messages_that_they_touch(tmp_path):
    whole = plain()
    for place in range(0, len(whole) - 100, 7):
        overwrite(data := bytearray(whole), place, bytes(100))
        values, said = played(tmp_path, data)
        assert values == sorted(set(values) & set(range(COUNT)))
        assert len(values) >= COUNT - 3
        assert said or len(values) == COUNT


def test_a_damaged_time_holds_nothing_up(tmp_path):
    (tmp_path / "a.mcap").write_bytes(plain().replace(struct.pack("<Q", 10**9 + 30), b"\x70" * 8, 1))
    assert max(each.time for each in Playback(tmp_path / "a.mcap", print).entries()) < 10**9 + COUNT


def test_the_command_plays_the_rest_and_says_what_it_skipped(lab):
    data, chunks = packed(CompressionType.ZSTD)
    overwrite(data, chunks[1].chunk_start_offset + 60, bytes(20))
    (lab.folder / "a.mcap").write_bytes(data)
    replay = lab.spawn("replay", "a.mcap", "--delay", "0")
    assert replay.wait() == 0
    assert f"after {len(values_in(chunks[0]))} good messages" in replay.output()
    assert f"played {COUNT - len(values_in(chunks[1]))} messages" in replay.output()


async def test_odd_values_come_back_as_they_were(lab, me):
    async def all_of(updates):
        found = [(await anext(updates)).value for _ in ODD]
        return [each if isinstance(each, msgspec.msgpack.Ext) else repr(each) for each in found]

    recorder = lab.spawn("record", "a.mcap", "odd/*")
    await eventually(lambda: "recording to" in recorder.output())
    async with peis.join("odd") as odd, me.subscribe("odd/value") as updates:
        for value in ODD:
            await odd.emit("value", value)
        live = await all_of(updates)
        odd.put("the end", True)
        await eventually(lambda: "odd/the end" in [each.address for each in read(lab.folder / "a.mcap")])
    recorder.terminate()
    assert recorder.wait() == 0
    async with me.subscribe("odd/value") as updates:
        lab.spawn("replay", "a.mcap", "-e", "default")
        assert await all_of(updates) == live
