"""A formula's steps as operations on z. Steps are taken in turn, and c is added after each."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import numpy as np

LEAST_DEGREE, MOST_DEGREE = 2, 16

Word = Literal["absx", "absy", "negx", "negy", "pow", "store", "mul", "rot"]
FOLDS: tuple[Word, ...] = ("absx", "absy")


class Operation(NamedTuple):
    """`store` keeps z, and `mul` multiplies by what was kept, which begins as the step's input."""

    word: Word
    exponent: int = 0  # of `pow`
    degrees: float = 0.0  # of `rot`

    @property
    def factor(self) -> complex:
        """What `rot` multiplies by. Its parts are rounded to float32 as Fraktaler 3's are, and then count as exact."""
        return _turn(self.degrees)


Step = tuple[Operation, ...]


def degree_of(step: Step) -> int:
    degree = kept = 1
    for operation in step:
        if operation.word == "pow":
            degree *= operation.exponent
        elif operation.word == "mul":
            degree += kept
        elif operation.word == "store":
            kept = degree
    return degree


class Program(NamedTuple):
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, steps: list[Step]) -> Self:
        """One form for all spellings of a plain power or a repeated cycle, so that they share kernels and orbits."""
        steps = [(Operation("pow", degree_of(step)),) if _only_multiplies(step) else step for step in steps]
        period = next(size for size in range(1, len(steps) + 1) if steps == steps[:size] * (len(steps) // size))
        return cls(tuple(steps[:period]))

    @property
    def degrees(self) -> tuple[int, ...]:
        return _degrees(self)

    @property
    def power(self) -> int:
        """The highest degree of any step."""
        return max(self.degrees)

    @property
    def multiplications(self) -> float:
        """About how many complex ones a step takes."""
        operations = [operation for step in self.steps for operation in step]
        squarings = sum(operation.exponent.bit_length() - 1 for operation in operations if operation.word == "pow")
        return (squarings + sum(operation.word in ("mul", "rot") for operation in operations)) / len(self.steps)

    @property
    def keeps_angles(self) -> bool:
        """Whether every step surely does, as all do but those that multiply a value by its reflection."""
        kinds = [{operation.word for operation in step} for step in self.steps]
        return not any("mul" in words and words & {*FOLDS, "negx", "negy"} for words in kinds)

    @property
    def plain(self) -> bool:
        """Whether it is z^power + c, which has faster loops than formulas with folds, turns or several steps."""
        return len(self.steps) == len(self.steps[0]) == 1


def plain_power(power: int) -> Program:
    return Program(((Operation("pow", power),),))


def _only_multiplies(step: Step) -> bool:
    return all(operation.word in ("pow", "store", "mul") for operation in step)


@lru_cache(maxsize=1024)
def _turn(degrees: float) -> complex:
    angle = float(np.float32(degrees) * np.float32(math.pi) / np.float32(180))
    return complex(np.complex64(complex(math.cos(angle), math.sin(angle))))


@lru_cache(maxsize=256)
def _degrees(program: Program) -> tuple[int, ...]:
    return tuple(map(degree_of, program.steps))


MANDELBROT = plain_power(2)
