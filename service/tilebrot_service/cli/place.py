"""From a command's options, with any file or link that they name, to a request."""

import argparse
from pathlib import Path

from tilebrot.errors import Error
from tilebrot.parts import Request, without
from tilebrot.places import REGION_FIELDS, Location, is_link, read_link, read_locations, read_palette, whole_set
from tilebrot.sender import Sender
from tilebrot.steps import say
from tilebrot_service.cli.options import FIELD_OPTIONS

FULL_HD = (1920, 1080)


def request_from(options: argparse.Namespace, sender: Sender, size: tuple[int, int] | None) -> Request:
    """Without a `size`, it is that of the location file."""
    request = _place(sender, options.place, options.entry)
    given = {name: value for name, value in vars(options).items() if value is not None}
    request |= {name: given[name] for name in FIELD_OPTIONS if name in given}
    if Path(given.get("palette", "")).suffix:  # no name or list of colours has a full stop
        request["palette"] = read_palette(sender, Path(given["palette"]))
    if size or "descriptor" not in request:
        columns, rows = size or FULL_HD
        request = without(request, "window") | {"descriptor": {"rows": rows, "columns": columns}}
    region = request.get("region", {}) | {name: given[name] for name in REGION_FIELDS if name in given}
    return request | {"region": region if "cx1" in region else whole_set(request) | region}


def _place(sender: Sender, place: str | None, entry: str | None) -> Request:
    if place is None:
        return {}
    if is_link(place):
        return read_link(place)
    location = _choose(read_locations(sender, Path(place)), entry, place)
    if "request" not in location:
        raise Error(f"{place}: {location['name']!r}: {location['refused']}")
    for note in location["notes"]:
        say(f"note: {note}")
    return dict(location["request"])


def _choose(locations: list[Location], entry: str | None, place: str) -> Location:
    drawable = [location for location in locations if "request" in location]
    if entry is None and len(drawable) == 1:
        return drawable[0]
    for fold in (str, str.casefold):
        if named := [location for location in locations if entry and fold(location["name"]) == fold(entry.strip())]:
            return named[0]
    cause = "has several locations" if entry is None else f"has no entry {entry!r}"
    raise Error(f"{place} {cause}; give --entry one of {', '.join(repr(each['name']) for each in drawable)}")
