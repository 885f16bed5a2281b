"""Gives each deep view its reference: from those used lately, or else by way of the orbit process."""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from gmpy2 import mpq

from tilebrot_gpu.deep import making
from tilebrot_gpu.deep.minibrots import search
from tilebrot_gpu.deep.minibrots.nuclei import Nucleus
from tilebrot_gpu.deep.need import Need, Offer
from tilebrot_gpu.deep.orbit import T, Work
from tilebrot_gpu.deep.stored import Reference
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.job import Formula
from tilebrot_gpu.options import Observer, Options
from tilebrot_gpu.view import View

REMEMBERED = 64

logger = logging.getLogger(__name__)


class Runner(Protocol):
    """The orbit process."""

    async def run(self, work: Callable[[], Work[T]], on_progress: Callable[[float], None] = ...) -> T: ...


@dataclass(slots=True, eq=False)
class _Errand:
    """One trip to the orbit process, shared by the requests that it is likely to serve."""

    need: Need
    waiters: int = 0
    progress: float = 0.0

    def suits(self, need: Need) -> bool:
        return self.need.iterations <= need.iterations and need.could_share(self.need)

    def report(self, progress: float) -> None:
        self.progress = progress


class References:
    def __init__(self, options: Options, process: Runner, observer: Observer) -> None:
        self._options, self._process, self._observer = options, process, observer
        self._folder, self._budget = options.cache_dir.absolute() / "orbits", options.orbit_bytes
        self._temporary: TemporaryDirectory[str] | None = None
        self._recent: deque[Offer] = deque(maxlen=REMEMBERED)  # the latest first
        self._errands: dict[_Errand, asyncio.Task[Offer]] = {}
        self._abandoned: deque[_Errand] = deque(maxlen=REMEMBERED)

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()

    def forget(self) -> None:
        """Once another device has taken over the making of orbits."""
        self._recent.clear()

    async def get(self, view: View, rows: int, columns: int, formula: Formula, iterations: int) -> Reference:
        """Cancelling stops the orbit unless another request waits for it. What was done is kept."""
        need = Need.of(view, rows, columns, formula, iterations)
        first = await self._offer(need)
        others = await asyncio.gather(*map(self._offer, first.companions(need)))
        orbits = tuple(offer.orbit for offer in ([first, *others] if formula.julia else [*others, first]))
        nucleus = max(offer.nucleus for offer in (first, *others))
        return Reference(orbits, mpq(first.seed.center.real), mpq(first.seed.center.imag), nucleus=nucleus)

    def progress(self, view: View, rows: int, columns: int, formula: Formula, iterations: int) -> float | None:
        """From 0 to 1, if this view's orbit is being made or was left unfinished."""
        need = Need.of(view, rows, columns, formula, iterations)
        first = self._recall(need)
        missing = [each for each in first.companions(need) if not self._recall(each)] if first else [need]
        errands = *self._errands, *self._abandoned
        parts = [max((each.progress for each in errands if each.suits(wanted)), default=None) for wanted in missing]
        if all(part is None for part in parts):
            return None
        orbits = len(formula.program.steps) + (formula.julia is not None)
        return ((orbits - len(missing) if first else 0) + sum(part or 0 for part in parts)) / orbits

    async def find_minibrot(
        self, view: View, rows: int, columns: int, program: Program, max_period: int
    ) -> Nucleus | None:
        """A copy of the set whose nucleus is in the view. Cancelling stops the search."""
        area = view.scaled(columns, rows)
        return await self._process.run(partial(search.find, area, program, max_period))

    async def _offer(self, need: Need) -> Offer:
        while not (offer := self._recall(need)):
            errand = next((errand for errand in self._errands if errand.suits(need)), None)
            if not errand:
                errand = _Errand(need)
                self._errands[errand] = asyncio.create_task(self._run(errand))
            offer = await self._wait_for(errand)
            if offer.serves(need):
                return offer
        self._observer.reused_orbit()
        return offer

    def _recall(self, need: Need) -> Offer | None:
        while (place := next((n for n, offer in enumerate(self._recent) if offer.serves(need)), None)) is not None:
            offer = self._recent[place]
            del self._recent[place]
            with suppress(OSError):
                os.utime(offer.orbit.path)  # shows that it is still there, and keeps it from being evicted next
                self._recent.appendleft(offer)
                return offer
        return None

    async def _wait_for(self, errand: _Errand) -> Offer:
        task = self._errands[errand]
        errand.waiters += 1
        try:
            return await asyncio.shield(task)
        finally:
            errand.waiters -= 1
            if errand in self._errands and (task.done() or not errand.waiters):
                del self._errands[errand]
                if task.cancel():
                    self._abandoned.append(errand)

    async def _run(self, errand: _Errand) -> Offer:
        failed_in, start = None, time.perf_counter()
        while True:
            folder = self._folder
            try:
                work = partial(making.obtain, folder, self._budget, errand.need)
                offer, made = await self._process.run(work, errand.report)
            except OSError as error:
                if folder == failed_in == self._folder:  # once may only mean that someone emptied it
                    self._leave_folder(error)
                failed_in = folder
            else:
                self._recent.appendleft(offer)
                if made:
                    self._observer.made_orbit(offer.orbit.steps, time.perf_counter() - start)
                else:
                    self._observer.reused_orbit()
                return offer

    def _leave_folder(self, error: OSError) -> None:
        """Goes on in a temporary folder, which no other process shares."""
        if not self._temporary:
            with suppress(OSError):
                self._temporary = TemporaryDirectory(prefix="tilebrot-orbits-", ignore_cleanup_errors=True)
                logger.warning("Cannot keep orbits in %s (%s); using %s", self._folder, error, self._temporary.name)
                self._folder, self._budget = Path(self._temporary.name), self._budget // self._options.processes
                return
        raise DeviceError(f"there is nowhere to store a reference orbit: {error.strerror}") from error
