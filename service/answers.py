"""Responses that carry pixels, and their headers."""

import asyncio
import time

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from gpu.job import Summary
from service.formats.base import Parts
from service.plan import Headers
from service.state import hold_bytes

STRETCH = 2**20  # what is handed to the socket at a time

_TIMING = b"queue;dur=%.3f, orbit;dur=%.3f, kernel;dur=%.3f, encode;dur=%.3f, total;dur=%s"
_NO_WORK = b"queue;dur=0, orbit;dur=0, kernel;dur=0, encode;dur=0, total;dur="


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
            hold_bytes(request, self._size)
        self.raw_headers = headers + _timing_headers(request.scope["started"], work)
        if status_code != 304:
            self.raw_headers.append((b"content-length", b"%d" % self._size))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        if self._size <= STRETCH:
            await send({"type": "http.response.body", "body": b"".join(self._parts)})
            return
        # Each send waits for the one before it to be read, so the budget is held for as long as the memory is.
        for part in self._parts:
            for start in range(0, len(part), STRETCH):
                stretch = memoryview(part)[start : start + STRETCH]
                await send({"type": "http.response.body", "body": stretch, "more_body": True})
                await asyncio.sleep(0)  # a quick reader would otherwise keep the loop to itself
        await send({"type": "http.response.body"})


def gathered(parts: Parts) -> Parts:
    """The parts as one, if that is how they will be sent. Worth doing for a body that is sent many times."""
    return [b"".join(parts)] if sum(map(len, parts)) <= STRETCH else parts


def _timing_headers(started: float, work: Summary | None) -> Headers:
    elapsed = b"%.3f" % (1000 * (time.perf_counter() - started))
    if work is None:
        return [(b"x-elapsed-ms", elapsed), (b"x-kernel-ms", b"0"), (b"server-timing", _NO_WORK + elapsed)]
    kernel = 1000 * work.kernel_seconds
    timing = _TIMING % (
        1000 * work.queue_seconds,
        1000 * work.orbit_seconds,
        kernel,
        1000 * work.encode_seconds,
        elapsed,
    )
    return [(b"x-elapsed-ms", elapsed), (b"x-kernel-ms", b"%.3f" % kernel), (b"server-timing", timing)]


def device_headers(summary: Summary) -> Headers:
    return [(b"x-device", summary.device.encode()), (b"x-local-size", b"%dx%d" % summary.local_size)]


def render_headers(summary: Summary) -> Headers:
    headers = device_headers(summary)
    headers.append((b"x-max-iterations", b"%d" % summary.max_iterations))
    headers.append((b"x-undecided-pixels", b"%d" % summary.undecided_pixels))
    if summary.color_period is not None:
        headers.append((b"x-color-period", b"%r" % float(summary.color_period)))
    return headers
