"""Sending renders to a service: as many at once as it can take, and again when they fail."""

import contextlib
import json
import random
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx
from tqdm import tqdm

from tilebrot_service.offline import JobError
from tilebrot_service.schemas.base import printable

Fields = Mapping[str, Any]

_FIRST_CONTACT_RETRIES = 2  # an address that has never answered is more likely mistyped than down
_MENTION_SECONDS = 5.0
_LONGEST_WAIT = 30.0
_SILENCE_SECONDS = 900.0  # far past a service's deadline, so only a lost connection takes this long
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_BUSY = {HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS}


class TooSlowError(JobError):
    """The service's deadline passed, and would pass again."""


class Answer(NamedTuple):
    headers: httpx.Headers
    content: bytes


class _Setback(NamedTuple):
    """A failure that may pass."""

    cause: str
    retries: int
    least_wait: float = 0.0
    busy: bool = False
    orbit_progress: float = 0.0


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


class Sender:
    """Any number of threads may use one."""

    def __init__(self, url: str, key: str | None, jobs: int, retries: int, *, patient: bool) -> None:
        """A `patient` sender waits for ever for an answer."""
        self._retries = retries
        self._window = _Window(jobs)
        self._successes = 0
        self._news = time.monotonic()  # when a request last succeeded, or a failure was mentioned
        self._http = httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(None if patient else _SILENCE_SECONDS, connect=10),
            limits=httpx.Limits(max_connections=jobs, max_keepalive_connections=jobs),
            trust_env=httpx.URL(url).host not in _LOOPBACK,  # no proxy can reach this machine's own addresses
        )
        self._name = str(self._http.base_url.copy_with(userinfo=b""))

    def render(self, body: Fields) -> Answer:
        failures, orbit_progress = 0, 0.0
        while True:
            successes = self._successes
            if isinstance(outcome := self._attempt(body), Answer):
                self._successes += 1
                self._news = time.monotonic()
                return outcome
            # It is no failure if the job as a whole has moved on meanwhile.
            if outcome.orbit_progress > orbit_progress or (outcome.busy and self._successes > successes):
                failures = 0
            orbit_progress = max(orbit_progress, outcome.orbit_progress)
            if failures >= outcome.retries:
                raise JobError(outcome.cause)
            self._mention(outcome.cause)
            wait = max(outcome.least_wait, 0.25 * 2.0 ** min(failures, 10))
            time.sleep(min(wait, _LONGEST_WAIT) * random.uniform(1, 1.25))
            failures += 1

    def _attempt(self, body: Fields) -> Answer | _Setback:
        try:
            response, content = self._post(body)
        except httpx.RequestError as error:
            retries = self._retries if self._successes else min(self._retries, _FIRST_CONTACT_RETRIES)
            return _Setback(f"{self._name} cannot be reached: {str(error) or type(error).__name__}", retries)
        if response.is_success and "x-max-iterations" in response.headers:
            return Answer(response.headers, content)
        status, problem = response.status_code, _problem(content)
        cause = self._explain(response, problem)
        if status == HTTPStatus.GATEWAY_TIMEOUT and "progress" not in problem:
            raise TooSlowError(cause)
        if not (response.is_server_error or status in _BUSY or status == HTTPStatus.REQUEST_TIMEOUT):
            raise JobError(cause)
        after = response.headers.get("retry-after", "")
        least_wait = float(after) if after.isdecimal() else 0.0
        return _Setback(cause, self._retries, least_wait, status in _BUSY, problem.get("progress", 0.0))

    def _mention(self, cause: str) -> None:
        """Says now and then why the progress stands still."""
        if (now := time.monotonic()) - self._news > _MENTION_SECONDS:
            self._news = now
            tqdm.write(f"tilebrot: {cause}; trying again", file=sys.stderr)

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


def _problem(content: bytes) -> Fields:
    """A proxy's own errors are not problem documents."""
    with contextlib.suppress(ValueError):
        if isinstance(problem := json.loads(content), dict):
            return problem
    return {}
