"""Finds an orbit in the shared folder, waits for whoever is making it, or makes it. Runs in orbit processes."""

import bisect
import os
import secrets
import time
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal.isal_zlib import crc32

from tilebrot_gpu.deep.folder import Folder, Record, remove
from tilebrot_gpu.deep.growth import STEP, Growth
from tilebrot_gpu.deep.need import Need, Offer
from tilebrot_gpu.deep.orbit import Orbit
from tilebrot_gpu.deep.processes import Work
from tilebrot_gpu.deep.skips import build_tables, peak_bytes
from tilebrot_gpu.deep.stored import LostReferenceError, StoredOrbit, save_tables
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.job import MAX_ITERATIONS
from tilebrot_gpu.version import renderer_version

PATIENCE = 4  # an unfinished orbit more than this many times as long as we need is left alone
POLL_SECONDS = 0.004
SAVE_SECONDS = 0.25
RESERVED_STEPS = 2**17  # the budget is charged ahead by this, or by an eighth of the orbit if that is more
SPARE_BYTES = 2**16  # for an orbit's record, and the head of its tables

_folder = cache(Folder)


def prepare() -> None:
    """Does what the first orbit would otherwise wait for. Calling it imports this module, which is most of that."""
    renderer_version()
    # Once glibc has freed a block this large, it reuses smaller ones rather than mapping fresh pages for each array.
    np.empty(2**24, np.uint8)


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
            time.sleep(POLL_SECONDS)
            yield record.growth.progress(need.iterations)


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
        self._family = record.growth.seed.family
        # Jobs under way may still need the tables of its shorter self.
        earlier_tables = folder.path.glob(f"{record.name}.*.tables") if record.growth.steps > 0 else ()
        self._fixed_bytes = SPARE_BYTES + sum(file.stat().st_size for file in earlier_tables)
        share = folder.budget // 2 if self._family.julia else folder.budget  # a Julia job has two orbits
        self._most_steps = bisect.bisect(range(MAX_ITERATIONS + 1), share, key=self._charge) - 1

    def make(self) -> Work[Offer]:
        folder, record = self._folder, self._record
        with self._path.open("a+b") as file:
            self._rewind(file)
            try:
                yield from self._grow(file)
                file.flush()
                yield from self._reserve(record.growth.steps)
            except BaseException:  # such as being closed
                file.flush()
                folder.save(record)
                raise

        growth, family = record.growth, self._family
        steps = np.asarray(np.memmap(self._path, STEP, "r"))
        tables = build_tables(
            Orbit(steps["mantissa"], steps["exponent"], growth.ending, family.power, bool(family.julia))
        )
        del steps

        target = folder.file(record.name, f"{secrets.token_hex(4)}.tables")
        orbit = StoredOrbit(str(target), save_tables(target, tables), growth.steps, growth.ending)
        record.offer = Offer(orbit, growth.seed, growth.nucleus, growth.inside, growth.handover)
        folder.save(record)
        if growth.ending != "capped":
            remove(self._path)
        return record.offer

    def _rewind(self, file: BinaryIO) -> None:
        """Back to the steps that the record vouches for, or to the start if they are damaged."""
        record = self._record
        file.truncate((record.growth.steps + 1) * STEP.itemsize)
        file.seek(0)
        checksum = 0
        while block := file.read(2**22):
            checksum = crc32(block, checksum)
        if checksum != record.checksum:
            record.growth, record.checksum = Growth.start(record.growth.seed), 0
            file.truncate(0)

    def _grow(self, file: BinaryIO) -> Work[None]:
        record, growth, most_steps = self._record, self._record.growth, self._most_steps
        goal = max(self._iterations, min(record.goal, most_steps))
        reserved, saved = -1, time.monotonic()
        while growth.ending == "capped" and growth.steps < goal:
            yield growth.progress(goal)
            if growth.steps >= reserved:
                ahead = max(min(RESERVED_STEPS, most_steps // 16), growth.steps // 8)
                reserved = max(min(growth.steps + ahead, goal, most_steps), growth.steps + 1, 1)
                file.flush()  # since reserving saves the record
                yield from self._reserve(reserved)
            steps = growth.advance(reserved).view(np.uint8).data
            file.write(steps)
            record.checksum = crc32(steps, record.checksum)
            if time.monotonic() > saved + SAVE_SECONDS:
                file.flush()
                self._folder.save(record)
                saved = time.monotonic()

    def _charge(self, steps: int) -> int:
        return self._fixed_bytes + steps * STEP.itemsize + peak_bytes(steps)

    def _reserve(self, steps: int) -> Work[None]:
        if steps > self._most_steps:
            raise RefusedError(
                "maxIterations",
                f"this view needs a reference orbit too long for the {self._folder.budget:,} bytes that the service "
                f"has for orbits (TILEBROT_ORBIT_BYTES); {max(self._most_steps, 0):,} iterations would fit",
            )
        while self._charge(steps) > self._record.charge:
            with self._folder.mutex:
                if self._folder.reserve(self._record, self._charge(steps)):
                    return
            time.sleep(POLL_SECONDS)
            yield self._record.growth.progress(self._iterations)
