"""IIIF's own validator, against the real routes and a test card in place of the device."""

import os
import random
import sys

import pytest

from tests.support.server import Server

validator = pytest.importorskip("iiif_validator.validator", reason="it needs libmagic", exc_type=ImportError)

SUITE = validator.TestSuite(validator.ValidationInfo())
REQUIRED = [name for name, test in SUITE.list_tests("3.0").items() if test["level"] <= 2]
OPTIONAL = ["rot_mirror", "rot_mirror_180"]


class CardServer(Server):
    module = "tests.service.pyramids.card_server"


@pytest.fixture(scope="module")
def card_server(tmp_path_factory, cache_dir):
    log = tmp_path_factory.mktemp("card") / "log"
    server = CardServer(log, env={"PYTHONPATH": os.pathsep.join(sys.path)}, cache_dir=cache_dir).start()
    yield server
    server.stop()


@pytest.mark.parametrize("name", REQUIRED + OPTIONAL)
def test_the_validator_passes(card_server, monkeypatch, name):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    random.seed(name)
    result = validator.ImageAPI("home", f"127.0.0.1:{card_server.port}", "v1/pyramids/iiif", version="3.0")
    SUITE.run_test(name, result)
    assert result.exception is None, str(result.exception)
    assert result.urls or result.tests
