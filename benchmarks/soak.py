"""Offers a service of its own ten times what it can render, checks every answer, and follows its memory. Linux.

python -m benchmarks.soak [--minutes 20]
"""

import argparse
import asyncio
import contextlib
import random
import resource
import tempfile
import time
from collections import Counter

import uvloop

from benchmarks.harness import print_table, tilebrot
from benchmarks.soak_mix import Ask, Mix
from tests.deploy import work
from tests.support.server import Server

OVERLOAD = 10
LEAVING_SHARE = 0.1
MOST_CONNECTIONS = 3000
CAPACITY_SECONDS = 20
MOST_GROWTH = 1.1  # of memory, after the first quarter of the run
# Both are small enough to fill in the first minutes, so that eviction is exercised and any later growth is a leak.
SETTINGS = {"cache_bytes": "32MiB", "orbit_bytes": "64MiB"}


class Clients:
    """Bare HTTP over kept connections: a client library would spend more on a refusal than the service does."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.outcomes: Counter[str] = Counter()
        self.longest_wait = 0.0

    async def fetch(self, ask: Ask, patience: float | None = None) -> None:
        started = time.monotonic()
        try:
            outcome = await self._exchange(ask, patience)
        except TimeoutError:
            outcome = "left early"
        except (OSError, asyncio.IncompleteReadError) as error:
            outcome = f"FAILED: {type(error).__name__}"
        self.outcomes[outcome] += 1
        self.longest_wait = max(self.longest_wait, time.monotonic() - started)
        if outcome.startswith("FAILED"):
            print(outcome, ask.path, ask.body.decode(), flush=True)

    async def _exchange(self, ask: Ask, patience: float | None) -> str:
        reader, writer = await self._connection()
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(writer.close)
            afresh = "cache-control: no-cache\r\n" if ask.afresh else ""
            method, length = ("POST", f"content-length: {len(ask.body)}\r\n") if ask.body else ("GET", "")
            writer.write(f"{method} {ask.path} HTTP/1.1\r\nhost: soak\r\n{afresh}{length}\r\n".encode() + ask.body)
            async with asyncio.timeout(patience):
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            on_failure.pop_all()
        self._idle.append((reader, writer))
        status = int(head.split(maxsplit=2)[1])
        if status == 200:
            return "right" if ask.is_right(body) else "FAILED: wrong answer"
        return "refused with Retry-After" if status == 503 and b"retry-after:" in head else f"FAILED: {status}"

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """The one idle for longest, so that none is kept until the service gives it up."""
        if self._idle:
            return self._idle.pop(0)
        return await asyncio.open_connection("127.0.0.1", self._port, limit=2**22)


async def measure_capacity(server: Server, mix: Mix) -> float:
    """Answers a second, for clients that wait their turn."""
    clients = Clients(server.port)
    started = time.monotonic()

    async def keep_asking() -> None:
        while time.monotonic() < started + CAPACITY_SECONDS:
            await clients.fetch(mix.next())

    await asyncio.gather(*(keep_asking() for _ in range(16)))
    return clients.outcomes["right"] / (time.monotonic() - started)


async def offer(clients: Clients, mix: Mix, capacity: float, seconds: float) -> None:
    """Requests arrive by the clock, whatever became of earlier ones."""
    chance = random.Random(2)
    asking: set[asyncio.Task[None]] = set()
    last = started = time.monotonic()
    owed = 0.0
    while last < started + seconds:
        await asyncio.sleep(0.02)
        now = time.monotonic()
        served = clients.outcomes["right"] / max(now - started, CAPACITY_SECONDS)  # a busy machine may speed up
        due, owed = divmod(owed + OVERLOAD * max(capacity, served) * (now - last), 1)
        last = now
        for _ in range(min(int(due), MOST_CONNECTIONS - len(asking))):
            patience = chance.expovariate(4) if chance.random() < LEAVING_SHARE else None
            task = asyncio.create_task(clients.fetch(mix.next(), patience))
            asking.add(task)
            task.add_done_callback(asking.discard)
    await asyncio.gather(*asking)


async def soak(server: Server, minutes: int) -> bool:
    mix = Mix(server)
    await measure_capacity(server, mix)  # compiles the kernels
    capacity = await measure_capacity(server, mix)
    clients = Clients(server.port)
    load = asyncio.create_task(offer(clients, mix, capacity, 60 * minutes))
    started, megabytes = time.monotonic(), []
    for minute in range(1, minutes + 1):
        await asyncio.sleep(started + 60 * minute - 1 - time.monotonic())
        megabytes.append(work.memory_bytes(server) / 1e6)
        print(f"Minute {minute}: {megabytes[-1]:.0f} MB, {dict(clients.outcomes)}", flush=True)
    await load

    settled = max(1, minutes // 4)
    restarts = server.metric("worker_restarts_total") + server.metric("orbit_process_restarts_total")
    rows = [
        ("Capacity", f"{capacity:.0f} requests/s"),
        ("Offered", f"{clients.outcomes.total() / (60 * minutes):.0f} requests/s for {minutes} minutes"),
        *((f"Requests: {outcome}", f"{count:,}") for outcome, count in clients.outcomes.most_common()),
        ("Longest wait", f"{clients.longest_wait:.1f} s"),
        ("Tiles recoloured", f"{server.metric('recolored_tiles_total'):,.0f}"),
        ("Workers and orbit processes replaced", f"{restarts:.0f}"),
        (f"Memory at minute {settled}", f"{megabytes[settled - 1]:.0f} MB"),
        ("Memory at the end", f"{megabytes[-1]:.0f} MB"),
    ]
    print_table(["Measure", "Result"], rows)
    failed = any(outcome.startswith("FAILED") for outcome in clients.outcomes)
    return not failed and not restarts and megabytes[-1] <= MOST_GROWTH * megabytes[settled - 1]


def main(minutes: int = 20) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder, tilebrot(cache_dir=folder, **SETTINGS) as server:
        if not uvloop.run(soak(server, minutes)):
            print(server.log)
            raise SystemExit("The soak failed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    main(parser.parse_args().minutes)
