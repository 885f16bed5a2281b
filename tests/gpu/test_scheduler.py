"""The scheduler before a simulated device and clock, so that waits are exact and take no time."""

import itertools
import random
from types import SimpleNamespace

import pytest

from tilebrot_gpu.worker.allocator import Allocator
from tilebrot_gpu.worker.scheduler import RECENT_SECONDS, ROUND_PIECES, TRIAL_SECONDS, Scheduler

MIB, TILE, ENDLESS = 2**20, 256**2, 10**12
STEPS_A_SECOND = 10**9


class Kernel:
    rate = STEPS_A_SECOND


SHALLOW, DEEP = Kernel(), Kernel()
ARRIVALS = itertools.count(1)


class Work:
    """A task whose samples all need the same steps. Each of its `rungs` ends a launch, as those of `auto` do."""

    def __init__(self, steps, kernel=DEEP, limit=10**7, rungs=1, memory_bytes=7 * MIB, suspect=False):
        self.kernel, self.limit, self.memory_bytes, self.suspect = kernel, limit, memory_bytes, suspect
        self.piece = SimpleNamespace(limit=limit, ceiling=0, band_bytes=4 * TILE)
        self.load, self.place, self.kernel_seconds, self.ended = TILE, None, 0.0, None
        self.arrived = next(ARRIVALS)
        self._rungs = [steps // rungs] * rungs
        self.start_again()

    def start_again(self):
        self.resumed, self.left = False, list(self._rungs)

    def run(self):
        steps = min(self.steps, self.left[0])
        self.resumed, self.left[0] = True, self.left[0] - steps
        if not self.left[0]:
            del self.left[0]
        self.kernel_seconds += (seconds := steps * self.load / STEPS_A_SECOND)
        return seconds


class Device:
    def __init__(self):
        self.now, self.rounds = 0.0, []
        self.scheduler = Scheduler(Allocator(0, 256 * MIB), Allocator(0, 128 * MIB), 64, lambda: self.now)

    def add(self, *tasks):
        for task in tasks:
            self.scheduler.add(task)
        return tasks

    def run_round(self):
        self.rounds.append(tasks := self.scheduler.next_round())
        assert 0 < len(tasks) == len(set(tasks)) <= ROUND_PIECES
        self.now += sum(task.run() for task in tasks)
        for task in tasks:
            self.scheduler.bands.give_back(task.band, task.piece.band_bytes)
            if task.left:
                self.scheduler.carry_over(task)
            else:
                task.ended = self.now
                self.scheduler.remove(task)

    def run_until(self, moment):
        while self.now < moment:
            self.run_round()

    def time_of(self, task, meanwhile=lambda: None):
        start = self.now
        self.add(task)
        while not task.ended:
            assert self.now < start + 60
            meanwhile()
            self.run_round()
        return task.ended - start


@pytest.mark.parametrize("delay", [0, 0.3, 2, 40])
@pytest.mark.parametrize("light", [{}, {"rungs": 4}, {"kernel": SHALLOW, "limit": 1024, "rungs": 4}])
def test_light_work_does_not_wait_for_a_crowd_of_heavy_work(delay, light):
    device = Device()
    device.add(*(Work(ENDLESS) for _ in range(300)))
    device.run_until(delay)
    assert device.time_of(Work(200, **light)) < (0.2 if delay else 0.35)


def test_light_work_is_not_buried_by_heavy_work_that_keeps_coming():
    device = Device()
    device.add(*(Work(ENDLESS) for _ in range(100)))
    device.run_until(1)
    assert device.time_of(Work(200, limit=1024, rungs=4), lambda: device.add(Work(ENDLESS))) < 0.25


def test_heavy_work_goes_on_under_a_flood_of_light_work():
    device = Device()
    assert device.time_of(Work(15_000), lambda: device.add(*(Work(100, SHALLOW) for _ in range(8)))) < 8  # 1 s alone


def test_work_that_outlasts_its_trial_as_it_overtakes_is_not_left_behind_the_queue():
    device = Device()

    def flood():
        device.add(*(Work(100, SHALLOW, memory_bytes=MIB) for _ in range(8)))

    while device.now < 1:
        flood()
        device.run_round()
    [task] = device.add(Work(2000))
    while task.kernel_seconds < TRIAL_SECONDS:
        flood()
        device.run_round()
    device.now += RECENT_SECONDS  # as if later arrivals had overtaken it in turn
    while not task.ended:
        assert device.now < 4
        flood()
        device.run_round()


def test_light_work_is_done_in_order_while_the_device_keeps_up():
    device = Device()
    tasks = device.add(*(Work(20, limit=20 + each % 3) for each in range(100)))
    while not all(task.ended for task in tasks):
        device.run_round()
    assert [task for each in device.rounds for task in each] == list(tasks)


def test_little_work_is_repeated_when_memory_is_short():
    device = Device()
    tasks = device.add(*(Work(8000) for _ in range(100)))
    while not all(task.ended for task in tasks):
        device.run_round()
    assert device.now < 1.1 * 100 * 8000 * TILE / STEPS_A_SECOND
    assert min(task.ended for task in tasks) < device.now / 10


def test_a_suspect_is_alone_in_every_round_and_all_get_turns():
    device = Device()
    suspects = device.add(*(Work(5000, suspect=True) for _ in range(3)))
    assert device.time_of(Work(200, rungs=2)) < 0.2
    device.time_of(Work(30_000))
    assert all(task.ended for task in suspects)
    assert all(len(each) == 1 for each in device.rounds if any(task.suspect for task in each))


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_ends_and_gives_its_memory_back(seed):
    chance, device, tasks = random.Random(seed), Device(), []
    for _ in range(80):
        size, steps = chance.choice([1, 7, 30, 250]) * MIB, chance.choice([40, 600, 4000])
        tasks += device.add(Work(steps, rungs=chance.choice([1, 4]), memory_bytes=size, suspect=chance.random() < 0.1))
        if chance.random() < 0.5:
            device.run_round()
        tasks = [task for task in tasks if not task.ended]
        if tasks and chance.random() < 0.2:
            device.scheduler.remove(tasks.pop(chance.randrange(len(tasks))))
    while not all(task.ended for task in tasks):
        device.run_round()
    assert device.scheduler.next_round() == []
    assert device.scheduler.memory.take(256 * MIB) == device.scheduler.bands.take(128 * MIB) == 0
