"""What an operator's tools ask for."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tilebrot_gpu.version import VERSION
from tilebrot_service.errors import ProblemError
from tilebrot_service.http.state import service_of
from tilebrot_service.schemas.base import Reply

router = APIRouter(tags=["Operation"])


class Health(Reply):
    status: Literal["ok"]
    version: str


@router.get("/health", summary="Whether the service can render")
async def check_health(request: Request, response: Response) -> Health:
    """200 while a worker can render, however busy it is, and otherwise 503. It needs no key."""
    if not service_of(request).healthy:
        raise ProblemError(503, "No worker can render just now; they are being replaced", headers={"retry-after": "1"})
    response.headers["cache-control"] = "no-store"
    return Health(status="ok", version=VERSION)


@router.get("/metrics", summary="Metrics for Prometheus", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """The sums over all the processes of this service."""
    service = service_of(request)
    service.tick()
    return Response(generate_latest(service.metrics), 200, {"cache-control": "no-store"}, CONTENT_TYPE_LATEST)
