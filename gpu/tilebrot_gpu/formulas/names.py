"""The formulas that have names. A new one needs only a row here."""

from typing import NamedTuple


class Named(NamedTuple):
    words: str
    home: tuple[str, str, str]  # re, im and span of a square that shows the whole set at power 2


DEFAULT_FORMULA = "mandelbrot"

NAMED = {
    "mandelbrot": Named("pow", ("-0.7", "0", "3")),
    "burning-ship": Named("absx absy pow", ("-0.4", "-0.5", "3.6")),
    "buffalo": Named("pow absx absy", ("-0.7", "-0.6", "3.2")),
    "celtic": Named("pow absx", ("-0.7", "0", "3.8")),
    "tricorn": Named("negy pow", ("-0.4", "0", "3.8")),
    "celtic-tricorn": Named("negy pow absx", ("-0.7", "0", "3.2")),
    "perpendicular-mandelbrot": Named("absx negy pow", ("-0.5", "0", "3.4")),
    "perpendicular-burning-ship": Named("absy negy pow", ("-0.4", "0", "3.6")),
    "perpendicular-celtic": Named("absx negy pow absx", ("-0.7", "0", "3.4")),
    "perpendicular-buffalo": Named("absy negy pow absx", ("-0.7", "0", "3.4")),
    "heart": Named("absx pow", ("-0.7", "0", "3")),
    "celtic-heart": Named("absx pow absx", ("-0.7", "0", "3")),
}
