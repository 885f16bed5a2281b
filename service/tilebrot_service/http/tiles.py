"""Serving one tile, for any protocol: its ETag, the cache, and a render if need be."""

import hashlib

from starlette.requests import Request

from tilebrot_gpu.job import Summary
from tilebrot_gpu.view import View
from tilebrot_service.http.responses import Answer, gathered
from tilebrot_service.http.state import Tile, service_of
from tilebrot_service.render.headers import render_headers
from tilebrot_service.render.plan import Plan

_HIT, _MISS = (b"x-cache", b"hit"), (b"x-cache", b"miss")


async def serve_tile(request: Request, plan: Plan, view: View) -> Answer:
    """Make `plan` with `tile=True`, and remember it: planning costs more than all that happens here."""
    service = service_of(request)
    asked = request.scope["header"]
    key = hashlib.blake2b(plan.digest + view.key, digest_size=16).hexdigest().encode()
    validators = [(b"etag", b'W/"%s"' % key), (b"cache-control", service.cache_control)]
    if (known := asked.get(b"if-none-match")) and (b'"%s"' % key in known or known == b"*"):
        return Answer(request, (), [*validators, _HIT], None, 304)

    work: Summary | None = None

    async def render() -> Tile:
        nonlocal work
        service.metrics.looked_up(hit=False)
        parts, work = await service.renderer.render(plan, plan.job(view))
        return Tile(gathered(parts), plan.headers + validators + render_headers(work))

    if b"no-cache" in asked.get(b"cache-control", b"").lower():
        service.tiles.put(key, tile := await render())
    else:
        tile = service.tiles.get(key) or await service.tiles.make(key, render)
    if not work:
        service.metrics.looked_up(hit=True)
    return Answer(request, tile.parts, [*tile.headers, _MISS if work else _HIT], work)
