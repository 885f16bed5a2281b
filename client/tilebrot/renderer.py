"""Renders of any size, in requests of a size that the service likes."""

import math
from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple

import numpy as np

from tilebrot import png, png_chunks
from tilebrot.choices import choices_in, open_fields, with_choices
from tilebrot.errors import Error, TooSlowError
from tilebrot.own_service import LONGEST_SIDE
from tilebrot.parts import Request, Window, windowed, without
from tilebrot.sender import Answer, Sender

_DEFAULT_SIDE = 2**14  # a service's limit, unless it was raised
_SHARED_SAMPLES = 2**20  # a service that others use never lets a request of this size hold them up
_OWN_SAMPLES = 2**24
_MOST_SAMPLES_IN_A_ROW = 2**20
_PROBE_PIXELS = 2**16  # that the service looks at to settle a request
_LEAST_PROBE_PIXELS = 2**10
_LEAST_PIXELS = 64  # in a request that is still worth splitting


class Picture(NamedTuple):
    """A request for colours that the service has checked."""

    request: Request  # the fields that were given, as the service spells them
    portable: Request  # what the service writes into its PNG, but for fields that are still open
    sample: bytes  # a PNG of one of its pixels

    @property
    def channels(self) -> int:
        return png_chunks.shape_of(self.sample)[2]

    def settled(self, choices: Request) -> "Picture":
        return Picture(with_choices(self.request, choices), with_choices(self.portable, choices), self.sample)


class Renderer:
    """Any number of threads may use one."""

    def __init__(self, sender: Sender) -> None:
        self.sender = sender
        self._longest_side = LONGEST_SIDE  # until the service refuses one, since strips are best left whole

    def most_pixels(self, request: Request) -> int:
        """In one of the requests into which a large render is cut."""
        return (_OWN_SAMPLES if self.sender.own else _SHARED_SAMPLES) // _samples_in_a_pixel(request)

    def send(self, request: Request) -> Answer:
        answer = self.sender.send("/v1/render", request)
        if "x-max-iterations" not in answer.headers:
            raise self.sender.not_tilebrot()
        return answer

    def check(self, request: Request) -> Picture:
        """Has the service read a request for a picture of any size, by rendering one pixel with nothing to settle."""
        unsettled = open_fields(request)
        stand_ins = {"maxIterations": 1} if "maxIterations" in unsettled else {}
        sample = self.send(one_pixel(without(request, *unsettled) | stand_ins | {"format": "png"})).content
        written = without(png.request_in(sample), "window", "format", *unsettled)
        spelt = without(written, "palette") | unsettled  # an unfinished job holds its palette as it was typed
        checked = {name: spelt.get(name, value) for name, value in without(request, "format").items()}
        return Picture(checked, written, sample)

    def settle(self, request: Request, pixels: int | None = None) -> Request:
        """Numbers for the open fields, so that all parts agree. With `pixels`, the service looks at only so many."""
        if not open_fields(request):
            return {}
        try:
            return choices_in(self.send(one_pixel(_coarser(request, pixels) if pixels else request)).headers, request)
        except TooSlowError:
            if (fewer := (pixels or _PROBE_PIXELS) // 8) < _LEAST_PROBE_PIXELS:
                raise
            return self.settle(request, fewer)

    def answers(self, request: Request, window: Window) -> Iterator[tuple[Window, Answer]]:
        """Answers that cover a window of a settled request: as few as the service takes, and makes in time."""
        widest = min(self._longest_side, _MOST_SAMPLES_IN_A_ROW // _samples_in_a_pixel(request))
        wanted = list(window.cut(self.most_pixels(request), self._longest_side, widest))[::-1]
        while wanted:
            part = wanted.pop()
            try:
                yield part, self.send(windowed(request, part))
            except Error as error:
                if part.pixels <= _LEAST_PIXELS or not asks_too_much(error):
                    raise
                if error.errors and max(part.rows, part.columns) > _DEFAULT_SIDE:
                    self._longest_side = _DEFAULT_SIDE
                    smaller = part.cut(part.pixels, _DEFAULT_SIDE, _DEFAULT_SIDE)
                else:
                    smaller = part.grid(math.ceil(part.rows / 2), math.ceil(part.columns / 2))
                wanted += list(smaller)[::-1]

    def pixels(self, request: Request, window: Window, channels: int) -> png.Pixels:
        """The colours of a window of a settled request."""
        pixels = np.empty((window.rows, window.columns, channels), np.uint8)
        for part, answer in self.answers(request | {"format": "png"}, window):
            png.decode_into(pixels[part.index_in(window)], answer.content)
        return pixels


def asks_too_much(error: Error) -> bool:
    """Whether less at a time would do: the request was past the service's deadline, or its limits on size."""
    sizes = ("window", "descriptor", "antialias")
    too_large = any(field.startswith(sizes) and "the most is" in detail for field, detail in error.errors)
    too_wide = any(field == "antialias" and "columns" in detail for field, detail in error.errors)
    return (
        isinstance(error, TooSlowError) or error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or too_large or too_wide
    )


def _samples_in_a_pixel(request: Request) -> int:
    return int(request.get("antialias", 1)) ** 2


def one_pixel(request: Request) -> Request:
    """The middle one, whose reference orbit will serve the others."""
    whole = Window.of(without(request, "window"))
    return windowed(request, Window(whole.rows // 2, whole.columns // 2, 1, 1))


def _coarser(request: Request, most_pixels: int) -> Request:
    whole = Window.of(without(request, "window"))
    if (stride := math.sqrt(whole.pixels / most_pixels)) <= 1:
        return request
    rows = max(1, 2 * round(whole.rows / stride / 2))  # a row on the real axis would stand for many, and never settles
    size = {"rows": rows, "columns": max(1, whole.columns * rows // whole.rows)}
    return without(request, "border") | {"descriptor": request["descriptor"] | size}
