"""With this folder on PYTHONPATH, a server's workers have a faulty driver.

It crashes on any launch with a limit of 6,666 iterations, and does not start while the file $DRIVER_OUTAGE exists.
"""

import os
import signal
from pathlib import Path

from tilebrot_gpu.devices import drivers

use_sound_driver = drivers.use


def use_faulty_driver(*arguments):
    if Path(os.environ["DRIVER_OUTAGE"]).exists():
        signal.raise_signal(signal.SIGKILL)
    use_sound_driver(*arguments)
    from tilebrot_gpu.worker.launcher import Launcher  # only now may OpenCL be loaded

    launch = Launcher.run

    def launch_or_crash(self, tasks):
        if any(task.piece.limit == 6666 for task in tasks):
            signal.raise_signal(signal.SIGKILL)
        return launch(self, tasks)

    Launcher.run = launch_or_crash


drivers.use = use_faulty_driver
