"""Every protocol asks for a part of the image as a picture. Here that becomes a tile like any other."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from PIL import Image
from starlette.requests import Request

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.formats import PICTURE_FORMATS
from tilebrot_service.formats.pillow import PillowEncoder
from tilebrot_service.http.responses import Answer
from tilebrot_service.http.tiles import serve_tile
from tilebrot_service.pyramids.pyramid import Area, Pyramid
from tilebrot_service.render.plan import Plan, make_plan
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.border import BorderFields
from tilebrot_service.schemas.descriptor import Descriptor
from tilebrot_service.schemas.tiles import EXTENSIONS

PICTURE_EXTENSIONS = {extension: format for extension, format in EXTENSIONS.items() if format in PICTURE_FORMATS}


class Picture(NamedTuple):
    extension: str
    columns: int
    rows: int
    overlap: tuple[int, int, int, int] = (0, 0, 0, 0)  # more of the fractal: at the top, right, bottom and left
    retouch: Callable[[Image.Image], Image.Image] | None = None  # a value whose repr says what it does


async def serve_part(request: Request, pyramid: Pyramid, area: Area, picture: Picture) -> Answer:
    return await serve_tile(request, _plan(pyramid, picture), pyramid.view(area, picture.columns, picture.rows))


@lru_cache(maxsize=256)
def _plan(pyramid: Pyramid, picture: Picture) -> Plan:
    extension, columns, rows, overlap, retouch = picture
    if not (format := PICTURE_EXTENSIONS.get(extension.lower())):
        raise RefusedError("format", f"must be png, jpg or webp, not '{printable(extension)}'")
    top, right, bottom, left = overlap
    descriptor = Descriptor(rows=top + rows + bottom, columns=left + columns + right)
    border = BorderFields(top=top, right=right, bottom=bottom, left=left) if any(overlap) else None
    plan = make_plan(pyramid.request, descriptor, format, border, pyramid.limits, tile=True)
    if retouch is None:
        return plan
    transparent = plan.transparent
    encoder = PillowEncoder(format, descriptor.rows, descriptor.columns, transparent, retouch)
    template = plan.template._replace(packing=encoder.packing)
    return plan._replace(template=template, encoder=encoder, digest=plan.digest + repr(retouch).encode())
