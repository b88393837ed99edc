"""A task group whose callers see our errors bare."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from peis.errors import Error


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as errors:
        if all(isinstance(error, Error) for error in errors.exceptions):
            raise errors.exceptions[0] from None
        raise
