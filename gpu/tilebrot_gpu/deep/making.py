"""Finds an orbit in the shared folder, waits for whoever is making it, or makes it. Runs in the orbit process."""

import bisect
import os
import secrets
import time
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from gmpy2 import mpc
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from tilebrot_gpu.deep.device import orbit_device
from tilebrot_gpu.deep.folder import Folder, Record, remove
from tilebrot_gpu.deep.growth import Growth
from tilebrot_gpu.deep.need import Family, Need, Offer
from tilebrot_gpu.deep.orbit import Orbit, Waiting, Work
from tilebrot_gpu.deep.skips import build_skips, skip_bytes
from tilebrot_gpu.deep.stored import LostReferenceError, StoredOrbit, bytes_of, save_tables
from tilebrot_gpu.deep.tracer import new_values
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.formulas.program import MANDELBROT
from tilebrot_gpu.job import MAX_ITERATIONS

PATIENCE = 4  # an unfinished orbit more than this many times as long as we need is left alone
SAVE_SECONDS = 0.25
SMALL_SHARE = 256  # an orbit within one such part of the budget reserves nothing, and so waits for no other
RESERVED_STEPS = 2**19  # a larger one charges the budget ahead by this, or by a quarter of itself if that is more
REHEARSED_POINT, REHEARSED_STEPS = 0.3, 4  # any point will do that does not escape so soon
UNLOCKED_STRETCHES = 3  # of a new orbit, before other processes are told of it
SPARE_BYTES = 2**16  # for an orbit's record, and the head of its tables

_folder = cache(Folder)


def rehearse() -> None:
    """Makes a tiny orbit, since a thread's first launch of each kernel takes longer than most orbits do."""
    growth = Growth.start(Need(Family(MANDELBROT), mpc(REHEARSED_POINT), 0, 0, REHEARSED_STEPS))
    values = new_values(MANDELBROT, REHEARSED_STEPS + 2)
    growth.advance(values, REHEARSED_STEPS)
    list(build_skips(Orbit(values[: growth.steps + 2], growth.bounded, False, 2)))


def obtain(path: Path, budget: int, need: Need) -> Work[tuple[Offer, bool]]:
    """An orbit that serves the need, and whether it had to be made."""
    folder, begun = _folder(path, budget, orbit_device().fingerprint), None
    # Most orbits take less time than locks do, so one that has no neighbour is begun before anyone is told of it.
    if not any(_may_serve(record, need) for record in folder.within_range(need)):
        begun = _Maker(folder, folder.new(need), need.iterations)
        if (yield from begun.begin()):
            return (yield from begun.finish_alone()), True
    lost: set[StoredOrbit] = set()
    while True:
        with folder.mutex():
            records = list(folder.within_range(need))
            for record in records:
                if record.offer and record.offer.orbit in lost:
                    record.offer = None
            offers = [record.offer for record in records if record.offer and record.offer.serves(need)]
            if not offers:
                record = _worth_sharing(folder, records, need) or (begun.record if begun else folder.new(need))
                # An orbit at least doubles, so that creeping limits do not rebuild its tables time and again.
                doubled = min(2 * record.offer.orbit.steps, MAX_ITERATIONS) if record.offer else 0
                record.goal, record.charge = max(need.iterations, doubled), 0
                taken = folder.take(record)
        maker, begun = begun if begun and not offers and record is begun.record else None, None
        if offers:
            offer = min(offers, key=lambda offer: (need.farthest_from(offer.seed), offer.orbit.steps))
            try:
                offer.orbit.load()
                os.utime(offer.orbit.path)
                return offer, False
            except (LostReferenceError, FileNotFoundError):
                lost.add(offer.orbit)
        elif not taken:
            yield Waiting(record.growth.progress(need.iterations))
        elif (offer := (yield from (maker or _Maker(folder, record, need.iterations)).make())).serves(need):
            return offer, True


def _may_serve(record: Record, need: Need) -> bool:
    return bool(record.offer and record.offer.serves(need)) or _may_grow_to_serve(record, need)


def _may_grow_to_serve(record: Record, need: Need) -> bool:
    finished = record.offer and record.offer.orbit.ending != "capped"
    return not finished and need.could_share(record.growth.seed)


def _worth_sharing(folder: Folder, records: list[Record], need: Need) -> Record | None:
    """An unfinished orbit to wait for or, failing that, to carry on with."""
    ranked = []
    for record in records:
        if _may_grow_to_serve(record, need):
            busy = folder.busy(record.name)
            if (record.goal if busy else record.growth.steps) <= PATIENCE * need.iterations:
                ranked.append(((busy, record.growth.steps), record))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


