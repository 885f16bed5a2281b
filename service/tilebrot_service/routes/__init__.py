"""One module for each resource. Each has a `router`, which the app finds by itself."""

import importlib
import pkgutil

from fastapi import APIRouter


def find_routers() -> list[APIRouter]:
    return [importlib.import_module(f"{__name__}.{found.name}").router for found in pkgutil.iter_modules(__path__)]
