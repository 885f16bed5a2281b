"""Pixels from a service: in requests of a size that it likes, as many at once as it can take, with retries."""

import contextlib
import itertools
import json
import math
import random
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx
import numpy as np

from gpu.probes import GRID_SAMPLES
from service.admission import LIGHT_SAMPLES
from service.formats.png import Deflated
from service.offline import JobError
from service.offline.own_service import LONGEST_SIDE
from service.offline.scanlines import Channels, Pixels, band_in, band_of, decode_into
from service.offline.scene import Area
from service.schemas.base import printable
from service.schemas.limits import DEFAULT_LIMITS

Fields = Mapping[str, Any]

_FIRST_CONTACT_RETRIES = 2  # an address that has never answered is more likely mistyped than down
_LEAST_PIXELS = 64  # in a request that is still worth splitting
_LONGEST_WAIT = 30.0
_SILENCE_SECONDS = 900.0  # far past a service's deadline, so only a lost connection takes this long
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_BUSY = {HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS}


class _TooSlowError(JobError):
    """The service's deadline passed, and would pass again."""


class _Picture(NamedTuple):
    png: bytes
    top: int
    left: int
    rows: int
    columns: int


class _Window:
    """How many requests are out at once. It widens while answers come well within any deadline."""

    _QUICK_SECONDS, _SLOW_SECONDS = 10, 40

    def __init__(self, most: int) -> None:
        self._most = most
        self._width = min(most, 4)
        self._out = 0
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._out < self._width)
            self._out += 1
        try:
            yield
        finally:
            with self._changed:
                self._out -= 1
                self._changed.notify(2)  # one for this slot, and one in case the window has widened

    def adjust(self, response: httpx.Response) -> None:
        seconds = response.elapsed.total_seconds()
        with self._changed:
            if response.status_code in _BUSY or seconds > self._SLOW_SECONDS:
                self._width = max(1, self._width - 1)
            elif response.is_success and seconds < self._QUICK_SECONDS:
                self._width = min(self._most, self._width + 1)


