"""Places: requests from location files and from the viewer's links, and the view of a whole set."""

import mmap
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from tilebrot import png
from tilebrot.errors import Error
from tilebrot.parts import Request, Window
from tilebrot.sender import Sender

Location = dict[str, Any]  # an item of the answer of /v1/locations

REGION_FIELDS = ("re", "im", "span", "rotation", "mirror", "stretch", "stretchAngle")

_LINK_VERSION = "1"
_LONGEST_NAME = 255


def is_link(place: str) -> bool:
    return place.lower().startswith(("http://", "https://", "#"))


def read_link(link: str) -> Request:
    """Only the text of the link is read; its host is never asked."""
    # A plus here is a sign, as in 1e+3, and never a space.
    fields: Request = dict(parse_qsl(link.partition("#")[2].replace("+", "%2B")))
    if not fields:
        raise Error("a link from the viewer has its place after a #, as in #re=-0.75&im=0.1&span=0.01; quote it")
    if fields.pop("v", _LINK_VERSION) != _LINK_VERSION:
        raise Error("a later Tilebrot made this link; upgrade to open it")
    region = {name: fields.pop(name) for name in REGION_FIELDS if name in fields}
    return fields | {"region": region}


def read_locations(sender: Sender, path: Path) -> list[Location]:
    query = urlencode({"name": path.name[:_LONGEST_NAME]}, errors="replace")
    return list(_upload(sender, f"/v1/locations?{query}", path, _without_pixels(path))["locations"])


def read_palette(sender: Sender, path: Path) -> str:
    """The first palette in a file, as a render takes it."""
    return ",".join(_upload(sender, "/v1/palettes", path, path.read_bytes())["palettes"][0]["colors"])


def _upload(sender: Sender, route: str, path: Path, content: bytes) -> Any:
    try:
        return sender.json(route, content)
    except Error as error:
        if not error.errors:
            raise
        raise Error(f"{path}: {error.errors[0][1]}", error.status) from None


def _without_pixels(path: Path) -> bytes:
    """A poster may be larger than any upload, and than the memory."""
    with path.open("rb") as file:
        if (start := file.read(len(png.SIGNATURE))) != png.SIGNATURE:
            return start + file.read()
        picture = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return b"".join([start, *(whole for kind, whole in png.chunks(picture) if kind != b"IDAT")])


def whole_set(request: Request) -> dict[str, Any]:
    """A region that shows all of the request's set, in a picture of its shape."""
    mandelbrot = "juliaRe" not in request and str(request.get("power", 2)).strip() == "2"
    re, height, width = (-0.7, 2.8, 3) if mandelbrot else (0, 3, 3.6)
    whole = Window.of(request)
    return {"re": re, "im": 0, "span": round(max(height, width * whole.rows / whole.columns), 1)}
