"""The routes as one application."""

from collections.abc import Sequence

from fastapi import APIRouter, FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from tilebrot_service.http.fast_routes import FastRouter
from tilebrot_service.http.middleware import Middleware
from tilebrot_service.http.state import Service


class _Api(FastAPI):
    def __init__(self, routers: Sequence[APIRouter]) -> None:
        super().__init__(openapi_url=None, redirect_slashes=False)
        self._all_routes = routes_of(routers)
        for router in routers:
            self.include_router(router)

    def build_middleware_stack(self) -> ASGIApp:
        """Without the layers that answer exceptions, so that all of them reach the middleware and its one table."""
        return AsyncExitStackMiddleware(self._route)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.router(scope, receive, send)
        except HTTPException as error:
            if error.status_code == 405:  # the router names the methods of only one of the path's routes
                routes = (route for route in self._all_routes if route.path_regex.match(scope["path"]))
                methods = {method for route in routes for method in route.methods or ()}
                error.headers = {"allow": ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))}
            raise


def routes_of(routers: Sequence[APIRouter]) -> list[APIRoute]:
    return [route for router in routers for route in router.routes if isinstance(route, APIRoute)]


def create_app(routers: Sequence[APIRouter], service: Service) -> ASGIApp:
    return Middleware(FastRouter(_Api(routers), routes_of(routers)), service)
