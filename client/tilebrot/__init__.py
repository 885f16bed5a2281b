"""Tilebrot from Python.

with tilebrot.Client() as client:
    client.render({"re": -0.75, "im": 0.1, "span": 0.5}, rows=900, columns=1600).save("valley.png")
"""

import importlib
from typing import TYPE_CHECKING

from tilebrot.errors import Error

if TYPE_CHECKING:
    from tilebrot.client import Client
    from tilebrot.result import Result

__all__ = ["Client", "Error", "Result"]


def __getattr__(name: str) -> object:
    """NumPy and the rest load on first use, so that a command can start its service before them."""
    if name in __all__:
        return getattr(importlib.import_module(f"tilebrot.{name.lower()}"), name)
    raise AttributeError(f"module 'tilebrot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
