"""The examples of docs/api.md and docs/files.md, as they stand there."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("api.md", "files.md"))


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_commands_succeed_and_print_what_their_comments_say(server, tmp_path):
    examples = re.findall(r"^```sh\n(.*?)^```", MANUAL, re.S | re.M)
    assert len(examples) > 5
    for example in examples:
        script = example.replace("http://127.0.0.1:8000", server.url)
        printed = subprocess.check_output(
            ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, text=True
        )
        assert all(promised in printed for promised in re.findall(r"^# (.*)", example, re.M))


def test_the_problem_document(server):
    (shown,) = re.findall(r"^```json\n(.*?)^```", MANUAL, re.S | re.M)
    body = {"region": {"re": 0, "im": 0, "span": 1}, "descriptor": {"rows": 1, "colums": 1}}
    problem = server.client.post("/v1/render", json=body).json()
    assert problem | {"title": None} == json.loads(shown) | {"title": None}  # Python 3.13 renamed the status


def test_the_service_gives_the_version_that_the_changelog_begins_with(server):
    version = re.search(r"^## (\S+)", (DOCS.parent / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)[1]
    assert server.client.get("/health").json() == {"status": "ok", "version": version}
    assert server.metric("build_info", version=version) == 1