class Client:
    """Any number of threads may use one."""

    def __init__(self, url: str, key: str | None, jobs: int, retries: int, *, own: bool = False) -> None:
        """A command's `own` service has no deadline, and takes wider pictures."""
        self.jobs = jobs
        self._retries = retries
        self._longest_side = LONGEST_SIDE if own else DEFAULT_LIMITS.max_side
        self._window = _Window(jobs)
        self._successes = 0
        self._http = httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(None if own else _SILENCE_SECONDS, connect=10),
            limits=httpx.Limits(max_connections=jobs, max_keepalive_connections=jobs),
            trust_env=httpx.URL(url).host not in _LOOPBACK,  # no proxy can reach this machine's own addresses
        )
        self._name = str(self._http.base_url.copy_with(userinfo=b""))

    def pin(self, area: Area, fields: Fields, pixels: int = GRID_SAMPLES) -> dict[str, Any]:
        """Numbers in place of `auto` and `fit`, from one small render, so that all parts of an area agree."""
        pinned: dict[str, Any] = {}
        automatic, fitted = fields.get("maxIterations", "auto") == "auto", fields.get("colorPeriod") == "fit"
        if not automatic and not fitted:
            return pinned
        try:
            headers, _ = self._render(area.coarser(pixels), {**fields, "antialias": 1})
        except _TooSlowError:
            if pixels < 2**10:
                raise
            return self.pin(area, fields, pixels // 8)
        if automatic:
            pinned["maxIterations"] = int(headers["x-max-iterations"])
        if fitted:
            pinned["colorPeriod"] = float(headers["x-color-period"])
        return pinned

    def pixels(self, area: Area, fields: Fields, channels: Channels) -> Pixels:
        """There are 4 channels if the fields make the inside transparent, and otherwise 3."""
        return self._gather(self._pictures(area, fields), area, channels)

    def band(self, area: Area, fields: Fields, channels: Channels) -> Deflated:
        """The same pixels, as rows of a larger PNG."""
        pictures = self._pictures(area, fields)
        first = next(pictures)
        return band_in(first.png, area.rows, area.columns, channels) or band_of(
            self._gather(itertools.chain([first], pictures), area, channels)
        )

    def _gather(self, pictures: Iterable[_Picture], area: Area, channels: Channels) -> Pixels:
        pixels = np.empty((area.rows, area.columns, channels), np.uint8)
        for png, top, left, rows, columns in pictures:
            decode_into(pixels[top : top + rows, left : left + columns], png)
        return pixels

    def _pictures(self, area: Area, fields: Fields) -> Iterator[_Picture]:
        """Pictures that cover the area: as few as the service takes as light requests and makes in time."""
        samples = area.rows * area.columns * fields.get("antialias", 1) ** 2
        parts = math.ceil(max(samples / LIGHT_SAMPLES, max(area.rows, area.columns) / self._longest_side))
        wanted = _split(0, 0, area.rows, area.columns, parts)
        while wanted:
            top, left, rows, columns = box = wanted.pop()
            try:
                yield _Picture(self._render(area.part(*box), fields)[1], *box)
            except _TooSlowError:
                if rows * columns <= _LEAST_PIXELS:
                    raise
                wanted += _split(top, left, rows, columns, 4)

    def _render(self, area: Area, fields: Fields) -> tuple[httpx.Headers, bytes]:
        body = {**fields, **area.as_json(), "format": "png"}
        failures, orbit_progress = 0, -1.0
        while True:
            successes, asked_wait = self._successes, 0.0
            try:
                response, content = self._post(body)
            except httpx.RequestError as error:
                cause = f"{self._name} cannot be reached: {error or type(error).__name__}"
                retries = self._retries if self._successes else min(self._retries, _FIRST_CONTACT_RETRIES)
            else:
                if response.is_success and "x-max-iterations" in response.headers:
                    self._successes += 1
                    return response.headers, content
                problem = _problem(content)
                cause, retries = self._explain(response, problem), self._retries
                if response.status_code == HTTPStatus.GATEWAY_TIMEOUT:
                    if "progress" not in problem:
                        raise _TooSlowError(cause)
                    if problem["progress"] > orbit_progress:  # the service keeps that work, so this was no failure
                        failures, orbit_progress = 0, problem["progress"]
                elif not (response.is_server_error or response.status_code in {*_BUSY, HTTPStatus.REQUEST_TIMEOUT}):
                    raise JobError(cause)
                if (after := response.headers.get("retry-after", "")).isdecimal():
                    asked_wait = float(after)
                if response.status_code in _BUSY and self._successes > successes:
                    failures = 0
            if failures >= retries:
                raise JobError(cause)
            time.sleep(min(_LONGEST_WAIT, max(asked_wait, 0.25 * 2.0 ** min(failures, 10))) * random.uniform(1, 1.25))
            failures += 1

    def _post(self, body: Fields) -> tuple[httpx.Response, bytes]:
        with self._window.slot():
            # A response lives until the collector finds it, so it is not left to hold its megabytes.
            with self._http.stream("POST", "v1/render", json=body) as response:
                content = b"".join(response.iter_bytes())
            self._window.adjust(response)
        return response, content

    def _explain(self, response: httpx.Response, problem: Fields) -> str:
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            return f"{self._name} needs a key that it knows; give one with --key or in TILEBROT_BEARER"
        detail = "".join(filter(str.isprintable, printable(problem.get("detail", "is it a Tilebrot service?"), 1000)))
        return f"{self._name} answered {response.status_code}: {detail}"


def _split(top: int, left: int, rows: int, columns: int, parts: int) -> list[tuple[int, int, int, int]]:
    step = math.ceil(max(rows, columns) / parts)
    if rows > columns:
        return [(top + start, left, min(step, rows - start), columns) for start in range(0, rows, step)]
    return [(top, left + start, rows, min(step, columns - start)) for start in range(0, columns, step)]


def _problem(content: bytes) -> Fields:
    """A proxy's own errors are not problem documents."""
    with contextlib.suppress(ValueError):
        if isinstance(problem := json.loads(content), dict):
            return problem
    return {}
