"""Tilebrot's own requests as places: those that its files carry, and the JSON that its routes take and give."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from gmpy2 import mpq

from tilebrot_gpu.job import RenderJob, Window
from tilebrot_service.formats.labels import REQUEST_VERSION
from tilebrot_service.locations.place import WIDE, Draft, Entry
from tilebrot_service.render.plan import plan_request
from tilebrot_service.render.settled import OF_THE_MACHINE
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.limits import Limits
from tilebrot_service.schemas.numbers import format_coordinate, format_exact, parse_json
from tilebrot_service.schemas.region import EdgeRegion
from tilebrot_service.schemas.render import RenderRequest
from tilebrot_service.schemas.window import WindowFields
from tilebrot_service.text_files import MOST_ENTRIES

SIGNATURE = re.compile(r'\A\s*\{\s*"')

# A place is a picture in any format, so how a request's answer was packed is no part of it.
_NOT_OF_A_PLACE = OF_THE_MACHINE | {"format", "value", "window"}
_OF_NUMBERS = ("insideValue", "undecidedValue", "border")


def entries(text: str) -> list[Entry]:
    try:
        document = parse_json(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the text is not a request, since it is not valid JSON: {printable(error, 100)}") from None
    items = document["locations"] if isinstance(document.get("locations"), list) else [document]
    if len(items) > MOST_ENTRIES:
        raise ValueError(f"the file has over {MOST_ENTRIES:,} entries; split it")
    return [Entry(str(item.get("name", "")) if isinstance(item, dict) else "", partial(_read, item)) for item in items]


def _read(item: Any) -> Draft:
    match item:
        case {"version": int(version)} if version > REQUEST_VERSION:
            raise ValueError(f"a later Tilebrot made this picture (format {printable(version)}); upgrade to open it")
        case {"request": dict(request), "notes": list(notes)}:
            return Draft(_with_size(request), [printable(note, 1000) for note in notes[:100]])
        case {"request": dict(request)}:
            return Draft(_with_size(request), [])
        case {"refused": str(cause)}:
            raise ValueError(printable(cause, 1000))
        case {"region": _}:  # a minibrot's answer has its period too
            return Draft(_with_size({name: value for name, value in item.items() if name != "period"}), [])
    raise ValueError("the JSON is not a request: it needs a region, or a request that has one")


def _with_size(request: dict[str, Any]) -> dict[str, Any]:
    return {"descriptor": {"rows": WIDE[1], "columns": WIDE[0]}} | request


def one_pixel_of(request: RenderRequest) -> RenderRequest:
    """Its plan checks all but the size, and rendering it settles auto, fit and equalize for the whole picture."""
    return request.model_copy(update={"window": WindowFields(rows=1, columns=1)})


def as_place(request: RenderRequest, limits: Limits) -> dict[str, Any]:
    """The body for a picture of just what this request shows, with a region by centre if pixels are square."""
    _, job = plan_request(one_pixel_of(request), limits)
    if isinstance(request.region, list) or job.julia_constants:
        raise ValueError("a batch; a place has one region, and at most one Julia constant")
    left_out = {*_NOT_OF_A_PLACE, *(_OF_NUMBERS if job.value != "color" else ()), *["border"] * bool(request.window)}
    body = {name: value for name, value in request.as_json().items() if name not in left_out}
    body["descriptor"] = {"rows": job.rows, "columns": job.columns}
    region, view = request.region, job.views[0]
    if isinstance(region, EdgeRegion) and view.pixel_width == view.pixel_height:
        body["region"] = _texts({"re": view.re, "im": view.im, "span": region.cy2 - region.cy1}, format_exact)
    if request.window:
        window = request.window.within(request.descriptor)
        body["region"] |= _shown_by(window, job, by_edges="cx1" in body["region"])
        body["descriptor"] = {"rows": window.rows, "columns": window.columns}
    return body


def _shown_by(window: Window, job: RenderJob, by_edges: bool) -> dict[str, str]:
    view, border = job.views[0], job.border
    halves_right = 2 * window.left + window.columns - (job.columns + border.left - border.right)
    halves_down = 2 * window.top + window.rows - (job.rows + border.top - border.bottom)
    re, im, *_ = view.moved(mpq(halves_right, 2), mpq(halves_down, 2))
    width, height = view.pixel_width * window.columns, view.pixel_height * window.rows
    edges = {"cx1": re - width / 2, "cy1": im - height / 2, "cx2": re + width / 2, "cy2": im + height / 2}
    numbers = edges if by_edges else {"re": re, "im": im, "span": height}
    return _texts(numbers, partial(format_coordinate, pixel=view.spacing))


def _texts(numbers: dict[str, mpq], write: Callable[[mpq], str]) -> dict[str, str]:
    return {name: write(number) for name, number in numbers.items()}
