"""The examples of the manual, as they stand there, and its links."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
SOURCE_FOLDERS = "client/tilebrot", "service/tilebrot_service", "gpu/tilebrot_gpu", "gpu/tilebrot_gpu/kernels"
MANUAL = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("api.md", "files.md", "formulas.md"))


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
    version = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)[1]
    assert server.client.get("/health").json() == {"status": "ok", "version": version}
    assert server.metric("build_info", version=version) == 1


def test_the_readme_shows_the_python_example_that_is_run():
    (shown,) = re.findall(r"^```python\n.*?^```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S | re.M)
    assert shown in (DOCS / "python.md").read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), name


@pytest.mark.parametrize("page", [DOCS / "architecture.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_the_paths_that_guides_to_the_code_name_exist(page):
    folders = [ROOT, *(ROOT / folder for folder in SOURCE_FOLDERS)]
    paths = set(re.findall(r"`(\w[\w/]*(?:/|\*|\.(?:py|h|cl|js|md)))`", prose_of(page))) - {"sizes.py"}  # an example
    assert len(paths) > 10
    assert not [path for path in paths if not any(any(folder.glob(path)) for folder in folders)]
