"""Pixels from a service: in requests of a size that it likes, as many at once as it can take, with retries."""

import contextlib
import io
import math
import random
import threading
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any

import httpx
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gpu.probes import GRID_SAMPLES
from service.admission import LIGHT_SAMPLES
from service.offline import JobError
from service.offline.scene import Area
from service.schemas.base import printable
from service.schemas.limits import DEFAULT_LIMITS

Pixels = NDArray[np.uint8]  # rows, columns and channels
Fields = Mapping[str, Any]

_FIRST_CONTACT_RETRIES = 2  # an address that has never answered is more likely mistyped than down
_LONGEST_WAIT = 30.0
_SILENCE_SECONDS = 900.0  # far past a service's deadline, so only a lost connection takes this long
_BUSY = {HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS}


class _TooSlowError(JobError):
    """The service's deadline passed, and would pass again."""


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

    def __init__(
        self, url: str, key: str | None, jobs: int, retries: int, *, nearby: bool, patient: bool = False
    ) -> None:
        """Pixels come from a `nearby` service uncompressed. A `patient` client waits for ever for an answer."""
        self.jobs = jobs
        self._retries = retries
        self._format = "raw" if nearby else "png"
        self._window = _Window(jobs)
        self._successes = 0
        self._http = httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(None if patient else _SILENCE_SECONDS, connect=10),
            limits=httpx.Limits(max_connections=jobs, max_keepalive_connections=jobs),
            trust_env=not nearby,
        )
        self._name = str(self._http.base_url.copy_with(userinfo=b""))

    def pin(self, area: Area, fields: Fields, pixels: int = GRID_SAMPLES) -> dict[str, Any]:
        """Numbers in place of `auto` and `fit`, from one small render, so that all parts of an area agree."""
        pinned: dict[str, Any] = {}
        automatic, fitted = fields.get("maxIterations", "auto") == "auto", fields.get("colorPeriod") == "fit"
        if not automatic and not fitted:
            return pinned
        try:
            headers = self._render(area.coarser(pixels), {**fields, "antialias": 1}).headers
        except _TooSlowError:
            if pixels < 2**10:
                raise
            return self.pin(area, fields, pixels // 8)
        if automatic:
            pinned["maxIterations"] = int(headers["x-max-iterations"])
        if fitted:
            pinned["colorPeriod"] = float(headers["x-color-period"])
        return pinned

    def pixels(self, area: Area, fields: Fields, channels: int) -> Pixels:
        pixels = np.empty((area.rows, area.columns, channels), np.uint8)
        samples = area.rows * area.columns * fields.get("antialias", 1) ** 2
        parts = max(samples / LIGHT_SAMPLES, max(area.rows, area.columns) / DEFAULT_LIMITS.max_side)
        self._fill(pixels, area, fields, math.ceil(parts))
        return pixels

    def _fill(self, pixels: Pixels, area: Area, fields: Fields, parts: int) -> None:
        if parts > 1:
            wide = area.columns >= area.rows
            side = area.columns if wide else area.rows
            for start in range(0, side, step := math.ceil(side / parts)):
                top, left, rows, columns = (0, start, area.rows, step) if wide else (start, 0, step, area.columns)
                part = area.part(top, left, rows, columns)
                self._fill(pixels[top : top + rows, left : left + columns], part, fields, 1)
            return
        try:
            rgba = self._decode(self._render(area, fields), area)
        except _TooSlowError:
            if area.rows * area.columns <= 64:
                raise
            self._fill(pixels, area, fields, 4)
            return
        for channel in range(pixels.shape[2]):  # NumPy is several times faster with the long axis innermost
            pixels[..., channel] = rgba[..., channel]

    def _decode(self, response: httpx.Response, area: Area) -> Pixels:
        try:
            data = response.content
            if self._format == "png":
                data = Image.open(io.BytesIO(data), formats=["PNG"]).convert("RGBA").tobytes()
            return np.frombuffer(data, np.uint8).reshape(area.rows, area.columns, 4)
        except (OSError, ValueError) as error:
            raise JobError(f"{self._name} sent a damaged picture: {error}") from None

    def _render(self, area: Area, fields: Fields) -> httpx.Response:
        body = {**fields, **area.as_json(), "value": "color", "format": self._format}
        failures, orbit_progress = 0, -1.0
        while True:
            successes, asked_wait = self._successes, 0.0
            try:
                with self._window.slot():
                    response = self._http.post("v1/render", json=body)
                    self._window.adjust(response)
            except httpx.RequestError as error:
                cause = f"{self._name} cannot be reached: {error or type(error).__name__}"
                retries = self._retries if self._successes else min(self._retries, _FIRST_CONTACT_RETRIES)
            else:
                if response.is_success and "x-max-iterations" in response.headers:
                    self._successes += 1
                    return response
                problem = _problem(response)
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

    def _explain(self, response: httpx.Response, problem: Fields) -> str:
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            return f"{self._name} needs a key that it knows; give one with --key or in TILEBROT_BEARER"
        detail = "".join(filter(str.isprintable, printable(problem.get("detail", "is it a Tilebrot service?"), 1000)))
        return f"{self._name} answered {response.status_code}: {detail}"


def _problem(response: httpx.Response) -> Fields:
    """A proxy's own errors are not problem documents."""
    with contextlib.suppress(ValueError):
        if isinstance(problem := response.json(), dict):
            return problem
    return {}
