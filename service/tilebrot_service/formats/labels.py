"""What a file says about itself, beside its pixels."""

from typing import Any, NamedTuple

from tilebrot.labels import REQUEST_KEYWORD, REQUEST_VERSION, request_document, srgb_profile

__all__ = ["REQUEST_KEYWORD", "REQUEST_VERSION", "Label", "srgb_profile"]


class Label(NamedTuple):
    request: dict[str, Any]  # a body for /v1/render that makes the file again
    kfr: str | None = None  # its place, for other programs

    @property
    def text(self) -> str:
        return request_document(self.request)

    @property
    def dpi(self) -> float | None:
        return self.request.get("dpi")
