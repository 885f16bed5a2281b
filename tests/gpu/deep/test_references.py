"""Sharing, stopping, resuming, the budget and faults, with real processes and a real folder."""

import asyncio
import contextlib
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from gmpy2 import mpq

from tests.support.devices import DEVICES
from tests.support.server import PATIENCE, wait_until
from tilebrot_gpu.deep.folder import KEPT_ORBITS, MOST_ORBITS
from tilebrot_gpu.deep.references import References
from tilebrot_gpu.deep.stored import LostReferenceError
from tilebrot_gpu.errors import RefusedError
from tilebrot_gpu.formulas.program import plain_power
from tilebrot_gpu.formulas.text import read_formula
from tilebrot_gpu.host.orbit_process import OrbitProcess
from tilebrot_gpu.job import MAX_ITERATIONS, Formula
from tilebrot_gpu.options import Observer, Options
from tilebrot_gpu.view import View

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def start(own_cache):
    """Each `start()` stands for one more HTTP process on the same cache folder."""
    async with contextlib.AsyncExitStack() as stack:

        def start(cache_dir=own_cache, **options):
            process = OrbitProcess(DEVICES, Options(own_cache, **options), Observer())
            references = References(Options(cache_dir, **options), process, Observer())
            stack.callback(references.close)
            stack.push_async_callback(process.close)
            return references

        yield start


def tile(re, im, spacing, iterations=10_000, right=0, down=0, formula=None):
    view = View(mpq(re), mpq(im), mpq(spacing), mpq(spacing)).moved(256 * right, 256 * down)
    return view, 256, 256, formula or Formula(), iterations


def cusp(iterations, digits=40, right=0):
    """Its orbit creeps on for ever, so it is as long as it is asked to be."""
    return tile("0.25", 0, f"1e-{digits}", iterations, right)


def tables(folder):
    return sorted(folder.glob("orbits/*.tables"))


def orbit_processes():
    children = psutil.Process().children()
    return [child for child in children if child.status() != "zombie" and "spawn_main" in " ".join(child.cmdline())]


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


async def under_way(references, wanted, folder):
    """A task that waits for the orbit, some of which has been saved."""
    task = asyncio.create_task(references.get(*wanted))
    await until(lambda: any(file.stat().st_size > 10_000 for file in folder.glob("orbits/*.steps")))
    return task


async def test_a_screen_of_tiles_in_several_processes_makes_one_orbit(start, tmp_path):
    processes = [start(), start(), start()]
    screen = [tile(0, 1, "1e-9000", 10**5, right=x, down=y) for x in range(-4, 4) for y in range(-2, 3)]
    found = await asyncio.gather(*(processes[n % 3].get(*each) for n, each in enumerate(screen)))
    assert len(set(found)) == len(tables(tmp_path)) == 1
    assert found[0].reach == MAX_ITERATIONS
    assert pickle.loads(pickle.dumps(found[0])) == found[0]


async def test_children_reuse_an_orbit_but_not_beyond_its_range_or_precision(start):
    references, other = start(), start()
    pixel = mpq("1e-100")
    first = await references.get(*tile(0, 1, pixel))
    for level in range(-3, 7):
        assert await other.get(*tile(0, 1, pixel / mpq(2) ** level, right=1, down=-1)) == first
    for beyond in (
        tile(0, 1, pixel / 2**20),
        tile(0, 1, pixel, right=1025),
        tile(0, 1, pixel, formula=Formula(plain_power(3))),
    ):
        assert await other.get(*beyond) != first
    capped = await references.get(*cusp(1000, digits=40))
    assert await references.get(*cusp(1000, digits=43)) == capped
    assert await references.get(*cusp(1000, digits=46)) != capped


async def test_julia_views_share_the_orbit_of_zero(start):
    formula, references = Formula(julia=(mpq(0), mpq(1))), start()
    one, other = [await references.get(*tile(re, im, "1e-80", formula=formula)) for re, im in [(-1, 1), (0, -1)]]
    assert (one.re, one.im, len(one.orbits)) == (-1, 1, 2)
    assert one.orbits[0] != other.orbits[0]
    assert one.orbits[1] == other.orbits[1]


