"""A view that another program saved, in Tilebrot's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from tilebrot_gpu.job import MAX_ITERATIONS
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_decimal

WIDE = (1280, 720)
HIGHEST_POWER = 16
_MOST_DIGITS = 100_000


class Draft(NamedTuple):
    """A render request that has yet to be checked, and what the original drew differently."""

    request: dict[str, Any]
    notes: list[str]


class Entry(NamedTuple):
    """One item of a file. It is read on demand, so that a bad one does not hide the others."""

    name: str
    read: Callable[[], Draft]


@dataclass
class Place:
    re: Decimal
    im: Decimal
    span: Decimal
    max_iterations: int
    rotation: float = 0.0
    mirror: bool = False
    power: int = 2
    julia: tuple[Decimal, Decimal] | None = None
    size: tuple[int, int] = WIDE  # columns and rows
    notes: list[str] = field(default_factory=list)

    def draft(self) -> Draft:
        if not 2 <= self.power <= HIGHEST_POWER:
            raise another_formula(f"power {self.power}")
        region: dict[str, Any] = {"re": self.re, "im": self.im, "span": self.span}
        if rotation := round(180 - (180 - self.rotation) % 360, 10):
            region["rotation"] = rotation
        if self.mirror:
            region["mirror"] = True
        request = {
            "region": region,
            "descriptor": {"rows": self.size[1], "columns": self.size[0]},
            "maxIterations": self.max_iterations,
        }
        if self.power != 2:
            request["power"] = self.power
        if self.julia:
            request["juliaRe"], request["juliaIm"] = self.julia
        return Draft(request, self.notes)


def another_formula(name: str) -> ValueError:
    return ValueError(f"another formula, {name}; Tilebrot draws z^n + c for n from 2 to {HIGHEST_POWER}")


def stretch_note(amount: str) -> str:
    return f"The original has a stretch ({amount}); Tilebrot draws the view without it"


def number(value: object) -> Decimal:
    """A number that is safe to calculate with."""
    parsed = parse_decimal(value)
    if parsed and max(parsed.adjusted(), -int(parsed.as_tuple().exponent)) > _MOST_DIGITS:
        raise ValueError(f"{printable(value)} has far too many digits when written out")
    return parsed


def positive(value: object) -> Decimal:
    if (parsed := number(value)) <= 0:
        raise ValueError(f"must be more than 0, not {printable(value)}")
    return parsed


def iterations(value: object) -> int:
    """An iteration limit. One past the highest that any service takes stays past it, to be lowered with a note."""
    if (parsed := positive(value)) != parsed.to_integral_value():
        raise ValueError(f"must be a whole number, not {printable(value)}")
    return int(parsed.min(MAX_ITERATIONS + 1))


def switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word in {"true", "yes", "y", "#t"}:
        return True
    return word not in {"false", "no", "n", "#f"} and bool(number(value))
