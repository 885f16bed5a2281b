"""What the worker needs to know of an iteration loop, direct or deep."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyopencl as cl

from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.job import Formula
from tilebrot_gpu.protocol.variant import Variant


class Hardware(NamedTuple):
    """Everything about a device that shapes its kernels."""

    vector_width: int  # doubles in a CPU's vector register; 0 for a GPU, where a work-item takes one sample
    pairs: bool


class Loop(ABC):
    """A kernel `iterate(global Piece *pieces, global ulong *memory, ...)` that keeps the contract of piece.h."""

    source: str  # the file in kernels/
    macros: Mapping[str, int]  # LANES and the loop's own; the variant's and PAIRS are added to them
    block: tuple[int, int]  # the columns and rows of samples that one work-item takes
    state_bytes: int  # to resume one sample: a multiple of 8
    cost: float  # a first guess at a step's time, against the plain direct loop's; launches correct it
    helper_sources: Sequence[str] = ()  # files with kernels that prepare its arguments
    helpers: Sequence[cl.Program] = ()  # those, once they are compiled

    @abstractmethod
    def __init__(self, variant: Variant, hardware: Hardware) -> None: ...

    def arguments(self, queue: cl.CommandQueue, reference: Reference | None, formula: Formula | None) -> Sequence[Any]:
        """The kernel's further arguments, for a launch whose pieces share this reference and formula."""
        return ()

    def arguments_are_slow(self, reference: Reference | None, formula: Formula | None) -> bool:
        """Whether `arguments` would take longer than a round. Another thread may then call it ahead of the launch."""
        return False
