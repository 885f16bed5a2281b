"""The release's number, and names for the exact behaviour of some code, so that no cache outlives a change to it."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.2.0"


@cache
def source_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.suffix in {".py", ".cl", ".h"}:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def renderer_version() -> str:
    return source_digest(Path(__file__).parent)