async def test_a_capped_orbit_is_extended_for_a_higher_limit(start, tmp_path):
    references = start()
    short, long = await references.get(*cusp(1000)), await references.get(*cusp(5000, right=1))
    assert (short.reach, long.reach, long.re) == (1000, 5000, short.re)
    assert np.array_equal(short.orbits[0].load()["points"]["z"][:1001], long.orbits[0].load()["points"]["z"][:1001])
    assert len(list(tmp_path.glob("orbits/*.steps"))) == 1


async def test_work_stops_with_its_last_request_and_is_resumed_elsewhere(start, tmp_path):
    references, wanted = start(), cusp(200_000, digits=9000)
    first = await under_way(references, wanted, tmp_path)
    second = asyncio.create_task(references.get(*wanted))
    await asyncio.sleep(0)
    first.cancel()
    early = references.progress(*wanted)
    await until(lambda: references.progress(*wanted) > early)
    second.cancel()
    await until(lambda: not list(tmp_path.glob("orbits/?*.lock")))
    (steps,) = tmp_path.glob("orbits/*.steps")
    kept, progress = steps.read_bytes(), references.progress(*wanted)
    assert 0 < progress < 1

    other = start()
    repeat = asyncio.create_task(other.get(*wanted))
    assert await until(lambda: other.progress(*wanted)) >= progress
    repeat.cancel()
    assert list(tmp_path.glob("orbits/*.steps")) == [steps]
    assert steps.read_bytes().startswith(kept)


async def test_long_orbits_do_not_hold_up_a_short_one(start, tmp_path):
    references = start(processes=1000)  # which leaves it two threads
    long = [await under_way(references, cusp(10**9, digits), tmp_path) for digits in (3000, 4000, 5000)]
    assert (await references.get(*cusp(500, digits=3000))).reach == 500
    assert (await references.get(*tile(0, 1, "1e-50"))).reach == MAX_ITERATIONS
    assert all(task.cancel() for task in long)


async def test_a_trivial_orbit_overtakes_a_crowd_of_endless_ones(start, tmp_path):
    references = start()
    crowd = [asyncio.create_task(references.get(*cusp(10**7, digits))) for digits in range(3000, 4400, 10)]
    await until(lambda: list(tmp_path.glob("orbits/*.steps")))
    assert (await references.get(*tile(0, 1, "1e-50", 10**7))).reach == MAX_ITERATIONS
    assert all(task.cancel() for task in crowd)


async def test_a_hybrids_orbits_share_one_point_wherever_they_are_asked_for(start):
    formula = Formula(read_formula("absy sqr, sqr, sqr absx", 2))
    first = await start().get(*tile("-1.9", 0, "1e-40", formula=formula))
    assert len(set(first.orbits)) == 3
    assert await start().get(*tile("-1.9", 0, "1e-40", right=2, formula=formula)) == first
    folded = [orbit.load()["parts"][1, 2] for orbit in first.orbits]  # in the step from c
    assert [np.ldexp(part["mantissa"], part["exponent"]) for part in folded] == pytest.approx([0, 1.9**2, 0])


async def test_small_orbits_are_evicted_when_there_are_too_many(start, tmp_path):
    references = start()
    for place in range(MOST_ORBITS + 1):
        last = await references.get(*tile(place + 3, 0, "1e-30"))
    assert KEPT_ORBITS <= len(tables(tmp_path)) < MOST_ORBITS
    assert last.orbits[0].load()


