"""A real pool with no HTTP round it, and jobs to give it."""

import asyncio
import contextlib
import math

import numpy as np
import pytest
from gmpy2 import mpq

from tests.support.oracles import Grid
from tilebrot_gpu.host.pool import Pool
from tilebrot_gpu.job import Auto, Formula, RenderJob, Strides
from tilebrot_gpu.options import Options
from tilebrot_gpu.view import View, oriented

TYPES = {"count": "int32", "smooth": "float64", "distance": "float32"}


def job_of(region, rows, columns, limit, value="count", data_type=None, formula=None, **fields):
    grid, dtype = Grid.of(region, rows, columns), np.dtype(data_type or TYPES[value])
    otherwise = {"count": -1 if isinstance(limit, Auto) else limit, "smooth": math.inf, "distance": 0}[value]
    return RenderJob(
        (
            View(
                grid.re,
                grid.im,
                grid.width,
                grid.height,
                oriented(region.get("rotation", 0), grid.mirror, grid.stretch, region.get("stretchAngle", 0)),
            ),
        ),
        rows,
        columns,
        value,
        dtype.name,
        Strides(columns * dtype.itemsize, rows * columns * dtype.itemsize),
        limit,
        np.array(otherwise, dtype).tobytes(),
        formula or Formula(),
        **fields,
    )


def endless(side):
    """It lies in a Siegel disc, where no point escapes or settles."""
    formula = Formula(julia=(mpq("-0.3905408702184"), mpq("-0.586787907346969")))
    return job_of({"re": "-0.36", "im": "-0.33", "span": "0.01"}, side, side, 2**31 - 1, formula=formula)


class Renderer:
    def __init__(self, pool, runner):
        self.pool, self.run = pool, runner.run

    async def render(self, job):
        bands, summary = await self.pool.render(job, bytes)
        return np.frombuffer(b"".join(bands), job.data_type).reshape(job.rows, job.columns), summary

    def array(self, *arguments, **fields):
        return self.run(self.render(job_of(*arguments, **fields)))[0]


@contextlib.contextmanager
def renderer_on(device, cache_dir, others=(), **options):
    with asyncio.Runner() as runner:
        pool = Pool([device, *others], Options(cache_dir, **options))
        try:
            yield Renderer(pool, runner)
        finally:
            runner.run(pool.close())


def renderer_fixture(setups):
    """A module's fixture, with a renderer for each pair of a device and an arithmetic."""

    @pytest.fixture(scope="module", params=setups, ids=lambda setup: f"{setup[0].key}-{setup[1]}")
    def renderer(request, cache_dir):
        device, arithmetic = request.param
        with renderer_on(device, cache_dir, arithmetic=arithmetic) as renderer:
            yield renderer

    return renderer
