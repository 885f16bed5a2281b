"""What the text formats for locations and palettes have in common. Every reader raises `ValueError` for a bad file."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

MOST_TEXT_BYTES = 4 * 2**20
MOST_ENTRIES = 4096
LONGEST_NAME = 255

T = TypeVar("T")

# What text picks up when it is copied from a terminal or a forum: colour codes, unseen characters and code fences.
_STRAY_MARKS = re.compile(r"\x1b\[[0-9;]*m|[\0\x1a\xad\u200b\ufeff]|^```\w*[ \t]*$", re.MULTILINE)
_BLOCK = re.compile(r"\{([^{}]*)(\}?)")


def decode(data: bytes | memoryview) -> str:
    """A file's text, with a plain newline after each line."""
    if len(data) > MOST_TEXT_BYTES:
        raise ValueError(f"the file has {len(data):,} bytes; one that is not a picture may have {MOST_TEXT_BYTES:,}")
    text = "\n".join(str(data, json.detect_encoding(bytes(data[:4])), "replace").splitlines())
    return _STRAY_MARKS.sub("", text).replace("\N{NO-BREAK SPACE}", " ")


class Fields:
    """A file's settings, found by name in any letter case. Messages name the setting that is wrong."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {name.lower(): value for name, value in values.items()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._values

    def get(self, name: str, parse: Callable[[Any], T], default: object = None) -> T:
        """The setting, which is required unless it has a default."""
        value = self._values.get(name.lower(), default)
        if value is None:
            raise ValueError(f"{name} is missing")
        try:
            return parse(value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def colon_fields(text: str) -> Fields:
    """Lines of `Key: value`. As in Kalles Fraktaler, the first of two with one key counts."""
    lines = (line.partition(":") for line in reversed(text.splitlines()))
    return Fields({key.strip().lower(): value.strip() for key, colon, value in lines if colon})


class Block(NamedTuple):
    name: str
    body: str
    closed: bool


def named_blocks(text: str) -> Iterator[Block]:
    """Fractint's `name { ... }`, which Ultra Fractal took over: `;` starts a comment and `\\` joins two lines."""
    text = re.sub(r'("[^"\n]*")|;.*', lambda match: re.sub("[{}]", "", match[1] or ""), text)
    text = re.sub(r"\\[ \t]*\n\s*", "", text)
    end = 0
    for count, match in enumerate(_BLOCK.finditer(text)):
        if count == MOST_ENTRIES:
            raise ValueError(f"the file has over {MOST_ENTRIES:,} entries; split it")
        name = text[end : match.start()].strip().rpartition("\n")[2].strip()
        end = match.end() if match[2] else max(match.start() + 1, text.rfind("\n", match.start(), match.end()))
        if name.lower() != "comment":
            yield Block(name, match[1], bool(match[2]))
