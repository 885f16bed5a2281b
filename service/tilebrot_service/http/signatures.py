"""Public links, which open one pyramid of a keyed service to anyone.

Such a link is the ordinary one with `public/{signature}/` before its protocol. People keep these links, so the way in
which a key signs an id must never change.
"""

import base64
import hashlib
import hmac
import re
from functools import cache

from starlette.types import Scope

PYRAMIDS = "/v1/pyramids"
PUBLIC = f"{PYRAMIDS}/public/"

_PUBLIC_PATH = re.compile(rf"{PUBLIC}([^/]*)(/(?:xyz|iiif|dzi)/.*)")
_SIGNATURE_BYTES = 18


def take_signature(scope: Scope) -> bool:
    """Makes a public link's path the ordinary one. Its route must then check the scope's `signature`."""
    if match := _PUBLIC_PATH.fullmatch(scope["path"]):
        scope["signature"], scope["path"] = match[1], PYRAMIDS + match[2]
    return bool(match)


def sign(key: bytes, id: str) -> str:
    digest = hmac.digest(_signing_key(key), id.encode(errors="replace"), "sha256")
    return base64.urlsafe_b64encode(digest[:_SIGNATURE_BYTES]).decode()


@cache
def _signing_key(key: bytes) -> bytes:
    """Anyone can test guesses of a key against a published link, so each guess is made costly."""
    return hashlib.scrypt(key, salt=b"tilebrot public pyramids", n=2**14, r=8, p=1)
