"""Kernel source as one text, ready for any OpenCL compiler."""

import re
from collections.abc import Mapping
from pathlib import Path

KERNELS = Path(__file__).parent / "kernels"
INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def assemble(file: Path, macros: Mapping[str, int | str]) -> str:
    """The file behind its macros, with each header pasted in once.

    Drivers disagree on include paths with spaces, and their caches overlook changes in headers.
    """
    pasted: set[str] = set()

    def expanded(path: Path) -> str:
        if path.name in pasted:
            return ""
        pasted.add(path.name)
        text = path.read_text(encoding="utf-8").replace("#pragma once", "")
        return INCLUDE.sub(lambda include: expanded(KERNELS / include[1]), text)

    texts = {name: value if isinstance(value, str) else int(value) for name, value in macros.items()}
    return "".join(f"#define {name} {text}\n" for name, text in texts.items()) + expanded(file)
