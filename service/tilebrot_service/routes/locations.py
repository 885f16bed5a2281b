"""Location files of other programs, and pictures that carry a location."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field

from tilebrot_service.http.openapi import binary_body, json_body, parameters
from tilebrot_service.http.requests import read_json, read_query
from tilebrot_service.http.state import service_of
from tilebrot_service.http.uploads import UploadQuery, answer_upload
from tilebrot_service.locations import Location, read_locations
from tilebrot_service.locations.kalles.writing import write_kfr
from tilebrot_service.locations.requests import one_pixel_of
from tilebrot_service.render.plan import plan_request
from tilebrot_service.render.settled import settled
from tilebrot_service.schemas.base import Reply
from tilebrot_service.schemas.numbers import Flag
from tilebrot_service.schemas.render import RenderRequest

router = APIRouter(tags=["Files"])

_KFR_EXAMPLES = {
    "A Burning Ship": {
        "region": {"re": "-1.755", "im": "-0.03", "span": "0.1", "mirror": True},
        "descriptor": {"rows": 360, "columns": 640},
        "formula": "burning-ship",
        "maxIterations": 500,
    }
}


class LocationsQuery(UploadQuery):
    any_size: Flag = Field(False, description="Keeps a size that is too large for one render, to be drawn in windows")


class Locations(Reply):
    locations: list[Location]


@router.post(
    "/v1/locations",
    summary="Read a location file",
    response_model=Locations,
    openapi_extra=parameters(LocationsQuery) | binary_body(),
)
async def read_location_file(request: Request) -> Response:
    """The body is a Kalles Fraktaler, Fraktaler 3, rust-fractal, Fractint or XaoS file, a request as JSON, or a PNG,
    TIFF or EXR that carries a location. An entry in a formula that Tilebrot lacks is listed as refused; a file with
    nothing else gets 422."""
    settings, query = service_of(request).settings, read_query(request, LocationsQuery)
    return await answer_upload(
        request,
        settings.max_upload_bytes,
        "locations",
        lambda body: read_locations(body, query.name, settings, query.any_size),
    )


@router.post(
    "/v1/locations/kfr",
    summary="Write a Kalles Fraktaler file",
    response_class=PlainTextResponse,
    openapi_extra=json_body(RenderRequest, _KFR_EXAMPLES),
)
async def write_kfr_file(request: Request) -> Response:
    """The body is a render's. The file has its place, formula and stretch, and its colours as nearly as it can."""
    service = service_of(request)
    asked = await read_json(request, RenderRequest)
    pixel = one_pixel_of(asked.model_copy(update={"border": None}))
    if any(isinstance(each, str) for each in (asked.max_iterations, asked.color_period, asked.color_curve)):
        _, summary = await service.renderer.render(*plan_request(pixel, service.settings))
        pixel = settled(pixel, summary)
    return PlainTextResponse(write_kfr(pixel, plan_request(pixel, service.settings)[1]))
