"""Renders of any region."""

import contextlib
from functools import partial

from fastapi import APIRouter, Request, Response

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Summary
from tilebrot_service.aside import on_thread
from tilebrot_service.formats import MEDIA_TYPES
from tilebrot_service.formats.labels import Label
from tilebrot_service.http.fast_routes import FastRoute
from tilebrot_service.http.openapi import RENDER_HEADERS, binary_responses, json_body
from tilebrot_service.http.requests import read_json
from tilebrot_service.http.responses import Answer
from tilebrot_service.http.state import service_of
from tilebrot_service.locations.kalles.writing import write_kfr
from tilebrot_service.locations.requests import as_place, one_pixel_of
from tilebrot_service.render.headers import render_headers
from tilebrot_service.render.plan import check_batch, plan_request
from tilebrot_service.render.settled import portable_request
from tilebrot_service.schemas.limits import Limits
from tilebrot_service.schemas.render import RenderRequest

router = APIRouter(tags=["Rendering"], route_class=FastRoute)

MOST_REGIONS_ON_THE_LOOP = 256  # a stretched or deep one takes some 50 microseconds to plan

_FITTED_HEADERS = {
    "X-Color-Period": "What fit came to; send it back as colorPeriod to pin it",
    "X-Color-Curve": "What equalize came to, unless the picture is flat; send it back as colorCurve to pin it",
}
_EXAMPLES = {
    "A picture": {
        "region": {"re": "-0.7453", "im": "0.1127", "span": "0.005"},
        "descriptor": {"rows": 360, "columns": 640},
    },
    "A Julia set in relief": {
        "region": {"re": "0", "im": "0", "span": "2.2"},
        "descriptor": {"rows": 360, "columns": 640},
        "juliaRe": "-0.8",
        "juliaIm": "0.156",
        "shading": "relief",
        "colorPeriod": "fit",
    },
    "Smooth counts with padded rows and a border": {
        "region": {"re": "-0.75", "im": "0.1", "span": "0.01"},
        "descriptor": {"rows": 90, "columns": 160, "dataType": "float32", "rowAlignment": 256},
        "maxIterations": 5000,
        "value": "smooth",
        "border": {"mode": "replicate", "size": 2},
    },
    "A batch for NumPy": {
        "region": [{"cx1": -2, "cy1": -2, "cx2": 2, "cy2": 2}, {"cx1": -1, "cy1": 0, "cx2": 0, "cy2": 1}],
        "descriptor": {"rows": 100, "columns": 100, "dataType": "uint16"},
        "maxIterations": 1000,
    },
}


@router.post(
    "/v1/render",
    summary="Render one region, or a batch",
    response_class=Response,
    responses=binary_responses(
        "The picture or the matrices",
        MEDIA_TYPES.values(),
        RENDER_HEADERS | _FITTED_HEADERS,
    ),
    openapi_extra=json_body(RenderRequest, _EXAMPLES),
)
async def render(request: Request) -> Response:
    """Only `region` and the descriptor's `rows` and `columns` are required. A PNG, TIFF or EXR carries its request."""
    service = service_of(request)
    asked = await read_json(request, RenderRequest, check_batch)
    planning = partial(plan_request, asked, service.settings)
    plan, job = await on_thread(planning) if _has_many_regions(asked) else planning()
    label = None if plan.format in ("raw", "npy") else partial(_label, asked, service.settings)
    parts, summary = await service.renderer.render(plan, job, label)
    return Answer(request, parts, plan.headers + render_headers(summary), summary)


def _has_many_regions(asked: RenderRequest) -> bool:
    return isinstance(asked.region, list) and len(asked.region) > MOST_REGIONS_ON_THE_LOOP


def _label(asked: RenderRequest, limits: Limits, summary: Summary) -> Label:
    request, kfr = portable_request(asked, summary), None
    if asked.format == "exr":
        with contextlib.suppress(RefusedError):  # such as for a Julia set
            place = as_place(RenderRequest.read(request, limits), limits)
            pixel = one_pixel_of(RenderRequest.read(place | {"border": None}, limits))
            kfr = write_kfr(pixel, plan_request(pixel, limits)[1])
    return Label(request, kfr)
