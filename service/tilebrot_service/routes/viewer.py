"""The viewer's page and its static files."""

import base64
import hashlib
import mimetypes
import re
from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

FOLDER = Path(__file__).parent.parent / "viewer"
PAGE = "index.html"

# On Windows the registry may call these plain text, and browsers then refuse them.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("image/svg+xml", ".svg")


def _content_security_policy() -> str:
    """Only this service's own files, and the page's one inline script by its hash."""
    [script] = re.findall("<script>(.*)</script>", (FOLDER / PAGE).read_text(encoding="utf-8"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'self'; script-src 'self' 'sha256-{digest}'; "
        "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


HEADERS = {
    "Content-Security-Policy": _content_security_policy(),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # checked by ETag at each visit, so that modules of two releases never mix
}

router = APIRouter(include_in_schema=False)
files = StaticFiles(directory=FOLDER)


@router.api_route("/viewer/{path:path}", methods=["GET", "HEAD"])
async def viewer_file(path: str, request: Request) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response


@router.api_route("/", methods=["GET", "HEAD"])
async def viewer_page(request: Request) -> Response:
    return await viewer_file(PAGE, request)
