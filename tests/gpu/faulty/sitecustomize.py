"""With this folder on PYTHONPATH, a device's key names what is wrong with its driver."""

import os
import signal
from pathlib import Path

import numpy as np

from tilebrot_gpu.devices import drivers

use_sound_driver = drivers.use
LATE_CRASH_LIMIT = 2**31 - 2


def use_faulty_driver(*arguments):
    use_sound_driver(*arguments)
    from tilebrot_gpu.deep import launching, limbs  # only now may OpenCL be loaded
    from tilebrot_gpu.worker import compiler, engine, launcher, task

    start, assemble, launch = engine.Engine.__init__, compiler.assemble, launcher.Launcher.run

    def drop_two_terms(file, macros):
        term = "coarse_term_of(skip->series[k])"
        return assemble(file, macros).replace(term, f"coarse_scaled({term}, k != 1 && k != 2)")

    def flip(_):
        """The first worker takes pairs, and all later ones doubles."""
        try:
            Path(os.environ["FIRST_WORKER"]).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def start_faulty(self, device, options):
        match device.key:
            case "crashes":
                signal.raise_signal(signal.SIGKILL)
            case "drops-terms":
                compiler.assemble = drop_two_terms
            case "stops-early":
                row = task.Task.table_rows
                task.Task.table_rows = lambda self, palette: setattr(self, "limit", 16) or row(self, palette)
            case "fickle":
                engine.Engine._prefers_pairs = flip
        start(self, device, options)

    def launch_or_crash(self, tasks):
        if any(each.limit == LATE_CRASH_LIMIT and each.kernel_seconds > 0.1 for each in tasks):
            signal.raise_signal(signal.SIGKILL)
        return launch(self, tasks)

    start_orbits, split = launching.OrbitDevice.__init__, limbs.Limbs.split

    def start_faulty_orbits(self, device, build):
        if device.key == "drops-limbs":
            limbs.Limbs.split = lambda self, numbers: split(self, numbers) * (np.arange(self.length) < 3)
        start_orbits(self, device, build)

    engine.Engine.__init__, launcher.Launcher.run = start_faulty, launch_or_crash
    launching.OrbitDevice.__init__ = start_faulty_orbits


drivers.use = use_faulty_driver
