"""The settings in an entry of Fractint's .par files, and the palette that its `colors` spells out."""

import re
import string

import numpy as np

from tilebrot_service.schemas.base import printable
from tilebrot_service.text_files import Block

PAR_SIGNATURE = re.compile(r"\{[^{}]*?\b(reset\b|(type|corners|center-mag|maxiter|3d|colors)[ \t]*=)", re.IGNORECASE)
MAP_COLORS = 256

_LEVELS = string.digits + string.ascii_uppercase + "_`" + string.ascii_lowercase  # 64 of them
_ITEM = re.compile(r"<(?P<between>[0-9]{1,3})>|#(?P<hex>[0-9A-Fa-f]{6})|(?P<levels>[0-9A-Z_`a-z]{3})")
_UNSET = 40  # the grey of any colours after the last
_LISTS_OF_NUMBERS = {"corners", "center-mag", "params"}
_PART_OF_A_LIST = re.compile(r"[-+./\d][-+./\deE]*")


def is_definition(block: Block) -> bool:
    """A file may hold its own formulas and the like, under names such as frm:Name."""
    return bool(re.match(r"(frm|ifs|lsys):", block.name, re.IGNORECASE))


def par_settings(block: Block) -> dict[str, str]:
    """Names are in lower case, and values in their own."""
    if not block.closed:
        raise ValueError("the entry has no closing brace; is the file cut short?")
    settings: dict[str, list[str]] = {}
    name = ""
    for word in " ".join(block.body.split()).replace(" =", "=").replace("= ", "=").split():
        # Mail wrapped long lines. A break at a slash is harmless, but elsewhere it may have cost a slash or a digit.
        if name in _LISTS_OF_NUMBERS and _PART_OF_A_LIST.fullmatch(word):
            if settings[name][-1].endswith("/") == word.startswith("/"):
                raise ValueError(f"{name}: there is a space or a line break before '{printable(word)}'; mend it")
            settings[name].append(word)
        else:
            name, _, value = word.partition("=")
            name = name.lower()
            settings[name] = [value]
    return {name: "".join(parts) for name, parts in settings.items()}


def inline_colors(text: str) -> bytes:
    """A colour is three levels of 6 bits or #rrggbb, and `<n>` stands for so many that blend its neighbours."""
    stops: dict[int, bytes] = {}
    index = position = 0
    while position < len(text):
        item = _ITEM.match(text, position)
        if not item or index >= MAP_COLORS or (item["between"] and (not stops or item.end() == len(text))):
            raise ValueError(f"colors: '{printable(text[position:])}' does not continue a list of {MAP_COLORS} colours")
        if item["between"]:
            index += int(item["between"])
        else:
            stops[index] = bytes.fromhex(item["hex"]) if item["hex"] else bytes(map(_level, item["levels"]))
            index += 1
        position = item.end()
    channels = [
        np.interp(range(MAP_COLORS), list(stops), [color[channel] for color in stops.values()], right=_UNSET)
        for channel in range(3)
    ]
    return np.rint(channels).T.astype(np.uint8).tobytes()


def _level(character: str) -> int:
    return round(_LEVELS.index(character) * 255 / (len(_LEVELS) - 1))
