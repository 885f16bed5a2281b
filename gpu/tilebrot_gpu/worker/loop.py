"""What the worker needs to know of an iteration loop, direct or perturbed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from tilebrot_gpu.job import Formula

if TYPE_CHECKING:
    import pyopencl as cl

    from tilebrot_gpu.deep.references import Reference


class Variant(NamedTuple):
    """Everything about a request that needs a kernel of its own."""

    perturbed: bool = False
    power: int = 2
    julia: bool = False
    derivative: bool = False
    may_return: bool = False  # a Julia constant so large that z can leave the radius and come back within it

    @classmethod
    def of(cls, formula: Formula, perturbed: bool, derivative: bool) -> Self:
        power, julia, radius = formula
        may_return = julia is not None and abs(complex(*map(float, julia))) > radius**power - radius
        return cls(perturbed, power, julia is not None, derivative, may_return)


class Hardware(NamedTuple):
    """Everything about a device that shapes its kernels."""

    vector_width: int  # doubles in a CPU's vector register; 0 for a GPU, where a work-item takes one sample
    pairs: bool


class Loop(ABC):
    """A kernel `iterate(global Piece *pieces, global ulong *memory, ...)` that keeps the contract of piece.h."""

    source: str  # the file in kernels/
    macros: Mapping[str, int]  # LANES and the loop's own; POWER, JULIA, DERIVATIVE and PAIRS are added to them
    block: tuple[int, int]  # the columns and rows of samples that one work-item takes
    state_bytes: int  # to resume one sample: a multiple of 8
    cost: float  # a first guess at a step's time, against the plain direct loop's; launches correct it

    @abstractmethod
    def __init__(self, variant: Variant, hardware: Hardware) -> None: ...

    def arguments(
        self, queue: "cl.CommandQueue", reference: "Reference | None", formula: Formula | None
    ) -> Sequence[Any]:
        """The kernel's further arguments, for a launch whose pieces share this reference and formula."""
        return ()
