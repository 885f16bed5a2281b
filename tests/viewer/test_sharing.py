"""A view as code or as numbers."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.server import PATIENCE, as_array
from tests.viewer.browser import QUICK

REGION = {"re": "-0.75", "im": "0.25", "span": "2", "rotation": 20, "mirror": "true", "stretch": 2, "stretchAngle": 5}
FIELDS = {"formula": "burning-ship,negy sqr", "maxIterations": 50, "colorCurve": "1,4,50", "palette": "001133,ffcc00"}


@pytest.fixture
def sharing(new_viewer, server):
    viewer = new_viewer(permissions=["clipboard-read", "clipboard-write"])
    viewer.hold("tiles/**")
    viewer.open(server.url, **REGION, **FIELDS).panel("Share")
    viewer.page.get_by_label("Width").fill("63")
    viewer.page.get_by_label("Height").fill("48")
    return viewer


def test_the_copied_code_draws_the_view(sharing, server, tmp_path):
    wanted = as_array(server.render(REGION, 48, 63, **FIELDS))
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    for kind, interpreter in [("curl", "sh"), ("Python", sys.executable), ("a poster command", "sh")]:
        (folder := tmp_path / kind).mkdir()
        code = sharing.copied(f"Copy as {kind}")
        subprocess.run([interpreter, "-c", code], cwd=folder, env=environment, timeout=PATIENCE, check=True)
        assert np.array_equal(Image.open(folder / "tilebrot.png").convert("RGBA"), wanted), kind
    video = shlex.split(sharing.copied("Copy as a video command"))
    assert video[:5] == ["tilebrot", "video", shlex.split(code)[2], "--size", "64x48"]


def test_a_links_text_stays_text_in_a_command(new_viewer, server):
    viewer = new_viewer(permissions=["clipboard-read", "clipboard-write"])
    viewer.hold("tiles/**")
    viewer.open(server.url, **QUICK, shading="it's$(odd)").panel("Share")
    assert '"shading":"it\'s$(odd)"' in shlex.split(viewer.copied("Copy as curl"))[-1]


def test_a_saved_exr_holds_the_place(sharing, server):
    saved = sharing.download("Save EXR")
    [location] = server.client.post("/v1/locations", content=saved).json()["locations"]
    assert saved.startswith(b"\x76\x2f\x31\x01")
    assert (location["request"]["formula"], location["request"]["region"]["stretch"]) == (FIELDS["formula"], 2)
