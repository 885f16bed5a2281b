"""A view that another program saved, in Tilebrot's terms."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from tilebrot_gpu.job import MAX_ITERATIONS
from tilebrot_service.locations.formulas import MANDELBROT, Formula
from tilebrot_service.locations.frame import Frame
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_decimal

WIDE = (1280, 720)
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
    frame: Frame
    max_iterations: int
    formula: Formula = MANDELBROT
    julia: tuple[Decimal, Decimal] | None = None
    size: tuple[int, int] = WIDE  # columns and rows
    colors: dict[str, Any] = field(default_factory=dict)  # fields of a request
    notes: list[str] = field(default_factory=list)

    def draft(self) -> Draft:
        request = {
            "region": self.frame.region(self.notes),
            "descriptor": {"rows": self.size[1], "columns": self.size[0]},
            "maxIterations": self.max_iterations,
        }
        if self.formula.text != MANDELBROT.text:
            request["formula"] = self.formula.text
        if self.formula.power != MANDELBROT.power:
            request["power"] = self.formula.power
        if self.julia:
            request["juliaRe"], request["juliaIm"] = self.julia
        return Draft(request | self.colors, self.notes)

    @contextmanager
    def coloring(self) -> Iterator[None]:
        """Damage to a file's colours costs only the colours."""
        try:
            yield
        except ValueError as error:
            self.colors.clear()
            self.notes.append(f"The original's colours could not be read ({error})")

    def leave_out(self, settings: Iterable[str]) -> None:
        if names := ", ".join(settings):
            self.notes.append(f"These parts of the original's colouring are left out: {names}")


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
