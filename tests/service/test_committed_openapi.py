import json
import os
from pathlib import Path

from tilebrot_service.http.openapi import document
from tilebrot_service.routes.index import API_ROUTERS

COMMITTED = Path(__file__).parents[2] / "openapi.json"


def test_the_committed_openapi_document_is_current():
    if os.environ.get("UPDATE_OPENAPI"):
        COMMITTED.write_text(json.dumps(document(API_ROUTERS), indent=2) + "\n", newline="\n")
    advice = "routes have changed: run UPDATE_OPENAPI=1 scripts/test -k committed_openapi"
    assert json.loads(COMMITTED.read_text()) == document(API_ROUTERS), advice
