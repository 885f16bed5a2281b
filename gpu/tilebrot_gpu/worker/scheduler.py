"""Decides which pieces run in each round, and for how many steps, so that heavy ones do not hold up light ones."""

from collections import deque

from tilebrot_gpu.worker.allocator import Allocator
from tilebrot_gpu.worker.task import Task

ROUND_SECONDS = 0.04  # if no sample were to finish
# While newcomers run, a few begun pieces get this part of a round. More get a whole one, or they would starve.
BESIDE_NEWCOMERS, A_FEW = 0.25, 4
ROUND_PIECES = 256
FIRST_STEPS = 512  # enough for most tiles, and few enough that a CPU can take several at once
USEFUL_STEPS = 2048  # with fewer, saving and loading states would be a good part of the work
STEP_MULTIPLE, MOST_STEPS = 64, 2**30
BEGUN_MEMORY = 0.75  # the rest is kept for newcomers


class Scheduler:
    """Newcomers go first, in order, and most finish at once. Those that do not then take turns."""

    def __init__(self, memory: Allocator, bands: Allocator, lanes: int) -> None:
        self.memory, self.bands, self._lanes = memory, bands, lanes
        self._new: deque[Task] = deque()
        self._begun: deque[Task] = deque()
        self._parked: deque[Task] = deque()  # known to be long, and waiting for memory
        self._residents: set[Task] = set()  # the begun, those in the round too

    def add(self, task: Task) -> None:
        self._new.append(task)

    def remove(self, task: Task) -> None:
        """For a task that is between rounds."""
        next(queue for queue in (self._new, self._begun, self._parked) if task in queue).remove(task)
        self.retire(task)

    def retire(self, task: Task) -> None:
        self._residents.discard(task)
        if task.place is not None:
            self.memory.give_back(task.place, task.memory_bytes)
            task.place = None

    def next_round(self) -> list[Task]:
        while self._parked and self._has_room(self._parked[0]) and self._place(self._parked[0]):
            self._keep(self._parked.popleft())
        new = self._share(self._new, ROUND_SECONDS, [])
        give_way = new and len(self._begun) <= A_FEW and not self._parked
        return new + self._share(self._begun, ROUND_SECONDS * (BESIDE_NEWCOMERS if give_way else 1), new)

    def carry_over(self, task: Task) -> None:
        """For a task that its round did not finish."""
        task.suspect = False  # or it could never run while newcomers do
        if task in self._residents or (not self._parked and self._has_room(task)):
            self._keep(task)
        else:
            self.retire(task)
            task.start_again()
            self._parked.append(task)

    def _keep(self, task: Task) -> None:
        self._residents.add(task)
        self._begun.append(task)

    def _has_room(self, task: Task) -> bool:
        held = sum(resident.memory_bytes for resident in self._residents)
        return not held or held + task.memory_bytes <= BEGUN_MEMORY * self.memory.size

    def _place(self, task: Task) -> bool:
        if task.place is None:
            task.place = self.memory.take(task.memory_bytes)
        return task.place is not None

    def _share(self, queue: deque[Task], seconds: float, others: list[Task]) -> list[Task]:
        """Takes as many tasks as can each do useful work in the time, and gives all the same number of steps."""
        taken: list[Task] = []
        needed = step_seconds = 0.0
        company = others[0] if others else None
        while queue and len(taken) + len(others) < ROUND_PIECES:
            task = queue[0]
            cost = task.load / task.kernel.rate if task.kernel else 0.0
            needed += cost * min(task.limit, USEFUL_STEPS if task.resumed else FIRST_STEPS)
            if (taken and needed > seconds) or (company and (company.suspect or task.suspect)):
                break
            if not self._place(task) or (band := self.bands.take(task.piece.band_bytes)) is None:
                break
            task.band = band
            step_seconds += cost
            taken.append(company := queue.popleft())
        for task in taken:
            if task.kernel:
                steps = int(seconds / max(step_seconds, self._lanes / task.kernel.rate))
                task.steps = min(max(steps // STEP_MULTIPLE, 1) * STEP_MULTIPLE, MOST_STEPS)
        return taken
