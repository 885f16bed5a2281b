"""Who may call: bearer keys, their signatures, and which web pages may read the answers (CORS)."""

import hashlib
import hmac

from starlette.responses import Response

from tilebrot_service.errors import ProblemError
from tilebrot_service.http.signatures import sign
from tilebrot_service.render.headers import Headers
from tilebrot_service.settings import Settings

KEYED_PATHS = ("/v1/", "/metrics")
READING_METHODS = ("GET", "HEAD")

_EXPOSED = (
    b"access-control-expose-headers",
    b"ETag, Retry-After, Server-Timing, X-Cache, X-Color-Curve, X-Color-Period, X-Descriptor, X-Device, X-Elapsed-Ms, "
    b"X-Kernel-Ms, X-Local-Size, X-Max-Iterations, X-Request-Id, X-Undecided-Pixels, X-Valid-Area",
)
_ALLOWED = "Authorization, Cache-Control, Content-Type, If-None-Match, X-Request-Id, *"
_ANY_ORIGIN = [(b"access-control-allow-origin", b"*"), _EXPOSED]


def _fingerprint(key: bytes) -> bytes:
    """Keys are compared by their hashes, so the time that takes tells nothing of them."""
    return hashlib.blake2s(key).digest()


def _unauthorized(detail: str) -> ProblemError:
    return ProblemError(401, detail, headers={"www-authenticate": "Bearer"})


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = {_fingerprint(key): key for key in map(str.encode, settings.api_keys)}
        self._origins = {origin.encode() for origin in settings.cors_origins}

    def check_key(self, path: str, asked: dict[bytes, bytes]) -> None:
        if self._keys and path.startswith(KEYED_PATHS):
            self._key_in(asked)

    def _key_in(self, asked: dict[bytes, bytes]) -> bytes:
        scheme, _, key = asked.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not (known := self._keys.get(_fingerprint(key.strip()))):
            cause = "That is not a valid key" if key else "A key is required"
            raise _unauthorized(f"{cause}: send Authorization: Bearer KEY")
        return known

    def signature_for(self, id: str, asked: dict[bytes, bytes]) -> str | None:
        """By the request's own key. A service with no keys needs none."""
        return sign(self._key_in(asked), id) if self._keys else None

    def check_signature(self, id: str, signature: str) -> None:
        given = signature.encode(errors="replace")
        if self._keys and not any(hmac.compare_digest(sign(key, id).encode(), given) for key in self._keys.values()):
            raise _unauthorized("This public link has been altered, or the key that made it has been removed")

    def cors_headers(self, method: str, asked: dict[bytes, bytes]) -> Headers:
        if method in READING_METHODS or b"*" in self._origins:
            return _ANY_ORIGIN  # whether or not a page asked, so that a shared cache needs only one copy
        if (origin := asked.get(b"origin", b"")) in self._origins:
            return [(b"access-control-allow-origin", origin), _EXPOSED, (b"vary", b"Origin")]
        return []

    def preflight(self, asked: dict[bytes, bytes]) -> Response:
        method = asked[b"access-control-request-method"].decode("latin-1")
        if not (allowed := self.cors_headers(method, asked)):
            raise ProblemError(403, "Pages from this origin may only GET; add the origin to TILEBROT_CORS_ORIGINS")
        headers = {
            "access-control-allow-methods": "GET, HEAD" if method in READING_METHODS else "GET, HEAD, POST",
            "access-control-allow-headers": _ALLOWED,
            "access-control-max-age": "86400",
        }
        response = Response(None, 204, headers)
        response.raw_headers += allowed
        return response
