"""The service's PNGs: taken apart, decoded, and strung together as the bands of a larger one."""

import io
import json
from collections.abc import Iterator

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from tilebrot.errors import Error
from tilebrot.labels import REQUEST_KEYWORD, request_document
from tilebrot.parts import Request
from tilebrot.png_chunks import (
    EMPTY_LAST_BLOCK,
    END,
    STREAM_START,
    SUB,
    UP,
    Band,
    chunk,
    chunks,
    content_of,
    header,
    is_sound,
    shape_of,
    tail,
)

Pixels = NDArray[np.uint8]  # rows, columns and channels

_DAMAGED = "the service sent a damaged picture"
_REQUEST_KEYWORD = REQUEST_KEYWORD.encode() + b"\0"
_BAND_PIXELS = 2**22


def _content(whole_chunk: memoryview) -> memoryview:
    if not is_sound(whole_chunk):
        raise Error(f"{_DAMAGED}: its checksum is wrong")
    return content_of(whole_chunk)


def request_in(picture: bytes) -> Request:
    for kind, whole in chunks(picture):
        if kind == b"tEXt" and (text := bytes(_content(whole))).startswith(_REQUEST_KEYWORD):
            return dict(json.loads(text.removeprefix(_REQUEST_KEYWORD))["request"])
    raise Error(f"{_DAMAGED}: it carries no request")


def head(sample: bytes, shape: tuple[int, ...], request: Request | None) -> bytes:
    """All that goes before the bands of a picture that is like `sample`, but for its shape and its request."""
    parts = [header(*shape)]
    parts += [bytes(whole) for kind, whole in chunks(sample) if kind not in (b"IHDR", b"tEXt", b"IDAT", b"IEND")]
    if request is not None:
        parts.append(chunk(b"tEXt", _REQUEST_KEYWORD + request_document(request).encode()))
    return b"".join([*parts, STREAM_START])


def encode(pixels: Pixels, sample: bytes, request: Request | None = None) -> Iterator[bytes | memoryview]:
    """The parts of a PNG that has the tags of `sample`."""
    rows, columns, _ = pixels.shape
    yield head(sample, pixels.shape, request)
    sums, step = [], max(1, _BAND_PIXELS // columns)
    for top in range(0, rows, step):
        data, adler, length = band_of(pixels[top : top + step])
        sums.append((adler, length))
        yield data
    yield tail(sums)


def decode(picture: bytes) -> Pixels:
    decode_into(pixels := np.empty(shape_of(picture), np.uint8), picture)
    return pixels


def decode_into(pixels: Pixels, picture: bytes) -> None:
    """Reads a PNG of the same shape as `pixels`."""
    rows, columns, channels = pixels.shape
    try:
        data = isal_zlib.decompress(_stream(picture), bufsize=rows + pixels.size + 1)
        lines = np.frombuffer(data, np.uint8).reshape(rows, 1 + columns * channels)
        if not {*lines[:, 0].tobytes()} <= {SUB, UP}:  # Pillow knows every filter, but is several times as slow
            from PIL import Image

            pixels[:] = np.asarray(Image.open(io.BytesIO(picture), formats=["PNG"]))
            return
    except (isal_zlib.error, OSError, ValueError) as error:  # type: ignore[misc]  # its stub calls it an instance
        raise Error(f"{_DAMAGED}: {error}") from None
    above = np.zeros((columns, channels), np.uint8)
    for row, kind, change in zip(pixels, lines[:, 0].tobytes(), lines[:, 1:].reshape(pixels.shape), strict=True):
        above = np.add(above, change, out=row) if kind == UP else np.cumsum(change, 0, np.uint8, out=row)


def band_of(pixels: Pixels) -> Band:
    """The first row refers only to itself, so these rows may follow any others."""
    rows, _, channels = pixels.shape
    lines = pixels.reshape(rows, -1)
    filtered = np.empty((rows, 1 + lines.shape[1]), np.uint8)
    filtered[0, 0], filtered[1:, 0] = SUB, UP
    filtered[0, 1:] = lines[0]
    filtered[0, 1 + channels :] -= lines[0, :-channels]
    np.subtract(lines[1:], lines[:-1], out=filtered[1:, 1:])
    data = filtered.reshape(-1).data
    deflater = isal_zlib.compressobj(1, wbits=-12)  # filtered rows repeat only nearby
    blocks = deflater.compress(data) + deflater.flush(isal_zlib.Z_SYNC_FLUSH)
    return Band(chunk(b"IDAT", blocks), isal_zlib.adler32(data), len(data))


def band_in(picture: bytes) -> Band:
    """A PNG's rows just as the service has compressed them: between a first and a last IDAT that hold no pixels."""
    rows, columns, channels = shape_of(picture)
    start, last_chunk = picture.find(STREAM_START), len(picture) - len(tail([]))
    ending = bytes(_content(memoryview(picture)[last_chunk : -len(END)]))
    if start < 0 or not ending.startswith(EMPTY_LAST_BLOCK):
        raise Error(_DAMAGED)
    adler = int.from_bytes(ending.removeprefix(EMPTY_LAST_BLOCK))
    return Band(memoryview(picture)[start + len(STREAM_START) : last_chunk], adler, rows * (1 + columns * channels))


def _stream(picture: bytes) -> bytes:
    return b"".join(_content(whole) for kind, whole in chunks(picture) if kind == b"IDAT")
