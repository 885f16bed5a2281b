"""XaoS's .xpf files: commands in brackets, which are followed in order."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal

from tilebrot_service.locations.formulas import Formula, another_formula, one_step
from tilebrot_service.locations.frame import Frame
from tilebrot_service.locations.place import WIDE, Draft, Entry, Place, iterations, number, positive, switch
from tilebrot_service.schemas.base import printable
from tilebrot_service.schemas.numbers import parse_integer, parse_real
from tilebrot_service.text_files import Fields

SIGNATURE = re.compile(r"\([ \t]*(initstate|view|formula)[\s)]", re.IGNORECASE)

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|;.*|[()]|[^\s();"]+')
_BUILT_IN = {"mandel": Formula(), "mbar": Formula("tricorn")} | {
    f"mandel{power}": Formula(power=power) for power in (3, 4, 5, 6, 9)
}
# A user's formula may be any expression. It is known only if it raises one of these to a whole power, and adds c.
_USER_POWER = re.compile(r"(?:\((.+)\)|(z))\^(\d\d?)\+c|pow[id]?\((.+)[;,](\d\d?)\)\+c")
_USER_BASES = {
    "z": "mandelbrot",
    "abs(re(z))+i*abs(im(z))": "burning-ship",
    "rabs(z)+i*rabs(im(z))": "burning-ship",
    "rabs(re(z))+i*rabs(im(z))": "burning-ship",
}
_DEFAULT_USER_FORMULA = "(abs(re(z))+i*abs(im(z)))^2+c"
_LONGEST_USER_FORMULA = 100
_HOMES = {"mandel": "-0.75 0 2.5 2.5", "mbar": "0 0 2.5 3.5", "user": "0 0 5 5"}
_COLORING = ("palette", "incoloring", "outcoloring", "intcoloring", "outtcoloring", "shiftpalette", "filter")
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
    name = state.get("formula", _unquoted, "mandel")
    formula = _formula(name, state)
    if plane := state.get("plane", parse_integer, 0):
        raise another_formula(f"{name} in the plane {_PLANES.get(plane, 'of another number')} (plane {plane})")
    julia = state.get("julia", switch, False)
    if not julia and any(state.get("perturbation", _point, "0 0")):
        raise another_formula(f"{name} with a start that is not 0 (perturbation)")
    x, y, width, height = state.get("view", _view, _HOMES.get(name, "0 0 2.5 2.5"))
    # XaoS shows at least this width and this height, whatever the shape of its window.
    span = max(height, width / _WIDEST)
    place = Place(
        Frame(x, y, span, rotation=-state.get("angle", parse_real, 0), mirror=True),
        state.get("maxiter", iterations, 170),
        formula,
        julia=state.get("juliaseed", _point, "0 0") if julia else None,
        size=(max(WIDE[0], math.ceil(width / span * WIDE[1])), WIDE[1]),
    )
    place.leave_out(setting for setting in _COLORING if state.get(setting, str, "0") != "0")
    return place.draft()


def _formula(name: str, state: Fields) -> Formula:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name != "user":
        raise another_formula(printable(name))
    if (start := state.get("usrformInit", _unquoted, "")) not in ("", "c"):
        raise another_formula(f"a user's that starts at {printable(start)} (usrformInit)")
    text = state.get("usrform", _unquoted, _DEFAULT_USER_FORMULA)
    if len(text) < _LONGEST_USER_FORMULA and (match := _USER_POWER.fullmatch(text)):
        base, power = filter(None, match.groups())
        if base in _USER_BASES:
            return one_step(_USER_BASES[base], int(power))
    raise another_formula(f"user {printable(text)}")


def _unquoted(value: str) -> str:
    return "".join(value.strip("'\"").split())


def _point(value: str) -> tuple[Decimal, Decimal]:
    if len(parts := value.split()) != 2:
        raise ValueError(f"must be 2 numbers, not {len(parts)}")
    return number(parts[0]), number(parts[1])


def _view(value: str) -> tuple[Decimal, Decimal, Decimal, Decimal]:
    if len(parts := value.split()) != 4:
        raise ValueError(f"must be 4 numbers, not {len(parts)}")
    return number(parts[0]), number(parts[1]), number(parts[2]).copy_abs(), positive(parts[3].lstrip("-"))
