"""A name for this renderer's exact behaviour."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def renderer_version() -> str:
    """A digest of the package's source, so that no change to the pictures can keep an old ETag."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parent.rglob("*")):
        if file.suffix in {".py", ".cl", ".h"}:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
