"""Which kernel a piece needs."""

from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.formulas.program import MANDELBROT, Program
from tilebrot_gpu.job import Formula

LEAST_TURNED = 0.999  # a turn's factor is rounded, so a step's turns may shrink z to this part of its size


class Variant(NamedTuple):
    """Everything about a request that needs a kernel of its own."""

    perturbed: bool = False
    program: Program = MANDELBROT
    julia: bool = False
    derivative: bool = False
    may_return: bool = False  # c is so large that z can leave the radius and come back within it


@lru_cache(maxsize=256)
def variant_of(formula: Formula, perturbed: bool, derivative: bool) -> Variant:
    program, julia, radius = formula
    least_next = radius ** min(program.degrees) * (1 if program.plain else LEAST_TURNED)
    may_return = (radius if julia is None else abs(complex(*map(float, julia)))) > least_next - radius
    return Variant(perturbed, program, julia is not None, derivative, may_return)
