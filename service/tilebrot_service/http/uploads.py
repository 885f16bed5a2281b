"""Answering a request whose body is a file to be read."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.http.requests import read_body, read_query
from tilebrot_service.http.state import hold_bytes
from tilebrot_service.schemas.base import Model, Reply
from tilebrot_service.text_files import LONGEST_NAME

# Parsing holds the interpreter, so more threads would only take turns from the event loop and the encoders.
_READER = ThreadPoolExecutor(1, "file-reader")


class UploadQuery(Model):
    name: str = Field("", max_length=LONGEST_NAME, description="Names an entry that has no name of its own")


async def answer_upload(request: Request, limit: int, read: Callable[[memoryview, str], Reply]) -> Response:
    """`read` is given the body and the name from the query, and raises `ValueError` for a bad file."""
    name = read_query(request, UploadQuery).name
    body = await read_body(request, limit)
    if not body:
        raise RefusedError("body", "is empty; send the file itself, as with curl --data-binary @FILE")
    try:
        reply = await asyncio.wrap_future(_READER.submit(lambda: read(body, name).model_dump_json(exclude_none=True)))
    except ValueError as error:
        raise RefusedError("body", str(error)) from None
    if len(reply) > 2**20:
        hold_bytes(request, len(body) + len(reply))
    return Response(reply, media_type="application/json")
