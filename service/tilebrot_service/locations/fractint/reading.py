"""A .par file as places."""

from collections.abc import Collection
from functools import partial

from tilebrot_service.locations.fractint.colors import add_colors
from tilebrot_service.locations.fractint.frames import frame_of, picture_size
from tilebrot_service.locations.fractint.types import fractal_of
from tilebrot_service.locations.place import Draft, Entry, Place, iterations
from tilebrot_service.palettes.fractint import PAR_SIGNATURE, is_definition, par_settings
from tilebrot_service.schemas.base import printable
from tilebrot_service.text_files import Block, Fields, named_blocks

SIGNATURE = PAR_SIGNATURE

_DEFAULT_ITERATIONS = 150


def entries(text: str) -> list[Entry]:
    blocks = list(named_blocks(text))
    own_formulas = {block.name.lower()[4:].partition("(")[0].strip() for block in blocks if is_definition(block)}
    return [Entry(block.name, partial(_read, block, own_formulas)) for block in blocks if not is_definition(block)]


def _read(block: Block, own_formulas: Collection[str]) -> Draft:
    settings = par_settings(block)
    fields = Fields({name: value.lower() for name, value in settings.items()})
    _check_is_place(fields)
    kind, formula, julia = fractal_of(fields, own_formulas)
    size = picture_size(fields)
    frame = frame_of(fields, kind.home, size)
    limit = fields.get("maxiter", iterations, _DEFAULT_ITERATIONS)
    place = Place(frame.conjugated() if kind.mirrored else frame, limit, formula, julia, size)
    add_colors(place, fields, settings.get("colors", ""))
    return place.draft()


def _check_is_place(fields: Fields) -> None:
    if not fields.get("3d", str, "no").startswith("n"):
        raise ValueError("3D transform settings, with no location of their own")
    if "filename" in fields and not ("type" in fields and ("corners" in fields or "center-mag" in fields)):
        raise ValueError(f"the place is in another file (filename={fields.get('filename', printable)})")
    if not any(name in fields for name in ("reset", "type", "corners", "center-mag")):
        raise ValueError("settings alone, with no location")
    if fields.get("passes", str, "").startswith("o"):
        raise ValueError("a plot of orbits (passes=o), which Tilebrot does not draw")
