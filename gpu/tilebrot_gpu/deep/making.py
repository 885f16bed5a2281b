"""Finds an orbit in the shared folder, waits for whoever is making it, or makes it. Runs in the orbit process."""

import bisect
import os
import secrets
import time
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from tilebrot_gpu.deep.folder import Folder, Record, remove
from tilebrot_gpu.deep.growth import Growth
from tilebrot_gpu.deep.need import Need, Offer
from tilebrot_gpu.deep.orbit import Orbit, Waiting, Work
from tilebrot_gpu.deep.skips import build_skips, skip_bytes
from tilebrot_gpu.deep.stored import LostReferenceError, StoredOrbit, save_tables
from tilebrot_gpu.deep.tracer import new_values
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import MAX_ITERATIONS

PATIENCE = 4  # an unfinished orbit more than this many times as long as we need is left alone
SAVE_SECONDS = 0.25
RESERVED_STEPS = 2**18  # the budget is charged ahead by this, or by an eighth of the orbit if that is more
SPARE_BYTES = 2**16  # for an orbit's record, and the head of its tables

_folder = cache(Folder)


def obtain(path: Path, budget: int, need: Need) -> Work[Offer]:
    folder = _folder(path, budget)
    lost: set[StoredOrbit] = set()
    while True:
        with folder.mutex:
            records = list(folder.within_range(need))
            for record in records:
                if record.offer and record.offer.orbit in lost:
                    record.offer = None
            offers = [record.offer for record in records if record.offer and record.offer.serves(need)]
            if not offers:
                record = _worth_sharing(folder, records, need) or folder.new(need)
                if lock := folder.lock(record.name):
                    # An orbit at least doubles, so that creeping limits do not rebuild its tables time and again.
                    doubled = min(2 * record.offer.orbit.steps, MAX_ITERATIONS) if record.offer else 0
                    record.goal, record.charge = max(need.iterations, doubled), 0
                    folder.save(record)
        if offers:
            offer = min(offers, key=lambda offer: (need.farthest_from(offer.seed), offer.orbit.steps))
            try:
                offer.orbit.load()
                os.utime(offer.orbit.path)
                return offer
            except (LostReferenceError, FileNotFoundError):
                lost.add(offer.orbit)
        elif lock:
            try:
                offer = yield from _Maker(folder, record, need.iterations).make()
            finally:
                with folder.mutex:
                    folder.unlock(lock)
            if offer.serves(need):
                return offer
        else:
            yield Waiting(record.growth.progress(need.iterations))


def _worth_sharing(folder: Folder, records: list[Record], need: Need) -> Record | None:
    """An unfinished orbit to wait for or, failing that, to carry on with."""
    ranked = []
    for record in records:
        finished = record.offer and record.offer.orbit.ending != "capped"
        if not finished and need.could_share(record.growth.seed):
            busy = folder.busy(record.name)
            if (record.goal if busy else record.growth.steps) <= PATIENCE * need.iterations:
                ranked.append(((busy, record.growth.steps), record))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


