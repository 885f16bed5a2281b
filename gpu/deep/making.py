"""Finds an orbit in the shared folder, waits for whoever is making it, or makes it. Runs in orbit processes."""

import os
import time
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal.isal_zlib import crc32

from gpu.deep.folder import Folder, Record, remove
from gpu.deep.growth import STEP, Growth
from gpu.deep.need import Need, Offer
from gpu.deep.orbit import Orbit
from gpu.deep.processes import Work
from gpu.deep.skips import BYTES_PER_STEP, build_tables
from gpu.deep.stored import LostReferenceError, StoredOrbit, save_tables
from gpu.errors import RefusedError
from gpu.job import MAX_ITERATIONS
from gpu.version import renderer_version

PATIENCE = 4  # an orbit that is being made longer than this many times what we need is not waited for
POLL_SECONDS = 0.004
SAVE_SECONDS = 0.25
RESERVED_STEPS = 2**16  # the budget is charged for this many steps ahead, or an eighth more if that is more

_folder = cache(Folder)


def prepare() -> None:
    """Does what the first orbit would otherwise wait for. Calling it imports this module, which is most of that."""
    renderer_version()


def obtain(path: Path, budget: int, need: Need) -> Work[Offer]:
    folder = _folder(path, budget)
    while True:
        with folder.mutex:
            records = list(folder.within_range(need))
            offers = [record.offer for record in records if record.offer and record.offer.serves(need)]
            unfinished = [each for each in records if each.growth.ending == "capped"]
            shared = [each for each in unfinished if need.could_share(each.growth.seed)]
            busy = {each.name for each in shared if folder.busy(each.name)}
            awaited = [each for each in shared if each.name in busy and each.goal <= PATIENCE * need.iterations]
            lock = None
            if not offers and not awaited:
                idle = [each for each in shared if each.name not in busy]
                record = max(idle, key=lambda each: each.growth.steps) if idle else folder.new(need)
                lock = folder.lock(record.name)
                # An orbit at least doubles, so that creeping limits do not rebuild its tables time and again.
                record.goal = max(
                    need.iterations, min(2 * record.offer.orbit.steps, MAX_ITERATIONS) if record.offer else 0
                )
                record.charge = 0
                folder.save(record)
        if lock:
            try:
                offer = yield from _make(folder, record, need.iterations)
            finally:
                with folder.mutex:
                    folder.unlock(lock)
            if offer.serves(need):
                return offer
        elif offers:
            offer = min(offers, key=lambda offer: (need.farthest_from(offer.seed), offer.orbit.steps))
            if _sound(folder, offer):
                return offer
        else:
            time.sleep(POLL_SECONDS)
            yield max((each.growth.progress(need.iterations) for each in awaited), default=0)


def _sound(folder: Folder, offer: Offer) -> bool:
    try:
        offer.orbit.load()
    except LostReferenceError:
        name = Path(offer.orbit.path).name.partition(".")[0]
        with folder.mutex:
            if not folder.busy(name):
                folder.file(name, "record").unlink(missing_ok=True)  # an error here must not be passed over
                folder.discard(name)
        return False
    os.utime(offer.orbit.path)
    return True


def _make(folder: Folder, record: Record, iterations: int) -> Work[Offer]:
    path = folder.file(record.name, "steps")
    with path.open("a+b") as file:
        _rewind(record, file)
        try:
            yield from _grow(folder, record, file, iterations)
        finally:
            file.flush()
            folder.save(record)

    growth = record.growth
    steps = np.asarray(np.memmap(path, STEP, "r"))
    family = growth.seed.family
    tables = build_tables(Orbit(steps["mantissa"], steps["exponent"], growth.ending, family.power, bool(family.julia)))
    del steps
    target = folder.file(record.name, f"{growth.steps}.tables")
    orbit = StoredOrbit(str(target), save_tables(target, tables), growth.steps, growth.ending)
    record.offer = Offer(orbit, growth.seed, growth.nucleus, growth.inside, growth.handover)
    folder.save(record)
    if growth.ending != "capped":
        remove(path)
    return record.offer


def _rewind(record: Record, file: BinaryIO) -> None:
    """Back to the steps that the record vouches for, or to the start if they are damaged."""
    file.truncate((record.growth.steps + 1) * STEP.itemsize)
    file.seek(0)
    checksum = 0
    while block := file.read(2**22):
        checksum = crc32(block, checksum)
    if checksum != record.checksum:
        record.growth, record.checksum = Growth.start(record.growth.seed), 0
        file.truncate(0)


def _grow(folder: Folder, record: Record, file: BinaryIO, iterations: int) -> Work[None]:
    growth = record.growth
    earlier_tables = sum(each.stat().st_size for each in folder.path.glob(f"{record.name}.*.tables"))
    step_bytes = STEP.itemsize + BYTES_PER_STEP
    most_steps = (folder.budget - earlier_tables) // step_bytes - 1
    goal = max(iterations, min(record.goal, most_steps))
    reserved, saved = -1, time.monotonic()
    while growth.ending == "capped" and growth.steps < goal:
        if growth.steps >= most_steps:
            raise RefusedError(
                "maxIterations",
                f"this view's reference orbit needs more than the {folder.budget:,} bytes that the service has for "
                f"orbits; at most {max(most_steps, 0):,} iterations would fit",
            )
        if growth.steps >= reserved:
            wanted = min(growth.steps + max(RESERVED_STEPS, growth.steps // 8), goal, most_steps)
            with folder.mutex:
                granted = folder.reserve(record, earlier_tables + (wanted + 1) * step_bytes)
            if granted:
                reserved = wanted
            else:
                time.sleep(POLL_SECONDS)
        else:
            steps = growth.advance(reserved).view(np.uint8).data
            file.write(steps)
            record.checksum = crc32(steps, record.checksum)
        if time.monotonic() > saved + SAVE_SECONDS:
            file.flush()
            folder.save(record)
            saved = time.monotonic()
        if growth.ending == "capped" and growth.steps < goal:
            yield growth.progress(goal)
