"""Palettes: evenly spaced, cyclic colours, held as the R, G and B bytes of each in turn."""

import re
import reprlib

from tilebrot_gpu.job import MAX_PALETTE_COLORS
from tilebrot_service.palettes.builtin import BUILTIN, DEFAULT_PALETTE, builtin_colors

__all__ = ["BUILTIN", "DEFAULT_PALETTE", "hex_colors", "portable_palette", "resolve_palette"]

_HEX_COLOR = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")


def resolve_palette(text: str) -> bytes:
    """The colours that a palette's name or a list of hex colours stands for."""
    words = text.lower().replace(",", " ").split()
    if len(words) <= 1 and not _HEX_COLOR.fullmatch(name := "".join(words)):
        if name in BUILTIN:
            return builtin_colors(name)
        raise ValueError(
            f"{reprlib.repr(text)} is not a palette; use one of {', '.join(BUILTIN)},"
            " or hex colours such as 001133,ffcc66,ffffff"
        )
    if len(words) > MAX_PALETTE_COLORS:
        raise ValueError(f"{len(words):,} colours are too many; a palette holds at most {MAX_PALETTE_COLORS:,}")
    return b"".join(map(_parse_color, words))


def portable_palette(text: str) -> str:
    """One spelling for each palette: its name, or its colours with commas between."""
    name = text.strip().lower()
    return name if name in BUILTIN else ",".join(hex_colors(resolve_palette(text)))


def hex_colors(palette: bytes) -> list[str]:
    return palette.hex(",", 3).split(",")


def _parse_color(word: str) -> bytes:
    if not (match := _HEX_COLOR.fullmatch(word)):
        raise ValueError(f"{reprlib.repr(word)} is not a colour; write six hex digits (rrggbb), such as ffcc66")
    digits = match[1]
    return bytes.fromhex(digits if len(digits) == 6 else "".join(2 * digit for digit in digits))
