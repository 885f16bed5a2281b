"""From a command's options, with any file or link that they name, to a scene."""

import argparse
import mmap
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from gmpy2 import mpq

from tilebrot_service.locations import Location, read_locations
from tilebrot_service.offline import JobError
from tilebrot_service.offline.options import FIELD_OPTIONS, REGION_OPTIONS
from tilebrot_service.offline.scene import ANY_SIZE, Area, Scene, orientation_of
from tilebrot_service.palettes import hex_colors, resolve_palette
from tilebrot_service.palettes.files import read_palettes
from tilebrot_service.render.plan import plan_request
from tilebrot_service.schemas.base import field_names
from tilebrot_service.schemas.region import CenterRegion
from tilebrot_service.schemas.render import RenderRequest

T = TypeVar("T")

FULL_HD = (1920, 1080)

_LINK_VERSION = "1"
_MAPPED_BYTES = 2**24


def scene_from(options: argparse.Namespace, size: tuple[int, int] | None) -> Scene:
    """Without a `size`, it is that of the location file."""
    body = _place(options.place, options.entry)
    given = {name: value for name, value in vars(options).items() if value is not None}
    body |= {name: given[name] for name in FIELD_OPTIONS if name in given}
    if "palette" in given:
        body["palette"] = _palette(given["palette"])
    if size or "descriptor" not in body:
        columns, rows = size or FULL_HD
        body["descriptor"] = {"rows": rows, "columns": columns}
    region = body.get("region", {}) | {name: given[name] for name in (*REGION_OPTIONS, "mirror") if name in given}
    if "cx1" not in region:
        region = _whole_set(body) | region
    return Scene.read(body | {"region": region})


def _whole_set(body: dict[str, Any]) -> dict[str, object]:
    mandelbrot = "juliaRe" not in body and str(body.get("power", 2)).strip() == "2"
    re, height, width = (-0.7, 2.8, 3) if mandelbrot else (0, 3, 3.6)
    tallness = body["descriptor"]["rows"] / body["descriptor"]["columns"]
    return {"re": re, "im": 0, "span": round(max(height, width * tallness), 1)}


def _place(place: str | None, entry: str | None) -> dict[str, Any]:
    if place is None:
        return {}
    if place.lower().startswith(("http://", "https://", "#")):
        return _link(place)
    location = _choose(_read_file(Path(place), lambda data: read_locations(data, place, ANY_SIZE)), entry, place)
    if location.request is None:
        raise JobError(f"{place}: {location.name!r}: {location.refused}")
    for note in location.notes:
        print(f"tilebrot: note: {note}", file=sys.stderr)
    return _without_border(location.request)


def _link(link: str) -> dict[str, Any]:
    """Only the text of the link is read; its host is never asked."""
    # A plus here is a sign, as in 1e+3, and never a space.
    fields = dict(parse_qsl(link.partition("#")[2].replace("+", "%2B")))
    if not fields:
        raise JobError("a link from the viewer has its place after a #, as in #re=-0.75&im=0.1&span=0.01; quote it")
    if fields.pop("v", _LINK_VERSION) != _LINK_VERSION:
        raise JobError("a later Tilebrot made this link; upgrade to open it")
    region = {name: fields.pop(name) for name in field_names(CenterRegion) if name in fields}
    return fields | {"region": region}


def _read_file(path: Path, read: Callable[[bytes | memoryview], T]) -> T:
    """A poster may be larger than the memory, so a large file is mapped."""
    with path.open("rb") as file:
        large = path.stat().st_size > _MAPPED_BYTES
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)) if large else file.read()
    try:
        return read(data)
    except ValueError as error:
        raise JobError(f"{path}: {error}") from None


def _choose(locations: list[Location], entry: str | None, place: str) -> Location:
    drawable = [location for location in locations if location.request]
    if entry is None and len(drawable) == 1:
        return drawable[0]
    for fold in (str, str.casefold):
        if named := [location for location in locations if entry and fold(location.name) == fold(entry.strip())]:
            return named[0]
    cause = "has several locations" if entry is None else f"has no entry {entry!r}"
    raise JobError(f"{place} {cause}; give --entry one of {', '.join(repr(each.name) for each in drawable)}")


def _without_border(request: dict[str, Any]) -> dict[str, Any]:
    """A border that extends the fractal becomes part of the picture; any other is left off."""
    if "border" not in request:
        return request
    _, job = plan_request(RenderRequest.read(request, ANY_SIZE), ANY_SIZE)
    mode, top, right, bottom, left, _ = job.border
    area = Area(job.views[0], job.rows - top - bottom, job.columns - left - right, orientation_of(request["region"]))
    if mode == "extend":
        area = Area(
            area.view.moved(mpq(right - left, 2), mpq(bottom - top, 2)), job.rows, job.columns, area.orientation
        )
    return {name: value for name, value in request.items() if name != "border"} | area.as_json()


def _palette(text: str) -> str:
    try:
        resolve_palette(text)
    except ValueError:
        if Path(text).suffix:
            return ",".join(hex_colors(_read_file(Path(text), read_palettes)[0].colors))
    return text