async def test_the_budget_evicts_the_least_recently_used_and_refuses_what_cannot_fit(start, tmp_path):
    budget = 2_500_000
    references = start(orbit_bytes=budget)
    necks = [tile(re, 0, "1e-40", 3000) for re in ("-0.75", "-1.25")]
    favourite, forgotten = [await references.get(*neck) for neck in necks]
    for digits in range(40, 120, 10):
        await references.get(*cusp(3000, digits))
        assert await references.get(*necks[0]) == favourite
        assert sum(file.stat().st_size for file in tmp_path.glob("orbits/*")) <= budget
    with pytest.raises(LostReferenceError):
        forgotten.orbits[0].load()
    assert (await references.get(*necks[1])).orbits[0].load()

    with pytest.raises(RefusedError) as refusal:
        await references.get(*cusp(100_000_000, 500))
    assert sum(file.stat().st_size for file in tmp_path.glob("orbits/*")) <= budget
    advised = int(refusal.value.detail.split()[-4].replace(",", ""))
    assert (await references.get(*cusp(advised, 600))).reach == advised


@pytest.mark.parametrize("ending", ["tables", "steps", "record"])
async def test_damaged_files_are_made_again(start, tmp_path, ending):
    references = start()
    true = (await start(tmp_path / "elsewhere").get(*cusp(2000))).orbits[0].load()["points"]["z"]
    for damage in (lambda content: b"", lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:]):
        for file in tmp_path.glob("orbits/*"):
            file.unlink()
        first = await references.get(*cusp(1000))
        (file,) = tmp_path.glob(f"orbits/*.{ending}")
        file.write_bytes(damage(file.read_bytes()))
        if ending == "tables":
            with pytest.raises(LostReferenceError):
                first.orbits[0].load()
            assert (await references.get(*cusp(1000))).orbits[0].load()
        again = await references.get(*cusp(2000))
        assert np.allclose(again.orbits[0].load()["points"]["z"], true, rtol=1e-15, atol=0)


async def test_an_unusable_cache_folder_gives_way_to_a_temporary_one(start, tmp_path):
    (tmp_path / "file").touch()
    references = start(tmp_path / "file" / "cache")
    (orbit,) = (await references.get(*cusp(1000))).orbits
    assert len(orbit.load()["points"]) > 1000
    references.close()
    assert not Path(orbit.path).parent.exists()


@pytest.mark.parametrize("fault", ["kill", "suspend"])
async def test_a_lost_process_is_replaced(start, tmp_path, fault):
    others = orbit_processes()
    waiting = await under_way(start(), cusp(80_000, digits=5000), tmp_path)
    (process,) = set(orbit_processes()) - set(others)
    getattr(process, fault)()
    assert (await waiting).reach == 80_000
    assert len(list(tmp_path.glob("orbits/*.steps"))) == 1
    assert not process.is_running()


PARENT = """
import asyncio, pathlib, sys
from gmpy2 import mpq
from tilebrot_gpu.deep.references import References
from tilebrot_gpu.devices.discovery import discover
from tilebrot_gpu.host.orbit_process import OrbitProcess
from tilebrot_gpu.job import Formula
from tilebrot_gpu.view import View
from tilebrot_gpu.options import Observer, Options
view = View(mpq(1, 4), mpq(0), mpq("1e-3000"), mpq("1e-3000"))
options = Options(pathlib.Path(sys.argv[1]))
process = OrbitProcess(discover(), options, Observer())
asyncio.run(References(options, process, Observer()).get(view, 9, 9, Formula(), 10**9))
"""


def test_orbit_processes_end_when_their_parent_is_killed(tmp_path, own_cache):
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path]) as parent:
        try:
            wait_until(lambda: list(tmp_path.glob("orbits/*.steps")))
            children = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()

    def ended(child):
        with contextlib.suppress(psutil.NoSuchProcess):
            return child.status() == "zombie"
        return True

    assert children
    wait_until(lambda: all(map(ended, children)))


async def test_oblong_pixels_share_an_orbit_only_as_far_as_pairs_can_follow_it(start):
    references, view = start(), View(mpq(0), mpq(1), mpq(1, 2**100), mpq(1, 2**112))
    first, near, far = [
        await references.get(view.moved(right, 0), 256, 256, Formula(), 1000) for right in (0, 2**15, 2**17)
    ]
    assert first == near != far
