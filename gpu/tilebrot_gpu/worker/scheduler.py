"""Decides which pieces run in each round, and for how many steps, so that heavy ones do not hold up light ones.

Only running a piece tells what it costs. So each begins as a newcomer, on trial, and most finish then. One that
outlasts its trial becomes a resident and takes turns with the others, or is parked until there is memory for it.
Newcomers are tried in order. When that queue stalls, the latest arrivals overtake it.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from itertools import takewhile

from tilebrot_gpu.worker.allocator import Allocator
from tilebrot_gpu.worker.task import Task

ROUND_SECONDS = 0.04  # if no sample were to finish
ROUND_PIECES = 256
FIRST_STEPS = 512  # enough for most tiles, and few enough that a CPU can take several at once
USEFUL_STEPS = 2048  # with fewer, saving and loading states would be a good part of the work
STEP_MULTIPLE, MOST_STEPS = 64, 2**30

TRIAL_SECONDS = 0.03  # of the device's time
STALLED_SECONDS = 0.15  # the wait of the oldest newcomer, from which others may overtake
RECENT_SECONDS = 0.5  # for this long after it arrives, a piece may overtake, and may stay on after its trial
A_FEW = 4

# Parts of the device's memory. The rest is kept for pieces that have not run yet.
RESIDENTS_MEMORY, HELD_MEMORY = 0.75, 0.875


class Scheduler:
    def __init__(
        self, memory: Allocator, bands: Allocator, lanes: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.memory, self.bands, self._lanes, self._clock = memory, bands, lanes, clock
        self._newcomers: dict[Task, float] = {}  # with their times of arrival, the oldest first
        self._residents: deque[Task] = deque()  # in the order of their turns
        self._parked: deque[Task] = deque()
        self._overtakers: list[Task] = []  # in the last round
        self._suspects: set[Task] = set()
        self._suspects_turn = False
        self._held_bytes = 0

    def add(self, task: Task) -> None:
        self._newcomers[task] = self._clock()
        if task.suspect:
            self._suspects.add(task)

    def remove(self, task: Task) -> None:
        """For a task that has finished, failed or been cancelled."""
        if self._newcomers.pop(task, None) is None:
            (self._parked if task.place is None else self._residents).remove(task)
        self._suspects.discard(task)
        self._vacate(task)

    def next_round(self) -> list[Task]:
        """Each task has its place, its band and its steps. Those that were present at a crash get rounds alone."""
        # Newcomers past their trial go last, so behind a queue that never empties they would get no further round.
        for task in [task for task in self._newcomers if task.kernel_seconds >= TRIAL_SECONDS]:
            if not self._stays_a_newcomer(task):
                self._settle(task)
        while self._parked and self._has_room(self._parked[0]) and self._place(self._parked[0]):
            self._residents.append(self._parked.popleft())
        self._suspects_turn = bool(self._suspects) and not self._suspects_turn
        return self._round(self._suspects_turn) or (self._round(not self._suspects_turn) if self._suspects else [])

    def carry_over(self, task: Task) -> None:
        """For a task that its round did not finish."""
        if task not in self._newcomers:
            self._residents.remove(task)
            self._residents.append(task)
        elif not self._stays_a_newcomer(task):
            self._settle(task)

    def _settle(self, task: Task) -> None:
        """Makes a newcomer a resident, or parks it."""
        del self._newcomers[task]
        if not self._parked and self._has_room(task):
            self._residents.append(task)
        else:
            self._vacate(task)
            task.start_again()
            self._parked.append(task)

    def _stays_a_newcomer(self, task: Task) -> bool:
        recent = self._clock() - self._newcomers[task] < RECENT_SECONDS
        affordable = self._held_bytes <= HELD_MEMORY * self.memory.size or task in self._overtakers
        return affordable and (recent or task.kernel_seconds < TRIAL_SECONDS)

    def _round(self, for_a_suspect: bool) -> list[Task]:
        """Overtakers, newcomers and residents each get a part of it."""
        taken: list[Task] = []

        def share(queue: Iterable[Task], part: float) -> list[Task]:
            before = set(taken)
            eligible = (task for task in queue if task.suspect == for_a_suspect and task not in before)
            tasks = self._share(eligible, part * ROUND_SECONDS, (1 if for_a_suspect else ROUND_PIECES) - len(taken))
            taken.extend(tasks)
            return tasks

        self._overtakers = share(self._may_overtake(), 1 / 2)
        # Those on trial go before those that stay on after it, and those that have begun before those that have not.
        in_order = sorted(self._newcomers, key=lambda task: (task.kernel_seconds >= TRIAL_SECONDS, not task.resumed))
        share(in_order, 1 / 4 if self._overtakers else 1)
        crowded = len(self._residents) > A_FEW or self._parked
        share(self._turns(), 1 if not taken else 1 / 2 if crowded and not self._overtakers else 1 / 4)
        return taken

    def _turns(self) -> list[Task]:
        """The eldest resident gets every other turn, so that pieces end one by one rather than all at the last."""
        eldest = min(self._residents, key=lambda task: task.arrived, default=None)
        if eldest is None or eldest is self._residents[-1]:
            return list(self._residents)
        return [eldest, *(task for task in self._residents if task is not eldest)]

    def _may_overtake(self) -> list[Task]:
        """The recent arrivals, if the queue has stalled. Those unlike the crowd go first, and then the latest."""
        now, arrivals = self._clock(), self._newcomers
        if now - next(iter(arrivals.values()), now) < STALLED_SECONDS:
            return []
        crowds = Counter(map(_kind, arrivals))
        recent = takewhile(lambda task: now - arrivals[task] < RECENT_SECONDS, reversed(arrivals))
        return sorted(recent, key=lambda task: crowds[_kind(task)])

    def _share(self, queue: Iterable[Task], seconds: float, most: int) -> list[Task]:
        """Takes as many tasks as can each do useful work in the time, and gives all the same number of steps."""
        taken: list[Task] = []
        needed = step_seconds = 0.0
        memory_is_full = False
        for task in queue:
            cost = task.load / task.kernel.rate if task.kernel else 0.0
            needs = cost * min(task.limit, USEFUL_STEPS if task.resumed else FIRST_STEPS)
            if len(taken) == most or (taken and needed + needs > seconds):
                break
            if task.place is None and (memory_is_full or not self._place(task)):
                memory_is_full = True  # so that small pieces cannot keep a large one out
                continue
            if (band := self.bands.take(task.piece.band_bytes)) is None:
                break
            task.band = band
            needed, step_seconds = needed + needs, step_seconds + cost
            taken.append(task)
        for task in taken:
            if task.kernel:
                steps = int(seconds / max(step_seconds, self._lanes / task.kernel.rate))
                task.steps = min(max(steps // STEP_MULTIPLE, 1) * STEP_MULTIPLE, MOST_STEPS)
        return taken

    def _has_room(self, task: Task) -> bool:
        held = sum(resident.memory_bytes for resident in self._residents)
        return not held or held + task.memory_bytes <= RESIDENTS_MEMORY * self.memory.size

    def _place(self, task: Task) -> bool:
        task.place = self.memory.take(task.memory_bytes)
        self._held_bytes += 0 if task.place is None else task.memory_bytes
        return task.place is not None

    def _vacate(self, task: Task) -> None:
        if task.place is not None:
            self.memory.give_back(task.place, task.memory_bytes)
            self._held_bytes -= task.memory_bytes
            task.place = None


def _kind(task: Task) -> Hashable:
    """What little is known of a piece's cost before it runs."""
    return task.kernel, task.piece.limit, task.piece.ceiling
