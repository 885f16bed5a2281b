"""Places: requests from location files and from the viewer's links, and the view of a whole set."""

import io
import mmap
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from tilebrot.choices import word_in
from tilebrot.errors import Error
from tilebrot.parts import Request, Window
from tilebrot.png_chunks import SIGNATURE, chunks
from tilebrot.sender import Sender

Location = dict[str, Any]  # an item of the answer of /v1/locations

REGION_FIELDS = ("re", "im", "span", "rotation", "mirror", "stretch", "stretchAngle")

_LINK_VERSION = "1"
_LONGEST_NAME = 255
_MOST_BYTES = 2**23  # twice the longest text that a service reads
_ANY_SET = {"re": 0, "im": 0, "span": 4}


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
    with path.open("rb") as file:
        return locations_in(sender, _without_pixels(file), str(path))


def locations_in(sender: Sender, content: bytes, source: str) -> list[Location]:
    """Their sizes are the originals', however large."""
    query = urlencode({"name": Path(source).name[:_LONGEST_NAME], "anySize": "true"}, errors="replace")
    return list(_upload(sender, f"/v1/locations?{query}", source, content)["locations"])


def read_palette(sender: Sender, path: Path) -> str:
    """The first palette in a file, as a render takes it."""
    with path.open("rb") as file:
        return ",".join(_upload(sender, "/v1/palettes", str(path), file.read(_MOST_BYTES))["palettes"][0]["colors"])


def _upload(sender: Sender, route: str, source: str, content: bytes) -> Any:
    try:
        return sender.json(route, content)
    except Error as error:
        if not error.errors:
            raise
        raise Error(f"{source}: {error.errors[0][1]}", error.status) from None


def _without_pixels(file: io.BufferedReader) -> bytes:
    """A poster may be larger than any upload, and than the memory. Other files say what they are at their start."""
    start = file.read(_MOST_BYTES)
    if len(start) < _MOST_BYTES or not file.seekable():
        return start
    if start.startswith(SIGNATURE):
        picture = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return b"".join([SIGNATURE, *(whole for kind, whole in chunks(picture) if kind != b"IDAT")])
    from tilebrot import tiff

    return tiff.description_in(file) if start.startswith(tiff.SIGNATURES) else start


def whole_set(sender: Sender, request: Request) -> dict[str, Any]:
    """A region that shows all of the request's set, in a picture of its shape."""
    formula = " ".join((word_in(request, "formula") or "mandelbrot").split())
    named = "juliaRe" not in request and word_in(request, "power") in (None, "2")
    re, im, height, width = 0.0, 0.0, 3.0, 3.6
    if formula not in ("mandelbrot", "pow"):
        formulas = sender.json("/v1/formulas")["formulas"] if named else []
        home = next((each["home"] for each in formulas if formula in (each["name"], each["words"])), _ANY_SET)
        re, im, height, width = (float(home[name]) for name in ("re", "im", "span", "span"))
    elif named:
        re, height, width = -0.7, 2.8, 3.0
    whole = Window.of(request)
    return {"re": re, "im": im, "span": round(max(height, width * whole.rows / whole.columns), 1)}
