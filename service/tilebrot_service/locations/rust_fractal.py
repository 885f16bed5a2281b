"""rust-fractal's .toml files. They do not say which formula they are for, since that is fixed when it is built."""

import re

from tilebrot_service.locations.frame import Frame
from tilebrot_service.locations.place import WIDE, Draft, Entry, Place, iterations, number, positive
from tilebrot_service.locations.toml import toml_fields
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

SIGNATURE = re.compile(r"^[ \t]*(real|imag|zoom)[ \t]*=", re.MULTILINE | re.IGNORECASE)

_COLORING = ("palette", "palette_offset", "palette_iteration_span", "iteration_division", "coloring_type")


def entries(text: str) -> list[Entry]:
    return [Entry("", lambda: _read(toml_fields(text)))]


def _read(fields: Fields) -> Draft:
    frame = Frame(
        re=fields.get("real", number),
        im=fields.get("imag", number, 0),
        span=4 / fields.get("zoom", positive, 1),
        rotation=fields.get("rotate", parse_real, 0),
        mirror=True,
    )
    size = fields.get("image_width", parse_integer, WIDE[0]), fields.get("image_height", parse_integer, WIDE[1])
    place = Place(frame, fields.get("iterations", iterations, 1000), size=size)
    place.leave_out(name for name in _COLORING if name in fields)
    return place.draft()
