import pytest

from tests.support.pool import renderer_on
from tilebrot_gpu.devices.discovery import discover

DEVICES = discover()
AS_GPU = DEVICES[0]._replace(type="gpu", key="as-gpu")  # one sample to a work-item, so that CI covers that shape
SETUPS = [(device, "doubles") for device in DEVICES if device.doubles] + [(AS_GPU, "doubles"), (AS_GPU, "pairs")]
SETUPS += [(device, "pairs") for device in DEVICES if device.type == "gpu"]


@pytest.fixture(scope="module", params=SETUPS, ids=lambda setup: f"{setup[0].key}-{setup[1]}")
def renderer(request, cache_dir, tmp_path_factory):
    """It shares compiled kernels with the other tests, but makes its own orbits."""
    device, arithmetic = request.param
    folder = tmp_path_factory.mktemp("cache")
    (cache_dir / "kernels").mkdir(exist_ok=True)
    (folder / "kernels").symlink_to(cache_dir / "kernels")
    with renderer_on(device, folder, arithmetic=arithmetic) as renderer:
        yield renderer
