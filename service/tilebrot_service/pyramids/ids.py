"""A pyramid's id, which holds its whole request, so that nothing is stored and any replica can serve it.

Version 1 is the digit 1 and then, in unpadded base64url, a zlib stream of a query string: the fields of the region
and of the request, sorted by name, less those at their defaults. People keep these ids, so that must never change.
"""

import base64
import zlib
from urllib.parse import parse_qsl, urlencode

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import Summary
from tilebrot_service.errors import about_fields
from tilebrot_service.pyramids.request import PyramidRequest
from tilebrot_service.render.settled import settled
from tilebrot_service.schemas.base import field_names, printable
from tilebrot_service.schemas.elements import RGBA8, pack_element
from tilebrot_service.schemas.limits import Limits
from tilebrot_service.schemas.region import CenterRegion
from tilebrot_service.schemas.render import RenderFields

HOME = "home"
VERSION = "1"

_HOME_REGION = {"re": 0, "im": 0, "span": 4}
_PICTURE_FIELDS = {*RenderFields.model_fields, "tile_size"} - {"value"}
_LONGEST_QUERY = 2**17  # bytes: more than the digits that a request line of 64 KiB can hold
_LONGEST_ID = 65_000  # leaves room in a request line for the rest of a link
_MOST_FIELDS = 100


def write_id(asked: PyramidRequest, summary: Summary | None = None) -> str:
    """Requests for the same pyramid get the same id, however they are spelt."""
    request = settled(asked, summary, one_view=False)
    fields = request.model_dump(mode="json", exclude_defaults=True, include=_PICTURE_FIELDS)
    fields |= request.square.model_dump(mode="json", exclude_defaults=True)
    fields["palette"] = fields["palette"].replace(",", " ")  # a space takes one character in a query
    for name in fields.keys() & {"insideValue", "undecidedValue"}:
        fields[name] = pack_element(fields[name], RGBA8, name).hex()
    if request.local_size:
        fields["localSize"] = "x".join(map(str, request.local_size))
    query = urlencode(sorted(field for field in fields.items() if field[1] != ""))
    # Digits are random, so looking for repeats in them only makes the stream longer.
    deflater = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    stream = deflater.compress(query.encode()) + deflater.flush()
    id = VERSION + base64.urlsafe_b64encode(stream).decode().rstrip("=")
    if len(id) > _LONGEST_ID:
        raise RefusedError("region", "makes links too long for a URL, with the other fields; give fewer digits")
    return id


def read_id(text: str, limits: Limits) -> PyramidRequest:
    """Anyone can forge an id, so its fields are checked as those of a POST are."""
    if text == HOME:
        return PyramidRequest.read({"region": _HOME_REGION}, limits)
    try:
        fields = _unpack(text)
    except (ValueError, zlib.error):
        detail = f"'{printable(text)}' is not a pyramid; copy a whole link from POST /v1/pyramids, or use {HOME}"
        raise about_fields(404, ("id", detail)) from None
    region = {name: fields.pop(name) for name in field_names(CenterRegion) if name in fields}
    return PyramidRequest.read({**fields, "region": region}, limits)


def _unpack(text: str) -> dict[str, str]:
    inflater = zlib.decompressobj()
    query = inflater.decompress(base64.urlsafe_b64decode(f"{text[1:]}=="), _LONGEST_QUERY)
    if text[:1] != VERSION or not inflater.eof or inflater.unused_data:  # at its end, zlib has checked the checksum
        raise ValueError
    return dict(parse_qsl(query.decode(), max_num_fields=_MOST_FIELDS))
