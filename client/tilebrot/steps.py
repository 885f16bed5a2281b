"""Doing a job's steps several at a time, and showing how far it is."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import NoReturn, TypeVar

from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")


def ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map` on threads, never far ahead of its reader, so memory stays bounded.

    Unlike an executor's, this pool's threads are not waited for, so Ctrl-C does not wait for a slow render.
    """
    waiting: deque[AsyncResult[R]] = deque()
    failures: list[Exception] = []
    with ThreadPool(threads) as pool:
        for item in _until_failure(items, failures):
            waiting.append(pool.apply_async(work, (item,)))
            while waiting and (waiting[0].ready() or len(waiting) > threads + threads // 2):
                yield waiting.popleft().get()
        while waiting:
            yield waiting.popleft().get()
    if failures:  # only now, so that the work on earlier items is kept
        raise failures[0]


def _until_failure(items: Iterable[T], failures: list[Exception]) -> Iterator[T]:
    try:
        yield from items
    except Exception as error:
        failures.append(error)


def progress(name: str, unit: str, total: int, done: int, quiet: bool, delay: float = 0) -> "tqdm[NoReturn]":
    return tqdm(
        desc=f"{name} (resumed)" if done else name,
        total=total,
        initial=done,
        unit=unit,
        unit_scale=total > 10**5,
        bar_format="{l_bar}{bar}| {elapsed} gone, {remaining} left, {rate_noinv_fmt}",
        smoothing=0.02,
        mininterval=0.2 if sys.stderr.isatty() else 5,
        disable=quiet,
        delay=delay,
    )


def say(text: str) -> None:
    """A line on standard error, above any progress bar."""
    tqdm.write(f"tilebrot: {text}", file=sys.stderr)
