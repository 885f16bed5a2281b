"""What a pool and its workers say to each other, over a socket and a shared buffer of bands."""

import pickle
import struct
from collections.abc import Sequence
from functools import lru_cache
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
PULSE_SECONDS = 1.0  # a sound child process reports at least this often
MOST_MATRICES = 32  # in one piece
LENGTH = struct.Struct("<I")
READ_BYTES = 2**16  # at a time: the allocator maps and unmaps a much larger buffer for every read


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
    more_grids: tuple[bytes, ...] = ()  # for further matrices like it, whose rows follow its own in the band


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
    """The process is alive."""

    compiling: bool = False


class Launched(NamedTuple):
    """A round has ended. One of the pools that had pieces in it is told."""

    pieces: int
    seconds: float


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
Report = Ready | Pulse | Launched | Done | Failed

# Pickle takes longer to name and rebuild a class than to carry its contents. So the messages of every piece travel as
# plain tuples behind their place in this list, and a variant as a pickle that both ends remember.
_FREQUENT: list[type[Any]] = [Submit, Done, Release, Launched]
_PLACES = {kind: place for place, kind in enumerate(_FREQUENT)}
_VARIANT = Piece._fields.index("variant")
_pickled, _unpickled = lru_cache(maxsize=256)(pickle.dumps), lru_cache(maxsize=256)(pickle.loads)


def framed(messages: Sequence[Order | Report]) -> bytes:
    body = pickle.dumps([_flattened(message) for message in messages], pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body


def unframe(received: bytearray) -> list[Any]:
    """Takes every whole frame off the front of `received`."""
    messages = []
    while len(received) >= LENGTH.size and len(received) >= (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
        messages += [_restored(*flat) for flat in pickle.loads(received[LENGTH.size : end])]
        del received[:end]
    return messages


def _flattened(message: Any) -> tuple[int | None, Any]:
    if (place := _PLACES.get(type(message))) is None:
        return None, message
    fields = [*message]
    if type(message) is Submit:
        fields[1] = piece = [*message.piece]
        piece[_VARIANT] = _pickled(piece[_VARIANT])
    return place, fields


def _restored(place: int | None, fields: Any) -> Any:
    if place is None:
        return fields
    if (kind := _FREQUENT[place]) is Submit:
        piece = fields[1]
        piece[_VARIANT] = _unpickled(piece[_VARIANT])
        fields[1] = tuple.__new__(Piece, piece)
    return tuple.__new__(kind, fields)
