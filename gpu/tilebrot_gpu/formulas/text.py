"""A formula as people write it: steps with commas between, each a name or some words."""

import difflib
import re
from functools import lru_cache
from typing import cast, get_args

from tilebrot_gpu.formulas.names import NAMED
from tilebrot_gpu.formulas.program import LEAST_DEGREE, MOST_DEGREE, Operation, Program, Step, Word, degree_of

MOST_STEPS, MOST_WORDS = 16, 32
WORDS = ("sqr", *(word for word in get_args(Word) if word != "rot"))
MOST_DEGREES = 1e6  # of a turn

_STEP_SEPARATOR = re.compile(r",(?![^{}]*\})")  # a comma in braces is a decimal comma
_WORD = re.compile(r"rot\s*\{[^{}]*\}|\S+")
_TURN = re.compile(r"rot\s*\{\s*([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[ +-]?\d+)?)\s*\}", re.ASCII)


def tidy_formula(text: str) -> str:
    """The same formula in lower case with single spaces. Raises `ValueError` with the word at fault."""
    steps = _STEP_SEPARATOR.split(text.lower().replace("\N{MINUS SIGN}", "-"))
    if len(steps) > MOST_STEPS:
        raise ValueError(f"has {len(steps)} steps; the most is {MOST_STEPS}")
    return ",".join(map(_tidy_step, steps))


@lru_cache(maxsize=256)
def read_formula(text: str, power: int) -> Program:
    """`power` is the exponent of each `pow`. Raises `ValueError` with the word or step at fault."""
    steps: list[Step] = []
    for step in tidy_formula(text).split(","):
        steps.append(tuple(_operation(word, power) for word in (NAMED[step].words if step in NAMED else step).split()))
        if not LEAST_DEGREE <= (degree := degree_of(steps[-1])) <= MOST_DEGREE:
            advice = "add pow or sqr" if degree < LEAST_DEGREE else "lower the power, or multiply less"
            raise ValueError(
                f"the step '{step}' has degree {degree}, but must have {LEAST_DEGREE} to {MOST_DEGREE}; {advice}"
            )
    return Program.of(steps)


def _tidy_step(step: str) -> str:
    words = _WORD.findall(step)
    if (name := "-".join(words).replace("_", "-")) in NAMED:
        return name
    if not words:
        raise ValueError("has an empty step; give a name such as burning-ship, or words such as absx absy pow")
    if len(words) > MOST_WORDS:
        raise ValueError(f"has a step of {len(words)} words; the most is {MOST_WORDS}")
    return " ".join(map(_tidy_word, words))


def _tidy_word(word: str) -> str:
    if word in WORDS:
        return word
    shown = ascii(word[:40])
    if turn := _TURN.fullmatch(word):
        degrees = float(turn[1].replace(",", ".").replace(" ", "+"))  # a query turns + into a space
        if abs(degrees) > MOST_DEGREES:
            raise ValueError(f"{shown} turns too far; the most is {MOST_DEGREES:,.0f} degrees")
        return f"rot{{{degrees!r}}}".replace(".0}", "}")
    if word.startswith("rot"):
        raise ValueError(f"{shown} is not a turn; give the degrees in braces, as in rot{{30}}")
    if word in NAMED:
        raise ValueError(f"{shown} is a whole step; put commas between steps, or use its words: {NAMED[word].words}")
    if word == "add":
        raise ValueError(f"{shown} is not needed, since c is added after every step; leave it out")
    [nearest] = difflib.get_close_matches(word[:40], [*WORDS, *NAMED], 1, cutoff=0)
    raise ValueError(f"{shown} is neither a word nor a name of a formula; did you mean {nearest}?")


def _operation(word: str, power: int) -> Operation:
    if word in ("pow", "sqr"):
        return Operation("pow", power if word == "pow" else 2)
    if word.startswith("rot"):
        return Operation("rot", degrees=float(word[4:-1]))
    return Operation(cast(Word, word))
