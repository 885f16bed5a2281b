"""The kernels for orbits and tables, run in the tests' own process."""

import functools
import tempfile

from tilebrot_gpu.deep import device as orbit_device
from tilebrot_gpu.devices import drivers


@functools.cache
def _opened(device, cache_dir):
    drivers.use(device.library, _scratch().name)
    from tilebrot_gpu.deep.launching import OrbitDevice
    from tilebrot_gpu.worker import compiler

    return OrbitDevice(device, functools.partial(compiler.build, cache_dir=cache_dir))


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="tilebrot-tests-")


def use_for_orbits(device, cache_dir):
    orbit_device.use(_opened(device, cache_dir))


def finished(work):
    """The result of work that would take turns in the orbit process."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value
