"""Which kernel a piece needs."""

from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.formulas.program import MANDELBROT, Program
from tilebrot_gpu.job import Formula


class Variant(NamedTuple):
    """Everything about a request that needs a kernel of its own."""

    perturbed: bool = False
    program: Program = MANDELBROT
    julia: bool = False
    derivative: bool = False
    may_return: bool = False  # a Julia constant so large that z can leave the radius and come back within it


@lru_cache(maxsize=256)
def variant_of(formula: Formula, perturbed: bool, derivative: bool) -> Variant:
    program, julia, radius = formula
    if not program.plain:
        raise RefusedError("formula", "has no kernel; only z^power + c has")
    may_return = julia is not None and abs(complex(*map(float, julia))) > radius ** min(program.degrees) - radius
    return Variant(perturbed, program, julia is not None, derivative, may_return)
