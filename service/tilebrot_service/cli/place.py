"""From a command's options, with any file or link that they name, to a request."""

import argparse
import sys
from decimal import Decimal
from pathlib import Path

from tilebrot import places
from tilebrot.choices import COLOR_FIELDS, asks_for
from tilebrot.errors import Error, refusal
from tilebrot.parts import Request, batch_length, without
from tilebrot.sender import Sender
from tilebrot.spool import Spool
from tilebrot.steps import say
from tilebrot_service.cli.options import FIELD_OPTIONS

FULL_HD = (1920, 1080)

_SPAN_AT_ZOOM_1 = 4
_VIEW_FIELDS = ("re", "im", "span", "stretch", "stretchAngle", "formula", "power", "juliaRe", "juliaIm")
_FIELDS_OF_A_VALUE = ("value", "insideValue", "undecidedValue", "antialias", "border")


def request_from(
    options: argparse.Namespace, sender: Sender, size: tuple[int, int] | None, spool: Spool | None = None
) -> Request:
    """Without a `size`, it is that of the location file. `spool` is that of the job, if the command is one."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    if "zoom" in given:
        given["span"] = _span_at(given["zoom"])
    if Path(given.get("palette", "")).suffix:  # no name or list of colours has a full stop
        given["palette"] = places.read_palette(sender, Path(given["palette"]))
    request = read_place(sender, options.place, options.entry)
    if size or "descriptor" not in request:
        columns, rows = size or FULL_HD
        request["descriptor"] = {"rows": rows, "columns": columns}
    if "output" in given:
        request = _for_value(request, given)
    if started := spool and spool.job_of_version_1():
        request = _as_it_was_read(request, started, given)
    elif "maxIterations" in request and "maxIterations" not in given and _moves_the_view(request, given):
        say(f"note: The limit of {request.pop('maxIterations')} iterations was for another view, so auto is used")
    return _overridden(request, given, sender)


def _overridden(request: Request, given: Request, sender: Sender) -> Request:
    if given.keys() & COLOR_FIELDS:  # either takes the place of the other
        request = without(request, *COLOR_FIELDS)
    request = request | {name: given[name] for name in FIELD_OPTIONS if name in given}
    changes = {name: given[name] for name in places.REGION_FIELDS if name in given}
    if isinstance(region := request.get("region", {}), list):
        return request | {"region": [each | changes for each in region]}
    region = region | changes
    if "cx1" not in region and not region.keys() >= {"re", "im", "span"}:
        region = places.whole_set(sender, request) | region
    return request | {"region": region}


def _number(text: object) -> Decimal:
    from tilebrot_service.schemas.numbers import parse_decimal  # slow to import, and most commands need none

    return parse_decimal(text)


def _span_at(zoom: str) -> str:
    try:
        if (number := _number(zoom)) > 0:
            return str(_SPAN_AT_ZOOM_1 / number)
    except ValueError as error:
        raise refusal("zoom", str(error)) from None
    except ArithmeticError:
        raise refusal("zoom", f"{zoom} is far too small") from None
    raise refusal("zoom", f"must be more than 0, not {zoom}")


def _same(one: object, other: object) -> bool:
    try:
        return _number(one) == _number(other)
    except ValueError:
        return str(one).lower().split() == str(other).lower().split()


def _moves_the_view(request: Request, given: Request) -> bool:
    region = {} if batch_length(request) else request["region"]
    saved = {"formula": "mandelbrot", "power": 2, "stretch": 1, "stretchAngle": 0} | request | region
    return any(not _same(given[name], saved.get(name)) for name in _VIEW_FIELDS if name in given)


def _for_value(request: Request, given: Request) -> Request:
    """A place that was saved with colours may be wanted as numbers, or the other way about."""
    saved, suffix = asks_for(request), given["output"].suffix.lower()
    wanted = {"value": given.get("value") or ("count" if saved == "color" else saved)}
    if suffix != ".npy":
        wanted = {"value": given["value"]} if "value" in given else {}
    if suffix == ".exr" or asks_for(wanted) != saved:
        request = without(request, *_FIELDS_OF_A_VALUE) | {"descriptor": without(request["descriptor"], "dataType")}
    layout = without(request["descriptor"], "rowBytes", "rowAlignment", "matrixBytes")
    if "dataType" in given:
        layout["dataType"] = given["dataType"]
    return without(request, "format", "value") | wanted | {"descriptor": layout}


def _as_it_was_read(request: Request, started: Request, given: Request) -> Request:
    """A job of version 1 ends as it began, though a file now brings more with it, such as its colours."""
    if "place" not in given or places.is_link(given["place"]) or batch_length(request):
        return request
    centre = [name for name in ("re", "im") if name not in given]
    if "border" in request or all(_same(request["region"].get(name), started["region"].get(name)) for name in centre):
        fields = {name: started[name] for name in ("region", *FIELD_OPTIONS) if name in started}
        return fields | {"descriptor": request["descriptor"]}
    return request


def read_place(sender: Sender, place: str | None, entry: str | None) -> Request:
    if place is None:
        return {}
    if places.is_link(place):
        return places.read_link(place)
    if place == "-" or place.lstrip().startswith("{"):
        content = sys.stdin.buffer.read() if place == "-" else place.encode(errors="replace")
        locations = places.locations_in(sender, content, place := "PLACE")
    else:
        locations = places.read_locations(sender, Path(place))
    location = _choose(locations, entry, place)
    if "request" not in location:
        raise Error(f"{place}: {location['name']!r}: {location['refused']}")
    for note in location["notes"]:
        say(f"note: {note}")
    return without(location["request"], "window")


def _choose(locations: list[places.Location], entry: str | None, place: str) -> places.Location:
    drawable = [location for location in locations if "request" in location]
    if entry is None and len(drawable) == 1:
        return drawable[0]
    for fold in (str, str.casefold):
        if named := [location for location in locations if entry and fold(location["name"]) == fold(entry.strip())]:
            return named[0]
    cause = "has several locations" if entry is None else f"has no entry {entry!r}"
    raise Error(f"{place} {cause}; give --entry one of {', '.join(repr(each['name']) for each in drawable)}")
