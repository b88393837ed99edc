import asyncio

import numpy as np
import pytest
from peis_components.perception.features import ObjectFeatures

from peis.testing import in_memory

TABLE = np.full((96, 96), 0.6)
FROM_ABOVE = np.array([[190, 0, -48, 28.8], [0, -190, -48, 28.8], [0, 0, -1, 0.6]])


def spoilt(where, value):
    depth = TABLE.copy()
    depth[where] = value
    return depth


@pytest.mark.parametrize(
    ("depth", "is_empty"),
    [
        (TABLE, True),
        (spoilt(np.s_[:, :10], np.nan), True),
        (spoilt(np.s_[::4, ::4], 0), True),
        (spoilt(np.s_[40:56, 40:56], np.inf), True),
        (spoilt(np.s_[40:56, 40:56], np.nan), False),
        (spoilt(np.s_[:48], 0), False),
        (TABLE * np.nan, False),
        (-TABLE, False),
    ],
)
@in_memory
async def test_a_table_is_called_empty_only_if_it_was_seen(ecology, depth, is_empty):
    await ecology.add("features", ObjectFeatures(), links={"frames": "test/frame"})
    async with ecology.me.subscribe("features/scene") as scenes:
        for time, each in enumerate([depth, TABLE]):
            pixels = np.zeros((96, 96), np.uint8)
            ecology.me.put("frame", {"depth": each, "pixels": pixels, "projection": FROM_ABOVE, "time": time})
            await asyncio.sleep(1)
        assert (await anext(scenes)).value == {"time": 0 if is_empty else 1}
