"""The OpenCL device on which this process makes orbits and tables.

An HTTP process imports the modules that use it, to name their work, so this one leaves OpenCL unloaded.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilebrot_gpu.deep.launching import OrbitDevice

_in_use: list["OrbitDevice"] = []


def use(device: "OrbitDevice") -> None:
    _in_use[:] = [device]


def orbit_device() -> "OrbitDevice":
    return _in_use[0]
