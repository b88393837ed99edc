"""The JSON body of a request."""

from typing import TypeVar

import msgspec
from starlette.requests import Request

from peis.errors import Invalid, TooLarge

T = TypeVar("T")

MAX_BODY = 4 << 20


async def read_body(request: Request, type: type[T]) -> T:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise TooLarge(f"a request may take at most {MAX_BODY >> 20} MiB")
    try:
        return msgspec.json.decode(body or b"{}", type=type)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"the body is wrong: {error}") from None
