"""Serving one tile, for any protocol: its ETag, the cache, and a render if need be."""

from starlette.requests import Request

from tilebrot_gpu.job import Caching, Summary
from tilebrot_gpu.view import View
from tilebrot_service.http.caching import client_has, content_key, validators
from tilebrot_service.http.responses import Answer, gathered
from tilebrot_service.http.state import Tile, service_of
from tilebrot_service.render.headers import render_headers
from tilebrot_service.render.plan import Plan

_HIT, _MISS = (b"x-cache", b"hit"), (b"x-cache", b"miss")


async def serve_tile(request: Request, plan: Plan, view: View) -> Answer:
    """Make `plan` with `tile=True`, and remember it: planning costs more than all that happens here."""
    service = service_of(request)
    key = content_key(plan.digest + view.key)
    if client_has(request, key):
        return Answer(request, (), [*validators(request, key), _HIT], None, 304)

    work: Summary | None = None

    async def render(caching: Caching = "reuse") -> Tile:
        nonlocal work
        service.metrics.looked_up(hit=False)
        parts, work = await service.renderer.render(plan, plan.job(view, caching=caching))
        if not work.iterated:
            service.metrics.recolored()
        return Tile(gathered(parts), plan.headers + render_headers(work))

    # Anyone may hold a public link, so its tiles are rendered no more often than they must be.
    if b"no-cache" in request.scope["header"].get(b"cache-control", b"").lower() and "signature" not in request.scope:
        service.tiles.put(key, tile := await render("keep"))
    else:
        tile = service.tiles.get(key) or await service.tiles.make(key, render)
    if not work:
        service.metrics.looked_up(hit=True)
    return Answer(request, tile.parts, [*tile.headers, *validators(request, key), _MISS if work else _HIT], work)
