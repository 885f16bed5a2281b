"""Colours at counts that no test could iterate to. Made-up outcomes are planted as if they had been kept."""

from bisect import bisect
from fractions import Fraction

import numpy as np
import pytest

from tests.support import colors
from tests.support.devices import BOTH_SHAPES
from tests.support.pool import job_of, renderer_on
from tilebrot_gpu.host.bands import cuts_of
from tilebrot_gpu.host.outcome_keys import outcomes_key
from tilebrot_gpu.job import MAX_ITERATIONS, Coloring
from tilebrot_gpu.outcomes import OutcomeStore

PALETTE = "000000,ff8000"
TOP = MAX_ITERATIONS - 100
CURVE = (3.0, 2.0**24 + 0.5, 2.0**24 + 1, 1e9, TOP - 20.25, TOP - 20.125, TOP - 3.0, TOP + 0.75)


@pytest.fixture(scope="module", params=BOTH_SHAPES, ids=lambda device: device.key)
def shade(request, cache_dir):
    store = OutcomeStore(2**20)

    def shade(counts, fractions, mapping, slopes=b"", **look):
        job = job_of({"re": 0, "im": 0, "span": 1}, 1, len(counts), MAX_ITERATIONS, caching="reuse")
        coloring = Coloring(bytes.fromhex(PALETTE.replace(",", "")), mapping, **look)
        job = job._replace(value="color", data_type="rgba8", coloring=coloring)
        outcomes = np.rec.fromarrays([counts, fractions], formats="<u4,<f4").tobytes() + slopes
        kept = store.write(len(outcomes), MAX_ITERATIONS, lambda place: place.__setitem__(slice(None), outcomes))
        store.publish(outcomes_key(job, job.views[0], cuts_of(job).bands[0], request.param.model), kept)
        bands, _ = renderer.run(renderer.pool.render(job, bytes))
        return np.frombuffer(bands[0], np.uint8).reshape(-1, 4)[:, :3]

    with renderer_on(request.param, cache_dir, outcomes=store, arithmetic="pairs") as renderer:
        yield shade


def along_curve(smooth, curve):
    values = [Fraction(value) for value in curve]
    if not 0 < (index := bisect(values, smooth)) < len(values):
        return (smooth - values[0]) / (values[-1] - values[0])
    return (index - 1 + (smooth - values[index - 1]) / (values[index] - values[index - 1])) / (len(values) - 1)


@pytest.mark.parametrize("mapping", [CURVE, (10.0, 10.5, 13.1), (TOP + 0.0, TOP + 0.3), 0.37])
def test_a_mapping_is_as_fine_at_the_highest_counts_as_at_the_lowest(shade, mapping):
    dice = np.random.default_rng(1)
    near = (dice.choice(CURVE, 2048) + dice.normal(0, 3, 2048)).clip(0)
    counts = np.concatenate([near, dice.uniform(0, TOP, 2048)]).astype(np.uint32)
    fractions = dice.random(len(counts), np.float32)
    smooth = [int(count) + Fraction(float(fraction)) for count, fraction in zip(counts, fractions, strict=True)]
    curve = mapping if isinstance(mapping, tuple) else (0, str(mapping))
    expected = colors.palette_colors(PALETTE, np.array([float(along_curve(each, curve) % 1) for each in smooth]))
    assert np.abs(shade(counts, fractions, mapping) - expected).max() < 0.8


def test_relief_from_every_direction_and_distance(shade):
    dice = np.random.default_rng(2)
    counts, angles, log_distances = dice.integers(0, 50, 512), dice.uniform(0, 7, 512), dice.uniform(-9, 5, 512)
    normals = np.rint(32767 * np.array([np.cos(angles), np.sin(angles)]))
    slopes = np.rec.fromarrays([log_distances, *normals], formats="<f4,<i2,<i2").tobytes()
    brightness = colors.brightness("relief", 2**log_distances, np.cos(angles - np.radians(20)), 1.5)
    expected = colors.to_levels(colors.to_light(colors.palette_colors(PALETTE, counts / 50)) * brightness[:, None])
    got = shade(counts, np.zeros(512), 50.0, slopes, shading="relief", light_angle=20, shading_strength=1.5)
    assert np.abs(got - expected).max() < 2
