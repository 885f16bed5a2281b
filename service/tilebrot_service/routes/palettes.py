"""The built-in palettes, and palette files of other programs."""

from collections.abc import Iterator
from functools import cache

from fastapi import APIRouter, Request, Response
from pydantic import Field

from tilebrot_service.http.openapi import binary_body, parameters
from tilebrot_service.http.requests import read_query
from tilebrot_service.http.state import service_of
from tilebrot_service.http.uploads import UploadQuery, answer_upload
from tilebrot_service.palettes import hex_colors
from tilebrot_service.palettes.builtin import BUILTIN, DEFAULT_PALETTE, builtin_colors
from tilebrot_service.palettes.files import read_palettes
from tilebrot_service.schemas.base import Model, Reply, printable
from tilebrot_service.text_files import LONGEST_NAME, MOST_TEXT_BYTES

router = APIRouter(tags=["Files"])


class Palette(Reply):
    name: str
    colors: list[str] = Field(description="rrggbb, evenly spaced and cyclic. With commas between, a render's palette")


class Palettes(Reply):
    palettes: list[Palette]


class BuiltinPalette(Palette):
    description: str
    color_blind_safe: bool = Field(description="Whether it keeps its contrasts under red-green colour blindness")


class BuiltinPalettes(Reply):
    default: str = Field(description="The name of the default, which is also listed first")
    palettes: list[BuiltinPalette]


@router.get("/v1/palettes", summary="List the built-in palettes", response_model=BuiltinPalettes)
async def list_palettes(request: Request) -> Response:
    """A render takes any of these names as its `palette`."""
    read_query(request, Model)
    return Response(_builtin_json(), media_type="application/json")


@cache
def _builtin_json() -> str:
    palettes = [
        BuiltinPalette(
            name=name,
            colors=hex_colors(builtin_colors(name)),
            description=palette.description,
            color_blind_safe=palette.color_blind_safe,
        )
        for name, palette in BUILTIN.items()
    ]
    return BuiltinPalettes(default=DEFAULT_PALETTE, palettes=palettes).model_dump_json()


@router.post(
    "/v1/palettes",
    summary="Read a palette file",
    response_model=Palettes,
    openapi_extra=parameters(UploadQuery) | binary_body(),
)
async def read_palette_file(request: Request) -> Response:
    """The body is a .map, .par, .gpl, .ggr, .kfp or .ugr file. Gradients are sampled at 256 points."""
    name = read_query(request, UploadQuery).name
    limit = min(MOST_TEXT_BYTES, service_of(request).settings.max_upload_bytes)
    return await answer_upload(request, limit, "palettes", lambda body: _read(body, name))


def _read(body: memoryview, name: str) -> Iterator[Palette]:
    for palette in read_palettes(body):
        yield Palette(
            name=printable(palette.name or name or "Palette", LONGEST_NAME), colors=hex_colors(palette.colors)
        )