class _Maker:
    """Takes an orbit, whose lock is held, from wherever it was left to its tables."""

    def __init__(self, folder: Folder, record: Record, iterations: int) -> None:
        self._folder, self._record, self._iterations = folder, record, iterations
        self._path = folder.file(record.name, "steps")
        family = record.growth.seed.family
        self._program = family.program
        self._values = new_values(family.program, 1)
        self._value_bytes = self._values.nbytes
        self._written = 0  # values in the file
        # Jobs under way may still need the tables of its shorter self.
        earlier_tables = folder.path.glob(f"{record.name}.*.tables") if record.growth.steps > 0 else ()
        self._fixed_bytes = SPARE_BYTES + sum(file.stat().st_size for file in earlier_tables)
        self._share = folder.budget // (len(family.program.steps) + (family.julia is not None))  # of a job's orbits

    @cached_property
    def _most_steps(self) -> int:
        return bisect.bisect(range(MAX_ITERATIONS + 1), self._share, key=self._charge) - 1

    def make(self) -> Work[Offer]:
        folder, record = self._folder, self._record
        self._rewind()
        try:
            yield from self._grow()
            growth = record.growth
            tables = yield from self._tables()
        except BaseException:  # such as being closed
            self._save()
            raise
        target = folder.file(record.name, f"{secrets.token_hex(4)}.tables")
        orbit = StoredOrbit(str(target), save_tables(target, tables), growth.steps, growth.ending)
        record.offer = growth.offer(orbit)
        if growth.ending == "capped":
            self._save()
        else:
            folder.save(record)
            remove(self._path)
        return record.offer

    def _tables(self) -> Work[dict[str, NDArray[Any]]]:
        growth = self._record.growth
        peak = np.array([growth.peak])
        if not self._program.plain:
            return {"parts": self._values[: growth.steps + 1], "peak": peak}
        points = self._values[: growth.steps + 2]
        points[-1] = 0
        skips = yield from build_skips(Orbit(points, growth.bounded, growth.ending == "capped", self._program.power))
        return {"points": points, "skips": skips, "peak": peak}

    def _rewind(self) -> None:
        """Back to the values that the record vouches for, or to the start if they are damaged."""
        record = self._record
        if record.growth.steps >= 0:
            self._values = new_values(self._program, record.growth.steps + 2)
            content = self._values[:-1].reshape(-1).view(np.uint8).data
            with suppress(FileNotFoundError), self._path.open("rb") as file:
                if file.readinto(content) == len(content) and crc32(content) == record.checksum:
                    self._written = record.growth.steps + 1
                    return
            record.growth, record.checksum = Growth.start(record.growth.seed), 0

    def _save(self) -> None:
        """So that any process can go on from here."""
        self._write_values()
        self._folder.save(self._record)

    def _write_values(self) -> None:
        record = self._record
        if fresh := self._values[self._written : record.growth.steps + 1].reshape(-1).view(np.uint8).data:
            with self._path.open("ab") as file:
                file.truncate(self._written * self._value_bytes)
                file.write(fresh)
            record.checksum, self._written = crc32(fresh, record.checksum), record.growth.steps + 1

    def _grow(self) -> Work[None]:
        record, growth = self._record, self._record.growth
        goal = record.goal if self._charge(record.goal) <= self._share else max(self._iterations, self._most_steps)
        reserved, saved = -1, time.monotonic()
        while growth.ending == "capped" and growth.steps < goal:
            yield growth.progress(goal)
            if growth.steps >= reserved:
                ahead = max(min(RESERVED_STEPS, self._share // self._value_bytes // 64), growth.steps // 8)
                reserved = min(growth.steps + ahead, goal)
                if self._charge(reserved) > self._share:
                    reserved = self._most_steps
                reserved = max(reserved, growth.steps + 1, 1)
                self._write_values()  # since reserving saves the record
                yield from self._reserve(reserved)
                self._make_room(reserved + 2)
            growth.advance(self._values, reserved)
            if time.monotonic() > saved + SAVE_SECONDS:
                self._save()
                saved = time.monotonic()
        yield from self._reserve(growth.steps)

    def _make_room(self, count: int) -> None:
        if count > len(self._values):
            kept, self._values = self._values[: self._record.growth.steps + 1], new_values(self._program, count)
            self._values[: len(kept)].view(np.uint8)[:] = kept.view(np.uint8)

    def _charge(self, steps: int) -> int:
        """The values lie in memory, in the file of steps and in the tables; skips in memory and in the tables."""
        return self._fixed_bytes + 3 * steps * self._value_bytes + 2 * skip_bytes(steps) * self._program.plain

    def _reserve(self, steps: int) -> Work[None]:
        if self._charge(steps) > self._share:
            raise RefusedError(
                "maxIterations",
                f"this view needs a reference orbit too long for the {self._folder.budget:,} bytes that the service "
                f"has for orbits (TILEBROT_ORBIT_BYTES); {max(self._most_steps, 0):,} iterations would fit",
            )
        while self._charge(steps) > self._record.charge:
            with self._folder.mutex:
                if self._folder.reserve(self._record, self._charge(steps)):
                    return
            yield Waiting(self._record.growth.progress(self._iterations))
