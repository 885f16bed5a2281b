"""Location files of other programs, and pictures that carry a location."""

from fastapi import APIRouter, Request, Response

from tilebrot_service.http.openapi import binary_body, parameters
from tilebrot_service.http.state import service_of
from tilebrot_service.http.uploads import UploadQuery, answer_upload
from tilebrot_service.locations import Location, read_locations
from tilebrot_service.schemas.base import Reply

router = APIRouter(tags=["Files"])


class Locations(Reply):
    locations: list[Location]


@router.post(
    "/v1/locations",
    summary="Read a location file",
    response_model=Locations,
    openapi_extra=parameters(UploadQuery) | binary_body("application/octet-stream"),
)
async def read_location_file(request: Request) -> Response:
    """The body is a Kalles Fraktaler, Fraktaler 3, rust-fractal, Fractint or XaoS file, or a PNG that carries a
    location. An entry in another formula is listed as refused; a file with nothing else gets 422."""
    settings = service_of(request).settings
    return await answer_upload(
        request, settings.max_upload_bytes, lambda body, name: Locations(locations=read_locations(body, name, settings))
    )
