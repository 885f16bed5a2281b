"""Other programs' formulas, spelt as a request's `formula` and `power`."""

import re
from collections.abc import Sequence
from itertools import groupby
from math import prod
from typing import NamedTuple

from tilebrot_gpu.formulas.names import DEFAULT_FORMULA, NAMED
from tilebrot_gpu.formulas.program import LEAST_DEGREE, MOST_DEGREE, Program, degree_of
from tilebrot_gpu.formulas.text import MOST_STEPS, read_formula

# One step in Tilebrot's words, but with a number wherever it raises to a power, since steps may differ in that.
Step = tuple[str | int, ...]

FOLDS = ("absx", "absy", "negx", "negy")  # in the order in which other programs apply their switches

_NAMES = {named.words: name for name, named in NAMED.items()}
# A step whose products follow one another, and use nothing that was kept from before a fold or a turn.
_OTHERS = r"(?:(?:abs|neg|rot)\S+ )*"
_PRODUCTS = r"(?:(?:store|sqr|mul) )*"
_ONE_POWER = re.compile(
    rf"(?P<before>{_OTHERS})(?P<products>^{_PRODUCTS}|(?:sqr )*(?:store {_PRODUCTS})?)(?P<after>{_OTHERS})"
)


class Formula(NamedTuple):
    text: str = DEFAULT_FORMULA
    power: int = 2

    @property
    def program(self) -> Program:
        return read_formula(self.text, self.power)


MANDELBROT = Formula()


def another_formula(name: str) -> ValueError:
    return ValueError(f"another formula, {name}, which Tilebrot does not draw")


def one_step(words: str, power: int = 2) -> Formula:
    """`words` may also be a name."""
    if not LEAST_DEGREE <= power <= MOST_DEGREE:
        raise another_formula(f"power {power}")
    return Formula(_NAMES.get(words, words), power)


def hybrid(steps: Sequence[Step]) -> Formula:
    """The steps in the order in which they are taken from z = c."""
    steps = [_with_powers_joined(step) for step in steps]
    period = next(size for size in range(1, len(steps) + 1) if steps[size:] + steps[:size] == steps)
    if period > MOST_STEPS:
        raise another_formula(f"a hybrid of {period} steps (the most is {MOST_STEPS})")
    exponents = sorted({word for step in steps for word in step if isinstance(word, int)}) or [2]
    for exponent in exponents:
        one_step("pow", exponent)
    # Squaring makes a power of 2, so `pow` is best spent on another.
    power = next((exponent for exponent in exponents if exponent.bit_count() > 1), exponents[0])
    return Formula(",".join(one_step(_spelt(step, power)).text for step in steps[:period]), power)


def step_of(words: Sequence[str]) -> Step:
    """The step that some words make. A power that they spell out in products becomes a number."""
    match = _ONE_POWER.fullmatch("".join(f"{word} " for word in words))
    if not match or not re.search("sqr|mul", match["products"]):
        return tuple(2 if word == "sqr" else word for word in words)
    [products] = read_formula(match["products"], 2).steps
    return *match["before"].split(), degree_of(products), *match["after"].split()


def _with_powers_joined(step: Step) -> Step:
    joined: list[str | int] = []
    for are_powers, run in groupby(step, lambda word: isinstance(word, int)):
        words = list(run)
        joined += [prod(map(int, words))] if are_powers else words
    return tuple(word for word in joined if word != 1)


def _spelt(step: Step, power: int) -> str:
    words: list[str] = []
    for word, following in zip(step, (*step[1:], None), strict=False):
        if isinstance(word, str):
            words.append(word)
        elif word == power:
            words.append("pow")
        elif word.bit_count() == 1:
            words += ["sqr"] * (word.bit_length() - 1)
        elif following == "mul":  # spelling the power out would lose the kept value
            raise another_formula(f"a hybrid with products of both power {power} and power {word}")
        else:
            words += ["store", *("sqr mul" if digit == "1" else "sqr" for digit in f"{word:b}"[1:])]
    return " ".join(words)
