"""The folder in which all the processes of a machine share their orbits, within one budget of bytes.

An orbit's files have one name and these endings:

    record      how far it has come, and what it offers
    steps       its values so far, while it can still grow
    ID.tables   for the devices; never changed, so a longer orbit gets another
    lock        held by the process that works on it
"""

import hashlib
import os
import pickle
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from isal.isal_zlib import crc32

from tilebrot_gpu.deep.growth import Growth
from tilebrot_gpu.deep.need import Family, Need, Offer
from tilebrot_gpu.version import renderer_version

MOST_ORBITS = 256  # so that looking through them stays quick


@dataclass(slots=True)
class Record:
    name: str
    growth: Growth
    checksum: int = 0  # of the steps
    goal: int = 0  # of whoever holds the lock
    charge: int = 0  # the bytes that they have reserved
    offer: Offer | None = None


@dataclass(slots=True)
class _Usage:
    """The files of one orbit."""

    paths: list[str] = field(default_factory=list)
    size: int = 0
    last_used: float = 0.0
    locked: bool = False

    def add(self, file: os.DirEntry[str]) -> None:
        with suppress(FileNotFoundError):
            status = file.stat()
            self.paths.append(file.path)
            self.size += status.st_size
            self.last_used = max(self.last_used, status.st_mtime)
            self.locked |= file.name.endswith(".lock")


class Folder:
    """Hold `mutex` round every call but `save`."""

    def __init__(self, path: Path, budget: int) -> None:
        self.path, self.budget = path, budget
        self.mutex = FileLock(path / ".lock", poll_interval=0.001)  # which also makes the folder
        self._version = renderer_version()
        self._seeds: dict[str, Need] = {}

    def file(self, name: str, ending: str) -> Path:
        return self.path / f"{name}.{ending}"

    def new(self, seed: Need) -> Record:
        return Record(self._prefix(seed.family) + secrets.token_hex(8), Growth.start(seed))

    def within_range(self, need: Need) -> Iterator[Record]:
        prefix = self._prefix(need.family)
        names = {file.name.partition(".")[0] for file in os.scandir(self.path)}
        self._seeds = {name: seed for name, seed in self._seeds.items() if name in names}
        for name in names:
            if not name.startswith(prefix) or (name in self._seeds and not need.within_range_of(self._seeds[name])):
                continue
            if record := self._read(name):
                self._seeds[name] = record.growth.seed
                if need.within_range_of(record.growth.seed):
                    yield record

    def save(self, record: Record) -> None:
        content = pickle.dumps(record)
        draft = self.file(record.name, "draft")
        draft.write_bytes(crc32(content).to_bytes(4) + content)
        draft.replace(self.file(record.name, "record"))

    def lock(self, name: str) -> BaseFileLock | None:
        """The orbit's lock, now held, unless someone else works on it."""
        lock = FileLock(self.file(name, "lock"), thread_local=False)  # work goes from thread to thread
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def unlock(self, lock: BaseFileLock) -> None:
        lock.release()
        remove(Path(lock.lock_file))

    def busy(self, name: str) -> bool:
        if not self.file(name, "lock").exists():
            return False
        if lock := self.lock(name):  # left by a process that died
            self.unlock(lock)
        return not lock

    def reserve(self, record: Record, charge: int) -> bool:
        """Evicts the least recently used orbits until this one may take up `charge` bytes.

        False means that it must wait for larger ones to finish. Smaller ones will likewise wait for it.
        """
        orbits: defaultdict[str, _Usage] = defaultdict(_Usage)
        for file in os.scandir(self.path):
            name = file.name.partition(".")[0]
            if name and name != record.name:
                orbits[name].add(file)
        charges = []
        for name, usage in list(orbits.items()):
            if usage.locked and self.busy(name):
                other = self._read(name)
                charges.append(max(usage.size, other.charge if other else 0))
                del orbits[name]
        if charge + sum(other for other in charges if other >= charge) > self.budget:
            return False
        room = self.budget - charge - sum(charges)
        for rank, usage in enumerate(sorted(orbits.values(), key=lambda usage: -usage.last_used), 1):
            room -= usage.size
            if room < 0 or rank >= MOST_ORBITS:
                for path in usage.paths:
                    remove(Path(path))
        record.charge = charge
        self.save(record)
        return True

    def _prefix(self, family: Family) -> str:
        return hashlib.sha256(f"{self._version} {family}".encode()).hexdigest()[:16]

    def _read(self, name: str) -> Record | None:
        """The cache folder also holds compiled code, so a pickle asks for no more trust than it has already."""
        try:
            content = self.file(name, "record").read_bytes()
        except FileNotFoundError:
            return None
        if len(content) <= 4 or crc32(content[4:]).to_bytes(4) != content[:4]:
            return None
        with suppress(Exception):  # another version's
            record: Record = pickle.loads(content[4:])
            return record
        return None


def remove(file: Path) -> None:
    with suppress(OSError):  # it has gone, or on Windows is still mapped
        file.unlink()
