"""The devices that tests run kernels on."""

from tilebrot_gpu.devices.discovery import discover

DEVICES = discover()
BEST = DEVICES[0]
# A CPU also runs the kernels as a GPU would, one sample to a work-item, so that CI covers that shape.
AS_GPU = BEST._replace(type="gpu", key="as-gpu")
BOTH_SHAPES = [BEST, AS_GPU] if BEST.type == "cpu" else [BEST]