class _Maker:
    """Takes an orbit from wherever it was left to its tables."""

    def __init__(self, folder: Folder, record: Record, iterations: int) -> None:
        self._folder, self.record, self._iterations = folder, record, iterations
        self._growth = record.growth.copy()
        self._path = folder.file(record.name, "steps")
        family = record.growth.seed.family
        self._program = family.program
        self._values = new_values(family.program, 1)
        self._value_bytes = self._values.nbytes
        self._fixed_bytes = SPARE_BYTES
        self._share = folder.budget // (len(family.program.steps) + (family.julia is not None))  # among a job's orbits

    def begin(self) -> Work[bool]:
        """Takes the first stretches of a new orbit, which need no lock. Returns whether they are all of it."""
        growth, last = self._growth, min(self._small_steps, self._iterations)
        self._make_room(max(last, 0) + 2)
        for _ in range(UNLOCKED_STRETCHES):
            if growth.ending != "capped" or max(growth.steps, 0) >= last:
                break
            if 0 <= growth.steps == growth.bounded:  # or else it is just starting, or just escaping
                yield growth.progress(self._iterations)
            growth.advance(self._values, last)
        return growth.ending != "capped" or growth.steps >= self._iterations

    def finish_alone(self) -> Work[Offer]:
        offer = yield from self._store()
        self._folder.save(self.record)
        self._folder.trim(self.record)
        return offer

    def make(self) -> Work[Offer]:
        """Once the folder has locked the orbit."""
        try:
            self._rewind()
            try:
                yield from self._grow()
                offer = yield from self._store()
            except BaseException:  # such as being closed
                self._keep_values()
                raise
        finally:
            with self._folder.mutex():
                self._folder.put_back(self.record)
        self._folder.trim(self.record)
        return offer

    def _store(self) -> Work[Offer]:
        record, growth = self.record, self._growth
        target = self._folder.file(record.name, f"{secrets.token_hex(4)}.tables")
        checksum = yield from save_tables(target, (yield from self._tables()))
        orbit = StoredOrbit(str(target), checksum, growth.steps, growth.ending)
        if growth.ending == "capped":
            self._keep_values()
        elif record.growth.steps >= 0:
            remove(self._path)
        record.growth, record.offer = growth, growth.offer(orbit)
        return record.offer

    def _tables(self) -> Work[dict[str, NDArray[Any]]]:
        growth = self._growth
        peak = np.array([growth.peak])
        if not self._program.plain:
            return {"parts": self._values[: growth.steps + 1], "peak": peak}
        points = self._values[: growth.steps + 2]
        points[-1] = 0
        skips = yield from build_skips(Orbit(points, growth.bounded, growth.ending == "capped", self._program.power))
        return {"points": points, "skips": skips, "peak": peak}

    def _rewind(self) -> None:
        """Back to the values that the record vouches for, or to the start if they are damaged."""
        record = self.record
        if record.offer:  # jobs under way may still need the tables of its shorter self
            self._fixed_bytes += sum(file.stat().st_size for file in self._folder.path.glob(f"{record.name}.*.tables"))
        if record.growth.steps >= 0:
            self._values = new_values(self._program, record.growth.steps + 2)
            content = bytes_of(self._values[:-1])
            with suppress(FileNotFoundError), self._path.open("rb") as file:
                if file.readinto(content) == len(content) and crc32(content) == record.checksum:
                    return
            record.growth, record.checksum = Growth.start(record.growth.seed), 0
            self._growth = record.growth.copy()

    def _keep_values(self) -> None:
        """Once the record is saved too, any process can go on from here."""
        record, written = self.record, self.record.growth.steps + 1
        if fresh := bytes_of(self._values[written : self._growth.steps + 1]):
            with self._path.open("ab") as file:
                file.truncate(written * self._value_bytes)
                file.write(fresh)
            record.growth, record.checksum = self._growth.copy(), crc32(fresh, record.checksum)

    def _grow(self) -> Work[None]:
        growth, goal = self._growth, self.record.goal
        if goal > self._iterations:
            goal = max(self._iterations, min(goal, self._steps_within(self._share)))
        reserved, save_due = -1, time.monotonic() + SAVE_SECONDS
        while growth.ending == "capped" and growth.steps < goal:
            if growth.steps >= reserved:
                reserved = min(self._next_reservation(), goal)
                yield from self._reserve(reserved)
                if reserved + 2 > len(self._values):
                    self._make_room(min(max(reserved, 2 * growth.steps), goal) + 2)
            yield growth.progress(goal)
            growth.advance(self._values, reserved)
            if time.monotonic() > save_due:
                self._keep_values()
                with self._folder.mutex():
                    self._folder.save(self.record)
                save_due = time.monotonic() + SAVE_SECONDS
        yield from self._reserve(growth.steps)

    @property
    def _small_steps(self) -> int:
        return self._steps_within(self._folder.budget // SMALL_SHARE)

    def _next_reservation(self) -> int:
        steps = self._growth.steps
        if self._small_steps > max(steps, 0):
            return self._small_steps
        most = self._steps_within(self._share)
        return max(min(steps + max(min(RESERVED_STEPS, most // 16), steps // 4), most), steps + 1, 1)

    def _make_room(self, count: int) -> None:
        kept, self._values = self._values[: self._growth.steps + 1], new_values(self._program, count)
        bytes_of(self._values[: len(kept)])[:] = bytes_of(kept)

    def _charge(self, steps: int) -> int:
        return self._fixed_bytes + _cost(steps, self._value_bytes, self._program.plain)

    def _steps_within(self, charge: int) -> int:
        return _most_steps(charge - self._fixed_bytes, self._value_bytes, self._program.plain)

    def _reserve(self, steps: int) -> Work[None]:
        folder, record, charge = self._folder, self.record, self._charge(steps)
        if charge > self._share:
            raise RefusedError(
                "maxIterations",
                f"this view needs a reference orbit too long for the {folder.budget:,} bytes that the service has for "
                f"orbits (TILEBROT_ORBIT_BYTES); {max(self._steps_within(self._share), 0):,} iterations would fit",
            )
        while charge > max(record.charge, folder.budget // SMALL_SHARE):
            if not folder.crowded_out(record, charge):
                with folder.mutex():
                    if folder.reserve(record, charge):
                        return
            yield Waiting(self._growth.progress(self._iterations))


def _cost(steps: int, value_bytes: int, skips: bool) -> int:
    """Values lie in memory, in the file of steps and in the tables. Skips lie in memory and in the tables."""
    return 3 * steps * value_bytes + 2 * skip_bytes(steps) * skips


@lru_cache(maxsize=64)
def _most_steps(charge: int, value_bytes: int, skips: bool) -> int:
    return bisect.bisect(range(MAX_ITERATIONS + 1), charge, key=lambda steps: _cost(steps, value_bytes, skips)) - 1
