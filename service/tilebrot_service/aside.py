"""Work that cannot be interrupted, such as a library's encoder, done away from the event loop.

Either way the work is over when the call ends, even a cancelled one, so it never outlasts its request's budget.
"""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import TypeVar

from tilebrot_gpu.children import live_as_long_as_parent

T = TypeVar("T")
Convert = Callable[[list[bytes]], bytes]

_THREADS = ThreadPoolExecutor(thread_name_prefix="aside")


async def on_thread(work: Callable[[], T], threads: Executor = _THREADS) -> T:
    """For brief work, since a cancellation has to wait for it once it has begun."""
    future = threads.submit(work)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        if not future.cancel():
            await asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)
        raise


async def in_process(convert: Convert, parts: list[bytes]) -> bytes:
    """For long work: a cancellation kills its process. `convert` must pickle, and `parts` is emptied."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, convert, len(parts)), name="encoder", daemon=True)
    with theirs:
        process.start()

    def exchange() -> bytes:
        with ours:
            while parts:
                ours.send_bytes(parts.pop(0))
            return ours.recv_bytes()

    try:
        return await asyncio.to_thread(exchange)
    finally:
        process.kill()
        await on_thread(process.join)


def _serve(parent: Connection, convert: Convert, count: int) -> None:
    live_as_long_as_parent()
    parent.send_bytes(convert([parent.recv_bytes() for _ in range(count)]))
