"""Serving one tile, for any protocol: its ETag, the cache, and a render if need be."""

import hashlib

from gmpy2 import mpq, to_binary
from starlette.requests import Request

from tilebrot_gpu.job import Summary, View
from tilebrot_service.http.responses import Answer, gathered
from tilebrot_service.http.state import Tile, service_of
from tilebrot_service.render.headers import render_headers
from tilebrot_service.render.plan import Plan

_HIT, _MISS = (b"x-cache", b"hit"), (b"x-cache", b"miss")


def square_view(re: mpq, im: mpq, span: mpq, z: int, x: int, y: int, size: int) -> View:
    """Tile z/x/y, of `size` pixels a side, where tile 0/0/0 is the square of side `span` about re + i im."""
    count = 1 << z
    half = span / (2 * count)
    pixel = half * 2 / size
    return View(re + (2 * x + 1 - count) * half, im - (2 * y + 1 - count) * half, pixel, pixel)


def _key(plan: Plan, view: View) -> bytes:
    re, im = to_binary(view.re), to_binary(view.im)
    width, height = to_binary(view.pixel_width), to_binary(view.pixel_height)
    shape = b"%d %d %d %r %d " % (len(re), len(im), len(width), view.rotation, view.mirror)
    return hashlib.blake2b(b"".join((plan.digest, shape, re, im, width, height)), digest_size=16).hexdigest().encode()


async def serve_tile(request: Request, plan: Plan, view: View) -> Answer:
    """Make `plan` with `tile=True`, and remember it: planning costs more than all that happens here."""
    service = service_of(request)
    asked = request.scope["header"]
    key = _key(plan, view)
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
