"""What happens round every request: its id, access, cancellation, problem documents, metrics and its log line.

It is one plain ASGI layer, since each further layer would cost every tile some microseconds.
"""

import asyncio
import itertools
import logging
import re
import secrets
import time
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tilebrot_gpu.errors import DeviceError
from tilebrot_service.errors import ProblemError, as_problem
from tilebrot_service.http.access import READING_METHODS
from tilebrot_service.http.signatures import take_signature
from tilebrot_service.http.state import Service
from tilebrot_service.monitoring.metrics import OTHER
from tilebrot_service.render.admission import Claim
from tilebrot_service.schemas.base import printable

CLIENT_LEFT = 499

_REQUEST_ID = re.compile(rb"[\w.:=+/@-]{1,128}")
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")

logger = logging.getLogger(__name__)


class Middleware:
    """Adds to each scope: service, started, header (the headers as a dict of bytes) and claims."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service
        self._access = service.access
        self._prefix = urlsplit(service.settings.public_url or "").path
        self._id_stem = secrets.token_hex(6).encode()
        self._serials = itertools.count(1)
        self._logs_everything = service.settings.log_level == "debug"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = scope["state"]["connection"]
        if connection.lost:
            return
        scope["started"] = time.perf_counter()
        scope["service"] = self._service
        claims: list[Claim] = []
        scope["claims"] = claims
        scope["header"] = asked = dict(scope["headers"])
        request_id = asked.get(b"x-request-id")
        if not request_id or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%s-%x" % (self._id_stem, next(self._serials))
        status = 0
        start: Message = {}
        failure: Exception | None = None

        async def send_marked(message: Message) -> None:
            nonlocal status, start
            if message["type"] == "http.response.start":  # held back, to go with the body if that comes whole
                cors = () if message["status"] == 204 else self._access.cors_headers(scope["method"], asked)
                message["headers"] = [*message["headers"], (b"x-request-id", request_id), _NO_SNIFFING, *cors]
                start = message
                return
            if not status:
                status = start["status"]
                if not message.get("more_body") and connection.send_whole(scope, start, message.get("body", b"")):
                    return
                await send(start)
            await send(message)

        connection.task = task = asyncio.current_task()
        try:
            await self._choose(scope, asked)(scope, receive, send_marked)
        except (asyncio.CancelledError, ClientDisconnect):
            if not connection.lost:
                failure = ProblemError(503, "The service is stopping", headers={"retry-after": "1"})
        except Exception as error:
            failure = error
        finally:
            if connection.task is task:
                connection.task = None
            for claim in claims:
                self._service.admission.release(claim)
        if failure and not status:
            await as_problem(failure).response()(scope, receive, send_marked)

        status = status or CLIENT_LEFT
        seconds = time.perf_counter() - scope["started"]
        route = scope.get("route")
        self._service.metrics.answered(getattr(route, "path_format", OTHER), status, seconds)
        if failure or self._logs_everything or scope["method"] == "POST":
            _log(scope, request_id, status, seconds, failure)
        failure = None  # or its traceback would keep this frame, and a large body, until the next collection

    def _choose(self, scope: Scope, asked: dict[bytes, bytes]) -> ASGIApp:
        if self._prefix:  # a proxy may or may not have taken it off
            if scope["path"] == self._prefix and scope["method"] in READING_METHODS:
                return RedirectResponse(f"{self._prefix}/")
            if scope["path"].startswith(f"{self._prefix}/"):
                scope["path"] = scope["path"].removeprefix(self._prefix)
        if scope["method"] == "OPTIONS" and b"access-control-request-method" in asked:
            return self._access.preflight(asked)
        if not (scope["method"] in READING_METHODS and take_signature(scope)):
            self._access.check_key(scope["path"], asked)
        return self._app


def _log(scope: Scope, request_id: bytes, status: int, seconds: float, failure: Exception | None) -> None:
    fields = {
        "requestId": request_id.decode(),
        "client": scope["client"] and scope["client"][0],
        "method": scope["method"],
        "path": printable(scope["path"], 200),
        "status": status,
        "ms": round(1000 * seconds, 2),
    }
    problem = as_problem(failure) if failure else None
    if problem:
        fields["detail"] = problem.detail
    if problem and problem.status == 500 and not isinstance(failure, DeviceError):
        logger.error("request", extra={"fields": fields}, exc_info=failure)
    else:
        logger.log(logging.WARNING if status >= 500 else logging.INFO, "request", extra={"fields": fields})
