"""The most that one request may ask for. Each limit is a setting."""

from decimal import Decimal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from tilebrot_gpu.job import MAX_ITERATIONS


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_side: PositiveInt = Field(16_384, description="Pixels along one side of a picture")
    max_pixels: PositiveInt = Field(2**26, description="Pixels in one request")
    max_samples: PositiveInt = Field(2**30, description="Samples in one request: its pixels times antialias squared")
    max_output_bytes: PositiveInt = Field(2**30, description="Bytes of output, before any compression")
    max_iterations: PositiveInt = Field(MAX_ITERATIONS, le=MAX_ITERATIONS, description="The highest maxIterations")
    max_coordinate: Decimal = Field(Decimal("1e7"), gt=0, description="How far from 0 a coordinate may lie")
    max_digits: PositiveInt = Field(20_000, description="Digits in a coordinate, when written with no exponent")
    min_span: Decimal = Field(Decimal("1e-10030"), gt=0, description="The smallest span")
    max_span: Decimal = Field(Decimal("1e6"), gt=0, description="The largest span")
    max_zoom: PositiveInt = Field(33_300, description="The deepest level of tiles")
    max_tile_size: PositiveInt = Field(2048, description="The largest tileSize")


DEFAULT_LIMITS = Limits()
