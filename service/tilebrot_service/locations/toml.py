"""TOML, as both Fraktaler 3 and rust-fractal write it."""

import re
import tomllib

from tilebrot_service.text_files import Fields

_MOST_CHARACTERS = 2**20
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")


def toml_fields(text: str) -> Fields:
    """The top-level settings, and those of each table under names such as `location.real`."""
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"a TOML file may have {_MOST_CHARACTERS:,} characters, not {len(text):,}")
    if _DEEP_KEY.search(text):  # tomllib would take time and memory in the square of its depth
        raise ValueError("a TOML key has too many parts")
    try:
        document = tomllib.loads(text, parse_float=lambda digits: digits.replace("_", ""))
    except RecursionError:
        raise ValueError("the TOML is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"the file is not valid TOML: {error}") from None
    tables = ((name, table) for name, table in document.items() if isinstance(table, dict))
    return Fields(document | {f"{name[:40]}.{key}": value for name, table in tables for key, value in table.items()})
