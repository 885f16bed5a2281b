"""The wheel, as it lands among other people's packages, and the versions that the image locks."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.server import as_array

ROOT = Path(__file__).parents[2]
NEIGHBOURS = "service", "gpu", "client"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True, **options).stdout


def test_the_wheel_works_beside_packages_named_as_our_folders_are(start_server, tmp_path):
    site = tmp_path / "site"
    for name in NEIGHBOURS:
        (site / name).mkdir(parents=True)
        (site / name / "__init__.py").write_text("OWNER = 'another project'\n")
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert all(name.startswith("tilebrot") for name in archive.namelist())
        archive.extractall(site)

    first_on_path = {"PYTHONPATH": str(site)}
    script = f"for name in {NEIGHBOURS}: print(__import__(name).OWNER)\n"
    script += "for name in 'tilebrot', 'tilebrot_gpu', 'tilebrot_service': print(__import__(name).__file__)"
    lines = python("-P", "-c", script, env=os.environ | first_on_path).splitlines()
    assert lines[:3] == ["another project"] * 3
    assert [Path(line).parents[1] for line in lines[3:]] == [site] * 3

    server = start_server(env=first_on_path)
    assert as_array(server.client.get("/v1/tiles/0/0/0.png")).shape == (256, 256, 4)
    assert "<canvas" in server.client.get("/").text


def test_the_image_locks_every_dependency_within_its_range():
    lines = (ROOT / "deploy/constraints.txt").read_text("utf-8").splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    installed = [*project["project"]["dependencies"], *project["project"]["optional-dependencies"]["exr"]]
    for wanted in map(Requirement, [*project["build-system"]["requires"], *installed]):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin and pin in wanted.specifier, f"{wanted} is locked at {pin}; run scripts/lock"
