"""The routes as one application."""

from collections.abc import Sequence

from fastapi import APIRouter, FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from starlette.types import ASGIApp

from service.direct import Shortcut
from service.gate import Gate
from service.state import Service


class _Api(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        """Without the layers that answer exceptions, so that all of them reach the gate and its one table."""
        return AsyncExitStackMiddleware(self.router)


def create_app(routers: Sequence[APIRouter], service: Service) -> ASGIApp:
    api = _Api(openapi_url=None, redirect_slashes=False)
    for router in routers:
        api.include_router(router)
    return Gate(Shortcut(api, [route for router in routers for route in router.routes]), service)
