"""What a pool and its workers say to each other, over a socket and a shared buffer of bands."""

import pickle
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.job import Curve, Formula
from tilebrot_gpu.options import Arithmetic
from tilebrot_gpu.outcomes import Kept
from tilebrot_gpu.protocol.variant import Variant

# The shared buffer begins with the number of the piece that has the device to itself; bands follow.
SOLE_PIECE = struct.Struct("<q")
NO_PIECE, SEVERAL_PIECES = 0, -1
BANDS_START = 4096
LENGTH = struct.Struct("<I")


class Piece(NamedTuple):
    """Work of bounded size that ends in one band of output."""

    description: bytes  # the Grid, Paint and Frame of kernels/piece.h
    element_bytes: int  # of all its elements
    band_bytes: int
    variant: Variant | None = None  # None when `elements` or `kept` are given, and nothing is to be iterated
    columns: int = 0  # of samples
    rows: int = 0
    local_size: tuple[int, int] = (1, 1)
    limit: int = 0
    ceiling: int = 0  # if set, the limit climbs protocol.auto_limit, this far at most
    palette: bytes = b""
    curve: Curve = ()
    reference: Reference | None = None
    formula: Formula | None = None  # goes with a reference
    elements: bytes = b""
    keep: bool = False  # its outcomes, if they prove costly
    kept: Kept | None = None  # its outcomes from an earlier time


class Submit(NamedTuple):
    number: int
    piece: Piece
    suspect: bool = False  # it was there when a worker died, so it gets rounds of its own
    eager: bool = False  # worth a moment of polling, for it and for the next


class Cancel(NamedTuple):
    number: int


class Release(NamedTuple):
    """A band has been read, and its place may be used again."""

    start: int
    size: int


class Ready(NamedTuple):
    arithmetic: Arithmetic


class Pulse(NamedTuple):
    """The worker is alive, and has just finished a round or has nothing to do."""

    pieces: int = 0
    seconds: float = 0.0
    compiling: bool = False


class Done(NamedTuple):
    number: int
    start: int  # of its band
    size: int
    limit: int
    settled: bool  # False if the limit would have climbed past the ceiling
    undecided_pixels: int
    queue_seconds: float
    kernel_seconds: float
    kept: Kept | None = None


class Failed(NamedTuple):
    number: int  # 0 for the worker's own start
    error: Exception


Order = Submit | Cancel | Release
Report = Ready | Pulse | Done | Failed


def framed(messages: Sequence[Order | Report]) -> bytes:
    body = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body


def unframe(received: bytearray) -> list[Any]:
    """Takes every whole frame off the front of `received`."""
    messages = []
    while len(received) >= LENGTH.size and len(received) >= (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
        messages += pickle.loads(received[LENGTH.size : end])
        del received[:end]
    return messages
