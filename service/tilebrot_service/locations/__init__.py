"""Location files as render requests. The format is found from the content."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, ValidationError

from tilebrot_gpu.errors import RefusedError
from tilebrot_service.errors import as_problem
from tilebrot_service.http.openapi import shaped_like
from tilebrot_service.locations import fraktaler3, requests, rust_fractal, xaos
from tilebrot_service.locations.carriers import carried_by
from tilebrot_service.locations.fractint import reading as fractint
from tilebrot_service.locations.kalles import reading as kalles
from tilebrot_service.locations.place import Draft, Entry
from tilebrot_service.render.plan import plan_request
from tilebrot_service.render.sizes import MOST_SAMPLES_IN_A_ROW
from tilebrot_service.schemas.base import Reply, printable
from tilebrot_service.schemas.limits import DEFAULT_LIMITS, Limits
from tilebrot_service.schemas.place import PlaceRequest
from tilebrot_service.schemas.render import RenderRequest
from tilebrot_service.text_files import LONGEST_NAME, decode

_OURS = "Tilebrot"
# Those with the surest signs come first, since a file may quote a shader or a letter in which anything can stand.
_PROGRAMS = (
    (_OURS, requests.SIGNATURE, requests.entries),
    ("Fraktaler 3", fraktaler3.SIGNATURE, fraktaler3.entries),
    ("Kalles Fraktaler", kalles.SIGNATURE, kalles.entries),
    ("Fractint", fractint.SIGNATURE, fractint.entries),
    ("XaoS", xaos.SIGNATURE, xaos.entries),
    ("rust-fractal", rust_fractal.SIGNATURE, rust_fractal.entries),
)
_KNOWN = "Kalles Fraktaler .kfr, Fraktaler 3 .f3.toml, rust-fractal .toml, Fractint .par and XaoS .xpf files"
_MOST_CAUSES = 5  # in the message for a file with nothing to draw


class Location(Reply):
    name: str
    request: Annotated[dict[str, Any], shaped_like(PlaceRequest)] | None = Field(
        default=None, description="A body for /v1/render, /v1/pyramids or /v1/minibrots"
    )
    refused: str | None = Field(default=None, description="In place of request: why the entry cannot be drawn")
    notes: list[str] = Field(description="What the original drew differently")


def read_locations(
    data: bytes | memoryview, name: str = "", limits: Limits = DEFAULT_LIMITS, any_size: bool = False
) -> Iterator[Location]:
    """Each entry of a file; `name` is for one that has none. Raises `ValueError` at the end if none can be drawn."""
    carried = carried_by(memoryview(data))
    program, entries = _entries(decode(carried.text if carried else data))
    size = carried.size if carried and program != _OURS else None
    causes: list[str] = []
    for entry in entries:
        yield (location := _locate(entry, name or f"{program} location", size, limits, any_size))
        if location.refused:
            causes.append(f"{location.name}: " * (len(entries) > 1) + location.refused)
    if len(causes) == len(entries):
        more = f"; and {len(causes) - _MOST_CAUSES} more" if len(causes) > _MOST_CAUSES else ""
        raise ValueError("; ".join(causes[:_MOST_CAUSES]) + more or f"this {program} file has no entries")


def _entries(text: str) -> tuple[str, list[Entry]]:
    for program, signature, entries in _PROGRAMS:
        if signature.search(text):
            return program, entries(text)
    raise ValueError(f"no location was found; Tilebrot reads {_KNOWN}, its own requests, and pictures that carry one")


def _locate(entry: Entry, default_name: str, size: tuple[int, int] | None, limits: Limits, any_size: bool) -> Location:
    name = printable(entry.name or default_name, LONGEST_NAME)
    try:
        draft = entry.read()
        if size:
            draft.request["descriptor"] = {"rows": size[1], "columns": size[0]}
        return Location(name=name, request=_checked(draft, limits, any_size), notes=draft.notes)
    except (ValidationError, RefusedError) as error:
        return Location(name=name, refused=as_problem(error).detail, notes=[])
    except ValueError as error:
        return Location(name=name, refused=str(error), notes=[])


def _checked(draft: Draft, limits: Limits, any_size: bool) -> dict[str, Any]:
    """The request as a service with these limits takes it. What must give way to them is noted."""
    body, notes = draft
    if isinstance(wanted := body.get("maxIterations"), int) and wanted > limits.max_iterations:
        body["maxIterations"] = limits.max_iterations
        notes.append(f"The original's iteration limit is higher than this service's, {limits.max_iterations:,}")
    request = RenderRequest.read(body, limits)
    body = requests.as_place(request, limits)
    if any_size:
        return body

    rows, columns = body["descriptor"]["rows"], body["descriptor"]["columns"]
    samples = request.antialias**2
    most_pixels = min(limits.max_pixels, limits.max_samples // samples, limits.max_output_bytes // 4)
    most_columns = MOST_SAMPLES_IN_A_ROW // samples
    scale = min(limits.max_side / max(rows, columns), most_columns / columns, math.sqrt(most_pixels / (rows * columns)))
    if scale < 1:
        body["descriptor"] = {"rows": max(1, int(rows * scale)), "columns": max(1, int(columns * scale))}
        notes.append(f"The original has {columns:,} x {rows:,} pixels, which is more than one render may")
    if scale < 1 or request.window:
        plan_request(RenderRequest.read(body, limits), limits)
    return body
