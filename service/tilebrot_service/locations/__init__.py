"""Location files as render requests. The format is found from the content."""

import math
from typing import Any

from pydantic import Field, ValidationError

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.errors import as_problem
from tilebrot_service.formats.png import REQUEST_KEYWORD, SIGNATURE
from tilebrot_service.locations import fractint, fraktaler3, kalles, rust_fractal, xaos
from tilebrot_service.locations.pictures import own_request, picture_size, picture_text
from tilebrot_service.locations.place import Draft, Entry
from tilebrot_service.render.plan import plan_request
from tilebrot_service.schemas.base import Reply, printable
from tilebrot_service.schemas.limits import DEFAULT_LIMITS, Limits
from tilebrot_service.schemas.numbers import format_exact
from tilebrot_service.schemas.region import EdgeRegion
from tilebrot_service.schemas.render import RenderRequest
from tilebrot_service.text_files import LONGEST_NAME, decode

# Those with the surest signs come first, since a file may quote a shader or a letter in which anything can stand.
_PROGRAMS = (
    ("Fraktaler 3", fraktaler3.SIGNATURE, fraktaler3.entries),
    ("Kalles Fraktaler", kalles.SIGNATURE, kalles.entries),
    ("Fractint", fractint.SIGNATURE, fractint.entries),
    ("XaoS", xaos.SIGNATURE, xaos.entries),
    ("rust-fractal", rust_fractal.SIGNATURE, rust_fractal.entries),
)
_KNOWN = "Kalles Fraktaler .kfr, Fraktaler 3 .f3.toml, rust-fractal .toml, Fractint .par and XaoS .xpf"


class Location(Reply):
    name: str
    request: dict[str, Any] | None = Field(default=None, description="A body for /v1/render")
    refused: str | None = Field(default=None, description="In place of request: why the entry cannot be drawn")
    notes: list[str] = Field(description="What the original drew differently")


def read_locations(data: bytes | memoryview, name: str = "", limits: Limits = DEFAULT_LIMITS) -> list[Location]:
    """Every entry of a file; `name` is for one that has none. Raises `ValueError` unless at least one can be drawn."""
    data = memoryview(data)
    if data[: len(SIGNATURE)] == SIGNATURE:
        program, entries, size = _picture_entries(data)
    else:
        (program, entries), size = _text_entries(decode(data)), None
    locations = [_locate(entry, name or f"{program} location", size, limits) for entry in entries]
    if not any(location.request for location in locations):
        causes = [f"{each.name}: " * (len(locations) > 1) + str(each.refused) for each in locations[:5]]
        more = f"; and {len(locations) - 5} more" if len(locations) > 5 else ""
        raise ValueError("; ".join(causes) + more or f"this {program} file has no entries")
    return locations


def _text_entries(text: str) -> tuple[str, list[Entry]]:
    for program, signature, entries in _PROGRAMS:
        if signature.search(text):
            return program, entries(text)
    raise ValueError(f"no location was found; Tilebrot reads {_KNOWN} files, and PNGs that carry one")


def _picture_entries(data: memoryview) -> tuple[str, list[Entry], tuple[int, int] | None]:
    if (own := picture_text(data, REQUEST_KEYWORD)) is not None:
        return "Tilebrot", [Entry("", lambda: own_request(own))], None
    if (comment := picture_text(data, "Comment")) is not None:
        return *_text_entries(decode(comment)), picture_size(data)
    raise ValueError("this PNG carries no location; editors and web sites often strip it, so try the original")


def _locate(entry: Entry, default_name: str, size: tuple[int, int] | None, limits: Limits) -> Location:
    name = printable(entry.name or default_name, LONGEST_NAME)
    try:
        draft = entry.read()
        if size:
            draft.request["descriptor"] = {"rows": size[1], "columns": size[0]}
        return Location(name=name, request=_checked(draft, limits), notes=draft.notes)
    except (ValidationError, RefusedError) as error:
        return Location(name=name, refused=as_problem(error).detail, notes=[])
    except ValueError as error:
        return Location(name=name, refused=str(error), notes=[])


def _checked(draft: Draft, limits: Limits) -> dict[str, Any]:
    """The request as a service with these limits takes it. What must give way to them is noted."""
    body, notes = draft
    if isinstance(wanted := body.get("maxIterations"), int) and wanted > limits.max_iterations:
        body["maxIterations"] = limits.max_iterations
        notes.append(f"The original's iteration limit is higher than this service's, {limits.max_iterations:,}")
    request = RenderRequest.read(body, limits)
    body = request.as_json()

    rows, columns = request.descriptor.rows, request.descriptor.columns
    most_pixels = min(limits.max_pixels, limits.max_samples // request.antialias**2, limits.max_output_bytes // 4)
    scale = min(limits.max_side / max(rows, columns), math.sqrt(most_pixels / (rows * columns)))
    if scale < 1:
        body["descriptor"] |= {"rows": max(1, int(rows * scale)), "columns": max(1, int(columns * scale))}
        notes.append(f"The original has {columns:,} x {rows:,} pixels, which is more than one render may")
        request = RenderRequest.read(body, limits)

    view = plan_request(request, limits)[1].views[0]
    if isinstance(edges := request.region, EdgeRegion) and view.pixel_width == view.pixel_height:
        region = {"re": view.re, "im": view.im, "span": edges.cy2 - edges.cy1}
        body["region"] = {name: format_exact(value) for name, value in region.items()}
    return body
