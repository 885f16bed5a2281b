"""Other programs' palette files. The format is found from the content."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tilebrot_gpu.job import MAX_PALETTE_COLORS
from tilebrot_service.palettes.fractint import MAP_COLORS, PAR_SIGNATURE, inline_colors, is_definition, par_settings
from tilebrot_service.palettes.gradients import gimp_gradient, ultra_fractal_gradients
from tilebrot_service.schemas.base import printable
from tilebrot_service.text_files import colon_fields, decode, named_blocks

_COLOR_LINE = re.compile(r"(\d{1,9})[\s,;]+(\d{1,9})[\s,;]+(\d{1,9})(?!\d|\.\d)", re.ASCII)
_FLAGS = re.MULTILINE | re.IGNORECASE


class Palette(NamedTuple):
    name: str  # empty if the file gives none
    colors: bytes


def read_palettes(data: bytes | memoryview) -> Iterator[Palette]:
    """Each palette in a file. Raises `ValueError`, with the cause, if there is none or the file is damaged."""
    text = decode(data)
    if re.search(r"^[ \t]*GIMP[ \t]+Gradient", text, _FLAGS):
        yield Palette(_gimp_name(text), gimp_gradient(text))
    elif re.search(r"^[ \t]*GIMP[ \t]+Palette", text, _FLAGS):
        yield Palette(_gimp_name(text), _thinned(_color_lines(text)))
    elif re.search(r"^[ \t]*Colors[ \t]*:[ \t]*\d+[ \t]*,", text, _FLAGS):
        yield Palette("", colon_fields(text).get("Colors", kalles_colors))
    elif re.search(r"\{[^{}]*?\bgradient:", text, _FLAGS):
        yield from itertools.starmap(Palette, ultra_fractal_gradients(text))
    elif PAR_SIGNATURE.search(text):
        yield from _par_palettes(text)
    elif any(_COLOR_LINE.match(line.strip()) for line in text.split("\n", 50)[:50]):
        yield Palette("", _color_lines(text, fractint=True))
    else:
        raise ValueError(
            "this is not a palette file that Tilebrot knows; it reads Fractint .map and .par, GIMP .gpl and .ggr, "
            "Kalles Fraktaler .kfp and Ultra Fractal .ugr"
        )


def _par_palettes(text: str) -> Iterator[Palette]:
    """Collections are large and old, so a damaged entry is passed over unless no other has colours."""
    fault: str | None = None
    found = False
    for block in itertools.filterfalse(is_definition, named_blocks(text)):
        try:
            if (colors := par_settings(block).get("colors")) and not colors.startswith("@"):
                yield Palette(block.name, inline_colors(colors))
                found = True
        except ValueError as error:
            fault = fault or f"entry '{printable(block.name)}': {error}"
    if not found:
        raise ValueError(fault or "no entry spells out its colors; if it names a .map file, send that")


def _gimp_name(text: str) -> str:
    return colon_fields(text).get("Name", str, "")


def _color_lines(text: str, fractint: bool = False) -> bytes:
    """One colour on each line that starts with a number. Other lines, and the rest of a line, are remarks.

    Fractint reads only so many lines, and keeps the low byte of each number.
    """
    colors: list[bytes] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if fractint and len(colors) == MAP_COLORS:
            break
        if re.match(r"[-+.]?\d", line):
            channels = [*map(int, match.groups())] if (match := _COLOR_LINE.match(line)) else []
            if not channels or (max(channels) > 255 and not fractint):
                raise ValueError(f"line {number}: '{printable(line)}' is not three whole numbers from 0 to 255")
            colors.append(bytes(channel % 256 for channel in channels))
    if not colors:
        raise ValueError("the palette has no colours")
    return b"".join(colors)


def kalles_colors(value: str) -> bytes:
    numbers = value.replace(",", " ").split()
    if wrong := [word for word in numbers if not re.fullmatch("[0-9]{1,3}", word) or int(word) > 255]:
        raise ValueError(f"'{printable(wrong[0])}' is not a whole number from 0 to 255")
    if not numbers or len(numbers) % 3:
        raise ValueError(f"{len(numbers)} numbers do not make colours of three each")
    colors = bytearray(map(int, numbers))
    colors[0::3], colors[2::3] = colors[2::3], colors[0::3]  # they are stored as B, G, R
    return _thinned(bytes(colors))


def _thinned(colors: bytes) -> bytes:
    """As many of the colours as a render takes, evenly spaced."""
    count = len(colors) // 3
    kept = min(count, MAX_PALETTE_COLORS)
    starts = (3 * (index * count // kept) for index in range(kept))
    return b"".join(colors[start : start + 3] for start in starts)
