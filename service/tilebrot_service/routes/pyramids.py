"""Making a pyramid."""

from fastapi import APIRouter, Request
from gmpy2 import mpq

from tilebrot_gpu.job import Summary
from tilebrot_gpu.view import View
from tilebrot_service.http.openapi import json_body
from tilebrot_service.http.requests import read_json
from tilebrot_service.http.signatures import PYRAMIDS
from tilebrot_service.http.state import Service, service_of
from tilebrot_service.pyramids.addresses import PyramidLinks, links_to
from tilebrot_service.pyramids.ids import read_id, write_id
from tilebrot_service.pyramids.pyramid import Pyramid
from tilebrot_service.pyramids.request import PyramidRequest
from tilebrot_service.render.plan import make_plan
from tilebrot_service.schemas.descriptor import Descriptor

router = APIRouter(tags=["Pyramids"])

_EXAMPLES = {
    "Seahorse valley": {"region": {"re": "-0.7453", "im": "0.1127", "span": "0.005"}},
    "Deep, with fitted colours": {"region": {"re": "0", "im": "1", "span": "1e-100"}, "colorPeriod": "fit"},
}
_FAR_OUTSIDE = View(mpq(1000), mpq(1000), mpq(1), mpq(1))


@router.post(PYRAMIDS, summary="Make a region a zoomable image", openapi_extra=json_body(PyramidRequest, _EXAMPLES))
async def make_pyramid(request: Request) -> PyramidLinks:
    """The image is 2^30 pixels a side. Nothing is stored: the links hold the whole request, and never expire.

    A public link is the ordinary one with `public/{signature}/` before its protocol. It needs no key.
    """
    service = service_of(request)
    asked = await read_json(request, PyramidRequest)
    id = write_id(asked, await _trial(service, asked))
    Pyramid(read_id(id, service.settings), service.settings)  # refuses here what every link would refuse later
    return links_to(request, id, service.access.signature_for(id, request.scope["header"]) if asked.public else None)


async def _trial(service: Service, asked: PyramidRequest) -> Summary | None:
    """Checks the request, and renders its first tile if all tiles must share what fit or equalize finds there."""
    side = asked.tile_size
    plan = make_plan(asked, Descriptor(rows=side, columns=side), "png", None, service.settings)
    if isinstance(asked.color_period or asked.color_curve, str):
        return (await service.renderer.render(plan, plan.job(asked.square.view(side, side))))[1]
    if asked.device or asked.local_size:  # only a device can check these
        await service.renderer.render(plan, plan.job(_FAR_OUTSIDE))
    return None
