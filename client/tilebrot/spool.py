"""An unfinished job, kept beside its result's name so that it survives being killed.

It is an SQLite file, which gives whole writes or none, and a lock that ends with its process.
"""

import contextlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tilebrot.errors import Error

SUFFIX = ".partial"
VERSION = 2  # version 1 kept a poster's data in its steps, where now it goes straight to the draft

_APPLICATION = int.from_bytes(b"Tbrt")
_OPEN = "PRAGMA page_size = 65536; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; END"
# With a write-ahead log, a commit need not wait for the disk, and a power cut still leaves the file sound.
_LOG = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 512"
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE parts (step INTEGER, part INTEGER, data BLOB NOT NULL, PRIMARY KEY (step, part));
    COMMIT;
"""


class Spool:
    """A job is done in numbered steps, in order, and each step leaves some parts of the result."""

    def __init__(self, result: Path, database: sqlite3.Connection, overwrite: bool) -> None:
        self.result = result
        self.draft = result.with_name(f"{result.name}{SUFFIX}-draft")  # the result, until it is whole
        self.begun = False
        self._path = path_for(result)
        self._database = database
        self._overwrite = overwrite

    @classmethod
    @contextlib.contextmanager
    def open(cls, result: Path, *, overwrite: bool = False) -> Iterator[Self]:
        """Keeps other commands from the result. Its files are removed once there is nothing to keep."""
        if not result.parent.is_dir():
            raise Error(f"there is no folder {result.parent}")
        if result.is_dir():
            raise Error(f"{result} is a folder; name a file in it")
        if not overwrite:
            _check_free(result)
        path = path_for(result)
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=0)) as database:
                spool = cls(result, database, overwrite)
                spool._claim()
                try:
                    yield spool
                finally:
                    if not spool.steps_done:
                        spool.draft.unlink(missing_ok=True)
                        database.close()
                        path.unlink()
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise Error(f"another command is making {result}") from None
            raise Error(f"{path}: {error}") from None
        path.unlink(missing_ok=True)

    def _claim(self) -> None:
        self._database.executescript(_OPEN)
        if not self._one("SELECT count(*) FROM sqlite_schema"):
            self._database.executescript(_SCHEMA)
        if self._one("PRAGMA application_id") != _APPLICATION:
            raise Error(f"{self._path} is not an unfinished job; move it, or choose another name")
        if self._one("PRAGMA user_version") > VERSION:
            raise Error(f"a later Tilebrot started {self._path}; upgrade to finish it")
        self._database.executescript(_LOG)
        if not self.steps_done:
            self._database.execute("DELETE FROM notes")
        elif self._one("PRAGMA user_version") == 1:
            self.write_notes({"version 1": b"began this job"})

    def begin(self, job: Mapping[str, Any]) -> None:
        """Starts a job, or takes it up where it stopped. `job` is all that decides the result."""
        started = self.settle("job", lambda: job)
        if changed := sorted(name for name in {*job, *started} if job.get(name) != started.get(name)):
            raise Error(
                f"{self._path} holds an unfinished job with another {', '.join(changed)}; "
                "repeat its command to finish it, or delete it, or choose another name"
            )
        self.begun = True

    def job_of_version_1(self) -> dict[str, Any] | None:
        return json.loads(job) if (job := self.note("job")) and self.note("version 1") else None

    def _one(self, query: str, *values: object) -> Any:
        row = self._database.execute(query, values).fetchone()
        return row[0] if row else None

    @property
    def steps_done(self) -> int:
        return int(self._one("SELECT coalesce(max(step) + 1, 0) FROM parts"))

    def note(self, name: str) -> bytes | None:
        value: bytes | None = self._one("SELECT value FROM notes WHERE name = ?", name)
        return value

    def write_notes(self, notes: Mapping[str, bytes]) -> None:
        """Like every change, they are kept with the next step that is added."""
        self._database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes.items())

    def settle(self, name: str, decide: Callable[[], Any]) -> Any:
        """A choice that is made once, so that a resumed job makes it the same way."""
        if (value := self.note(name)) is None:
            self.write_notes({name: (value := json.dumps(decide()).encode())})
        return json.loads(value)

    def add_step(self, parts: Sequence[bytes], **notes: bytes) -> None:
        """Keeps the next step's parts, of which there is at least one, and notes that the step after it needs."""
        self.replace_step(self.steps_done, parts)
        self.write_notes(notes)
        self._database.execute(f"PRAGMA user_version = {VERSION}")
        self._database.commit()

    def replace_step(self, step: int, parts: Sequence[bytes]) -> None:
        self._database.execute("DELETE FROM parts WHERE step = ?", (step,))
        self._database.executemany("INSERT INTO parts VALUES (?, ?, ?)", ((step, *part) for part in enumerate(parts)))

    def forget_from(self, step: int) -> None:
        self._database.execute("DELETE FROM parts WHERE step >= ?", (step,))

    def step(self, step: int) -> list[bytes]:
        rows = self._database.execute("SELECT data FROM parts WHERE step = ? ORDER BY part", (step,)).fetchall()
        return [data for (data,) in rows]

    def part(self, step: int, part: int) -> bytes:
        return bytes(self._one("SELECT data FROM parts WHERE step = ? AND part = ?", step, part))

    def parts(self, *, last_step_first: bool = False) -> Iterator[bytes]:
        steps = range(self.steps_done)
        for step in reversed(steps) if last_step_first else steps:
            yield from self.step(step)

    def check_free(self, path: Path) -> None:
        """For what a job writes beside its result."""
        if not self._overwrite:
            _check_free(path)

    def publish(self, write: Callable[[Path], object] | None = None) -> None:
        """Gives the draft the result's name, once it is on the disk. `write` makes it, if the job has not."""
        try:
            if write:
                self.draft.unlink(missing_ok=True)
                write(self.draft)
            with self.draft.open("r+b") as file:
                os.fsync(file.fileno())
            self.rename(self.draft, self.result)
        finally:
            if write:
                self.draft.unlink(missing_ok=True)

    def rename(self, file: Path, name: Path) -> None:
        if not self._overwrite:
            with contextlib.suppress(OSError):  # the name is taken, or this file system has no links
                name.hardlink_to(file)  # unlike a rename, this never replaces a file
                file.unlink()
                return
            _check_free(name)
        file.replace(name)


def path_for(result: Path) -> Path:
    return result.with_name(result.name + SUFFIX)


def _check_free(result: Path) -> None:
    if os.path.lexists(result):
        raise Error(f"{result} exists already; give --overwrite to replace it, or choose another name")
