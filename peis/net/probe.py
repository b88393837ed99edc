"""Knocks on an address to learn why it gives no connection."""

import asyncio
import errno
from typing import Literal

from peis.net.addresses import split_address

Answer = Literal["zeromq", "other", "mute", "refused", "unreachable", "blocked"]

_PATIENCE = 1.5


async def knock(address: str) -> Answer:
    host, port = split_address(address, 0)
    try:
        reader, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _PATIENCE)
    except TimeoutError:
        return "blocked"
    except OSError as error:
        return "refused" if error.errno == errno.ECONNREFUSED else "unreachable"
    try:
        signature = await asyncio.wait_for(reader.readexactly(10), _PATIENCE)
    except TimeoutError:
        return "mute"
    except (OSError, asyncio.IncompleteReadError):
        return "other"
    finally:
        writer.close()
    return "zeromq" if (signature[0], signature[9]) == (0xFF, 0x7F) else "other"
