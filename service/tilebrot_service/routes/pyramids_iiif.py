"""A pyramid as a IIIF image service."""

import functools
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import ValidationError

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.errors import as_problem
from tilebrot_service.http.caching import cacheable
from tilebrot_service.http.fast_routes import FastRoute
from tilebrot_service.http.openapi import Json
from tilebrot_service.http.signatures import PYRAMIDS
from tilebrot_service.pyramids import iiif
from tilebrot_service.pyramids.addresses import own_links, picture_route, pyramid_of, pyramid_parameters
from tilebrot_service.pyramids.parts import serve_part

router = APIRouter(prefix=f"{PYRAMIDS}/iiif", tags=["Pyramids"], route_class=FastRoute)

Endpoint = Callable[[Request], Awaitable[Response]]


def _with_iiif_statuses(endpoint: Endpoint) -> Endpoint:
    """IIIF has 400 where the other routes have 422."""

    @functools.wraps(endpoint)
    async def answer(request: Request) -> Response:
        try:
            return await endpoint(request)
        except (RefusedError, ValidationError) as error:
            problem = as_problem(error)
            problem.status = 400
            raise problem from None

    return answer


def _segment(description: str, example: str) -> Json:
    return {"type": "string", "examples": [example], "description": description}


@router.get(
    "/{id}/{region}/{size}/{rotation}/{file}",
    summary="Get any part as a IIIF image",
    **picture_route(
        region=_segment("`full`, `square`, `x,y,w,h` or `pct:x,y,w,h`", "pct:20,40,10,10"),
        size=_segment("`max`, `w,`, `,h`, `w,h`, `!w,h` or `pct:n`; after `^` it may exceed the region's", "256,"),
        rotation=_segment("0, 90, 180 or 270 degrees clockwise; after `!` the picture is mirrored first", "0"),
        file=_segment("`default`, `color`, `gray` or `bitonal`, and then `.png`, `.jpg` or `.webp`", "default.png"),
    ),
)
@_with_iiif_statuses
async def get_iiif_image(request: Request) -> Response:
    """A bad request gets 400, as IIIF prescribes."""
    pyramid = pyramid_of(request)
    return await serve_part(request, pyramid, *iiif.read_image_request(pyramid, request.path_params))


@router.get(
    "/{id}/info.json",
    summary="Get the IIIF image information",
    responses={200: {"content": {iiif.JSON_LD: {}}}},
    openapi_extra=pyramid_parameters(),
)
@_with_iiif_statuses
async def get_iiif_information(request: Request) -> Response:
    """JSON-LD, unless `Accept` names plain JSON and not JSON-LD."""
    pyramid = pyramid_of(request)
    url = own_links(request).iiif.removesuffix("/info.json")
    accepted = request.headers.get("accept", "").lower()
    plain = "application/json" in accepted and "application/ld+json" not in accepted
    media_type = None if plain else iiif.JSON_LD
    return cacheable(request, JSONResponse(iiif.information(pyramid, url), 200, {"vary": "Accept"}, media_type))


@router.get(
    "/{id}",
    summary="Go to the IIIF image information",
    status_code=303,
    response_class=RedirectResponse,
    openapi_extra=pyramid_parameters(),
)
@_with_iiif_statuses
async def find_iiif_information(request: Request) -> Response:
    pyramid_of(request)
    return RedirectResponse(own_links(request).iiif, 303)
