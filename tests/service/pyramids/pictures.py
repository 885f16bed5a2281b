"""What the parts of a pyramid should look like, by way of /v1/render and the tests' own arithmetic."""

from typing import NamedTuple

import numpy as np
from gmpy2 import mpq, mpz

from tests.support.oracles import Grid
from tests.support.server import as_array

SIDE = 2**30

# Filaments meet at i at every scale, and it lies 13% of the span left of this centre.
DEEP = {"re": "1.3e-101", "im": "1", "span": "1e-100"}
DEEP_TIP = round(0.37 * SIDE), SIDE // 2
SHALLOW = {"re": "-0.16", "im": "1.035", "span": "0.06"}


class Made(NamedTuple):
    server: object
    region: dict
    fields: dict
    links: dict

    def xyz(self, z, x, y, **options):
        return self.server.client.get(self.links["xyz"].format(z=z, x=x, y=y), **options)

    def iiif(self, region="full", size="64,", rotation="0", file="default.png"):
        return self.server.client.get(self.links["iiif"].replace("info.json", f"{region}/{size}/{rotation}/{file}"))

    def dzi(self, level, column, row):
        return self.server.client.get(f"{self.links['dzi'].removesuffix('.dzi')}_files/{level}/{column}_{row}.png")

    def part(self, x, y, width, height, columns, rows):
        """The region of a rectangle of the full image."""
        grid = Grid.of(self.region, SIDE, SIDE)
        re, im = grid.point(y + mpq(height - 1, 2), x + mpq(width - 1, 2))
        half_width, half_height = grid.width * width / 2, grid.height * height / 2
        if width * rows == height * columns:
            return self.region | _decimals(re=re, im=im, span=2 * half_height)
        return _decimals(cx1=re - half_width, cx2=re + half_width, cy1=im - half_height, cy2=im + half_height)

    def expected(self, x, y, width, height, columns, rows):
        region = self.part(x, y, width, height, columns, rows)
        fields = {name: value for name, value in self.fields.items() if name != "tileSize"}
        return as_array(self.server.render(region, rows, columns, **fields))


def _decimals(**numbers):
    return {name: f"{round(number * mpz(10) ** 200)}e-200" for name, number in numbers.items()}


def make(server, region, **fields):
    response = server.client.post("/v1/pyramids", json={"region": region, **fields})
    assert response.status_code == 200, response.text
    return Made(server, region, fields, response.json())


def likeness(actual, expected):
    """The share of pixels that match. Those on chaotic ground need not."""
    assert actual.shape[:2] == expected.shape[:2]
    return (np.abs(actual[..., :3].astype(int) - expected[..., :3]).max(axis=2) <= 3).mean()


def assert_telling(picture, share):
    for wrong in (picture[::-1], picture[:, ::-1], np.roll(picture, 1, 0), np.roll(picture, 1, 1)):
        assert likeness(wrong, picture) < share, "this picture is too plain to show a flip or a shift"


def assert_same_picture(actual, expected, share=0.99):
    assert likeness(actual, expected) >= share
    assert_telling(expected, share)
