"""Sending requests to a service: as many at once as it can take, and again when they fail."""

import contextlib
import copy
import functools
import json
import os
import random
import threading
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple, Self

import urllib3

from tilebrot.connections import Connections
from tilebrot.errors import Error, TooSlowError
from tilebrot.own_service import OwnService
from tilebrot.steps import say

RETRIES = 12  # outlasts an outage of about three minutes

_CLUSTER_JOBS, _OWN_JOBS = 32, 8
_OWN_RETRIES = 3
_FIRST_CONTACT_RETRIES = 2  # an address that has never answered is more likely mistyped than down
_MENTION_SECONDS = 5.0
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 30.0
_LONGEST_DETAIL = 2000
_CLOSED = "the client is closed"
_BUSY = {HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS}


class Answer(NamedTuple):
    headers: Mapping[str, str]
    content: bytes


class _Setback(NamedTuple):
    """A failure that may pass."""

    error: Error
    retries: int
    least_wait: float = 0.0
    orbit_progress: float = 0.0


class _Throttle:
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
                self._changed.notify(2)  # one for this slot, and one in case the throttle has widened

    def adjust(self, status: int, seconds: float) -> None:
        with self._changed:
            if status in _BUSY or seconds > self._SLOW_SECONDS:
                self._width = max(1, self._width - 1)
            elif status == HTTPStatus.OK and seconds < self._QUICK_SECONDS:
                self._width = min(self._most, self._width + 1)


class Sender:
    """Any number of threads may use one."""

    def __init__(
        self, service: str | OwnService, key: str | None = None, jobs: int | None = None, retries: int = RETRIES
    ) -> None:
        """`service` is a URL, or a service of the caller's own. `jobs` is the most requests at once."""
        self.own = isinstance(service, OwnService)
        self.jobs = jobs or (_OWN_JOBS if self.own else _CLUSTER_JOBS)
        if isinstance(service, OwnService):
            self._connect = functools.partial(Connections, service.url, service.key, self.jobs, patient=True)
        else:
            key = key or os.environ.get("TILEBROT_BEARER", "")
            self._connect = functools.partial(Connections, service, key, self.jobs)
        self._by_process = {os.getpid(): self._connect()}
        self.name = "Tilebrot" if self.own else self._connections.url
        self._retries = min(retries, _OWN_RETRIES) if self.own else retries
        self._throttle = _Throttle(self.jobs)
        self._successes = 0
        self._news = time.monotonic()  # when a request last succeeded, or a failure was mentioned
        self._closed = threading.Event()
        self._branches: list[Sender] = []

    @property
    def _connections(self) -> Connections:
        """Forked processes that shared a connection would read each other's answers."""
        return self._by_process.get(os.getpid()) or self._by_process.setdefault(os.getpid(), self._connect())

    @contextlib.contextmanager
    def branch(self) -> Iterator[Self]:
        """A sender for one piece of work, whose requests all end with it, however many threads have sent them."""
        branch = copy.copy(self)
        branch._by_process, branch._closed, branch._branches = {os.getpid(): self._connect()}, threading.Event(), []
        self._branches.append(branch)
        try:
            if self._closed.is_set():
                branch.close()
            yield branch
        finally:
            self._branches.remove(branch)
            branch.close()

    def close(self) -> None:
        self._closed.set()
        for branch in list(self._branches):
            branch.close()
        self._connections.close()

    def json(self, path: str, body: Mapping[str, Any] | bytes | None = None) -> Any:
        try:
            return json.loads(self.send(path, body).content)
        except ValueError:
            raise self.not_tilebrot() from None

    def not_tilebrot(self) -> Error:
        return Error("is it a Tilebrot service?", HTTPStatus.OK.value, source=self.name)

    def send(
        self, path: str, body: Mapping[str, Any] | bytes | None = None, media_type: str = "application/octet-stream"
    ) -> Answer:
        """A POST of some JSON or of some bytes, or with no body a GET."""
        if isinstance(body, Mapping):
            body, media_type = json.dumps(body, separators=(",", ":")).encode(), "application/json"
        failures, orbit_progress = 0, 0.0
        while not self._closed.is_set():
            successes = self._successes
            if isinstance(outcome := self._attempt(path, body, media_type), Answer):
                self._successes += 1
                self._news = time.monotonic()
                return outcome
            # It is no failure if the job as a whole has moved on meanwhile.
            others_got_in = outcome.error.status in _BUSY and self._successes > successes
            if outcome.orbit_progress > orbit_progress or others_got_in:
                failures = 0
            orbit_progress = max(orbit_progress, outcome.orbit_progress)
            if failures >= outcome.retries:
                raise outcome.error
            self._mention(outcome.error)
            wait = max(outcome.least_wait, min(_FIRST_WAIT * 2 ** min(failures, 10), _LONGEST_WAIT))
            self._closed.wait(wait * random.uniform(1, 1.25))
            failures += 1
        raise Error(_CLOSED)

    def _attempt(self, path: str, body: bytes | None, media_type: str) -> Answer | _Setback:
        try:
            with self._throttle.slot():
                if self._closed.is_set():  # while this waited for its turn
                    raise Error(_CLOSED)
                started = time.monotonic()
                response, content = self._connections.exchange(path, body, media_type)
                self._throttle.adjust(response.status, time.monotonic() - started)
        except urllib3.exceptions.HTTPError as error:
            retries = self._retries if self._successes else min(self._retries, _FIRST_CONTACT_RETRIES)
            return _Setback(Error(f"{self.name} cannot be reached: {error.__cause__ or error}"), retries)
        if (status := response.status) == HTTPStatus.OK:
            return Answer(response.headers, content)
        problem = _problem(content)
        detail = _printable(problem.get("detail") or response.reason or "is it a Tilebrot service?")
        if status == HTTPStatus.GATEWAY_TIMEOUT and "progress" not in problem:
            raise TooSlowError(detail, status, source=self.name)
        failure = Error(detail, status, errors=_refused_fields(problem), source=self.name)
        if status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in (*_BUSY, HTTPStatus.REQUEST_TIMEOUT):
            raise failure
        return _Setback(failure, self._retries, _retry_after(response), problem.get("progress", 0.0))

    def _mention(self, error: Error) -> None:
        """Says now and then why the progress stands still."""
        if (now := time.monotonic()) - self._news > _MENTION_SECONDS and not self._closed.is_set():
            self._news = now
            say(f"{error}; trying again")


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    with contextlib.suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().get_retry_after(response) or 0.0
    return 0.0


def _problem(content: bytes) -> Mapping[str, Any]:
    """A proxy's own errors are not problem documents."""
    with contextlib.suppress(ValueError):
        if isinstance(problem := json.loads(content), dict):
            return problem
    return {}


def _refused_fields(problem: Mapping[str, Any]) -> list[tuple[str, str]]:
    with contextlib.suppress(KeyError, TypeError):
        return [(_printable(each["field"]), _printable(each["detail"])) for each in problem["errors"]]
    return []


def _printable(text: object) -> str:
    """A service's words may go to a terminal, which would obey their control characters."""
    return "".join(filter(str.isprintable, str(text)[:_LONGEST_DETAIL]))
