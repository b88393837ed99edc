"""A large message crosses the network in parts, which any client must be able to put together."""

import msgpack
import numpy as np
import pytest

from peis.space import limits, values, wire

PART = limits.PART_BYTES


@pytest.mark.parametrize("sizes", [[PART], [PART + 1, 0, 3], [5, 3 * PART - 1, PART], [1000] * 600])
def test_the_pieces_make_one_messagepack_array_of_the_frames(sizes):
    arrays = [np.random.default_rng(size).integers(0, 255, size, "u1") for size in sizes]
    reply, codec = wire.Reply(1, wire.Outcome.DONE, *values.encode(arrays)), wire.Codec()
    parts = codec.split(reply, False)
    assert max(len(part.piece.data) for part in parts) <= PART
    assert [part.last for part in parts] == [False] * (len(parts) - 1) + [True]
    assert msgpack.unpackb(b"".join(part.piece.data for part in parts)) == list(map(bytes, codec.encode(reply)))


@pytest.mark.parametrize("shift", range(8))
@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_arrays_from_another_clients_parts_are_aligned_and_read_only(shift, dtype):
    value = {"padding": bytes(shift), "large": np.arange(PART).astype(dtype), "small": np.ones(3)}
    codec = wire.Codec()
    frames = codec.encode(wire.Reply(1, wire.Outcome.DONE, *values.encode(value)))
    joined = codec.join(bytearray(msgpack.packb(frames)))
    got = values.decode(joined.data, joined.buffers)
    for name in ("large", "small"):
        assert np.array_equal(got[name], value[name])
        assert got[name].flags.aligned
        with pytest.raises(ValueError, match="WRITEABLE"):
            got[name].flags.writeable = True
    assert type(joined.buffers[1].data) is bytes  # so that keeping the small one does not keep the large one
