"""Bands that leave the device deflated: the room that kernels/deflate.cl needs, and what it gives."""

from typing import NamedTuple, Self

from tilebrot_gpu.structs import Struct

SPAN = 32  # pixels of a row that are filtered together
LONGEST_CODE = 12  # bits
MACROS = {"SPAN": SPAN, "LONGEST_CODE": LONGEST_CODE}

_BLOCK_OVERHEAD = 256  # bytes: the code's description, and the end
_HEAD, _SPAN = Struct("deflate.cl", "StreamHead"), Struct("filter.h", "Span")


class Stream(NamedTuple):
    """Deflate blocks that end on a byte, refer to no others and are not final, so that streams can be strung."""

    blocks: bytes | memoryview
    adler: int
    length: int  # inflated

    @classmethod
    def in_band(cls, band: memoryview) -> Self:
        return cls(band[_HEAD.size :], *_HEAD.values(band))


def most_bytes(length: int) -> int:
    """For a band that inflates to this length."""
    return length * LONGEST_CODE // 8 + _BLOCK_OVERHEAD


def filtered_bytes(rows: int, columns: int) -> int:
    """The room that a band needs behind its elements, with some to align it."""
    return (rows * -(-columns // SPAN) + 1) * (4 * SPAN + _SPAN.size)
