"""Other programs' palette files. The format is found from the content."""

import re
from typing import NamedTuple

from tilebrot_gpu.job import MAX_PALETTE_COLORS
from tilebrot_service.palettes.gradients import gimp_gradient, ultra_fractal_gradients
from tilebrot_service.schemas.base import printable
from tilebrot_service.text_files import colon_fields, decode

_MAP_LINES = 256  # Fractint reads no more
_COLOR_LINE = re.compile(r"(\d{1,9})[\s,;]+(\d{1,9})[\s,;]+(\d{1,9})(?!\d|\.\d)", re.ASCII)
_FLAGS = re.MULTILINE | re.IGNORECASE


class Palette(NamedTuple):
    name: str  # empty if the file gives none
    colors: bytes


def read_palettes(data: bytes | memoryview) -> list[Palette]:
    """Every palette in a file. Raises `ValueError`, with the cause, if there is none or the file is damaged."""
    text = decode(data)
    if re.search(r"^[ \t]*GIMP[ \t]+Gradient", text, _FLAGS):
        return [Palette(_gimp_name(text), gimp_gradient(text))]
    if re.search(r"^[ \t]*GIMP[ \t]+Palette", text, _FLAGS):
        return [Palette(_gimp_name(text), _thinned(_color_lines(text)))]
    if re.search(r"^[ \t]*Colors[ \t]*:[ \t]*\d+[ \t]*,", text, _FLAGS):
        return [Palette("", _thinned(colon_fields(text).get("Colors", _kalles_colors)))]
    if re.search(r"\{[^{}]*?\bgradient:", text, _FLAGS):
        return [Palette(*gradient) for gradient in ultra_fractal_gradients(text)]
    if any(_COLOR_LINE.match(line.strip()) for line in text.split("\n", 50)[:50]):
        return [Palette("", _color_lines(text, _MAP_LINES))]
    raise ValueError(
        "this is not a palette file that Tilebrot knows; it reads Fractint .map, GIMP .gpl and .ggr, "
        "Kalles Fraktaler .kfp and Ultra Fractal .ugr"
    )


def _gimp_name(text: str) -> str:
    return colon_fields(text).get("Name", str, "")


def _color_lines(text: str, most: int | None = None) -> bytes:
    """One colour on each line that starts with a number. Other lines, and the rest of a line, are remarks."""
    colors: list[bytes] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if len(colors) != most and re.match(r"[-+.]?\d", line):
            if not (match := _COLOR_LINE.match(line)) or max(channels := [*map(int, match.groups())]) > 256:
                raise ValueError(f"line {number}: '{printable(line)}' is not three whole numbers from 0 to 255")
            colors.append(bytes(min(channel, 255) for channel in channels))  # some old maps count to 256
    if not colors:
        raise ValueError("the palette has no colours")
    return b"".join(colors)


def _kalles_colors(value: str) -> bytes:
    numbers = value.replace(",", " ").split()
    if wrong := [word for word in numbers if not re.fullmatch("[0-9]{1,3}", word) or int(word) > 255]:
        raise ValueError(f"'{printable(wrong[0])}' is not a whole number from 0 to 255")
    if not numbers or len(numbers) % 3:
        raise ValueError(f"{len(numbers)} numbers do not make colours of three each")
    colors = bytearray(map(int, numbers))
    colors[0::3], colors[2::3] = colors[2::3], colors[0::3]  # they are stored as B, G, R
    return bytes(colors)


def _thinned(colors: bytes) -> bytes:
    """As many of the colours as a render takes, evenly spaced."""
    count = len(colors) // 3
    kept = min(count, MAX_PALETTE_COLORS)
    starts = (3 * (index * count // kept) for index in range(kept))
    return b"".join(colors[start : start + 3] for start in starts)
