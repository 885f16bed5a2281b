"""A worker's own folder, for its driver's compiler."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

SECONDS_TO_LOCK = 60  # a folder younger than this may not have been locked yet


class Scratch:
    def __init__(self, cache_dir: Path) -> None:
        # Containers often mount /tmp without leave to run code from it, so that comes second.
        try:
            (parent := cache_dir / "scratch").mkdir(parents=True, exist_ok=True)
            _sweep(parent)
            self.path = tempfile.mkdtemp(dir=parent)
        except OSError:
            self.path = tempfile.mkdtemp(prefix="tilebrot-")
        self._lock = FileLock(Path(self.path, "lock"), thread_local=False)
        self._lock.acquire()

    def remove(self) -> None:
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)


def _sweep(parent: Path) -> None:
    """Removes what services left when all their processes were killed at once."""
    for folder in parent.iterdir():
        with suppress(OSError):  # which includes a lock that is held
            if folder.stat().st_mtime < time.time() - SECONDS_TO_LOCK:
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
