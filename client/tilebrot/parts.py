"""Cutting a request for /v1/render into parts: windows of its picture, and stretches of its batch."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

Request = dict[str, Any]  # a body for /v1/render, of any size

_BATCH_FIELDS = ("region", "juliaRe", "juliaIm")
_BATCH_BYTES = 2**19  # half of the body that a service takes by default
_DIGITS_FOR_A_BYTE = 20  # a service also limits the digits that a batch has when it is written out


class Window(NamedTuple):
    top: int
    left: int
    rows: int
    columns: int

    @classmethod
    def of(cls, request: Request) -> Self:
        """What the request asks for: its own window, or else its whole picture."""
        size = request.get("window") or request["descriptor"]
        return cls(size.get("top", 0), size.get("left", 0), size["rows"], size["columns"])

    @property
    def pixels(self) -> int:
        return self.rows * self.columns

    def grid(self, rows: int, columns: int) -> Iterator["Window"]:
        """Its parts of at most this size, row by row."""
        bottom, right = self.top + self.rows, self.left + self.columns
        for top in range(self.top, bottom, rows):
            for left in range(self.left, right, columns):
                yield Window(top, left, min(rows, bottom - top), min(columns, right - left))

    def cut(self, most_pixels: int, most_rows: int, most_columns: int) -> Iterator["Window"]:
        """Even parts that are as wide as they may be."""
        columns = _even_share(self.columns, min(most_pixels, most_columns))
        return self.grid(_even_share(self.rows, min(most_pixels // columns, most_rows)), columns)

    def index_in(self, whole: "Window") -> tuple[slice, slice]:
        """Its rows and columns, in an array that holds `whole`."""
        top, left = self.top - whole.top, self.left - whole.left
        return slice(top, top + self.rows), slice(left, left + self.columns)


def _even_share(length: int, most: int) -> int:
    return math.ceil(length / math.ceil(length / most))


def windowed(request: Request, window: Window) -> Request:
    return request | {"window": window._asdict()}


def without(request: Request, *fields: str) -> Request:
    return {name: value for name, value in request.items() if name not in fields}


def batch_lists(request: Request) -> dict[str, list[Any]]:
    """The fields that have an item for each matrix."""
    return {name: request[name] for name in _BATCH_FIELDS if isinstance(request.get(name), list)}


def batch_length(request: Request) -> int | None:
    return max(map(len, batch_lists(request).values()), default=None)


def longest_batch(request: Request) -> int:
    """How many of its matrices one request's body may hold."""
    return max(1, _BATCH_BYTES // max(1, sum(max(map(_cost, items)) for items in batch_lists(request).values())))


def _cost(item: object) -> int:
    text = repr(item)
    return len(text) + 1 + sum(map(int, re.findall(r"[eE]-(\d{3,5})", text))) // _DIGITS_FOR_A_BYTE


def batch_part(request: Request, matrices: slice) -> Request:
    return request | {name: items[matrices] for name, items in batch_lists(request).items()}
