"""Answering a request whose body is a file to be read."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.aside import on_thread
from tilebrot_service.http.requests import SMALL_BODY, read_body
from tilebrot_service.http.state import hold_bytes, service_of
from tilebrot_service.render.deadlines import deadline
from tilebrot_service.schemas.base import Model, Reply
from tilebrot_service.text_files import LONGEST_NAME

# Parsing holds the interpreter, so more threads would only take turns from the event loop and the encoders. Files take
# turns on these two, a few entries at a time. Merely finding the entries of a large file can take a second.
_SMALL_FILES, _LARGE_FILES = ThreadPoolExecutor(1, "small-files"), ThreadPoolExecutor(1, "large-files")
_TURN_SECONDS = 0.01


class UploadQuery(Model):
    name: str = Field("", max_length=LONGEST_NAME, description="Names an entry that has no name of its own")


async def answer_upload(
    request: Request, limit: int, member: str, read: Callable[[memoryview], Iterator[Reply]]
) -> Response:
    """A JSON object whose one `member` lists what `read` finds: a generator that raises `ValueError` for a bad file."""
    body = await read_body(request, limit)
    if not body:
        raise RefusedError("body", "is empty; send the file itself, as with curl --data-binary @FILE")
    items, thread = read(body), _LARGE_FILES if len(body) > SMALL_BODY else _SMALL_FILES
    texts: list[str] = []

    def take_turn() -> bool:
        """Whether there may be more."""
        end = time.monotonic() + _TURN_SECONDS
        for item in items:
            texts.append(item.model_dump_json(exclude_none=True))
            if time.monotonic() > end:
                return True
        return False

    try:
        async with deadline(service_of(request).settings.deadline_seconds, "split the file"):
            while await on_thread(take_turn, thread):
                _hold(request, len(body), texts)
    except ValueError as error:
        raise RefusedError("body", str(error)) from None
    _hold(request, len(body), texts)
    return Response(f'{{"{member}":[{",".join(texts)}]}}', media_type="application/json")


def _hold(request: Request, body_bytes: int, texts: list[str]) -> None:
    if (size := sum(map(len, texts))) > SMALL_BODY:
        hold_bytes(request, body_bytes + size)
