"""A render as a NumPy array: in one request if it is small, and otherwise settled once and filled in pieces."""

import contextlib
import io
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tilebrot import png, png_chunks
from tilebrot.choices import COLOR_FIELDS, asks_for, choices_in, open_fields, with_choices, word_in
from tilebrot.errors import Error, refusal
from tilebrot.parts import Request, Window, batch_length, batch_lists, batch_part, longest_batch, windowed, without
from tilebrot.renderer import Renderer, asks_too_much, one_pixel
from tilebrot.sender import Answer

_UNSPLIT_SAMPLES = 2**22
_PIECE_BYTES = 2**23  # a dozen pieces may be in memory at once


class Piece(NamedTuple):
    matrices: range
    window: Window

    @property
    def pixels(self) -> int:
        return len(self.matrices) * self.window.pixels


class Layout(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class ArrayRender:
    """`request` has plain sizes. It is settled by `at_once` or by `settle`, and then makes the same array again."""

    def __init__(self, renderer: Renderer, request: Request) -> None:
        self._renderer = renderer
        self._batch = batch_length(request)
        self._check(request)
        self._longest_batch = longest_batch(request)
        self.colors = asks_for(request) == "color"
        self._as_png = self.colors and self._batch is None
        self.request: Request = request | {"descriptor": without(request["descriptor"], "matrices")}
        self.request |= {"format": "png" if self._as_png else "npy"} | ({"value": "color"} if self.colors else {})
        self.whole = Piece(range(self._batch or 1), Window.of(request))
        self.sample = b""  # for colours, a PNG that has their channels and their tags

    def _check(self, request: Request) -> None:
        if (format := word_in(request, "format")) not in (None, "png", "npy", "raw"):
            raise refusal("format", f"a result is an array; for {format}, leave this out and use the result's save")
        for name, items in batch_lists(request).items():
            if not items:
                raise refusal(name, "is an empty list; give one item or more")
            if len(items) != self._batch:
                raise refusal(name, f"has {len(items):,} items, but another list has {self._batch:,}; give as many")
        if str(request["descriptor"].get("matrices", wanted := self._batch or 1)) != str(wanted):
            raise refusal("descriptor.matrices", f"must be {wanted}, the length of the request's lists, or be left out")

    def at_once(self) -> tuple[NDArray[Any], int] | None:
        """The array and its undecided pixels, unless that is too much for one request."""
        samples = self.whole.pixels * self.request.get("antialias", 1) ** 2
        if samples > _UNSPLIT_SAMPLES or len(self.whole.matrices) > self._longest_batch:
            return None
        try:
            answer = self._renderer.send(self.request)
        except Error as error:
            if asks_too_much(error):
                return None
            raise
        if self._as_png:
            self.sample = answer.content
            array = png.decode(answer.content)
        else:
            array = _array_in(answer)
            array = (array[..., : self._channels()] if self.colors else array).copy()
        self.pin(choices_in(answer.headers, self.request), array.dtype)
        return array, int(answer.headers["x-undecided-pixels"])

    def layout(self) -> Layout:
        """By a render of one pixel, with which the service also checks the request."""
        shape = (*([self._batch] if self._batch else []), self.whole.window.rows, self.whole.window.columns)
        if self.colors:
            return Layout((*shape, self._channels()), np.dtype(np.uint8))
        first = batch_part(without(self.request, *COLOR_FIELDS), slice(1))
        quick = {"maxIterations": 1} if "maxIterations" in open_fields(first) else {}
        return Layout(shape, _array_in(self._renderer.send(one_pixel(first | quick))).dtype)

    def _channels(self) -> int:
        self.sample = self._renderer.check(batch_part(self.request, slice(1))).sample
        return png_chunks.shape_of(self.sample)[2]

    def settle(self) -> Request:
        """What the open fields come to. All of a batch gets its highest limit, and the colours of an even sample."""
        length, longest = len(self.whole.matrices), self._longest_batch
        if length <= longest:
            return self._renderer.settle(self.request)
        limits: list[int] = []
        for start in range(0, length, longest):
            part = batch_part(without(self.request, *COLOR_FIELDS), slice(start, start + longest))
            with _counting_from(start):
                limits += self._renderer.settle(part).values()
        limit = {"maxIterations": max(limits)} if limits else {}
        spread = batch_part(self.request | limit, slice(None, None, math.ceil(length / longest)))
        return limit | self._renderer.settle(spread)

    def pin(self, choices: Request, dtype: np.dtype[Any]) -> None:
        if "maxIterations" in choices and asks_for(self.request) == "count":
            # Under auto the count of a point that stays is the type's largest, where under a number it is the limit.
            largest = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else np.iinfo(dtype).max
            self.request = {"insideValue": largest} | self.request
        self.request = with_choices(self.request, choices)

    def pieces(self, most_pixels: int) -> Iterator[Piece]:
        """In the order of the array's elements."""
        matrices, window = self.whole
        step = max(1, min(most_pixels // window.pixels, self._longest_batch))
        for start in matrices[::step]:
            for part in window.cut(most_pixels, window.rows, window.columns):
                yield Piece(matrices[start : start + step], part)

    def piece_pixels(self, dtype: np.dtype[Any]) -> int:
        return min(self._renderer.most_pixels(self.request), _PIECE_BYTES // (4 if self.colors else dtype.itemsize))

    def part_of(self, array: NDArray[Any], piece: Piece) -> NDArray[Any]:
        """Where a piece lies in the whole array, with an axis for its matrices."""
        matrices = array if self._batch else array[np.newaxis]
        return matrices[piece.matrices.start : piece.matrices.stop, *piece.window.index_in(self.whole.window)]

    def fill(self, out: NDArray[Any], piece: Piece) -> int:
        """`out` is the piece's own part, as `part_of` gives it. Returns how many of its pixels are undecided."""
        matrices, window = piece
        request = batch_part(self.request, slice(matrices.start, matrices.stop))
        try:
            with _counting_from(matrices.start):
                if len(matrices) > 1:
                    return self._keep(out, self._renderer.send(windowed(request, window)))
                answers = self._renderer.answers(request, window)
                return sum(self._keep(out[:, *part.index_in(window)], answer) for part, answer in answers)
        except Error as error:
            if len(matrices) == 1 or not asks_too_much(error):
                raise
        half = len(matrices) // 2
        halves = slice(half), slice(half, None)
        return sum(self.fill(out[each], Piece(matrices[each], window)) for each in halves)

    def _keep(self, out: NDArray[Any], answer: Answer) -> int:
        if self._as_png:
            png.decode_into(out[0], answer.content)
        else:
            array = _array_in(answer)
            out[...] = array[..., : out.shape[-1]] if self.colors else array
        return int(answer.headers["x-undecided-pixels"])


def _array_in(answer: Answer) -> NDArray[Any]:
    """The numbers of an npy file, where they lie."""
    file = io.BytesIO(answer.content)
    try:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        return np.frombuffer(answer.content, dtype, offset=file.tell()).reshape(shape)
    except ValueError as error:
        raise Error(f"the service sent a damaged array: {error}") from None


@contextlib.contextmanager
def _counting_from(first: int) -> Iterator[None]:
    """Has a refusal of part of a batch name the item by its place in the whole."""

    def recount(text: str) -> str:
        return re.sub(r"(?<=\w\[)\d+(?=\])", lambda index: str(first + int(index[0])), text)

    try:
        yield
    except Error as error:
        error.args, error.detail = (recount(str(error)),), recount(error.detail)
        error.errors = [(recount(field), detail) for field, detail in error.errors]
        raise
