"""The folder in which all the processes of a machine share their orbits, within one budget of bytes.

An orbit's files have one name and these endings:

    record      how far it has come, and what it offers
    steps       its values so far, if it may have to grow later
    ID.tables   for the devices; never changed, so a longer orbit gets another
    lock        held by the process that works on it
"""

import hashlib
import os
import pickle
import secrets
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from isal.isal_zlib import crc32

from tilebrot_gpu.deep.growth import Growth
from tilebrot_gpu.deep.need import Family, Need, Offer
from tilebrot_gpu.version import renderer_version

MOST_ORBITS = 256  # so that looking through them stays quick
KEPT_ORBITS = 192  # of those, when there are more; evicting many at once spares most orbits the search
CHECKSUM_BYTES = 4


@dataclass(slots=True)
class Record:
    name: str
    growth: Growth  # as far as the file of steps goes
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
    """Hold `mutex()` to take, put back or reserve for an orbit, and to save one that others may know of."""

    def __init__(self, path: Path, budget: int, maker: str) -> None:
        """Orbits of another `maker`, which may be a faulty driver, count against the budget but are never used."""
        self.path, self.budget = path, budget
        self._threads = threading.Lock()
        self._processes = FileLock(path / ".lock", poll_interval=0.001, thread_local=False)
        self._version = f"{renderer_version()} {maker}"
        self._files: list[str] = []  # when they were last listed
        self._seeds: dict[str, tuple[complex, Need]] = {}
        self._sizes: dict[str, int] = {}
        self._held: dict[str, tuple[Record, BaseFileLock]] = {}  # the orbits that this process works on

    @contextmanager
    def mutex(self) -> Iterator[None]:
        with self._threads, self._processes:
            yield

    def file(self, name: str, ending: str) -> Path:
        return self.path / f"{name}.{ending}"

    def new(self, seed: Need) -> Record:
        return Record(self._prefix(seed.family) + secrets.token_hex(8), Growth.start(seed))

    def within_range(self, need: Need) -> Iterator[Record]:
        """With no mutex, it may miss a record that is being saved."""
        prefix, center = self._prefix(need.family), complex(need.center)
        reach = 2 ** min(need.range, 64) + abs(center) * 2**-50  # a first test in doubles, which most fail
        for name in self._list():
            rough, seed = self._seeds.get(name, (center, None))
            if abs(rough - center) > reach or not name.startswith(prefix) or (seed and not need.within_range_of(seed)):
                continue
            if record := self._read(name):
                self._seeds[name] = complex(record.growth.seed.center), record.growth.seed
                if need.within_range_of(record.growth.seed):
                    yield record

    def save(self, record: Record) -> None:
        """In place, since some file systems take a millisecond to replace a file."""
        content = pickle.dumps(record)
        with open(self.file(record.name, "record"), "r+b", opener=_creating) as file:
            file.write(_checksum(content) + content)
            file.truncate()

    def take(self, record: Record) -> bool:
        """Locks the orbit, unless someone else works on it."""
        if lock := record.name not in self._held and self._lock(record.name):
            try:
                self.save(record)
            except OSError:
                _unlock(lock)
                raise
            self._held[record.name] = record, lock
        return bool(lock)

    def put_back(self, record: Record) -> None:
        try:
            self.save(record)
        finally:
            _unlock(self._held.pop(record.name)[1])

    def busy(self, name: str) -> bool:
        if name in self._held:
            return True
        if not self.file(name, "lock").exists():
            return False
        if lock := self._lock(name):  # left by a process that died
            _unlock(lock)
        return not lock

    def crowded_out(self, record: Record, charge: int) -> bool:
        """Whether `reserve` is sure to fail, by this process's own orbits."""
        return not self._fits(charge, [other.charge for other, _ in list(self._held.values()) if other is not record])

    def reserve(self, record: Record, charge: int) -> bool:
        """Evicts the least recently used orbits until this one may take up `charge` bytes.

        False means that it must wait for larger ones to finish. Smaller ones will likewise wait for it.
        """
        idle, charges = self._others(record)
        if not self._fits(charge, charges):
            return False
        self._evict(idle, self.budget - charge - sum(charges))
        record.charge = charge
        self.save(record)
        return True

    def trim(self, record: Record) -> None:
        """For a small orbit, which reserved nothing: evicts others, if its files have overfilled the folder."""
        names = self._list()
        if len(names) > MOST_ORBITS or sum(map(self._size_of, self._files)) > self.budget:
            with self.mutex():
                idle, charges = self._others(record)
                own = sum(self._size_of(file) for file in self._files if file.startswith(record.name))
                self._evict(idle, self.budget - own - sum(charges))

    def _list(self) -> list[str]:
        """The names of the orbits. What is remembered of those that have gone is forgotten now and then."""
        try:
            self._files = files = os.listdir(self.path)  # noqa: PTH208
        except FileNotFoundError:
            self.path.mkdir(parents=True, exist_ok=True)
            self._files = files = []
        if len(self._sizes) + len(self._seeds) > 8 * MOST_ORBITS:
            self._sizes, self._seeds = {}, {}
        return [file.removesuffix(".record") for file in files if file.endswith(".record")]

    def _size_of(self, file: str) -> int:
        if size := self._sizes.get(file):
            return size
        with suppress(FileNotFoundError):
            size = (self.path / file).stat().st_size
            if not file.endswith(".steps"):  # the others stay much the same
                self._sizes[file] = size
        return size or 0

    def _fits(self, charge: int, others: list[int]) -> bool:
        return charge + sum(other for other in others if other >= charge) <= self.budget

    def _others(self, record: Record) -> tuple[list[_Usage], list[int]]:
        """The files of the orbits that nobody works on, and the bytes that each of the rest may come to."""
        orbits: defaultdict[str, _Usage] = defaultdict(_Usage)
        for file in os.scandir(self.path):
            name = file.name.partition(".")[0]
            if name and name != record.name:
                orbits[name].add(file)
        idle, charges = [], []
        for name, usage in orbits.items():
            if usage.locked and self.busy(name):
                other = self._held[name][0] if name in self._held else self._read(name)
                charges.append(max(usage.size, other.charge if other else 0))
            else:
                idle.append(usage)
        return idle, charges

    def _evict(self, idle: list[_Usage], room: int) -> None:
        kept = KEPT_ORBITS if len(idle) >= MOST_ORBITS else len(idle)
        for rank, usage in enumerate(sorted(idle, key=lambda usage: -usage.last_used)):
            room -= usage.size
            if room < 0 or rank >= kept:
                for path in usage.paths:
                    remove(Path(path))

    def _lock(self, name: str) -> BaseFileLock | None:
        lock = FileLock(self.file(name, "lock"), thread_local=False)  # work goes from thread to thread
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def _prefix(self, family: Family) -> str:
        return hashlib.sha256(f"{self._version} {family}".encode()).hexdigest()[:16]

    def _read(self, name: str) -> Record | None:
        """The cache folder also holds compiled code, so a pickle asks for no more trust than it has already."""
        try:
            content = self.file(name, "record").read_bytes()
        except FileNotFoundError:
            return None
        if _checksum(content[CHECKSUM_BYTES:]) != content[:CHECKSUM_BYTES]:
            return None
        with suppress(Exception):  # another version's
            record: Record = pickle.loads(content[CHECKSUM_BYTES:])
            return record
        return None


def _checksum(content: bytes) -> bytes:
    checksum: int = crc32(content)
    return checksum.to_bytes(CHECKSUM_BYTES)


def _creating(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o666)


def _unlock(lock: BaseFileLock) -> None:
    lock.release()
    remove(Path(lock.lock_file))


def remove(file: Path) -> None:
    with suppress(OSError):  # it has gone, or on Windows is still mapped
        file.unlink()
