"""A formula as the instructions that orbits are traced by, so that no formula needs a kernel of its own."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from tilebrot_gpu.formulas.program import FOLDS, Program, Step, degree_of


class Code(IntEnum):
    BEGIN = 0  # of a step, whose degree is the operand
    SQUARE = 1
    COPY = 2  # z to a register
    MULTIPLY = 3  # z by a register
    TURN = 4  # multiplies by the factor, and may spoil the register
    FOLD_PART = 5  # x if the operand is 0, or else y
    NEGATE = 6  # likewise
    ADD = 7  # c, and goes on at the instruction that the operand names


class Register(IntEnum):
    """z itself is number 0."""

    CONSTANT = 1
    KEPT = 2
    OTHER = 3


class Instruction(NamedTuple):
    code: Code
    operand: int = 0
    factor: complex = 0


class Listing(NamedTuple):
    instructions: tuple[Instruction, ...]
    starts: tuple[int, ...]  # of each step
    folds: int  # the most in any step
    products: int  # likewise
    conformal: bool  # every step stretches all directions alike


@lru_cache(maxsize=256)
def listing_of(program: Program) -> Listing:
    instructions: list[Instruction] = []
    starts, products = [], 0
    for place, step in enumerate(program.steps, 1):
        starts.append(len(instructions))
        body = list(_body(step))
        following = len(instructions) + len(body) + 2 if place < len(program.steps) else 0
        instructions += [Instruction(Code.BEGIN, degree_of(step)), *body, Instruction(Code.ADD, following)]
        products = max(products, sum(each.code in (Code.SQUARE, Code.MULTIPLY, Code.TURN) for each in body))
    folds = max(sum(operation.word in FOLDS for operation in step) for step in program.steps)
    conformal = all(operation.word != "mul" for step in program.steps for operation in step)
    return Listing(tuple(instructions), tuple(starts), folds, products, conformal)


def _body(step: Step) -> Iterator[Instruction]:
    if next((operation.word for operation in step if operation.word in ("store", "mul")), None) == "mul":
        yield Instruction(Code.COPY, Register.KEPT)
    for operation in step:
        match operation.word:
            case "pow":
                yield from _raising(operation.exponent)
            case "store":
                yield Instruction(Code.COPY, Register.KEPT)
            case "mul":
                yield Instruction(Code.MULTIPLY, Register.KEPT)
            case "rot":
                yield Instruction(Code.TURN, Register.OTHER, operation.factor)
            case word:
                yield Instruction(Code.FOLD_PART if word in FOLDS else Code.NEGATE, int(word.endswith("y")))


def _raising(exponent: int) -> Iterator[Instruction]:
    if exponent.bit_count() > 1:
        yield Instruction(Code.COPY, Register.OTHER)
    for bit in f"{exponent:b}"[1:]:
        yield Instruction(Code.SQUARE)
        if bit == "1":
            yield Instruction(Code.MULTIPLY, Register.OTHER)
