"""Reading a request: its body within limits of size and time, its JSON, its query."""

import asyncio
import json
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import parse_qsl

import numpy as np
from starlette.requests import Request

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.errors import ProblemError, about_fields
from tilebrot_service.http.state import hold_bytes, service_of
from tilebrot_service.schemas.base import Model, printable
from tilebrot_service.schemas.limits import Limits
from tilebrot_service.schemas.numbers import parse_json

M = TypeVar("M", bound=Model)

SMALL_BODY = 2**16  # not worth charging to the budget, or parsing on a thread
STRETCH = 2**20  # each stretch of a body must arrive within the client's time


async def read_body(request: Request, limit: int) -> memoryview:
    """The body as writable bytes. They count against the budget until the answer has been sent."""
    length = request.headers.get("content-length")
    room = limit if length is None else int(length)
    if room > limit:
        raise _too_large(limit)
    if length is not None and room > SMALL_BODY:
        hold_bytes(request, room)
    body = np.empty(room, np.uint8).data  # its pages take no memory until they are written
    size = mark = 0
    seconds = service_of(request).settings.client_seconds
    try:
        async with asyncio.timeout(seconds) as timeout:
            async for chunk in request.stream():
                end = size + len(chunk)
                if end > room:
                    raise _too_large(limit)
                if end > SMALL_BODY:
                    hold_bytes(request, end)
                body[size:end], size = chunk, end
                if size >= mark + STRETCH:
                    mark = size
                    timeout.reschedule(asyncio.get_running_loop().time() + seconds)
    except TimeoutError:
        detail = f"The body came too slowly: each MiB must arrive within {seconds:g} s"
        raise ProblemError(408, detail, headers={"connection": "close"}) from None
    return body[:size]


def _too_large(limit: int) -> ProblemError:
    return about_fields(413, ("body", f"is too large; the most is {limit:,} bytes"))


async def read_json(request: Request, model: type[M], check: Callable[[object, Limits], None] | None = None) -> M:
    """The body as a model, whatever its content type. `check` sees the JSON first. The request may have no query."""
    settings = service_of(request).settings
    read_query(request, Model)
    body = bytes(await read_body(request, settings.max_json_bytes))

    def parse() -> M:
        data = _parse_body(body)
        if check:
            check(data, settings)
        return model.read(data, settings)

    return await asyncio.to_thread(parse) if len(body) > SMALL_BODY else parse()


def _parse_body(body: bytes) -> object:
    try:
        return parse_json(body)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise RefusedError("body", f"must be a JSON object, but is not JSON: {error}") from None
    except ValueError as error:
        raise RefusedError("body", str(error)) from None


def read_query(request: Request, model: type[M]) -> M:
    return parse_query(request.scope["query_string"], model, service_of(request).settings)


def parse_query(query: bytes, model: type[M], limits: Limits) -> M:
    fields: dict[str, str] = {}
    for name, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
        if fields.setdefault(name, value) != value:
            raise RefusedError(printable(name), "is given twice, with different values; give it once")
    return model.read(fields, limits)
