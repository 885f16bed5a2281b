"""The API reference. It loads nothing from elsewhere, and its links are relative, so it works behind any prefix."""

import importlib.resources

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException

from tilebrot_service.http.links import base_url
from tilebrot_service.http.openapi import document

router = APIRouter(include_in_schema=False)

SCRIPT, STYLE, ICON = "swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"


@router.get("/openapi.json")
async def get_openapi(request: Request) -> Response:
    return JSONResponse(document() | {"servers": [{"url": base_url(request)}]}, headers={"cache-control": "no-cache"})


@router.get("/docs")
async def get_docs() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Tilebrot API",
        swagger_js_url=f"docs/{SCRIPT}",
        swagger_css_url=f"docs/{STYLE}",
        swagger_favicon_url=f"docs/{ICON}",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/docs/{name}")
async def get_docs_file(name: str) -> Response:
    if name not in (SCRIPT, STYLE, ICON):
        raise HTTPException(404)
    return FileResponse(str(importlib.resources.files("fastapi_offline") / "static" / name))
