"""Routes that the middleware calls directly. FastAPI's layers would cost a tile more than all the rest does."""

from collections.abc import Iterable

from fastapi.routing import APIRoute
from starlette.convertors import StringConvertor, register_url_convertor
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send


class FastRoute(APIRoute):
    """The class for a router whose endpoints are `async def (request: Request) -> Response` and no more.

    They find their parameters as text in `request.path_params`, and describe them by `http.openapi.parameters`.
    """


class _Word(StringConvertor):
    regex = "[A-Za-z0-9]+"


# For `{y}.{extension:word}`: if both could hold dots, a long path of dots would take quadratic time to match.
register_url_convertor("word", _Word())


class FastRouter:
    def __init__(self, app: ASGIApp, routes: Iterable[APIRoute]) -> None:
        self._app = app
        fast = [route for route in routes if isinstance(route, FastRoute)]
        self._routes = {
            asked: [route for route in fast if method in (route.methods or ())]
            for asked, method in {"GET": "GET", "HEAD": "GET", "POST": "POST"}.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes.get(scope["method"], ()):
            if match := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                response = await route.endpoint(Request(scope, receive))
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
