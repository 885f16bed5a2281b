"""`HybridFormula`, which nests four separators.

    formula  = loop's first stanza / stanza / stanza ...
    stanza   = repeats | line | line ...          the lines feed one another, and then c is added
    line     = operator ; operator ; mode         both operators take the line's input
    operator = absX,absY,negX,negY,power,re,im    (re + i im) times that power of the folded input

The program starts at z = 0, so its first stanza is spent on reaching c, where Tilebrot starts.
"""

import cmath
import math
import re
from itertools import compress, cycle
from typing import NamedTuple, Self

from tilebrot_gpu.formulas import program
from tilebrot_service.locations.formulas import FOLDS, Formula, Step, another_formula, hybrid, step_of
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real

_ADD, _SUBTRACT, _MULTIPLY = range(3)
_MOST_SLOTS = 1024  # far more than a formula of Tilebrot's can have, unless they repeat
_LONGEST_TEXT = 2**16

# What one line can do: a turn, or else folds and a power, which may then be multiplied by the line's input.
_FOLDS_AND_POWER = "".join(f"({fold} )?" for fold in FOLDS) + r"(?:(?P<power>\d+) )?"
_PRODUCT = re.compile(rf"(?:store |^){_FOLDS_AND_POWER}(?P<products>(?:mul )+)")
_SINGLE = re.compile(rf"(?=abs|neg|\d){_FOLDS_AND_POWER}")
_TURN = re.compile(r"rot\{(\S+)\} ")


class _Operator(NamedTuple):
    folds: tuple[str, ...] = ()
    power: int = 0
    factor: complex = 0

    @classmethod
    def read(cls, text: str) -> Self:
        if len(parts := text.split(",")) != len(FOLDS) + 3:
            raise ValueError(f"HybridFormula: '{printable(text)}' is not an operator of 7 numbers")
        *switches, power, re, im = parts
        folds = compress(FOLDS, map(parse_integer, switches))
        return cls(tuple(folds), parse_integer(power), complex(parse_real(re), parse_real(im)))

    def __str__(self) -> str:
        switches = (int(fold in self.folds) for fold in FOLDS)
        return ",".join(f"{part:.17g}" for part in (*switches, self.power, self.factor.real, self.factor.imag))


def read_hybrid(text: str) -> Formula:
    if len(text) > _LONGEST_TEXT:
        raise _lacking(f"of {len(text):,} characters")
    start, *stanzas = text.split("/")
    if not 0 <= (loop_start := parse_integer(start)) < len(stanzas):
        raise ValueError(f"HybridFormula: its loop starts at stanza {loop_start} of {len(stanzas)}")
    runs = [_stanza(stanza) for stanza in stanzas]
    if len({step for step, _ in runs}) == 1:
        return hybrid([runs[0][0]])
    if sum(repeats for _, repeats in runs) > _MOST_SLOTS:
        raise _lacking(f"of over {_MOST_SLOTS:,} steps")
    lead_in, loop = (
        [step for step, count in part for _ in range(count)] for part in (runs[:loop_start], runs[loop_start:])
    )
    taken = (lead_in + loop + loop)[1:]
    steps = taken[: len(loop)]
    if any(step != repeated for step, repeated in zip(taken, cycle(steps))):
        raise _lacking("with steps before its loop")
    return hybrid(steps)


def _lacking(what: str) -> ValueError:
    return another_formula(f"a hybrid {what} (HybridFormula)")


def _stanza(text: str) -> tuple[Step, int]:
    repeats, *lines = text.split("|")
    if (count := parse_integer(repeats)) < 1:
        raise ValueError(f"HybridFormula: a stanza is repeated {count} times")
    return tuple(word for line in lines for word in _line(line)), count


def _line(text: str) -> Step:
    if len(parts := text.split(";")) != 3:
        raise ValueError(f"HybridFormula: '{printable(text)}' is not two operators and a mode")
    first, second, mode = _Operator.read(parts[0]), _Operator.read(parts[1]), parse_integer(parts[2])
    if mode in (_ADD, _SUBTRACT) and not second.factor:
        return _powered(first) + _factor(first.factor)
    if mode != _MULTIPLY:
        raise _lacking("with a sum or a quotient")
    plain, folded = (second, first) if first.folds else (first, second)
    if plain.folds == folded.folds or not plain.power:
        return _powered(folded._replace(power=plain.power + folded.power)) + _factor(plain.factor * folded.factor)
    if plain.folds or not 0 < plain.power <= program.MOST_DEGREE:
        raise _lacking("that multiplies two different folds, or high powers")
    return "store", *_powered(folded), *["mul"] * plain.power, *_factor(plain.factor * folded.factor)


def _powered(operator: _Operator) -> Step:
    if operator.power < 1:
        raise _lacking(f"with power {operator.power}")
    return *operator.folds, operator.power


def _factor(factor: complex) -> Step:
    if factor in (1, -1):
        return () if factor == 1 else ("negx", "negy")
    turned = math.degrees(cmath.phase(factor))
    for degrees in (round(turned + whole, places) for places in range(7) for whole in (0, 360, -360)):
        if program.Operation("rot", degrees=degrees).factor == factor:
            return (f"rot{{{degrees}}}",)
    raise _lacking(f"with the factor {factor.real:g}{factor.imag:+g}i")


def write_hybrid(steps: tuple[program.Step, ...]) -> str:
    """Raises `ValueError` for a step that lines cannot hold."""
    return "/".join(["0", *("|".join(["1", *_lines(step)]) for step in (steps[-1], *steps[:-1]))])


def _lines(step: program.Step) -> list[str]:
    text, position, lines = "".join(f"{word} " for word in _words(step)), 0, []
    while position < len(text):
        if match := _PRODUCT.match(text, position):
            lines.append(f"{_Operator((), match['products'].count('mul'), 1)};{_matched(match)};{_MULTIPLY}")
        elif match := _SINGLE.match(text, position):
            lines.append(f"{_matched(match)};{_Operator()};{_ADD}")
        elif match := _TURN.match(text, position):
            factor = program.Operation("rot", degrees=float(match[1])).factor
            lines.append(f"{_Operator((), 1, factor)};{_Operator()};{_ADD}")
        else:
            raise ValueError("a .kfr file can multiply only by the input of one run of folds and one power")
        position = match.end()
    return lines


def _words(step: program.Step) -> Step:
    words = [f"rot{{{each.degrees}}}" if each.word == "rot" else each.word for each in step]
    if all(each.exponent == 2 for each in step if each.word == "pow"):
        return step_of(["sqr" if word == "pow" else word for word in words])
    return tuple(each.exponent or word for each, word in zip(step, words, strict=True))


def _matched(match: re.Match[str]) -> _Operator:
    return _Operator(tuple(compress(FOLDS, match.groups())), int(match["power"] or 1), 1)
