"""uvicorn's HTTP/1.1 connection, with what it lacks: work ends when its client leaves, and no client can dawdle."""

import asyncio
import re
from typing import Any
from urllib.parse import quote

from starlette.types import Message
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from tilebrot_service.errors import ProblemError
from tilebrot_service.settings import Settings

LONGEST_URL = 2**16 - 1  # all that the parser takes
LARGEST_HEAD = 2**18  # a Referer may be as long as the URL
MOST_PIPELINED = 2**16  # bytes read ahead of the request that is being answered

_OFFER_OF_HTTP2 = re.compile(rb"\r\nupgrade: *h2c(?=\r|$)", re.IGNORECASE)
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def _tidied(data: bytes) -> bytes:
    """The start of a request, without two things that real clients send and the parser cannot take."""
    head, blank, body = data.partition(b"\r\n\r\n")
    line, newline, headers = head.partition(b"\r\n")
    line = _NOT_ASCII.sub(lambda text: quote(text[0]).encode(), line)  # curl sends a Unicode minus as it was typed
    headers = _OFFER_OF_HTTP2.sub(b"", newline + headers)  # Java's offer would make the parser drop the body
    return line + headers + blank + body


class Connection(HttpToolsProtocol):
    def __init__(self, settings: Settings, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._settings = settings
        self._stalled: asyncio.TimerHandle | None = None
        self._pipelined = 0
        self._last_read: object = None  # the scope of the last request to be read to its end
        self.url = b""
        self.lost = False
        # The middleware finds this object in each scope and names the task to cancel, which is far cheaper than a
        # second task for each request to listen for the disconnect.
        self.task: asyncio.Task[object] | None = None
        self.app_state = {**self.app_state, "connection": self}

    @property
    def _idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self._settings.max_connections:
            self._refuse(ProblemError(503, "The service has too many connections", headers={"retry-after": "1"}))
        else:
            self._hang_up_at(self.loop.time() + self._settings.keep_alive_seconds)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()
        self._end_stall()
        self.lost = True
        self.app_state = {}
        if self.task:
            self.task.cancel()

    def data_received(self, data: bytes) -> None:
        # Only between requests: to change a body's length would misplace the request after it.
        if self._last_read is self.scope and (b"h2c" in data or not data.isascii()):
            data = _tidied(data)
        self._pipelined = self._pipelined + len(data) if self.pipeline else len(data)
        super().data_received(data)
        if self.pipeline and self._pipelined <= MOST_PIPELINED:
            self.flow.resume_reading()  # uvicorn stops at a second request, and so would not see the client leave
        scope: Any = self.scope or {}
        if "method" not in scope:  # the head goes on
            scope["head_bytes"] = scope.get("head_bytes", 0) + len(data)
            if scope["head_bytes"] > LARGEST_HEAD:
                self._refuse_head(ProblemError(431, f"The headers are too large; the most is {LARGEST_HEAD:,} bytes"))
        if self._idle:  # or the body of a request that was refused goes on
            self._hang_up_at(scope.setdefault("hang_up_at", self.loop.time() + self._settings.client_seconds))

    def on_message_complete(self) -> None:
        self._last_read = self.scope
        super().on_message_complete()

    def send_whole(self, scope: object, start: Message, body: bytes) -> bool:
        """Sends a response in one write if nothing about it is unusual, and says whether it did.

        uvicorn writes head and body apart. That costs a tile a quarter of its time here, and a process that is killed
        between the two leaves a 200 that no proxy can retry.
        """
        cycle = self.cycle
        if cycle.scope is not scope or cycle.scope["method"] == "HEAD" or self.flow.write_paused:
            return False
        headers = cycle.default_headers + start["headers"]
        head = b"\r\n".join(map(b": ".join, headers))
        if (
            not head.count(b"\n") == head.count(b"\r") == len(headers) - 1
            or not (start["status"] == 304 or b"\ncontent-length: %d\r" % len(body) in head)
            or b"\nconnection:" in head
            or self.transport.is_closing()
        ):
            return False
        closing = b"" if cycle.keep_alive else b"connection: close\r\n"
        self.transport.writelines((b"%s%s\r\n%s\r\n" % (STATUS_LINE[start["status"]], head, closing), body))
        cycle.response_started = cycle.response_complete = True
        cycle.message_event.set()
        if closing and cycle.more_body:
            self.transport.write_eof()  # to close on a client that is still sending would reset it, unanswered
        elif closing:
            self.transport.close()
        self.on_response_complete()
        return True

    def _hang_up_at(self, time: float) -> None:
        self.timeout_keep_alive_task = self.loop.call_at(time, self.timeout_keep_alive_handler)

    def timeout_keep_alive_handler(self) -> None:
        self.transport.abort()  # closing would wait for a client that does not read

    def pause_writing(self) -> None:
        super().pause_writing()
        self._stalled = self.loop.call_later(self._settings.client_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._end_stall()

    def _end_stall(self) -> None:
        if self._stalled:
            self._stalled.cancel()
            self._stalled = None

    def send_400_response(self, msg: str) -> None:
        self._refuse_head(ProblemError(400, "The request is not well-formed HTTP/1.1"))

    def _refuse_head(self, problem: ProblemError) -> None:
        """With `problem`, unless the length of the URL is the cause."""
        if len(self.url) > LONGEST_URL:
            problem = ProblemError(414, f"The URL is too long; the most is {LONGEST_URL:,} bytes")
        self._refuse(problem)

    def _refuse(self, problem: ProblemError) -> None:
        if self.transport.is_closing():
            return
        response = problem.response()
        lines = [*map(b": ".join, response.raw_headers), b"connection: close", b"", response.body]
        self.transport.write(STATUS_LINE[problem.status] + b"\r\n".join(lines))
        self.transport.close()
