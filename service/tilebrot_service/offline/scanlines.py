"""PNG's filtered rows, to pixels and back, fast enough that a poster costs little more than its render."""

import io
from typing import Literal

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from PIL import Image

from tilebrot_service.formats.png import Deflated, chunk, deflate_band, header
from tilebrot_service.locations.pictures import chunks
from tilebrot_service.offline import JobError

Pixels = NDArray[np.uint8]  # rows, columns and channels
Channels = Literal[3, 4]

_DAMAGED = "the service sent a damaged picture"
_SUB, _UP = 1, 2
_ZLIB_HEADER_BYTES = 2
_FLUSH = b"\x00\x00\xff\xff"  # an empty stored block, which ends on a byte
_EMPTY_LAST_BLOCK = b"\x03\x00"
_ENOUGH_FOR_A_BYTE = 1024  # a block starts with its code tables


def decode_into(pixels: Pixels, picture: bytes) -> None:
    """Reads a PNG of the same shape as `pixels`."""
    rows, columns, channels = pixels.shape
    try:
        data = isal_zlib.decompress(_stream(picture), bufsize=rows + pixels.size + 1)
        lines = np.frombuffer(data, np.uint8).reshape(rows, 1 + columns * channels)
        if not {*lines[:, 0].tobytes()} <= {_SUB, _UP}:  # Pillow knows every filter, but is several times as slow
            pixels[:] = np.asarray(Image.open(io.BytesIO(picture), formats=["PNG"]))
            return
    except (isal_zlib.error, OSError, ValueError) as error:  # type: ignore[misc]  # its stub calls it an instance
        raise JobError(f"{_DAMAGED}: {error}") from None
    above = np.zeros((columns, channels), np.uint8)
    for row, kind, change in zip(pixels, lines[:, 0].tobytes(), lines[:, 1:].reshape(pixels.shape), strict=True):
        above = np.add(above, change, out=row) if kind == _UP else np.cumsum(change, 0, np.uint8, out=row)


def band_of(pixels: Pixels) -> Deflated:
    """The first row refers only to itself, so these rows may follow any others."""
    rows, _, channels = pixels.shape
    lines = pixels.reshape(rows, -1)
    result = np.empty((rows, 1 + lines.shape[1]), np.uint8)
    result[0, 0], result[1:, 0] = _SUB, _UP
    result[0, 1:] = lines[0]
    result[0, 1 + channels :] -= lines[0, :-channels]
    np.subtract(lines[1:], lines[:-1], out=result[1:, 1:])
    return deflate_band(result.reshape(-1).data)


def band_in(picture: bytes, rows: int, columns: int, channels: Channels) -> Deflated | None:
    """A PNG's rows just as they are compressed, if they can follow other rows and be followed by more.

    That is so of a picture that the service has made in several bands, which saves inflating and deflating it again.
    """
    if not picture.startswith(header(rows, columns, channels)):
        return None
    stream = _stream(picture)
    blocks, adler = stream[_ZLIB_HEADER_BYTES : -len(_EMPTY_LAST_BLOCK) - 4], stream[-4:]
    if not stream.endswith(_FLUSH + _EMPTY_LAST_BLOCK + adler):
        return None
    if isal_zlib.decompressobj().decompress(stream[:_ENOUGH_FOR_A_BYTE], 1) != bytes([_SUB]):
        return None
    return Deflated(chunk(b"IDAT", blocks), int.from_bytes(adler), rows * (1 + columns * channels))


def _stream(picture: bytes) -> bytes:
    parts = list(chunks(memoryview(picture), {b"IDAT"}))
    if any(isal_zlib.crc32(content, isal_zlib.crc32(kind)) != checksum for kind, content, checksum in parts):
        raise JobError(f"{_DAMAGED}: its checksum is wrong")
    return b"".join(content for _, content, _ in parts)
