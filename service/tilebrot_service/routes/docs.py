"""The API reference. It loads nothing from elsewhere, and its links are relative, so it works behind any prefix."""

import importlib.resources
from collections.abc import Sequence
from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException

from tilebrot_service.http.links import base_url
from tilebrot_service.http.openapi import document

SCRIPT, STYLE, ICON = "swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"


def router_for(described: Sequence[APIRouter]) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    reference = cache(lambda: document(described))

    @router.get("/openapi.json")
    async def get_openapi(request: Request) -> Response:
        servers = {"servers": [{"url": base_url(request)}]}
        return JSONResponse(reference() | servers, headers={"cache-control": "no-cache"})

    router.add_api_route("/docs", get_docs)
    router.add_api_route("/docs/{name}", get_docs_file)
    return router


async def get_docs() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Tilebrot API",
        swagger_js_url=f"docs/{SCRIPT}",
        swagger_css_url=f"docs/{STYLE}",
        swagger_favicon_url=f"docs/{ICON}",
        swagger_ui_parameters={"validatorUrl": None},
    )


async def get_docs_file(name: str) -> Response:
    if name not in (SCRIPT, STYLE, ICON):
        raise HTTPException(404)
    return FileResponse(str(importlib.resources.files("fastapi_offline") / "static" / name))
