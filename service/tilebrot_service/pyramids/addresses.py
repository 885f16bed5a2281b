"""A pyramid's URLs: making them, reading them back, and describing them for OpenAPI."""

from functools import lru_cache
from urllib.parse import quote

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from tilebrot_service.errors import about_fields
from tilebrot_service.formats import MEDIA_TYPES, PICTURE_FORMATS
from tilebrot_service.http.links import base_url
from tilebrot_service.http.openapi import Json, parameters, tile_responses
from tilebrot_service.http.requests import read_query
from tilebrot_service.http.signatures import PUBLIC, PYRAMIDS
from tilebrot_service.http.state import Service, service_of
from tilebrot_service.pyramids.ids import HOME, read_id
from tilebrot_service.pyramids.parts import PICTURE_EXTENSIONS
from tilebrot_service.pyramids.pyramid import Pyramid
from tilebrot_service.schemas.base import Reply, printable
from tilebrot_service.schemas.tiles import Hints, parse_index

EXTENSION_SCHEMA = {"type": "string", "enum": list(PICTURE_EXTENSIONS)}


class PyramidLinks(Reply):
    tilejson: str = Field(description="TileJSON 3.0")
    xyz: str = Field(description="The template that the TileJSON holds, for Leaflet, QGIS and GDAL")
    iiif: str = Field(description="The info.json of IIIF Image API 3.0")
    dzi: str = Field(description="The Deep Zoom descriptor")


def links_to(request: Request, id: str, signature: str | None) -> PyramidLinks:
    root = base_url(request) + (PUBLIC + quote(signature, safe="") if signature else PYRAMIDS)
    return PyramidLinks(
        tilejson=f"{root}/xyz/{id}.json",
        xyz=f"{root}/xyz/{id}/{{z}}/{{x}}/{{y}}.png",
        iiif=f"{root}/iiif/{id}/info.json",
        dzi=f"{root}/dzi/{id}.dzi",
    )


def own_links(request: Request) -> PyramidLinks:
    """To the pyramid that the request names, and public if its link was."""
    return links_to(request, request.path_params["id"], request.scope.get("signature"))


def pyramid_of(request: Request) -> Pyramid:
    """Every route of a pyramid must call this first, since a public link has no other check."""
    pyramid = _open(service_of(request), request.path_params["id"], request.scope.get("signature"))
    if request.scope["query_string"]:
        read_query(request, Hints)
    return pyramid


@lru_cache(maxsize=64)
def _open(service: Service, id: str, signature: str | None) -> Pyramid:
    if signature is not None:
        service.access.check_signature(id, signature)
    return Pyramid(read_id(id, service.settings), service.settings, public=signature is not None)


def path_index(request: Request, name: str, last: int) -> int:
    text = request.path_params[name]
    if not 0 <= (index := parse_index(text, name)) <= last:
        raise about_fields(404, (name, f"{printable(text)} is outside the pyramid; here it goes from 0 to {last}"))
    return index


def pyramid_parameters(**path: Json) -> Json:
    """`openapi_extra` for a route that calls `pyramid_of`."""
    meaning = f"From a link that POST {PYRAMIDS} gave, or {HOME} for the whole set"
    return parameters(Hints, id={"type": "string", "examples": [HOME], "description": meaning}, **path)


def picture_route(**path: Json) -> Json:
    """The arguments that describe a route which calls `serve_part`."""
    responses = tile_responses(MEDIA_TYPES[format] for format in PICTURE_FORMATS)
    return {"response_class": Response, "responses": responses, "openapi_extra": pyramid_parameters(**path)}


def index_schema(description: str, last: int, example: int) -> Json:
    return {"type": "integer", "minimum": 0, "maximum": last, "examples": [example], "description": description}
