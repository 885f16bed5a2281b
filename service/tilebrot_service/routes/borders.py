"""Borders round the caller's own matrices."""

from fastapi import APIRouter, Request, Response

from tilebrot_gpu.job import BorderJob
from tilebrot_service.errors import about_fields
from tilebrot_service.formats import MEDIA_TYPES
from tilebrot_service.formats.arrays import view_npy
from tilebrot_service.http.openapi import DEVICE_HEADERS, binary_body, binary_responses, parameters
from tilebrot_service.http.requests import read_body, read_query
from tilebrot_service.http.responses import Answer
from tilebrot_service.http.state import service_of
from tilebrot_service.render.deadlines import deadline
from tilebrot_service.render.headers import descriptor_header, device_headers, valid_area_header
from tilebrot_service.schemas.base import printable, query_spelling
from tilebrot_service.schemas.matrices import BordersQuery

router = APIRouter(tags=["Matrices"])

RAW, NPY = MEDIA_TYPES["raw"], MEDIA_TYPES["npy"]
UNSTATED = ("", "application/x-www-form-urlencoded")  # what curl and urllib send unless they are told


@router.post(
    "/v1/borders",
    summary="Fill the borders of your own matrices",
    response_class=Response,
    responses=binary_responses("The same bytes, with only the border changed", (RAW, NPY), DEVICE_HEADERS),
    openapi_extra=parameters(BordersQuery) | binary_body(),
)
async def fill_borders(request: Request) -> Response:
    """The body is raw bytes, described by the query, or an npy file sent as `application/x-npy`.

    A border that does not fit is refused.
    """
    service = service_of(request)
    query = read_query(request, BordersQuery)
    media_type = _media_type(request, query)
    headers = [(b"content-type", media_type.encode())]
    with query_spelling():
        if media_type == NPY:
            query.check_npy()
            body = await read_body(request, service.settings.max_upload_bytes)
            matrices = query.rows_and_columns_last(view_npy(body))
        else:
            raw = query.raw_matrices()
            body = await read_body(request, service.settings.max_upload_bytes)
            matrices = raw.view(body)
            headers.append(descriptor_header(raw.descriptor, len(matrices), raw.data_type, raw.strides))
        fields = query.border_fields()
        assert fields  # the mode is required
        border = fields.for_elements(matrices.dtype)
    rows, columns = query.valid_area(border, *matrices.shape[-2:])
    framed = matrices[
        ...,
        rows.start - border.top : rows.stop + border.bottom,
        columns.start - border.left : columns.stop + border.right,
    ]
    async with deadline(service.settings.deadline_seconds, "send fewer or smaller matrices"):
        summary = await service.pool.fill_border(BorderJob(framed, border, query.device or None))
    headers += [valid_area_header(columns.start, rows.start, len(columns), len(rows)), *device_headers(summary)]
    return Answer(request, [body], headers, summary)


def _media_type(request: Request, query: BordersQuery) -> str:
    stated = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if stated in UNSTATED:
        return RAW if query.rows or query.columns else NPY
    if stated not in (RAW, NPY):
        raise about_fields(415, ("Content-Type", f"must be {RAW} or {NPY}, not {printable(stated)}"))
    return stated
