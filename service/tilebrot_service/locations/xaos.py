"""XaoS's .xpf files: commands in brackets, which are followed in order."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal

from tilebrot_service.locations.place import (
    WIDE,
    Draft,
    Entry,
    Place,
    another_formula,
    iterations,
    number,
    positive,
    switch,
)
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

SIGNATURE = re.compile(r"\([ \t]*(initstate|view|formula)[\s)]", re.IGNORECASE)

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|;.*|[()]|[^\s();"]+')
_POWERS = {"mandel": 2} | {f"mandel{power}": power for power in (3, 4, 5, 6, 9)}
_PLANES = {1: "1/mu", 2: "1/(mu + 0.25)", 3: "lambda", 4: "1/lambda", 5: "1/(lambda - 1)", 6: "1/(mu - 1.40115)"}
_RESET_BY_FORMULA = ("view", "angle", "julia", "juliaseed")
_WIDEST = 4  # times the height


def entries(text: str) -> list[Entry]:
    return [Entry("", lambda: _read(_final_state(text)))]


def _commands(text: str) -> Iterator[list[str]]:
    words: list[str] | None = None
    for match in _TOKEN.finditer(text.lower()):
        token = match[0]
        if token == "(" and words is not None:
            break
        if token == "(":
            words = []
        elif token == ")":
            if words:
                yield words
            words = None
        elif words is not None and not token.startswith(";"):
            words.append(token)
    if words is not None:
        raise ValueError(f"({printable(' '.join(words))} has no closing bracket")


def _final_state(text: str) -> Fields:
    state: dict[str, str] = {}
    for name, *arguments in _commands(text):
        if name == "initstate":
            state.clear()
        elif name == "formula":
            for reset in _RESET_BY_FORMULA:
                state.pop(reset, None)
        # An animation moves by commands of its own, and ends where the last of them leaves it.
        state["view" if name in {"animateview", "morphview"} else name] = " ".join(arguments)
    return Fields(state)


def _read(state: Fields) -> Draft:
    if (formula := state.get("formula", str, "mandel").strip("'\"")) not in _POWERS:
        raise another_formula(printable(f"{formula} {state.get('usrform', str, '')}".strip()))
    if plane := state.get("plane", parse_integer, 0):
        raise another_formula(f"{formula} in the plane {_PLANES.get(plane, 'of another number')} (plane {plane})")
    julia = state.get("julia", switch, False)
    if not julia and any(state.get("perturbation", _point, "0 0")):
        raise another_formula(f"{formula} with a start that is not 0 (perturbation)")
    x, y, width, height = state.get("view", _view, f"{-0.75 if formula == 'mandel' else 0} 0 2.5 2.5")
    # XaoS shows at least this width and this height, whatever the shape of its window.
    span = max(height, width / _WIDEST)
    return Place(
        x,
        y,
        span,
        state.get("maxiter", iterations, 170),
        rotation=-state.get("angle", parse_real, 0),
        mirror=True,
        power=_POWERS[formula],
        julia=state.get("juliaseed", _point, "0 0") if julia else None,
        size=(max(WIDE[0], math.ceil(width / span * WIDE[1])), WIDE[1]),
    ).draft()


def _point(value: str) -> tuple[Decimal, Decimal]:
    if len(parts := value.split()) != 2:
        raise ValueError(f"must be 2 numbers, not {len(parts)}")
    return number(parts[0]), number(parts[1])


def _view(value: str) -> tuple[Decimal, Decimal, Decimal, Decimal]:
    if len(parts := value.split()) != 4:
        raise ValueError(f"must be 4 numbers, not {len(parts)}")
    return number(parts[0]), number(parts[1]), number(parts[2]).copy_abs(), positive(parts[3].lstrip("-"))
