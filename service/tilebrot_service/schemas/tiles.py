"""A tile's address and query."""

import re
from typing import Annotated

from gmpy2 import mpz
from pydantic import Field, PlainValidator, ValidationInfo, WithJsonSchema

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.view import MOST_STRETCH, Basis
from tilebrot_service.schemas.base import Model, printable
from tilebrot_service.schemas.border import BorderQuery
from tilebrot_service.schemas.descriptor import RowFields
from tilebrot_service.schemas.numbers import Positive, read_coordinate
from tilebrot_service.schemas.render import AnyFormat, Format, LocalSize, RenderFields

EXTENSIONS: dict[str, Format] = {
    "png": "png",
    "jpg": "jpeg",
    "jpeg": "jpeg",
    "webp": "webp",
    "raw": "raw",
    "npy": "npy",
}

_SHORT_INDEX = 100  # digits, up to which `int` is the quicker
_INDEX = re.compile(r"[+-]?[0-9]+")


def _basis(value: object, info: ValidationInfo) -> Basis:
    if not isinstance(value, str) or value.count(",") != 3:
        raise ValueError("must be four numbers with commas between and no decimal commas, such as 1,0,0,1")
    basis = Basis(*(read_coordinate(part, info) for part in value.split(",")))
    least, most = basis.scales if float(basis.determinant) else (0, 0)
    # Twice the room that a region has, since a client rounds the basis that it works out from one.
    if not 1 / (2 * MOST_STRETCH) <= least <= most <= 2 * MOST_STRETCH:
        raise ValueError(f"must multiply every length by between 1/{2 * MOST_STRETCH} and {2 * MOST_STRETCH}")
    return basis


BasisText = Annotated[Basis, PlainValidator(_basis), WithJsonSchema({"type": "string", "examples": ["1,0,0,1"]})]


class Hints(Model):
    """For proxies. They change nothing here."""

    near: str | None = Field(None, max_length=1024, description="Ignored: a load balancer may hash on it")
    v: str | None = Field(None, max_length=1024, description="Ignored: a site may change it to refresh a CDN")


class TileQuery(Hints, BorderQuery, RowFields, RenderFields):
    tile_size: Positive = Field(256, description="Pixels a side, before any border; a tile's area does not change")
    local_size: Annotated[LocalSize, WithJsonSchema({"type": "string", "pattern": r"^\d+x\d+$"})] | None = Field(
        None, description="The work-group's shape, such as 8x8. By default, tuned for the device"
    )
    format: AnyFormat | None = Field(None, description="If given, it must be the one that the extension names")
    basis: BasisText | None = Field(
        None, description="a,b,c,d: the point (u, v) of the tile grid then lies at a u + b v + i (c u + d v)"
    )


def parse_index(text: str, field: str) -> int:
    """An integer of any size: `int` itself stops at 4,300 digits."""
    if len(text) < _SHORT_INDEX and text.isascii() and text.isdigit():
        return int(text)
    if not _INDEX.fullmatch(text):
        raise RefusedError(field, f"must be an integer, not '{printable(text)}'")
    return int(mpz(text))
