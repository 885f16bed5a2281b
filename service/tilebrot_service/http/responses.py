"""Responses that carry pixels."""

import asyncio
from collections.abc import Iterator
from itertools import groupby, islice

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tilebrot_gpu.job import Summary
from tilebrot_service.errors import ProblemError
from tilebrot_service.formats.base import Parts
from tilebrot_service.http.state import hold_bytes, service_of
from tilebrot_service.render.admission import LIGHT_BYTES
from tilebrot_service.render.headers import Headers, timing_headers

STRETCH = 2**20  # what is handed to the socket at a time
SMALL_PART = 2**15  # cheaper to copy than to send by itself


class Answer(Response):
    """A body in parts, sent as they are. `work` is what it cost this request, if anything."""

    def __init__(
        self,
        request: Request,
        parts: Parts,
        headers: Headers,
        work: Summary | None,
        status_code: int = 200,
    ) -> None:
        self.status_code = status_code
        self.background = None
        self._parts = parts
        self._size = sum(map(len, parts))
        if self._size > STRETCH:
            _hold(request, self._size)
        self.raw_headers = headers + timing_headers(request.scope["started"], work)
        if status_code != 304:
            self.raw_headers.append((b"content-length", b"%d" % self._size))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        if self._size <= STRETCH:
            await send({"type": "http.response.body", "body": b"".join(self._parts)})
            return
        # Each send waits for the one before it to be read, so the budget is held for as long as the memory is.
        for stretch in _stretches(self._parts):
            await send({"type": "http.response.body", "body": stretch, "more_body": True})
            await asyncio.sleep(0)  # a quick reader would otherwise keep the loop to itself
        await send({"type": "http.response.body"})


def _stretches(parts: Parts) -> Iterator[bytes | memoryview]:
    """Large parts are cut up, and small ones joined, as those of a batch are."""
    for small, neighbours in groupby(parts, lambda part: len(part) <= SMALL_PART):
        if small:
            while some := list(islice(neighbours, STRETCH // SMALL_PART)):
                yield b"".join(some)
        else:
            for part in neighbours:
                yield from (memoryview(part)[start : start + STRETCH] for start in range(0, len(part), STRETCH))


def _hold(request: Request, size: int) -> None:
    """Until it is read, a light answer may turn to the reserve, so that large renders cannot have it refused."""
    try:
        hold_bytes(request, size)
    except ProblemError:
        if size > LIGHT_BYTES:
            raise
        request.scope["claims"].append(service_of(request).admission.claim_reserve(0, size))


def gathered(parts: Parts) -> Parts:
    """The parts as one, if that is how they will be sent. Worth doing for a body that is sent many times."""
    return [b"".join(parts)] if sum(map(len, parts)) <= STRETCH else parts
