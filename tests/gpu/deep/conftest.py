import pytest

from tests.support.devices import AS_GPU, DEVICES
from tests.support.orbit_device import use_for_orbits
from tests.support.pool import renderer_on

NO_DOUBLES = AS_GPU._replace(doubles=False)
SETUPS = [(device, "doubles") for device in DEVICES if device.doubles] + [(AS_GPU, "doubles"), (NO_DOUBLES, "pairs")]
SETUPS += [(device, "pairs") for device in DEVICES if device.type == "gpu"]
IN_PROCESS = [device for device in DEVICES if device.library == DEVICES[0].library]  # one loader serves a process


@pytest.fixture(scope="module", params=SETUPS, ids=lambda setup: f"{setup[0].key}-{setup[1]}")
def renderer(request, cache_dir, tmp_path_factory):
    """It shares compiled kernels with the other tests, but makes its own orbits."""
    device, arithmetic = request.param
    folder = with_kernels_of(cache_dir, tmp_path_factory.mktemp("cache"))
    with renderer_on(device, folder, arithmetic=arithmetic) as renderer:
        yield renderer


@pytest.fixture(scope="module", params=[*IN_PROCESS, NO_DOUBLES], ids=lambda device: device.key)
def orbit_device(request, cache_dir):
    """Orbits and tables are made on it, in this process."""
    use_for_orbits(request.param, cache_dir)
    return request.param


@pytest.fixture
def own_cache(cache_dir, tmp_path):
    """A cache folder with the other tests' compiled kernels, and no orbits."""
    return with_kernels_of(cache_dir, tmp_path)


def with_kernels_of(cache_dir, folder):
    (cache_dir / "kernels").mkdir(exist_ok=True)
    (folder / "kernels").symlink_to(cache_dir / "kernels")
    return folder
