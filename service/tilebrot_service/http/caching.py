"""What lets browsers and proxies keep an answer, and ask whether it still holds."""

import hashlib

from starlette.requests import Request
from starlette.responses import Response

from tilebrot_service.http.links import links_are_forwarded
from tilebrot_service.http.state import service_of
from tilebrot_service.render.headers import Headers


def content_key(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).hexdigest().encode()


def validators(request: Request, key: bytes, shareable: bool = True) -> Headers:
    """Shared caches may keep only what needs no key."""
    settings = service_of(request).settings
    public = shareable and (not settings.api_keys or "signature" in request.scope)
    lifetime = b"%s, max-age=%d" % (b"public" if public else b"private", settings.tile_max_age)
    return [(b"etag", b'W/"%s"' % key), (b"cache-control", lifetime)]


def client_has(request: Request, key: bytes) -> bool:
    known = request.scope["header"].get(b"if-none-match")
    return bool(known) and (b'"%s"' % key in known or known == b"*")


def cacheable(request: Request, response: Response) -> Response:
    """For a small document that may hold links."""
    key = content_key(f"{response.media_type} ".encode() + response.body)
    if client_has(request, key):
        response = Response(None, 304, {"vary": response.headers["vary"]} if "vary" in response.headers else None)
    # A CDN may pass on a forwarding header that a client made up, and would then give everyone that client's links.
    response.raw_headers += validators(request, key, shareable=not links_are_forwarded(request))
    return response
